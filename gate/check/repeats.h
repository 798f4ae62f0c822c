/* Which rounds are played again, because the machine or a profiler spoiled them. */
#pragma once

#include "profile/dataset.h"
#include "replay/instance.h"

enum repeat { REPEAT_NONE, REPEAT_WHOLE, REPEAT_WITHOUT_ROUTES };

/* How many of a pass's few repeats are used. It starts zeroed. */
struct repeats {
    size_t profiler_crashes;
    size_t stalls;
};

enum repeat repeat_after_failure(struct repeats *repeats, const struct error *failure,
                                 bool was_in_route_window);
/* For a round of CPU profiles that ended well. */
enum repeat repeat_after_stall(struct repeats *repeats,
                               const struct round_result results[SIDE_COUNT]);
