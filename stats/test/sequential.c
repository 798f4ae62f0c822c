#include "stats/test/sequential.h"

#include <math.h>

#include "stats/model/design.h"

/* Early looks are for gross regressions, which need little of the rate. */
static const double LOOK_AT[] = {0.2, 0.4, 0.65};
static const double EARLY_SHARE = (1 - SUSPECT_RATE - SCHEDULE_FINAL_SHARE) / 3;
/* Stopping later than this would save too little. */
static const double LAST_LOOK = 0.85;

/* Margins, in resolutions. Within the first, an unchanged build passes nineteen times in twenty. */
static const double AMPLE_MARGIN = 0.55, HOPELESS_MARGIN = 2.5;
static const double LEAST_OVERTIME = 0.5, MOST_OVERTIME = 1;

double schedule_look(struct schedule *schedule, size_t rounds, double progress)
{
    if (schedule->looks == ARRAY_LEN(LOOK_AT) || progress < LOOK_AT[schedule->looks] ||
        progress > LAST_LOOK || rounds < LEAST_PAIRS || 2 * rounds < 3 * schedule->last_rounds)
        return 0;
    schedule->looks++;
    schedule->last_rounds = rounds;
    return EARLY_SHARE;
}

double schedule_overtime(double margin, double resolution)
{
    if (!(margin > AMPLE_MARGIN * resolution && margin < HOPELESS_MARGIN * resolution))
        return 0;
    return CLAMP(pow(margin / (AMPLE_MARGIN * resolution), 2) - 1, LEAST_OVERTIME, MOST_OVERTIME);
}

/* A few suspects need about half the proof that a search of all functions does. */
size_t schedule_confirming_rounds(size_t rounds)
{
    return MAX_OF((rounds + 1) / 2, LEAST_PAIRS);
}
