/* The config keys that say how to build, start and measure a service. */
#pragma once

#include "util/options.h"

struct check_settings {
    const char *run;
};

extern const struct option check_keys[];
