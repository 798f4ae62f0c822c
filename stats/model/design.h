/* The terms that the commands share with the statistics. */
#pragma once

#include <stddef.h>

#include "profile/dataset.h"

/* The most that a whole report may risk of calling a harmless change a regression. */
#define FALSE_ALARM_RATE 0.01
/* A rise is a suspect from this adjusted p-value down. */
#define SUSPECT_RATE 0.2
/* Fewer pairs of processes never give a pass. */
#define LEAST_PAIRS 5

enum design { DESIGN_PAIRED, DESIGN_INDEPENDENT, DESIGN_ACROSS };
enum verdict { VERDICT_PASS, VERDICT_REGRESSION, VERDICT_INCONCLUSIVE };

/* By their enums; each ends in NULL. */
extern const char *const design_names[];
extern const char *const verdict_names[];

/* A quantity that is no profile, with one value for each replicate; NaN where one has none. */
struct metric {
    const char *type;    /* "latency", "resident" */
    const char *unit;    /* "nanoseconds", "bytes" */
    const char *measure; /* "median", "tail", "peak" */
    const char *route;   /* "GET /items/{id}", or NULL for the whole service */
    double share;        /* of all requests */
    const double *values[SIDE_COUNT];
    size_t count[SIDE_COUNT];
    double allowed; /* the relative rise that a trailer accepts */
};
