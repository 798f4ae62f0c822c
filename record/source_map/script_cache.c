#include "record/source_map/script_cache.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "record/source_map/function_name.h"
#include "util/file.h"
#include "util/input.h"
#include "util/proctree.h"
#include "util/text.h"

#define MAP_COMMENT "sourceMappingURL="
#define FILE_LIMIT ((size_t)256 << 20)

struct script {
    struct script_text *text; /* NULL if it cannot be read */
    struct source_map *map;
    char *map_problem;
};

struct script_cache {
    struct intern_table paths;
    struct script *scripts; /* numbered like the paths */
    size_t capacity;
};

struct script_cache *script_cache_new(void)
{
    return xcalloc(1, sizeof(struct script_cache));
}

void script_cache_free(struct script_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->paths.count; i++) {
        script_text_free(cache->scripts[i].text);
        source_map_free(cache->scripts[i].map);
        free(cache->scripts[i].map_problem);
    }
    intern_release(&cache->paths);
    free(cache->scripts);
    free(cache);
}

int script_read(pid_t pid, const char *path, struct buffer *out, struct error *err)
{
    AUTO_FREE char *ours =
        proctree_is_alive(pid) ? xasprintf("/proc/%d/root%s", pid, path) : xstrdup(path);
    struct stat info;

    if (path[0] != '/' || stat(ours, &info) < 0 || !S_ISREG(info.st_mode))
        return error_set(err, "there is no file '%s'", path);
    return input_read_file(ours, FILE_LIMIT, out, err);
}

/* The address in the script's last map comment, or NULL. The caller frees it. */
static char *find_map_url(const char *text)
{
    const char *url = NULL;

    for (const char *at = text; (at = strstr(at, MAP_COMMENT)); at++)
        if (at - text >= 4 && at[-4] == '/' && strchr("/*", at[-3]) && strchr("#@", at[-2]) &&
            (at - text == 4 || strchr("\n\t ;})", at[-5])))
            url = at + strlen(MAP_COMMENT);
    return url ? xstrndup(url, strcspn(url, "\r\n*")) : NULL;
}

static int decode_data_url(const char *url, struct buffer *out, struct error *err)
{
    const char *mark = strstr(url, ";base64,");
    const char *data = mark ? mark + strlen(";base64,") : "";
    size_t length = strlen(data);
    int size = EVP_DecodeBlock((unsigned char *)buffer_reserve(out, length + 1),
                               (const unsigned char *)data, (int)length);

    if (size <= 0)
        return error_set(err, "the inline map is not in base64");
    buffer_set_length(out, (size_t)size);
    return 0;
}

static int load_map(struct source_map **map, pid_t pid, const char *folder, const char *url,
                    struct error *err)
{
    bool is_inline = text_starts_with(url, "data:");
    AUTO_FREE char *path = is_inline ? NULL : source_map_resolve_url(folder, url);
    AUTO_FREE char *map_folder = path ? path_folder(path) : xstrdup(folder);
    AUTO_BUFFER text = {0};
    json_error_t problem;

    if ((path ? script_read(pid, path, &text, err) : decode_data_url(url, &text, err)) < 0)
        return -1;

    json_t *document = json_loads(buffer_text(&text), JSON_ALLOW_NUL, &problem);
    int status = document ? source_map_new(map, document, map_folder, err)
                          : error_set(err, "it is not JSON: %s", problem.text);

    json_decref(document);
    return status;
}

static struct script load_script(pid_t pid, const struct script_frame *frame)
{
    AUTO_FREE char *folder = path_folder(frame->path);
    AUTO_FREE char *url = NULL;
    AUTO_BUFFER text = {0};
    struct script script = {0};
    struct error problem;

    if (!frame->map && script_read(pid, frame->path, &text, &problem) == 0) {
        script.text = script_text_new(buffer_text(&text));
        /* An installed package keeps its own paths, which say whose code it is. */
        url = strstr(frame->path, "/node_modules/") ? NULL : find_map_url(buffer_text(&text));
    }
    if ((frame->map && source_map_new(&script.map, frame->map, folder, &problem) < 0) ||
        (url && load_map(&script.map, pid, folder, text_trim(url), &problem) < 0))
        script.map_problem = xstrdup(problem.message);
    return script;
}

