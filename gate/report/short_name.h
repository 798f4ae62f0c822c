/* Long function names and paths, shortened for people and for trailers. */
#pragma once

#include "util/arena.h"

/*
 * Puts "…" in place of template arguments, then of parameters, then of the middle, until the name
 * is short enough. The text lives in `arena`, or is `name` itself.
 */
const char *short_name(struct arena *arena, const char *name);
/* The same with "*" for each "…", so that text_matches() finds `name` with it. */
const char *short_name_pattern(struct arena *arena, const char *name);
