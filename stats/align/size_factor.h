/*
 * Sides that were not recorded together differ in level, and function by function. The level is
 * the median of the functions' ratios (as in Anders and Huber, Genome Biology 11, 2010), so it
 * misleads when most of the service's cost really changed.
 */
#pragma once

#include "stats/model/variance.h"

struct size_factor {
    double ratio;    /* the typical function's, candidate over baseline */
    double variance; /* of its logarithm */
    double spread;   /* of the big functions' log ratios about it, beyond their own noise */
};

/* How a function's log ratio is known to differ from the others', though its code is the same. */
struct ratio_prior {
    double bias, spread;
};

struct size_factor size_factor_estimate(const struct noise *noise,
                                        const struct moments (*by_function)[FUNCTION_MEASURES],
                                        const struct ratio_prior *priors, size_t count);
