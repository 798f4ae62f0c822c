/* The config keys that say what is posted. */
#pragma once

#include "util/options.h"

struct forge_settings {
    bool quiet_on_pass;
};

extern const struct option forge_keys[];
