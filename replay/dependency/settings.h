/* The config's `dependencies`: the servers that a service calls. */
#pragma once

#include <stdint.h>

#include "util/options.h"

struct dependency_settings {
    const char *name;
    const char *kind;
    const char *env;
    struct strlist variables; /* name, template, name, template... */
    const char *init;
    const char *url;
    const char *run;
    const char *recording;
    struct strlist routes;
    int64_t latency_ns; /* 0 if it is not given */
};

/* The children of an OPTION_SECTIONS row. */
extern const struct option dependency_keys[];

int dependency_check_name(const char *name, struct error *err);
