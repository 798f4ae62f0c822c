/*
 * Turns V8's positions in the scripts that run into the names, files and lines of their sources.
 * Each script, map and source is read once, when it is first needed.
 */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"
#include "record/source_map/source_map.h"

struct script_frame {
    const char *name; /* V8's; "" for an anonymous function */
    const char *path; /* "" for a built-in function or evaluated code */
    struct text_position start;
    struct text_position running; /* equals `start` if unknown */
    json_t *map;                  /* of a script that was compiled in memory; else NULL */
};

/* Appends a regular file as process `pid` sees it, or as we do if it has ended. */
int script_read(pid_t pid, const char *path, struct buffer *out, struct error *err);

struct script_cache;

struct script_cache *script_cache_new(void);
void script_cache_free(struct script_cache *cache);

/*
 * Adds the frame to the profile and returns its number. A map that cannot be used becomes a warning
 * of the profile.
 */
uint32_t script_cache_add_frame(struct script_cache *cache, pid_t pid,
                                const struct script_frame *frame, struct profile *profile);
