/*
 * Gives each distinct run of bytes a small number: 0, 1, 2, ... in order of first sight. With an
 * array indexed by that number, it is the project's hash map. A zeroed table is ready.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/arena.h"

#define INTERN_ABSENT UINT32_MAX

struct intern_key {
    const char *bytes; /* NUL-terminated, 8-byte aligned, and never moved */
    size_t size;
};

struct intern_table {
    struct intern_key *keys; /* by number */
    size_t count;
    size_t capacity;
    struct intern_slot *slots;
    size_t slot_count;
    struct arena arena;
};

uint64_t hash_bytes(const void *bytes, size_t size);

/* A key is new when its number equals the table's count before the call. */
uint32_t intern_add(struct intern_table *table, const void *bytes, size_t size);
uint32_t intern_add_text(struct intern_table *table, const char *text);
/* INTERN_ABSENT if the key was never added. */
uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size);
uint32_t intern_find_text(const struct intern_table *table, const char *text);
void intern_release(struct intern_table *table);
