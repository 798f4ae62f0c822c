/*
 * Decides which symbols are one function. Equal names are, unless something that every one of them
 * knows tells them apart: the overload or instance, the source file, or the position in a script.
 * So a profile with less detail merges functions for both sides, and never makes one look new.
 */
#pragma once

#include "profile/identity/name.h"
#include "profile/identity/symbols.h"

struct matching {
    struct dataset_function *functions;
    size_t function_count;
    uint32_t *function_of_symbol;
};

/* `names` go by symbol. The functions' text is put in `arena`; the caller frees the two arrays. */
struct matching match_symbols(const struct symbol_table *symbols, const struct parsed_name *names,
                              struct arena *arena);
