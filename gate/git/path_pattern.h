/*
 * Patterns of paths, as git's pathspecs and CI systems write them: `*` and `?`, which match a slash
 * too, classes such as `[ch]`, alternatives such as `{c,h}`, and `**` for any folders or none.
 */
#pragma once

#include "util/strlist.h"

/* Whether the pattern names one of the paths, or a folder above one. "." names them all. */
bool path_pattern_matches_any(const char *pattern, const struct strlist *paths);
