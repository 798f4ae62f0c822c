/*
 * Debug information names an inlined C++ or Rust function without its scope: `perf script --inline`
 * prints "norm" where a symbol table says "geo::norm".
 */
#pragma once

#include "profile/identity/name.h"
#include "profile/identity/symbols.h"

/* Gives such a name its scope, where exactly one function of the other side can be meant. */
void scopes_complete(const struct symbol_table *symbols, struct parsed_name *names);
