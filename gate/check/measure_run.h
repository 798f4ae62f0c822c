/* The rounds of one survey: each is checked for equal work and written to a recording. */
#pragma once

#include "gate/check/experiment.h"
#include "record/memory/growth.h"

struct measure_run {
    struct experiment *experiment;
    const struct survey *survey;
    struct recording *recording;
    bool keeps_latencies; /* it is its recording's first */
    bool is_main;         /* and that recording is no confirmation */
    struct round_spec spec;
    struct budget budget;
    int64_t last_round_ns;
    struct response_log *answers[SIDE_COUNT];
    struct profile_list snapshots[SIDE_COUNT];
    double samples[SIDE_COUNT];
    size_t requests;      /* that each side served */
    size_t most_requests; /* in one round */
};

/* Release it whether or not this succeeds. */
int measure_run_start(struct measure_run *run, struct experiment *experiment,
                      const struct survey *survey, struct recording *recording, int64_t budget_ns,
                      struct error *err);
bool measure_run_has_room(const struct measure_run *run);
/* The fraction of its budget that is spent. */
double measure_run_progress(const struct measure_run *run);
/* Makes room for more rounds: `share` of the budget, from now. */
void measure_run_extend(struct measure_run *run, double share);
int measure_run_round(struct measure_run *run, struct error *err);
/* Fails if the rounds so far show unequal work, or have no samples. */
int measure_run_check(const struct measure_run *run, struct error *err);
/* Checks, warns, and writes what is derived from all of them. */
int measure_run_finish(struct measure_run *run, struct error *err);
void measure_run_release(struct measure_run *run);
