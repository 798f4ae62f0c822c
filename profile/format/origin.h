/* A profile's origin as pprof comments, one a value: "profduel.v1 commit=4f2a...". */
#pragma once

#include "profile/profile.h"
#include "util/strlist.h"

void origin_to_comments(const struct profile_origin *origin, struct strlist *comments);
/* Passes over other programs' comments and unknown keys. A later version adds a warning. */
void origin_read_comment(struct profile *profile, const char *comment);
