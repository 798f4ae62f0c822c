/*
 * Spends a check's budget: a pass of rounds for each measure, with interim looks and an extension,
 * and then whatever they leave open: a soak, counts of instructions, the waits behind a slower
 * route, and fresh rounds. It starts no process and reads no clock itself, but asks a source of
 * rounds. stats/test/sequential.h explains why looking again keeps the error rates.
 */
#pragma once

#include "gate/check/recording_analysis.h"
#include "profile/measure_type.h"
#include "replay/budget.h"
#include "stats/model/tuning.h"

/* The rounds that record one measure into one recording. */
struct pass {
    const struct measure_type *type;
    struct recording *recording;
    bool keeps_metrics; /* it is its recording's first */
    bool is_main;       /* and that recording is not of fresh rounds */
    bool is_for_routes; /* its mixed windows are not needed */
    int64_t last_round_ns;
    /* By the manifest's aimed routes: further rounds leave it out. The source may set it too. */
    bool is_route_settled[MOST_AIMED_ROUTES];

    /* The source keeps these. */
    struct budget budget;
    size_t requests;        /* that each side served */
    int64_t routes_ns;      /* of the budget, that went to routes alone */
    bool has_work_unplayed; /* that further rounds would reach */
};

/* One pass is open at a time. */
struct round_source {
    int64_t (*now_ns)(void *context);
    /* Plans the pass's budget. end_pass() follows whether or not this succeeds. */
    int (*start_pass)(void *context, struct pass *pass, int64_t budget_ns, struct error *err);
    /* Adds one round to the recording, and advances the budget. */
    int (*run_round)(void *context, struct pass *pass, struct error *err);
    /* Fails if the rounds so far show unequal work, or have no samples. */
    int (*check_rounds)(void *context, const struct pass *pass, struct error *err);
    /* Writes what is derived from all the rounds. */
    int (*finish_pass)(void *context, struct pass *pass, struct error *err);
    void (*end_pass)(void *context);
    /* Records one long-lived process's snapshots of `type`, whose growth is `growth`. */
    int (*soak)(void *context, const struct measure_type *type, const struct result_measure *growth,
                struct error *err);
    /* Records counts of instructions as a second witness, where that can be done. */
    int (*count)(void *context, struct error *err);
};

struct loop {
    const struct round_source *source;
    void *context;
    struct recording *recording; /* with its design set */
    const struct policy_settings *policy;
    const struct strlist *measures; /* the words of the config's `measure` key */
    const char *runtime;
    int64_t budget_ns;
    int64_t spent_ns;   /* of the budget, before the loop */
    bool gives_verdict; /* unlike a shard or a calibration, which spend their budget and no more */
    bool counts_first;  /* a regression in instructions ends the run before any timed round */
    struct strlist *warnings;
};

int loop_run(const struct loop *loop, struct error *err);
