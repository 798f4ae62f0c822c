#include "gate/check/calibration.h"

#include <math.h>

#include "stats/model/distribution.h"

/* Proposed resolutions are multiples of this. */
#define RESOLUTION_STEP 0.005

void calibration_add(struct result *result)
{
    static const double budgets_seconds[] = {10, 30, 60, 120, 300, 600};
    const struct result_measure *measure = &result->measures[0];
    double rounds = result->run.rounds;
    double seconds = fmax(result->run.seconds, 1);
    double half_width = measure->has_total ? (measure->total.high - measure->total.low) / 2 : NAN;
    struct result_calibration *calibration = arena_alloc(&result->arena, 1, sizeof(*calibration));

    result->calibration = calibration;
    calibration->noise = half_width / student_quantile(0.025, fmax(rounds - 1, 1)) * sqrt(rounds);
    calibration->budget_count = ARRAY_LEN(budgets_seconds);
    calibration->budgets =
        arena_alloc(&result->arena, calibration->budget_count, sizeof(*calibration->budgets));
    for (size_t i = 0; i < calibration->budget_count; i++)
        calibration->budgets[i] = (struct calibration_budget){
            budgets_seconds[i], measure->detectable * sqrt(seconds / budgets_seconds[i])};
    /* A harmless change passes when its interval ends below this: at twice the half width, 39 times
     * in 40. */
    calibration->resolution = ceil(2 * half_width / RESOLUTION_STEP) * RESOLUTION_STEP;
}
