#include "gate/check/repeats.h"

#include <math.h>

#include "util/clock.h"
#include "util/text.h"

enum { MOST_PROFILER_CRASHES = 3, MOST_STALLED_ROUNDS = 3 };
/* One side's CPU time that no sample accounts for, beyond the other's, and as a part of it. */
#define LEAST_STALL_NS (30 * NS_PER_MS)
#define LEAST_STALL_PART 0.1

enum repeat repeat_after_failure(struct repeats *repeats, const struct error *failure,
                                 bool was_in_route_window)
{
    if (failure->kind == ERROR_PROFILER_CRASHED)
        return repeats->profiler_crashes++ < MOST_PROFILER_CRASHES ? REPEAT_WHOLE : REPEAT_NONE;
    /* A service or a profiler that cannot bear one route alone can still be judged on the mix. */
    return was_in_route_window && failure->kind != ERROR_INTERRUPTED ? REPEAT_WITHOUT_ROUTES
                                                                     : REPEAT_NONE;
}

/*
 * While a virtual machine's host holds a CPU, the running thread is charged but the sampling clock
 * does not tick. A change that does the same does it in every round, and so outlasts the repeats.
 */
static bool was_stalled(const struct round_result results[SIDE_COUNT])
{
    double charged_ns[SIDE_COUNT], unsampled_ns[SIDE_COUNT];

    for (int side = 0; side < SIDE_COUNT; side++) {
        if (results[side].windows.count != 1)
            return false;

        const struct profile *window = results[side].windows.items[0];
        double period_ns = (double)window->period;

        if (!text_equal(window->origin.sampler, "perf") || window->origin.lost_samples > 0)
            return false;
        charged_ns[side] = profile_count_due_samples(window) * period_ns;
        unsampled_ns[side] = charged_ns[side] - profile_count_samples(window) * period_ns;
    }
    return fabs(unsampled_ns[SIDE_CANDIDATE] - unsampled_ns[SIDE_BASELINE]) >
           fmax((double)LEAST_STALL_NS,
                LEAST_STALL_PART * fmin(charged_ns[SIDE_BASELINE], charged_ns[SIDE_CANDIDATE]));
}

enum repeat repeat_after_stall(struct repeats *repeats,
                               const struct round_result results[SIDE_COUNT])
{
    return was_stalled(results) && repeats->stalls++ < MOST_STALLED_ROUNDS ? REPEAT_WHOLE
                                                                           : REPEAT_NONE;
}
