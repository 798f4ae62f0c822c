/* The names that C, C++, Rust and Go compilers give to functions. */
#pragma once

#include "profile/identity/name.h"

/* Sets `name` and `variant` from a symbol, mangled or not, which it may overwrite. */
void compiled_name_parse(struct parsed_name *parsed, char *symbol, struct arena *arena);
