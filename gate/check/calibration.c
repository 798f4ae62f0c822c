#include "gate/check/calibration.h"

#include <math.h>

#include "stats/model/distribution.h"

/* Proposed resolutions are multiples of this. */
#define RESOLUTION_STEP 0.005

void calibration_add(json_t *result)
{
    static const double budgets_seconds[] = {10, 30, 60, 120, 300, 600};
    const json_t *run = json_object_get(result, "run");
    const json_t *total = json_object_get(result, "total");
    double rounds = json_get_number(run, "rounds");
    double seconds = fmax(json_get_number(run, "seconds"), 1);
    double detectable = json_get_number(result, "detectable");
    double half_width = (json_get_number(total, "high") - json_get_number(total, "low")) / 2;
    json_t *calibration = json_ensure_object(result, "calibration");

    json_put_number(calibration, "noise",
                    half_width / student_quantile(0.025, fmax(rounds - 1, 1)) * sqrt(rounds));
    for (size_t i = 0; i < ARRAY_LEN(budgets_seconds); i++) {
        json_t *budget = json_object();

        json_put_number(budget, "seconds", budgets_seconds[i]);
        json_put_number(budget, "detectable", detectable * sqrt(seconds / budgets_seconds[i]));
        json_array_append_new(json_ensure_array(calibration, "budgets"), budget);
    }
    /* A harmless change passes when its interval ends below this: at twice the half width, 39 times
     * in 40. */
    json_put_number(calibration, "resolution",
                    ceil(2 * half_width / RESOLUTION_STEP) * RESOLUTION_STEP);
}
