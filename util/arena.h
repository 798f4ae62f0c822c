/* Memory that is freed all at once. A zeroed arena is ready; addresses never move. */
#pragma once

#include <stddef.h>

#include "util/alloc.h"

struct arena {
    struct arena_block *newest;
    size_t used;       /* of the newest block */
    size_t total_size; /* of all blocks, for callers that keep a limit */
};

/* Zeroed, and aligned for pointers, integers and doubles. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
void *arena_copy(struct arena *arena, const void *data, size_t size) NEVER_NULL;
/* Copies `length` bytes, NULs included, and adds a terminator. */
char *arena_strndup(struct arena *arena, const char *text, size_t length) NEVER_NULL;
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;
void arena_release(struct arena *arena);
