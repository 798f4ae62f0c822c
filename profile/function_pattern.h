/* The ways in which users name functions in --focus, --ignore and --rename. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "profile/dataset.h"
#include "util/arena.h"

/*
 * Sets `matches[f]` for each function that a pattern names. `*` and `?` are wildcards, and the
 * package or class may be left out. A pattern that names nothing in that way, and holds one of
 * ^ $ | \ or ".*", is searched for as a POSIX extended expression. Returns whether any matched.
 */
bool function_pattern_mark(const char *pattern, const struct dataset_function *functions,
                           size_t count, bool *matches);

/*
 * The new name under one rule, or NULL if `pattern` does not match the whole name. A `*` in
 * `replacement` repeats the text between the pattern's first and last `*`.
 */
const char *function_pattern_rename(const char *pattern, const char *replacement, const char *name,
                                    struct arena *arena);
