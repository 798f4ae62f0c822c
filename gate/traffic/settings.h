/* The config keys that say what to replay, and how. */
#pragma once

#include "util/options.h"

struct traffic_settings {
    struct strlist captures;
};

extern const struct option traffic_keys[];
