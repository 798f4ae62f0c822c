#include "gate/package/ecosystem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What follows the last `marker`, since packages are installed inside each other; or NULL. */
static const char *after_last(const char *path, const char *marker)
{
    const char *rest = NULL;

    for (const char *at = path; (at = strstr(at, marker)); at++)
        rest = at + strlen(marker);
    return rest;
}

/* Whether the text starts with the name and then one of `followers`. */
static bool starts_with_name(const char *text, const char *name, const char *followers)
{
    const char *rest = text ? text_after(text, name) : NULL;

    return rest && *rest && strchr(followers, *rest);
}

/* Whether the path has a folder such as "serde-1.0.9". */
static bool has_versioned_folder(const char *path, const char *package)
{
    for (const char *at = path; (at = strchr(at, '/')); at++)
        if (starts_with_name(at + 1, package, "-") &&
            isdigit((unsigned char)at[strlen(package) + 2]))
            return true;
    return false;
}

/* A package's name as code spells it. The caller frees it. */
static char *identifier_of(const char *name)
{
    char *identifier = xstrdup(name);

    for (char *at = identifier; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    return identifier;
}

static size_t score_npm(const char *package, const struct dataset_function *function)
{
    return starts_with_name(after_last(function->file, "node_modules/"), package, "/");
}

static size_t score_composer(const char *package, const struct dataset_function *function)
{
    return starts_with_name(after_last(function->file, "vendor/"), package, "/");
}

static size_t score_gem(const char *package, const struct dataset_function *function)
{
    return strstr(function->file, "/gems/") && has_versioned_folder(function->file, package);
}

/* Modules nest, and the longest path wins. Symbols escape a dot in the path's last part. */
static size_t score_go(const char *package, const struct dataset_function *function)
{
    AUTO_BUFFER escaped = {0};

    for (const char *at = package; *at; at++)
        if (*at == '.' && !strchr(at, '/'))
            buffer_add_text(&escaped, "%2e");
        else
            buffer_add_char(&escaped, *at);
    return starts_with_name(function->name, package, "./") ||
                   starts_with_name(function->name, buffer_text(&escaped), ".")
               ? strlen(package)
               : 0;
}

static size_t score_cargo(const char *package, const struct dataset_function *function)
{
    AUTO_FREE char *crate = identifier_of(package);

    if (text_ends_with(function->file, ".rs") && has_versioned_folder(function->file, package))
        return 2;
    return starts_with_name(function->name + strspn(function->name, "<&"), crate, ":");
}

/* A distribution's name is not the name that it is imported by, though it mostly holds it. */
static size_t score_pypi(const char *package, const struct dataset_function *function)
{
    static const char *const unlike[][2] = {{"pillow", "pil"},
                                            {"beautifulsoup4", "bs4"},
                                            {"scikit_learn", "sklearn"},
                                            {"djangorestframework", "rest_framework"},
                                            {"protobuf", "google/protobuf"},
                                            {"grpcio", "grpc"},
                                            {"attrs", "attr"},
                                            {"mysqlclient", "mysqldb"},
                                            {"psycopg2_binary", "psycopg2"}};
    const char *installed = after_last(function->file, "-packages/");
    AUTO_FREE char *path = identifier_of(installed ? installed : "");
    AUTO_FREE char *name = identifier_of(package);
    const char *short_name = text_after(name, text_starts_with(name, "python_") ? "python_" : "py");

    if (starts_with_name(path, name, "/."))
        return 2;
    for (size_t i = 0; i < ARRAY_LEN(unlike); i++)
        if (text_equal(name, unlike[i][0]))
            short_name = unlike[i][1];
    return short_name && starts_with_name(path, short_name, "/.");
}

/*
 * Profiles do not name a class's archive. By convention its package starts with the group, or with
 * the group's domain and has the artifact's last word: com.fasterxml.jackson.core:jackson-databind
 * holds com.fasterxml.jackson.databind.
 */
static size_t score_maven(const char *package, const struct dataset_function *function)
{
    AUTO_FREE char *group = xstrndup(package, strcspn(package, ":"));
    const char *artifact = package + strlen(group) + (package[strlen(group)] != '\0');
    const char *word = after_last(artifact, "-");
    AUTO_FREE char *part = xasprintf(".%s.", word ? word : artifact);
    const char *dot = strchr(group, '.');
    AUTO_FREE char *domain =
        dot ? xstrndup(group, (size_t)(dot + 1 - group) + strcspn(dot + 1, ".")) : xstrdup(group);

    if (!starts_with_name(function->name, domain, "."))
        return 0;
    return (strstr(function->name, part) ? 2U : 0U) + starts_with_name(function->name, group, ".");
}

static const struct ecosystem ecosystems[] = {
    {"npm", FILES("package.json", "pnpm-workspace.yaml"), score_npm},
    {"go", FILES("go.mod"), score_go},
    {"cargo", FILES("Cargo.toml"), score_cargo},
    {"pypi", FILES("pyproject.toml", "Pipfile", "*requirements*.in", "setup.py"), score_pypi},
    {"maven", FILES("build.gradle*"), score_maven},
    {"gem", FILES("Gemfile", "*.gemspec"), score_gem},
    {"composer", FILES("composer.json"), score_composer},
};

const struct ecosystem *ecosystem_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(ecosystems); i++)
        if (text_equal(ecosystems[i].name, name))
            return &ecosystems[i];
    return NULL;
}
