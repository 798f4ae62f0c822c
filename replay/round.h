/* One round: fresh processes of each build do the same work while they are recorded. */
#pragma once

#include "profile/dataset.h"
#include "replay/budget.h"
#include "replay/instance.h"

struct route_windows;

struct round_spec {
    struct run_context *context;
    const struct service_spec *services[SIDE_COUNT]; /* the baseline's may be NULL */
    struct record_settings record;
    bool is_exclusive; /* the builds cannot run at once, so each has its whole round alone */
    bool has_state;    /* requests depend on earlier ones, so each round starts from the first */
    struct route_windows *routes; /* that follow the mixed window and get their results; or NULL */
};

/* Advances `budget`. Release the results whether or not this succeeds. */
int round_run(const struct round_spec *spec, struct budget *budget,
              struct round_result results[SIDE_COUNT], struct error *err);
