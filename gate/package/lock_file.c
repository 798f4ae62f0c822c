#include "gate/package/lock_file.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "gate/package/java_build.h"
#include "util/file.h"
#include "util/json.h"
#include "util/patterns.h"
#include "util/text.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NPM_NAME "(@[^/@]+/[^/@]+|[^/@ '\"]+)"
#define TOML_NAME "^name *= *\"([^\"]+)\""
#define TOML_VERSION "^version *= *\"([^\"]+)\""

enum { LONGEST_LINE = 1000 };

/* A format has one of the three ways to be read. */
struct lock_format {
    const char *const *files;
    const char *ecosystem;
    /* The first group of each pattern. A version belongs to the last name on or before its line. */
    const char *name_pattern;
    const char *version_pattern;
    void (*read_json)(json_t *document, struct package_list *packages);
    void (*read_text)(const char *text, struct package_list *packages);
    bool has_ranges;
};

/* Version 1 nests `dependencies`. */
static void read_npm_tree(json_t *node, struct package_list *packages)
{
    const char *name;
    json_t *package;

    json_object_foreach (json_object_get(node, "dependencies"), name, package) {
        package_list_add(packages, name, json_get_text(package, "version"));
        read_npm_tree(package, packages);
    }
}

static void read_npm_lock(json_t *document, struct package_list *packages)
{
    const char *path;
    json_t *package;

    read_npm_tree(document, packages);
    json_object_foreach (json_object_get(document, "packages"), path, package) {
        const char *name = NULL;

        for (const char *at = path; (at = strstr(at, "node_modules/"));)
            name = at += strlen("node_modules/");
        package_list_add(packages, name, json_get_text(package, "version"));
    }
}

static void read_npm_manifest(json_t *document, struct package_list *packages)
{
    const char *name;
    json_t *range;

    json_object_foreach (json_object_get(document, "dependencies"), name, range)
        package_list_add(packages, name, json_string_value(range));
}

static void read_pipfile_lock(json_t *document, struct package_list *packages)
{
    const char *name;
    json_t *package;

    json_object_foreach (json_object_get(document, "default"), name, package) {
        const char *pin = json_get_text(package, "version");

        package_list_add(packages, name, pin ? text_after(pin, "==") : NULL);
    }
}

static void read_composer_lock(json_t *document, struct package_list *packages)
{
    size_t i;
    json_t *package;

    json_array_foreach (json_object_get(document, "packages"), i, package)
        package_list_add(packages, json_get_text(package, "name"),
                         json_get_text(package, "version"));
}

static const struct lock_format formats[] = {
    {FILES("package-lock.json", "npm-shrinkwrap.json"), "npm", .read_json = read_npm_lock},
    {FILES("package.json"), "npm", .read_json = read_npm_manifest, .has_ranges = true},
    {FILES("pnpm-lock.yaml"), "npm", "^  ['\"]?/?" NPM_NAME "[@/][0-9]",
     "[@/]([0-9]+\\.[0-9]+\\.[^(_:'\"/]*)"},
    {FILES("yarn.lock"), "npm", "^\"?" NPM_NAME "@", "^  version:? \"?([^\" ]+)"},
    {FILES("go.mod"), "go", "([^ \t]+/[^ \t]+|[^ \t]+\\.[a-z]+)[ \t]+(v[0-9]|=>)",
     "[ \t](v[0-9][^ \t]*)[ \t]*(//.*)?$"},
    {FILES("Cargo.lock"), "cargo", TOML_NAME, TOML_VERSION},
    {FILES("poetry.lock", "uv.lock", "pdm.lock", "pylock.toml"), "pypi", TOML_NAME, TOML_VERSION},
    {FILES("*requirements*.txt", "constraints*.txt"), "pypi", "^ *([A-Za-z0-9][A-Za-z0-9._-]*)",
     "^[^#;]*== *([0-9][^ \t;#\\]*)"},
    {FILES("Pipfile.lock"), "pypi", .read_json = read_pipfile_lock},
    {FILES("pom.xml"), "maven", .read_text = java_build_read_pom},
    {FILES("*.versions.toml"), "maven", .read_text = java_build_read_catalog},
    {FILES("*gradle.lockfile"), "maven", "^([^#:]+:[^:]+):", "^[^#:]+:[^:]+:([^=]+)"},
    {FILES("build.gradle", "build.gradle.kts"), "maven", "['\"]([^'\": ]+:[^'\": ]+):[0-9]",
     "['\"][^'\": ]+:[^'\": ]+:([0-9][^'\":@]*)", .has_ranges = true},
    {FILES("Gemfile.lock", "gems.locked"), "gem", "^    ([^ ]+) \\(", "^    [^ ]+ \\(([^)-]+)"},
    {FILES("composer.lock"), "composer", .read_json = read_composer_lock},
};

static const struct lock_format *find_format(const char *path)
{
    /* Projects with several such files keep them in a folder, as requirements/base.txt. */
    const char *name = text_matches("*requirements/*.txt", path) ? path : path_name(path);

    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        if (patterns_match(formats[i].files, name))
            return &formats[i];
    return NULL;
}

const struct ecosystem *lock_file_ecosystem(const char *path)
{
    const struct lock_format *format = find_format(path);

    return format ? ecosystem_find(format->ecosystem) : NULL;
}

bool lock_file_has_ranges(const char *path)
{
    const struct lock_format *format = find_format(path);

    return format && format->has_ranges;
}

/* Replaces what `found` holds if the line matches. */
static bool find_group(const regex_t *pattern, const char *line, struct buffer *found)
{
    regmatch_t groups[2];

    if (regexec(pattern, line, ARRAY_LEN(groups), groups, 0) != 0)
        return false;
    buffer_set_length(found, 0);
    buffer_add(found, line + groups[1].rm_so, (size_t)(groups[1].rm_eo - groups[1].rm_so));
    return true;
}

static void read_lines(const struct lock_format *format, const char *text,
                       struct package_list *packages)
{
    AUTO_BUFFER name = {0};
    AUTO_BUFFER version = {0};
    regex_t name_pattern, version_pattern;

    if (regcomp(&name_pattern, format->name_pattern, REG_EXTENDED) != 0 ||
        regcomp(&version_pattern, format->version_pattern, REG_EXTENDED) != 0)
        abort();
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\r\n");

        AUTO_FREE char *line = xstrndup(text, MIN_OF(length, LONGEST_LINE));

        find_group(&name_pattern, line, &name);
        if (name.length && find_group(&version_pattern, line, &version)) {
            package_list_add(packages, name.data, version.data);
            buffer_set_length(&name, 0);
        }
    }
    regfree(&name_pattern);
    regfree(&version_pattern);
}

void lock_file_read(const char *path, const char *text, struct package_list *packages)
{
    const struct lock_format *format = find_format(path);

    if (format && format->read_json) {
        json_t *document = json_loads(text, 0, NULL);

        format->read_json(document, packages);
        json_decref(document);
    } else if (format && format->read_text) {
        format->read_text(text, packages);
    } else if (format) {
        read_lines(format, text, packages);
    }
}
