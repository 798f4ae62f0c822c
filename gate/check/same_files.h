/* Catches a gate that cannot fail, because both sides start the same installed program or old
 * image. */
#pragma once

#include "gate/check/venue.h"

/* Whether the change edits source code and yet the round's two sides ran the very same files. */
bool same_files_ran(const struct venue *venue, const struct outcome outcomes[SIDE_COUNT]);
