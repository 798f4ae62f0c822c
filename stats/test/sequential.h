/*
 * A group-sequential design: when a live run may look at its data. Both error rates are divided
 * among the looks by Bonferroni's rule, which holds however the looks depend on each other.
 *
 *   1. After each round, sequential_is_due() says whether to take an interim look. It spends
 *      INTERIM_ALARM_SHARE and INTERIM_MISS_RATE, and may stop the run on a regression or a pass.
 *   2. When the budget is spent and the rounds are no pass at EXTENSION_MISS_RATE, the run may go
 *      on once, for as long as sequential_extension() says. That depends on the width of the
 *      interval and not on the size of the rise, so it spends none of the false-alarm rate.
 *   3. The final look takes all rounds, at FINAL_ALARM_SHARE and the usual miss rate of 2.5%.
 *   4. If that leaves suspects and no regression, fresh rounds are recorded, and only the suspects
 *      are tested, on those rounds alone and at the full rate.
 *
 * The looks spend 80% of the false-alarm rate. A harmless change has a suspect less than one time
 * in five, and the fresh rounds are independent of that, so the last step adds less than the other
 * 20%. The miss rates add up to 5%: at most so often does a rise of just the resolution pass.
 */
#pragma once

#include "stats/model/comparison.h"

#define FINAL_ALARM_SHARE 0.65
#define INTERIM_LOOKS 4
#define INTERIM_ALARM_SHARE ((1 - SUSPECT_RATE - FINAL_ALARM_SHARE) / INTERIM_LOOKS)
#define INTERIM_MISS_RATE (0.015 / INTERIM_LOOKS)
#define EXTENSION_MISS_RATE 0.01

/* A zeroed one is ready. */
struct sequential {
    unsigned looks;     /* taken so far */
    size_t last_rounds; /* at the last one */
};

/* Counts the look if it is due. `progress` is the part of the budget that is spent, from 0 to 1. */
bool sequential_is_due(struct sequential *sequential, size_t rounds, double progress);

/* As a share of the budget; 0 for none. `margin` is half the width of the total's interval. */
double sequential_extension(double margin, double resolution);

/* Whether the rest of the budget could not narrow an interval that holds no rise to `resolution`.
 */
bool sequential_is_hopeless(struct estimate estimate, double resolution, double progress);

/* Whether an estimate is so far over its limit that it deserves more rounds, certain or not. */
bool sequential_is_large_rise(double change, double limit);
/* Whether the total is such a rise, which noise has left open, and so a suspect. */
bool sequential_retries_total(const struct comparison *comparison);

/* The fresh rounds' budget, as a share of that of the `rounds` that reached `decision`. */
double sequential_fresh_share(size_t rounds, enum decision_kind decision);
/* Fresh rounds can confirm a regression or clear a doubt. Otherwise the first decision stands. */
struct decision sequential_combine(struct decision first, struct decision fresh);
