/* The rounds of one survey: each is checked for equal work and written to a recording. */
#pragma once

#include "gate/check/venue.h"
#include "profile/record/memory/growth.h"

struct survey_run {
    struct venue *venue;
    const struct survey *survey;
    struct recording *recording;
    bool keeps_latencies; /* it is its recording's first */
    bool is_main;         /* and that recording is no confirmation */
    struct round_spec spec;
    struct pacing pacing;
    int64_t last_round_ns;
    struct tally *answers[SIDE_COUNT];
    struct profile_list snapshots[SIDE_COUNT];
    double samples[SIDE_COUNT];
    size_t requests;      /* that each side served */
    size_t most_requests; /* in one round */
};

/* Release it whether or not this succeeds. */
int survey_run_start(struct survey_run *run, struct venue *venue, const struct survey *survey,
                     struct recording *recording, int64_t budget_ns, struct error *err);
bool survey_run_has_room(const struct survey_run *run);
/* The fraction of its budget that is spent. */
double survey_run_progress(const struct survey_run *run);
/* Makes room for more rounds: `share` of the budget, from now. */
void survey_run_extend(struct survey_run *run, double share);
int survey_run_round(struct survey_run *run, struct error *err);
/* Fails if the rounds so far show unequal work, or have no samples. */
int survey_run_check(const struct survey_run *run, struct error *err);
/* Checks, warns, and writes what is derived from all of them. */
int survey_run_finish(struct survey_run *run, struct error *err);
void survey_run_release(struct survey_run *run);
