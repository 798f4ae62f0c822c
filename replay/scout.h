/* A first, unrecorded start, which finds out what the rounds are to be planned for. */
#pragma once

#include "profile/record/runtime/runtime.h"
#include "replay/entrant.h"

struct scouting {
    const struct runtime *runtime;
    int64_t start_ns;  /* until it was ready; for a plain command, until it ended */
    double request_ns; /* wall time */
    double busy_cores; /* while it worked */
};

/* Waits at most `patience_ns` for a plain command, and sets the stage's limit for later runs. */
int scout_service(struct stage *stage, const struct service_recipe *recipe, int64_t patience_ns,
                  struct scouting *found, struct error *err);
