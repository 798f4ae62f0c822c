/* The config keys that say how to build, start and measure a service. */
#pragma once

#include <stdint.h>

#include "util/options.h"

struct check_settings {
    /* Each commit has its own of these. */
    const char *build;
    const char *run;
    const char *ready;
    int64_t ready_timeout_ns;
    int64_t setup_timeout_ns; /* for the teardown too */
    const char *setup;
    const char *teardown;
    const char *pid_command;
    const char *url;
    int64_t port;
    bool is_exclusive;

    struct strlist measures;
    int64_t budget_ns; /* 0: what suits the runtime */
    int64_t idle_watch_ns;
    struct strlist paths;
    const char *sampler;
    const char *profiler;
    const char *pprof_path;
    int64_t rate_hz;
    int64_t warmup_requests;
};

extern const struct option check_keys[];

/* For a flag or key that holds a budget, or a service's URL. */
int check_budget_text(const char *text, struct error *err);
int check_url_text(const char *text, struct error *err);
