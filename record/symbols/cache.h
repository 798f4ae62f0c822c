/* Opens the files that processes have mapped, each once. Threads may share a cache. */
#pragma once

#include <sys/types.h>

#include "record/symbols/image.h"

/* Executable memory, as /proc/PID/maps or a perf event tells of it. */
struct mapped_code {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    const char *path; /* in the process's own mount namespace; "" or "//anon" for no file */
    dev_t device;     /* 0 if unknown */
};

struct symbol_cache;

struct symbol_cache *symbol_cache_new(void);
void symbol_cache_free(struct symbol_cache *cache);

/*
 * The very file that is mapped, which lives as long as the cache. NULL if it cannot be read, or if
 * another file has taken its place.
 */
struct image *symbol_cache_open(struct symbol_cache *cache, pid_t pid,
                                const struct mapped_code *code);
/* The same for a process that has ended, through the root of another in its container. */
struct image *symbol_cache_open_through(struct symbol_cache *cache, pid_t other,
                                        const struct mapped_code *code);
/*
 * The file that was opened under that path. Where several were, as in two containers, the one with
 * that build id, which may be NULL. NULL if that leaves none.
 */
struct image *symbol_cache_find(struct symbol_cache *cache, const char *path, const char *build_id);
/* Walks the files that were opened, from 0 until it gives NULL. */
struct image *symbol_cache_image(struct symbol_cache *cache, size_t number);
