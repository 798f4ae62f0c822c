/*
 * Steps and drift in one series of logarithms. Steps and bends are added to a linear model while
 * they help, then taken out until each that is left is significant, as in Friedman's adaptive
 * regression splines (Annals of Statistics 19, 1991). The time is linear in the length.
 *
 * It allows for errors that are correlated from one point to the next. A cost that wanders over a
 * large part of the series reads as steps or drift.
 */
#pragma once

#include "stats/change_point/least_squares.h"

enum change_kind { CHANGE_STEP, CHANGE_DRIFT };

struct point_series {
    size_t count;
    const double *values;
    const double *variances; /* the least that each value can have */
    double usual_dispersion; /* by how much other series exceed their least variances */
    double extra_df;         /* behind `variances`, beyond what the points themselves give */
    double alarm_rate;       /* for the whole series */
};

struct level_change {
    enum change_kind kind;
    size_t from, to; /* the points of the old level are from..first-1, of the new first..to-1 */
    size_t first;    /* the first point that has the change */
    size_t earliest, latest; /* where else `first` could lie */
    double level;            /* just before it */
    double size, error, df;  /* a difference of values, and its standard error */
};

struct segmentation {
    struct level_change changes[MOST_COLUMNS]; /* in order of `first` */
    size_t count;
};

/* Writes the model's value for each point to `fitted`. */
struct segmentation segmentation_find(const struct point_series *series, double *fitted);
/* By how much the series exceeds its least variances, judged from neighbouring points alone. */
double segmentation_dispersion(const struct point_series *series);
