/* From the path in a profile, which is that of some build machine, to a tracked file. */
#pragma once

#include "util/strlist.h"

/*
 * The tracked path that shares the longest tail with it, if that is one alone and the profile's
 * path is not that of a toolchain or an installed library. Else NULL. Borrowed from `tracked`.
 */
const char *source_path_match(const struct strlist *tracked, const char *profile_path);
