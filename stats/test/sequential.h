/*
 * When a live run may look at its data, at no more than the one false-alarm rate in all.
 *
 *   1. After each round, ask schedule_look(). If it gives a share, judge all rounds so far with
 * that `alarm_share`, and stop if the verdict is a regression. Nothing else stops a run early.
 *   2. When the budget is spent and the rounds are no pass, the run may go on once, for as long as
 *      schedule_overtime() says. That does not depend on how like a regression they look.
 *   3. Judge all rounds with SCHEDULE_FINAL_SHARE.
 *   4. If that leaves suspects and no regression, record schedule_confirming_rounds() fresh rounds
 *      and test only the suspects, on those rounds alone, at the full rate.
 *
 * The looks' shares add up to 80%. A harmless change has a suspect less than one time in five, and
 * the fresh rounds are independent of that, so the last step adds less than the other 20%.
 */
#pragma once

#include <stddef.h>

#define SCHEDULE_FINAL_SHARE 0.65

/* A zeroed schedule is ready. */
struct schedule {
    unsigned looks;     /* taken so far */
    size_t last_rounds; /* at the last one */
};

/* The share for a look now, or 0. `progress` is the part of the budget that is spent, from 0 to 1.
 */
double schedule_look(struct schedule *schedule, size_t rounds, double progress);

/* As a share of the budget; 0 for none. `margin` is half the width of the total's interval. */
double schedule_overtime(double margin, double resolution);

size_t schedule_confirming_rounds(size_t rounds);
