/*
 * Latency by route, and other quantities that have one value a round. Rounds are compared as log
 * ratios by a trimmed mean, so that a few stalls neither raise an alarm nor hide a rise.
 */
#pragma once

#include "stats/model/comparison.h"

struct metrics_input {
    const struct metric *series;
    size_t count;
    bool is_paired;
    double tolerance;
    double alarm_rate;
    /* Time for each request of the service, and the part of its total that this is. */
    struct delay {
        double ns, fraction;
    } accepted, explained; /* by trailers and tolerances, and by regressions in functions */
};

struct metric_result {
    bool is_known; /* else too few rounds have a value */
    struct estimate estimate;
    double q;
    bool is_significant; /* up or down */
    bool is_finding;     /* a regression, or if `q` is above FALSE_ALARM_RATE a suspect */
    size_t other_routes; /* that rose too, and for which this finding stands */
};

/* Fills an outcome for each series. Only latency can be a regression. */
void metrics_test(const struct metrics_input *input, struct metric_result *outcomes);
