#include "record/source_map/source_map.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "util/arena.h"
#include "util/file.h"
#include "util/text.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define NONE UINT32_MAX

enum { VLQ_BITS = 5, VLQ_CONTINUES = 1 << VLQ_BITS, VLQ_MOST_BITS = 35 };
enum field { GENERATED_COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, FIELD_COUNT };

struct source {
    const char *path; /* NULL if the map does not tell */
    const char *content;
};

struct mapping {
    struct text_position generated;
    struct text_position original;
    uint32_t source;
    const char *name;
};

struct source_map {
    json_t *document;
    struct arena arena;
    struct source *sources;
    size_t source_count, source_capacity;
    struct mapping *mappings; /* by generated position */
    size_t mapping_count, mapping_capacity;
};

/* A plain map, or one section of an index map. */
struct section {
    const json_t *json;
    struct text_position offset;
    size_t first_source;
    int64_t fields[FIELD_COUNT]; /* each segment holds differences from these */
    uint32_t line;
};

char *source_map_resolve_url(const char *folder, const char *url)
{
    const char *authority = strstr(url, "://");
    const char *path = authority ? authority + strlen("://") : url;

    path += authority ? strcspn(path, "/") : 0;
    /* What follows a bundler's "webpack://name/" starts at the project, wherever that is. */
    if (authority && !text_starts_with(url, "file:"))
        return path_normalize(path + strspn(path, "/"));

    char *decoded = curl_easy_unescape(NULL, path, 0, NULL);
    AUTO_FREE char *joined = path_join(folder, decoded ? decoded : path);

    curl_free(decoded);
    return path_normalize(joined);
}

static void add_sources(struct source_map *map, const json_t *json, const char *folder)
{
    const json_t *sources = json_object_get(json, "sources");
    const json_t *contents = json_object_get(json, "sourcesContent");
    const char *root = json_get_text(json, "sourceRoot");

    for (size_t i = 0; i < json_array_size(sources); i++) {
        const char *name = json_string_value(json_array_get(sources, i));
        bool is_rooted = name && root && *root && !strstr(name, "://");
        AUTO_FREE char *url = is_rooted ? xasprintf("%s/%s", root, name) : NULL;
        AUTO_FREE char *path = name ? source_map_resolve_url(folder, url ? url : name) : NULL;

        *ARRAY_PUSH(map->sources, map->source_count, map->source_capacity) = (struct source){
            arena_strdup(&map->arena, path), json_string_value(json_array_get(contents, i))};
    }
}

static bool read_vlq(const char **text, int64_t *value)
{
    static const char digits[] = BASE64_DIGITS;
    int64_t bits = 0;

    for (int shift = 0; shift < VLQ_MOST_BITS && **text; shift += VLQ_BITS) {
        const char *found = strchr(digits, *(*text)++);

        if (!found)
            return false;

        int64_t digit = found - digits;

        bits |= digit % VLQ_CONTINUES << shift;
        if (digit < VLQ_CONTINUES) {
            *value = bits % 2 ? -(bits / 2) : bits / 2;
            return true;
        }
    }
    return false;
}

static bool read_segment(struct source_map *map, struct section *section, const char **text)
{
    int64_t *fields = section->fields;
    int count = 0;

    for (int64_t step; **text && **text != ',' && **text != ';'; count++) {
        if (count == FIELD_COUNT || !read_vlq(text, &step))
            return false;
        fields[count] += step;
        if (fields[count] < 0 || fields[count] > INT32_MAX)
            return false;
    }

    size_t source = section->first_source + (size_t)fields[SOURCE];
    const json_t *name =
        count > NAME ? json_array_get(json_object_get(section->json, "names"), (size_t)fields[NAME])
                     : NULL;

    if (count > SOURCE && (count <= ORIGINAL_COLUMN || source >= map->source_count))
        return false;
    *ARRAY_PUSH(map->mappings, map->mapping_count, map->mapping_capacity) = (struct mapping){
        .generated = {section->offset.line + section->line,
                      (section->line ? 0 : section->offset.column) +
                          (uint32_t)fields[GENERATED_COLUMN]},
        .original = {(uint32_t)fields[ORIGINAL_LINE], (uint32_t)fields[ORIGINAL_COLUMN]},
        .source = count > SOURCE ? (uint32_t)source : NONE,
        .name = json_string_value(name),
    };
    return true;
}

static uint32_t read_offset(const json_t *offset, const char *key)
{
    return (uint32_t)CLAMP(json_integer_value(json_object_get(offset, key)), 0, INT32_MAX);
}

static int add_section(struct source_map *map, const json_t *json, const json_t *offset,
                       const char *folder, struct error *err)
{
    struct section section = {
        json, {read_offset(offset, "line"), read_offset(offset, "column")}, map->source_count};
    const char *start = json_get_text(json, "mappings");

    if (!start)
        return error_set(err, "it has no 'mappings'");
    add_sources(map, json, folder);
    for (const char *at = start; *at;) {
        if (*at == ';') {
            section.line++;
            section.fields[GENERATED_COLUMN] = 0;
        }
        if (*at == ';' || *at == ',')
            at++;
        else if (!read_segment(map, &section, &at))
            return error_set(err, "its 'mappings' are broken near character %td", at - start);
    }
    return 0;
}

static int compare_positions(struct text_position a, struct text_position b)
{
    if (a.line != b.line)
        return a.line < b.line ? -1 : 1;
    return (a.column > b.column) - (a.column < b.column);
}

static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left;
    const struct mapping *b = right;
    int order = compare_positions(a->generated, b->generated);

    return order ? order : compare_positions(a->original, b->original);
}

int source_map_new(struct source_map **result, json_t *document, const char *folder,
                   struct error *err)
{
    struct source_map *map = xcalloc(1, sizeof(*map));
    const json_t *sections = json_object_get(document, "sections");
    int status = sections ? 0 : add_section(map, document, NULL, folder, err);

    map->document = json_incref(document);
    for (size_t i = 0; status == 0 && i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);

        status = add_section(map, json_object_get(section, "map"),
                             json_object_get(section, "offset"), folder, err);
    }
    if (status < 0) {
        source_map_free(map);
        return -1;
    }
    if (map->mapping_count)
        qsort(map->mappings, map->mapping_count, sizeof(*map->mappings), compare_mappings);
    *result = map;
    return 0;
}

void source_map_free(struct source_map *map)
{
    if (!map)
        return;
    json_decref(map->document);
    arena_release(&map->arena);
    free(map->sources);
    free(map->mappings);
    free(map);
}

bool source_map_find(const struct source_map *map, struct text_position generated,
                     struct original_position *original)
{
    size_t after = 0;

    for (size_t end = map->mapping_count; after < end;) {
        size_t middle = after + (end - after) / 2;

        if (compare_positions(map->mappings[middle].generated, generated) <= 0)
            after = middle + 1;
        else
            end = middle;
    }

    size_t index = after - (after && map->mappings[after - 1].generated.line == generated.line);

    if (index == map->mapping_count)
        return false;

    const struct mapping *found = &map->mappings[index];

    if (found->generated.line != generated.line || found->source == NONE ||
        !map->sources[found->source].path)
        return false;
    *original = (struct original_position){
        .path = map->sources[found->source].path,
        .content = map->sources[found->source].content,
        .name = found->generated.column == generated.column ? found->name : NULL,
        .position = found->original,
    };
    return true;
}
