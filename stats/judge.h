/*
 * Profiles in, findings out. No I/O, no clock, and the same evidence always gives the same answer.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "profile/dataset.h"

enum design { DESIGN_PAIRED, DESIGN_INDEPENDENT, DESIGN_ACROSS };
enum verdict { VERDICT_PASS, VERDICT_REGRESSION, VERDICT_INCONCLUSIVE };

/* A quantity that is no profile, with one value for each replicate; NaN where one has none. */
struct series {
    const char *type;    /* "latency", "resident" */
    const char *unit;    /* "nanoseconds", "bytes" */
    const char *measure; /* "median", "tail", "peak" */
    const char *route;   /* "GET /items/{id}", or NULL for the whole service */
    double share;        /* of all requests */
    const double *values[SIDE_COUNT];
    size_t count[SIDE_COUNT];
};
