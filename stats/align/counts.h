/* Exact counts of instructions, as a second witness for what the samples show. */
#pragma once

#include "stats/model/comparison.h"

/* Added instructions, as parts of all that the base ran. NaN for what has no count of its own. */
struct count_change {
    double self, inclusive;
};

/*
 * An element for each function of `dataset`, then one for the service; the caller frees them. NULL
 * if the counts cannot be used.
 */
struct count_change *counts_compare(const struct dataset *counts, const struct dataset *dataset);
