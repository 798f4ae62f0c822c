/* A first, unrecorded start, which finds out what the rounds are to be planned for. */
#pragma once

#include "record/runtime/runtime.h"
#include "replay/instance.h"

/* A command that takes the budget and this many times as long as in the pilot is stuck. */
enum { PILOT_WORST_SLOWDOWN = 20 };

struct pilot_result {
    const struct runtime *runtime;
    int64_t start_ns; /* until it was ready; for a plain command, until it ended */
    const char *unit; /* what cost is divided by: "request", "run" or "operation" */
    size_t turn_requests;
    double busy_cores; /* while it worked */
};

/* Waits at most `limit_ns` for a run of a command, and sets the context's limit for later runs. */
int pilot_service(struct run_context *context, const struct service_spec *spec, int64_t limit_ns,
                  struct pilot_result *pilot, struct error *err);
