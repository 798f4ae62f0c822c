/* Builds the working tree and starts it once, as `check` would, for `init` and `doctor`. */
#pragma once

#include "gate/setup/diagnostics.h"

struct trial {
    /* How long it may listen on other ports only. 0 is the config's `ready_timeout`. */
    int64_t port_grace_ns;
    bool only_builds;
    bool is_built;        /* set it beforehand to skip the build */
    bool has_opened_port; /* the one that it was given */
    bool has_ended_without_port;
    int other_port;  /* the one that it opened in place of its own, or 0 */
    bool has_worked; /* the service answered, or the plain command ended well */
    double cpu_ns;   /* that the plain command used */
};

/* Adds a line for each step. A capture that is missing is replaced, in the config, by "GET /". */
void trial_run(struct trial *trial, struct diagnostics *diagnostics);
