/*
 * Sides that were not recorded together differ in level, and function by function. The level is
 * the median of the functions' ratios (as in Anders and Huber, Genome Biology 11, 2010), so it
 * misleads when most of the service's cost really changed.
 */
#pragma once

#include "stats/noise.h"

struct level {
    double ratio;    /* the typical function's, candidate over baseline */
    double variance; /* of its logarithm */
    double spread;   /* of the big functions' log ratios about it, beyond their own noise */
};

/* `own_spreads` says by how much each function is known to stray beyond the others. */
struct level level_estimate(const struct noise *noise,
                            const struct moments (*ledger)[FUNCTION_MEASURES],
                            const double *own_spreads, size_t count);
