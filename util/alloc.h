/*
 * Allocation that never returns NULL. Readers bound what input may ask for, so running out of
 * memory is the machine's failure, and ends the program with exit code 2.
 */
#pragma once

#include <stddef.h>

#include "util/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Returns `items` with room for `needed` elements, doubling `*capacity` as it must. */
void *array_reserve(void *items, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

/* Adds one element to a growing array and gives its address. The element is not cleared. */
#define ARRAY_PUSH(items, count, capacity)                                                         \
    ((items) = array_reserve(items, &(capacity), (count) + 1, sizeof(*(items))),                   \
     &(items)[(count)++])

/* For `AUTO_FREE char *text = ...`, in functions without goto. */
void free_indirect(void *pointer_to_pointer);
#define AUTO_FREE __attribute__((cleanup(free_indirect)))
