/*
 * Where a function stands in a source file, told from braces or indentation without a parser for
 * the language. It can be wrong around macros and regular expression literals.
 */
#pragma once

#include "gate/git/change.h"

/*
 * `function` is a profile's name, with any package, class or parameters. Of several definitions the
 * one nearest to `start_line` wins; without a definition of that name, the block that starts there.
 */
bool function_range_find(const char *path, const char *source, const char *function,
                         uint32_t start_line, struct line_range *range);
