/* The flags of the commands that check many past commits. */
#pragma once

#include "util/options.h"

/* For an OPTION_GROUP over a struct check_options. */
extern const struct option commit_check_flags[];
