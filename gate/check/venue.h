/* All that rounds need, made from a job's configs: the traffic, both recipes, and what a first
 * start showed. */
#pragma once

#include "gate/check/job.h"
#include "gate/check/measures.h"
#include "gate/traffic/workload.h"
#include "replay/round.h"
#include "replay/scout.h"
#include "stats/design.h"

struct venue {
    struct job *job;
    struct workload workload; /* without a playlist where the command is the workload */
    struct service_recipe recipes[SIDE_COUNT];
    struct stage stage;
    struct round_spec spec; /* but for what to record */
    struct scouting found;
    struct symbol_cache *symbols;
    struct warmup warmup; /* found once, and kept for later surveys */
    enum design design;
};

/* Reads the traffic and checks the recipes, before any build. Release it in either case. */
int venue_prepare(struct venue *venue, struct job *job, struct error *err);
/* Starts one build, once it is built. */
int venue_scout(struct venue *venue, struct error *err);
/* The measuring time of the whole run. */
int64_t venue_budget_ns(const struct venue *venue);
/* What to record in a survey, and how to pace it within `budget_ns` from now. */
void venue_plan(struct venue *venue, const struct survey *survey, int64_t budget_ns,
                struct round_spec *spec, struct pacing *pacing);
void venue_release(struct venue *venue);
