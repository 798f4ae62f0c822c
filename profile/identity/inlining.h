/*
 * A profiler without debug information charges inlined code to the function that it was inlined
 * into. Against such a side, each inlined function of the other would look new.
 */
#pragma once

#include "profile/identity/match.h"

/* Whether one side is blind to inlining, so that the other's inlined frames must be dropped. */
bool inlining_is_one_sided(const struct symbol_table *symbols, const struct matching *matching);