/* A file that is compiled in memory is both a script and a source, so the two have their own keys.
 */
static struct script *find_entry(struct script_cache *cache, const char *kind, const char *path,
                                 bool *is_new)
{
    AUTO_FREE char *key = xasprintf("%s %s", kind, path);
    size_t known = cache->paths.count;
    uint32_t number = intern_add_text(&cache->paths, key);

    *is_new = number == known;
    if (*is_new)
        *ARRAY_PUSH(cache->scripts, known, cache->capacity) = (struct script){0};
    return &cache->scripts[number];
}

static const struct script_text *find_source(struct script_cache *cache, pid_t pid,
                                             const struct original_position *original)
{
    bool is_new;
    struct script *source = find_entry(cache, "source", original->path, &is_new);
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (is_new && (original->content || script_read(pid, original->path, &text, &ignored) == 0))
        source->text = script_text_new(original->content ? original->content : buffer_text(&text));
    return source->text;
}

static char *name_in_script(const struct script *script, const struct script_frame *frame)
{
    uint32_t length = (uint32_t)strlen(frame->name);
    struct text_position identifier = {frame->start.line, frame->start.column - length};
    struct original_position original;

    if (!length && script->text)
        return function_name_by_holder(script->text, frame->start);
    if (!length)
        return xstrdup("(anonymous)");
    /* A function starts at its parameters, and a minifier leaves no space before them. */
    if (script->map && length <= frame->start.column &&
        source_map_find(script->map, identifier, &original) && original.name)
        return xstrdup(original.name);
    return xstrdup(frame->name);
}

/* NULL where the source has no name for a function that the script does name. */
static char *name_in_source(const struct script_text *source, struct text_position start,
                            const struct script_frame *frame)
{
    char *name = function_name_declared(source, start);

    return name || *frame->name ? name : function_name_by_holder(source, start);
}

/* V8 may give a function the line of code that was inlined into it. */
static uint32_t running_line(const struct script *script, const struct script_frame *frame,
                             const struct profile_function *function, bool is_mapped)
{
    struct original_position original = {function->file, .position = frame->running};

    if (is_mapped && !source_map_find(script->map, frame->running, &original))
        return function->start_line;
    return text_equal(original.path, function->file)
               ? MAX_OF(original.position.line + 1, function->start_line)
               : function->start_line;
}

static uint32_t add_frame_without_file(const struct script_frame *frame, struct profile *profile)
{
    struct profile_function function = {.name = *frame->name ? frame->name : "(anonymous in eval)"};

    return profile_add_frame(profile,
                             (struct profile_frame){profile_add_function(profile, &function)});
}

uint32_t script_cache_add_frame(struct script_cache *cache, pid_t pid,
                                const struct script_frame *frame, struct profile *profile)
{
    if (!*frame->path)
        return add_frame_without_file(frame, profile);

    bool is_new;
    struct script *entry = find_entry(cache, "script", frame->path, &is_new);

    if (is_new)
        *entry = load_script(pid, frame);

    const struct script script = *entry;
    bool is_top_level = !*frame->name && !frame->start.line && !frame->start.column;
    struct original_position original = {frame->path, .position = frame->start};
    bool is_mapped =
        script.map && !is_top_level && source_map_find(script.map, frame->start, &original);
    const struct script_text *source = is_mapped ? find_source(cache, pid, &original) : NULL;
    AUTO_FREE char *name = source ? name_in_source(source, original.position, frame) : NULL;

    if (!name)
        name = is_top_level ? xstrdup("(top level)") : name_in_script(&script, frame);
    if (script.map_problem)
        strlist_addf_once(&profile->warnings,
                          "the names and lines of %s are those of the built file, since its source "
                          "map cannot be used: %s",
                          path_name(frame->path), script.map_problem);

    struct profile_function function = {
        .name = name, .file = original.path, .start_line = original.position.line + 1};

    return profile_add_frame(
        profile, (struct profile_frame){profile_add_function(profile, &function),
                                        running_line(&script, frame, &function, is_mapped)});
}
