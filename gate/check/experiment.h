/* All that rounds need, made from the configs: the traffic, both services, and what a first
 * start showed. */
#pragma once

#include "gate/check/sampled_code.h"
#include "gate/check/state.h"
#include "profile/measure_type.h"
#include "replay/load/workload.h"
#include "replay/pilot.h"
#include "replay/round.h"
#include "stats/model/design.h"

struct experiment {
    struct check *check;
    struct workload workload;
    struct service_spec services[SIDE_COUNT];
    struct run_context context;
    struct round_spec spec; /* but for what to record */
    struct pilot_result found;
    struct symbol_cache *symbols;
    struct sampled_code *sampled_code;
    struct warmup warmup; /* found once, and kept for later passes */
    enum design design;
};

/* Reads the traffic and checks the services, before any build. Release it in either case. */
int experiment_prepare(struct experiment *experiment, struct check *check, struct error *err);
/* Reads the traffic without these routes. Release the workload in either case. */
int experiment_load_workload(const struct experiment *experiment, const struct strlist *omitted,
                             struct workload *workload, struct error *err);
/* Starts one build, once it is built. */
int experiment_pilot(struct experiment *experiment, struct error *err);
/* The measuring time of the whole run. */
int64_t experiment_budget_ns(const struct experiment *experiment);
/* What to record in a pass, and how to pace it within `budget_ns` from now. */
void experiment_plan(struct experiment *experiment, const struct measure_type *type,
                     int64_t budget_ns, struct round_spec *spec, struct budget *budget);
void experiment_release(struct experiment *experiment);
