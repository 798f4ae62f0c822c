/* The config keys that say what counts as a regression. */
#pragma once

#include "util/options.h"

struct policy_settings {
    bool warn_only;
};

extern const struct option policy_keys[];
