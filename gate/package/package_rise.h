/* Tells whether a rise lands in a package that the change updates, and which own code calls it. */
#pragma once

#include "gate/package/update.h"
#include "stats/model/comparison.h"

struct package_rise {
    const struct package_update *update; /* NULL if no updated package has half of the rise */
    uint32_t caller; /* the own function under which it rose most, or NO_FUNCTION */
};

/*
 * Looks at the stacks that hold `function`, or with NO_FUNCTION at all. A package is charged with
 * what it calls, up to the next function of the repository's own. `facts` go by function.
 */
struct package_rise package_rise_find(const struct package_updates *updates,
                                      const struct dataset *dataset,
                                      const struct function_facts *facts, uint32_t function);
