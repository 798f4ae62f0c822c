/* Every spelling of a function that a set of profiles holds, once a side, and where it was seen. */
#pragma once

#include "profile/dataset.h"
#include "profile/profile.h"
#include "util/buffer.h"
#include "util/intern.h"

struct profile_symbol {
    struct profile_function raw;
    enum side side;
    bool is_inlined;
};

#define SYMBOL_NEW_PROFILE UINT32_MAX

/* A zeroed table is ready. */
struct symbol_table {
    struct profile_symbol *items;
    size_t count;
    size_t capacity;
    size_t profile_count;
    /* The symbols of one profile after the other's, each profile opened by SYMBOL_NEW_PROFILE. */
    uint32_t *occurrences;
    size_t occurrence_count;
    size_t occurrence_capacity;
    struct intern_table keys;
    struct buffer key;
};

void symbol_table_start_profile(struct symbol_table *table);
/* Notes that the present profile has the function, and returns its symbol's number. */
uint32_t symbol_table_add(struct symbol_table *table, const struct profile_function *function,
                          enum side side, bool is_inlined);
size_t symbol_table_memory_size(const struct symbol_table *table);
void symbol_table_release(struct symbol_table *table);
