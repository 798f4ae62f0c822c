/*
 * A digest of a function's instructions that does not depend on where code and data lie. Padding
 * is left out. A jump within the function counts by the number of the instruction that it reaches,
 * and a reference to another function by that function's name, also through the PLT or the GOT.
 * Addresses of data count for nothing, and so neither do jump tables or the values of constants
 * that are kept in memory.
 */
#pragma once

#include "record/symbols/image.h"
#include "util/digest.h"

struct code_digester;

/* NULL unless the image holds x86-64 code, and this build has the decoder. */
struct code_digester *code_digester_new(struct image *image);
void code_digester_free(struct code_digester *digester);
/* False if the function's bytes are not in the file. */
bool code_digester_digest(struct code_digester *digester, const struct function_symbol *function,
                          struct digest *digest);
