/*
 * Latency by route, and other quantities that have one value a round. Rounds are compared as log
 * ratios by a trimmed mean (Yuen's test), so that a few stalls neither raise an alarm nor hide a
 * rise. The tests share the false-alarm rate equally, by Bonferroni's rule.
 */
#pragma once

#include "stats/model/comparison.h"

/* Time for each request of the service, and the part of its total that this is. */
struct delay {
    double ns, fraction;
};

struct metrics_input {
    const struct metric *metrics;
    size_t count;
    bool is_paired;
    double latency_tolerance;
    double alarm_rate;
    struct delay accounted;         /* by trailers, tolerances, and regressions in functions */
    const bool *only;               /* NULL, or for each metric whether to test it */
    const struct limit *tolerances; /* by type, in place of those in the table of measures */
    size_t tolerance_count;
    double warm_rise; /* relative, of CPU in the rounds, which a first pass pays too */
};

struct metric_result {
    bool is_known; /* else too few rounds have a value */
    struct estimate estimate;
    double q;
    bool is_significant; /* up or down */
    bool is_regression;
    bool is_suspect;
    bool may_be_rising;  /* its estimate is over the tolerance */
    bool is_large_rise;  /* by its estimate alone */
    bool is_reported;    /* it is one of those two, and no other metric's finding covers it */
    size_t other_routes; /* that rose too, and that this finding covers */
};

struct metrics_outcome {
    bool has_regression;
    bool has_suspects;
    bool has_large_rise;
    bool may_be_rising;
};

/* Fills a result for each metric. */
struct metrics_outcome metrics_test(const struct metrics_input *input,
                                    struct metric_result *results);
