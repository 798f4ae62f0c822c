/* The file that tells which commit each build is of: lines of "BUILD-ID COMMIT [SERVICE]". */
#pragma once

#include "util/json.h"

/* Adds to the object `builds`, by build id, {"commit": ..., "service": ...}. The last line wins. */
int build_list_read(json_t *builds, const char *path, struct error *err);
