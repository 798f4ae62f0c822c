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
/* The functions that hold any of those lines, in `arena`. */
struct file_edits function_range_list_edited(const char *path, const char *source,
                                             const uint32_t *lines, size_t line_count,
                                             struct arena *arena);
/* What the source calls a profile's function: "Run" for "pkg.(*T).Run.func1". The caller frees it.
 */
char *source_name_of(const char *function);
