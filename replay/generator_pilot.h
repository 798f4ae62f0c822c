/* The pilot's part for a load generator, whose runs must be equal work or say how much they did. */
#pragma once

#include "replay/pilot.h"

/* The instance is connected. Sets all of the result but `runtime` and `start_ns`. */
int generator_pilot_run(struct instance *instance, int64_t limit_ns, struct pilot_result *pilot,
                        struct error *err);
