/* What production runs and the replay does not. The dataset's baseline side is production. */
#pragma once

#include "stats/model/comparison.h"

struct gap {
    uint32_t function;
    double share; /* of production's cost */
};

struct coverage {
    double (*shares)[FUNCTION_MEASURES]; /* of production's cost, by function */
    double covered;                      /* the share in stacks without a gap */
    struct gap *gaps; /* the outermost functions that the replay never ran, largest first */
    size_t gap_count;
    struct gap *unreplayed; /* those and their callees that it never ran either */
    size_t unreplayed_count;
};

/*
 * With `facts`, a function's own share includes the libraries that it calls, as a paired finding's
 * does. Release the coverage whether or not this fails.
 */
int coverage_measure(struct coverage *coverage, const struct dataset *dataset,
                     const struct function_facts *facts, struct error *err);
void coverage_release(struct coverage *coverage);
