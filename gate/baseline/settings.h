/* The config keys that say where production's profiles are kept. */
#pragma once

#include <stdint.h>

#include "util/options.h"

/* The `store` section: how to reach it. */
struct store_settings {
    const char *remote;
    const char *endpoint;
    const char *region;
    const char *token_env;
    const char *user;
    const char *password_env;
    const char *tenant;
    struct strlist headers;
    struct strlist header_envs;
    const char *ca_file;
    int64_t timeout_ns;

    const char *selector;
    const char *service_label;
    const char *commit_label;
    const char *instance_label;
    struct strlist profile_types;
    int64_t lookback_ns;
    int64_t span_ns;
    int64_t windows;
    int64_t sample_rate;
};

struct baseline_settings {
    const char *store;
    bool required;
    const char *ref;
    int64_t warn_age_ns;
    int64_t search_depth;
    int64_t most_profiles;
    struct store_settings access;
};

extern const struct option baseline_keys[];
