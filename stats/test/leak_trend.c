#include "stats/test/leak_trend.h"

#include <stdbool.h>

#include "stats/model/tuning.h"

enum { STEPS = TREND_LOOKS - 1, HALF = STEPS / 2, QUARTER = STEPS / 4 };

static bool grows(const double *held, int from, int steps, double expected_gain)
{
    return held[from + steps] - held[from] >= SUSTAINED_SHARE * expected_gain * steps;
}

/* Whether growth has stopped and started again, so that another stop means little. */
static bool has_resumed(const double *held, double expected_gain)
{
    for (int from = 0; from + 1 < STEPS; from++)
        if (!grows(held, from, 1, expected_gain / 2) && grows(held, from + 1, 1, 2 * expected_gain))
            return true;
    return false;
}

enum trend trend_of(const double held[TREND_LOOKS], double expected_gain)
{
    int growing_steps = 0;

    if (!grows(held, STEPS - HALF, HALF, expected_gain))
        return TREND_LEVELS_OFF;
    if (!grows(held, STEPS - QUARTER, QUARTER, expected_gain))
        return has_resumed(held, expected_gain) ? TREND_GOES_ON : TREND_LEVELS_OFF;
    for (int from = 0; from < STEPS; from++)
        growing_steps += grows(held, from, 1, expected_gain);
    return growing_steps >= STEPS - 1 ? TREND_STEADY : TREND_GOES_ON;
}
