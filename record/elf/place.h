/* Where in the source an instruction comes from. Text is borrowed from whoever fills it in. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_INLINED = 64 };

struct place {
    const char *function; /* NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t start_line;
    uint32_t line;
};

/* The function that was compiled, then each one that was inlined into the one before. */
struct places {
    struct place items[MOST_INLINED];
    size_t count;
};

/* A function that was compiled, and where its code lies. */
struct function_symbol {
    const char *name;
    uint64_t start;
    uint64_t end; /* just past it */
};
