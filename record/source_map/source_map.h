/* Source maps of version 3 (ECMA-426), index maps included. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"
#include "util/json.h"

/* Both count from 0, and columns are in UTF-16 code units. */
struct text_position {
    uint32_t line;
    uint32_t column;
};

/* Its text is borrowed from the map. */
struct original_position {
    const char *path;
    const char *content; /* NULL unless the map embeds the source */
    const char *name;    /* of the identifier that starts there, or NULL */
    struct text_position position;
};

struct source_map;

/* Relative sources lie in `folder`. Keeps a reference to `document`. */
int source_map_new(struct source_map **map, json_t *document, const char *folder,
                   struct error *err);
void source_map_free(struct source_map *map);

/*
 * Takes the last mapping of that line at or before the column, or else the line's first. False if
 * the line has none, or if the map says that the code there has no source.
 */
bool source_map_find(const struct source_map *map, struct text_position generated,
                     struct original_position *original);

/* The file that a map or a script means by a path or a URL. The caller frees it. */
char *source_map_resolve_url(const char *folder, const char *url);
