/*
 * Tells apart the functions of one name in one script, such as two classes' `render` or the many
 * `(anonymous)`, although an edit has shifted their lines between the two sides.
 */
#pragma once

#include "profile/identity/name.h"
#include "profile/identity/symbols.h"

/*
 * Gives two symbols of a group the same number if they are one function, and INTERN_ABSENT to those
 * without a position. `groups` and `files` go by symbol. The caller frees the array.
 */
uint32_t *positions_number(const struct symbol_table *symbols, const struct parsed_name *names,
                           const uint32_t *groups, const uint32_t *files);
