/* Every spelling of a function that a set of profiles holds, once a side, and where it was seen. */
#pragma once

#include "profile/dataset.h"
#include "profile/profile.h"
#include "util/buffer.h"
#include "util/intern.h"

struct symbol {
    struct profile_function raw;
    enum side side;
    uint32_t *profiles; /* the numbers of those that have it, ascending */
    size_t profile_count;
    size_t profile_capacity;
};

/* A zeroed table is ready. */
struct symbol_table {
    struct symbol *items;
    size_t count;
    size_t capacity;
    size_t profile_count;
    size_t sighting_count;
    struct intern_table keys;
    struct buffer key;
};

/* Returns the symbol's number. Add one profile's functions after the other's. */
uint32_t symbol_table_add(struct symbol_table *table, const struct profile_function *function,
                          enum side side, uint32_t profile);
size_t symbol_table_memory_size(const struct symbol_table *table);
void symbol_table_release(struct symbol_table *table);
