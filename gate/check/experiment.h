/* All that rounds need, made from a job's configs: the traffic, both recipes, and what a first
 * start showed. */
#pragma once

#include "gate/check/job.h"
#include "gate/check/measures.h"
#include "replay/load/workload.h"
#include "replay/pilot.h"
#include "replay/round.h"
#include "stats/model/design.h"

struct experiment {
    struct job *job;
    struct workload workload;
    struct service_spec recipes[SIDE_COUNT];
    struct run_context context;
    struct round_spec spec; /* but for what to record */
    struct pilot_result found;
    struct symbol_cache *symbols;
    struct warmup warmup; /* found once, and kept for later surveys */
    enum design design;
};

/* Reads the traffic and checks the recipes, before any build. Release it in either case. */
int experiment_prepare(struct experiment *experiment, struct job *job, struct error *err);
/* Starts one build, once it is built. */
int experiment_pilot(struct experiment *experiment, struct error *err);
/* The measuring time of the whole run. */
int64_t experiment_budget_ns(const struct experiment *experiment);
/* What to record in a survey, and how to pace it within `budget_ns` from now. */
void experiment_plan(struct experiment *experiment, const struct survey *survey, int64_t budget_ns,
                     struct round_spec *spec, struct budget *budget);
void experiment_release(struct experiment *experiment);
