/*
 * The decision on one dataset: significant rises, less those that the policy allows, less those
 * that an exemption explains. Every test is run, and nothing later can change the outcome.
 */
#pragma once

#include "stats/decide/exemption.h"

/* A rise whose stacks do not count for its callers. */
struct excused_rise {
    struct subject subject;
    struct estimate estimate;
    double q;
    const struct limit *accept;   /* the trailer that allows it, or NULL */
    struct assessment assessment; /* without either, a tolerance allows it */
};

struct decider {
    const struct model *model;
    struct comparison *comparison;
    struct test_family family;
    struct residual residual; /* without the excused rises */
    struct excused_rise *excused;
    size_t excused_count, excused_capacity;
    bool *is_exempt;    /* by function */
    double exempt_cost; /* that comes off the total, beside the comparison's `allowed` */

    double service_q; /* of the total, or of a function that stands for it */

    /* The first rise that failed, where the decision is a regression. */
    struct subject failure;
    uint32_t failure_label;
    double failure_q;
};

/* Sets the comparison's summary, its decision and what more data could do. */
void decide(struct decider *decider, const struct model *model, struct comparison *comparison);
void decider_release(struct decider *decider);
