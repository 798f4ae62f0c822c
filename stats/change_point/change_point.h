/*
 * Every function's share of many production windows in, their steps and drift out, under one
 * false-alarm rate. A function's cost is taken against that of the functions which did not change,
 * so a faster host or a busier hour is no change, and one function's rise is not the others' fall.
 * If most functions change at once, the rest seem to have changed the other way.
 */
#pragma once

#include <math.h>

#include "stats/change_point/windows.h"
#include "util/arena.h"

/* The square root of a share, in 16 bits: good to a thousandth of a share of 0.1%. */
typedef uint16_t packed_share;

static inline packed_share share_pack(double share)
{
    return (packed_share)lround(sqrt(CLAMP(share, 0, 1)) * UINT16_MAX);
}

static inline double share_unpack(packed_share packed)
{
    return (double)packed * packed / ((double)UINT16_MAX * UINT16_MAX);
}

struct share_series {
    packed_share *shares; /* by window; NULL for a function that is always too small to matter */
    bool is_self;         /* these do not overlap */
};

struct series_list {
    struct share_series *items;
    size_t count, capacity;
};

#define SERVICE_SERIES SIZE_MAX

struct change_point_input {
    const struct window_list *windows;
    struct series_list series;
    struct series_list parts;    /* of the service, which do not overlap; they size the windows */
    const double *request_costs; /* NULL, or each window's whole cost for a request */
    double tolerance;            /* of a function's own cost */
    double floor;                /* of the service's cost */
};

struct change_point {
    size_t series;             /* or SERVICE_SERIES, for what all functions have in common */
    struct level_change place; /* in points */
    double before, after;      /* as shares of the service's usual cost */
    double change, low, high;  /* fractions of `before`, NaN for a new cost; the interval is 95% */
    bool is_undone;            /* a later step took it back */
    const double *means, *fitted; /* by point, on the scale of `before` */
};

struct change_points {
    struct change_point *items; /* by series, then by place */
    size_t count, capacity;
    size_t tested; /* series */
    struct arena arena;
};

void change_points_find(const struct change_point_input *input, struct change_points *found);
void change_points_release(struct change_points *found);
/* Steps and drift in a positive quantity with one value a window, such as a request rate. */
void change_points_find_plain(const struct window_list *windows, const double *values,
                              size_t series, double alarm_rate, struct change_points *found);
