/* The flags that say what to take from each profile, for every command that reads profiles. */
#pragma once

#include "profile/dataset.h"
#include "util/options.h"

/* The children of an OPTION_GROUP row whose field is a struct selection. */
extern const struct option selection_flags[];
