/* Production's requests a second in each window of a timeline, from a Prometheus server. */
#pragma once

#include "gate/history/timeline.h"

#define PROMETHEUS_TOKEN_VARIABLE "PROFDUEL_PROMETHEUS_TOKEN"

struct request_rate {
    const char *name; /* its labels, or "all requests" */
    double *values;   /* by entry; NaN where the server has none */
};

/* A zeroed list is ready. The first rate is the sum of all that the query gave. */
struct request_rates {
    struct request_rate *items;
    size_t count;
    struct arena arena;
};

int request_rates_fetch(struct request_rates *rates, const char *url, const char *query,
                        const struct timeline *timeline, struct error *err);
