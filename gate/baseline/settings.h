/* The config keys that say where production's profiles are kept. */
#pragma once

#include "util/options.h"

struct baseline_settings {
    const char *store;
    bool required;
};

extern const struct option baseline_keys[];
