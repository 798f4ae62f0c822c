/* A first, unrecorded start, which finds out what the rounds are to be planned for. */
#pragma once

#include "record/runtime/runtime.h"
#include "replay/instance.h"

struct pilot_result {
    const struct runtime *runtime;
    int64_t start_ns;  /* until it was ready; for a plain command, until it ended */
    double request_ns; /* wall time */
    double busy_cores; /* while it worked */
};

/* Waits at most `patience_ns` for a plain command, and sets the context's limit for later runs. */
int pilot_service(struct run_context *context, const struct service_spec *recipe,
                  int64_t patience_ns, struct pilot_result *found, struct error *err);
