/*
 * The tests. A change counts when its estimate is above the tolerance and significantly above half
 * of it; testing against zero would blame code layout. Each test gets a part of the
 * false-alarm rate (a weighted Bonferroni rule), which bounds the chance of any false finding, and
 * so the rate of false discoveries too, however the tests depend on each other.
 */
#pragma once

#include "stats/align/model.h"

enum direction { FALL = -1, RISE = 1 };

/* Costs seen in a direction: a fall is a rise from the candidate to the baseline. */
struct shift {
    double from, to;
};

/* A family of tests. */
struct test_family {
    const struct model *model;
    enum direction direction;
    double drift;         /* the ratio of `to` and `from` that counts as no change */
    double share;         /* of FALSE_ALARM_RATE, for each unit of a function's weight */
    double edited_factor; /* on the weight of an edited function */
    double total_share;
    double least_q;     /* of any function; above 0 where the total must confirm its change */
    double *tolerances; /* by function; NaN until one is looked up */
};

struct test_result {
    double q;     /* 1 if the estimate is within the tolerance */
    double score; /* the change over the noise that is usual at that cost */
};

void family_init(struct test_family *family, const struct model *model, enum direction direction);
void family_release(struct test_family *family);

struct shift family_shift(const struct test_family *family, struct costs costs);
double family_score(const struct test_family *family, struct costs costs);
/* The smallest change that counts in a function with that cost. */
double family_threshold(const struct test_family *family, struct subject subject, double from);

/* The p-value, not adjusted, of a rise of more than `beyond` in any set of stacks. */
double test_rise_beyond(const struct test_family *family, const struct moments *moments,
                        double beyond);
struct test_result test_function(const struct test_family *family, struct subject subject,
                                 const struct moments *moments);
/* A label's whole cost, which is held to a function's tolerance. */
struct test_result test_label(const struct test_family *family, const struct moments *moments);
/* `moments` are on the scale of totals, and `allowed` is cost that does not count. */
struct test_result test_total(const struct test_family *family, const struct moments *moments,
                              double allowed);
/* The same test's p-value, not adjusted; 1 if the estimate is within the tolerance. */
double test_total_alone(const struct test_family *family, const struct moments *moments,
                        double allowed);
/* The rise of the service, as a cost, that the total's test or the best function's would catch. */
double family_detectable(const struct test_family *family, const struct moments *total);
