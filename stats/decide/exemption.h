/*
 * The reasons for which a significant rise does not fail. Each has a test of its own. One that is
 * proven lets the run pass; one that is only plausible makes it inconclusive.
 */
#pragma once

#include "stats/decide/rise.h"

struct exemption {
    const char *name;
    enum support (*test)(const struct rise *rise);
    const char *reason; /* once it is proven */
    const char *doubt;  /* while it is plausible */
    bool is_move;       /* the cost went elsewhere; otherwise the rise stays a suspect */
    bool takes_total;   /* its test takes the service as well as a function */
    bool is_set_aside;  /* the cost does not count for the function's callers */
    bool is_off_total;  /* nor for the service */
    bool needs_rounds;  /* fresh rounds could refute it */
    bool needs_counts;  /* counts of instructions could settle it */
};

struct assessment {
    enum support support;
    const struct exemption *exemption; /* NULL if none is supported, and so the rise fails */
};

/* The first that is proven, or else the first that is plausible. */
struct assessment exemptions_assess(const struct rise *rise);
const char *assessment_reason(struct assessment assessment);

#define EXEMPTION_CACHE "cache"
#define EXEMPTION_PLACEMENT "placement"
