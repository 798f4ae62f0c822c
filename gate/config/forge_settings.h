/* The config keys that say what is posted. */
#pragma once

#include <stdint.h>

#include "util/options.h"

enum annotation_mode {
    ANNOTATIONS_AUTO,
    ANNOTATIONS_LOG,
    ANNOTATIONS_REVIEW,
    ANNOTATIONS_NONE,
};

struct forge_settings {
    bool comment;
    bool quiet_on_pass;
    bool commit_status;
    enum annotation_mode annotations;
    int64_t rate_limit_wait_ns;
};

extern const struct option forge_keys[];
