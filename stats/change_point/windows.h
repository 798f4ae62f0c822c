/*
 * The production windows that a history is made of, and one cost over them, freed of what the host,
 * the load and the time of day explain. A point is the windows of one deploy, or of a part of a
 * long one. It is the unit of evidence, because its windows share a build and their processes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "stats/change_point/segmentation.h"

#define NO_HOST UINT32_MAX

struct window {
    uint32_t point;
    uint32_t host;      /* NO_HOST unless it serves several deploys */
    double samples;     /* above 0 */
    double load;        /* its whole cost, for each second if lengths are known; above 0 */
    double time_of_day; /* from 0 to 1 */
};

struct window_list {
    struct window *items; /* by point, of which none is empty */
    size_t count;
    size_t point_count;
    size_t host_count;
};

/* From `first` up to, and without, `end`. */
struct point_range {
    size_t first, end;
};

enum { COVARIATES = 3 };

struct adjuster {
    const struct window_list *windows;
    double (*covariates)[COVARIATES];          /* by window, around their means */
    double *costs;                             /* by window; the caller fills it before each fit */
    double *means, *logs, *variances, *fitted; /* by point */
    double offset; /* added to a mean before its logarithm is taken, since it may be 0 */
    struct point_series series;
};

void adjuster_init(struct adjuster *adjuster, const struct window_list *windows);
/* Until this gives each window's load, which is above 0, none is allowed for. */
void adjuster_set_load(struct adjuster *adjuster, const double *loads);
void adjuster_release(struct adjuster *adjuster);
/* Makes `series` of `costs` as they are. A cost of 1 stands for all of a window's samples. */
void adjuster_summarize(struct adjuster *adjuster);
/* Adjusts `costs` and finds their changes. Set the series' rate and usual dispersion first. */
struct segmentation adjuster_fit(struct adjuster *adjuster);
