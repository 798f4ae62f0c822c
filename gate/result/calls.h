/* The part of a result that tells of calls to dependencies. It lives in the result's arena. */
#pragma once

#include "profile/dataset.h"
#include "util/json.h"

/* One statement, for each request of one route. */
struct result_calls {
    const char *dependency;
    const char *route;
    const char *statement;
    double calls[SIDE_COUNT];
    double rows[SIDE_COUNT];
    double bytes[SIDE_COUNT];
    double duration_ns[SIDE_COUNT];
};

/* What a finding of the type "calls" has beyond other findings. */
struct call_details {
    struct result_calls usage;
    struct result_calls
        replaced;      /* the base's earlier form; without a statement if there is none */
    double cost_ns;    /* for each request, at production's latency */
    double route_ns;   /* the base's latency, likewise */
    double latency_ns; /* that production adds to one call */
    const char **plans[SIDE_COUNT];
    size_t plan_lengths[SIDE_COUNT];
};

struct result_dependency {
    const char *name;
    const char *kind;
    double cpu_ns[SIDE_COUNT]; /* of its server for each request; NaN if it runs elsewhere */
    struct result_calls *calls;
    size_t call_count;
};

void call_details_put(const struct call_details *details, json_t *finding);
json_t *result_dependency_to_json(const struct result_dependency *dependency);
