/*
 * Which paths are one source file. Builds happen in different folders and profilers shorten paths,
 * so only the ends can be compared; but two paths that one profile holds are two files.
 */
#pragma once

#include "profile/identity/name.h"
#include "profile/identity/symbols.h"

#define NO_SOURCE_FILE UINT32_MAX

/*
 * Gives each symbol its file's number: NO_SOURCE_FILE where it is unknown, or where the language's
 * names are unique without it. The caller frees the array.
 */
uint32_t *source_files_number(const struct symbol_table *symbols, const struct parsed_name *names);
