/* A round of fresh processes that records one phase of their lives, other than warm serving. */
#pragma once

#include "replay/round.h"

enum phase { PHASE_STARTUP, PHASE_FIRST_PASS, PHASE_IDLE };

struct phase_plan {
    enum phase phase;
    bool is_sampled;
    size_t turn_requests;
    size_t requests; /* of the first pass, which also comes before the idle phase */
    int64_t idle_ns;
    size_t pairs; /* that run at once; 1 unless a build can run beside itself */
};

/* Release its `round`. */
struct phase_result {
    struct round_result round; /* has one window, if the phase was sampled */
    double idle_cpu_ns;        /* for each second */
};

/* A window's `requests` is what its cost is divided by: 1, or the seconds that it was idle. */
int phase_round_run(const struct round_spec *spec, const struct phase_plan *plan,
                    struct phase_result (*results)[SIDE_COUNT], struct error *err);
