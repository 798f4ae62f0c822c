/* The warning for a native program that was built without debug information. */
#pragma once

#include "profile/dataset.h"

/* For profiles that profduel recorded itself, since other profilers leave source files out. */
void debug_info_hint_add(const struct dataset *dataset, struct strlist *warnings);
