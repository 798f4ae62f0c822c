/* Rounds of real processes: each is checked for equal work and written to a recording. */
#pragma once

#include "gate/check/experiment.h"
#include "gate/check/loop.h"
#include "gate/check/repeats.h"
#include "record/memory/growth.h"

/* The open pass's state. It starts zeroed, but for the experiment. */
struct measure_run {
    struct experiment *experiment;
    struct round_spec spec;
    struct response_log *responses[SIDE_COUNT];
    struct profile_list snapshots[SIDE_COUNT];
    double due_samples[SIDE_COUNT]; /* by the CPU time and the sampling period */
    double samples[SIDE_COUNT];
    size_t most_requests; /* in one round */
    struct repeats repeats;
};

/* Its context is a struct measure_run. */
extern const struct round_source live_rounds;
