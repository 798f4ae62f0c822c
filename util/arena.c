#include "util/arena.h"

#include <assert.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

enum { SMALLEST_BLOCK = 4096, LARGEST_USUAL_BLOCK = 1 << 20, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    unsigned char bytes[];
};

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    struct arena_block *block = arena->newest;

    if (!block || start > block->size || size > block->size - start) {
        size_t usual = CLAMP(arena->total_size, SMALLEST_BLOCK, LARGEST_USUAL_BLOCK);
        size_t block_size = MAX_OF(size, usual);

        block = xmalloc(sizeof(*block) + block_size);
        block->older = arena->newest;
        block->size = block_size;
        arena->newest = block;
        arena->total_size += block_size;
        start = 0;
    }
    arena->used = start + size;
    return block->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    assert(size == 0 || count <= SIZE_MAX / 2 / size);
    return memset(take(arena, count * size, ALIGNMENT), 0, count * size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = take(arena, size, ALIGNMENT);

    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);

    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    char *copy = arena_strndup(arena, text.data, text.length);

    buffer_release(&text);
    return copy;
}

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
