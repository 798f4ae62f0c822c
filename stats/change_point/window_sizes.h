/*
 * A window's size: what its unchanged parts cost, against their means. The steadier a part is from
 * point to point, the more it counts. A large one can be unsteady, such as the kernel's time on a
 * shared host, and would make every function seem to wander.
 */
#pragma once

#include "stats/change_point/change_point.h"

/* By a median, which the parts that changed hardly move. */
void window_sizes_estimate(const struct change_point_input *input, const double *mean_shares,
                           double *sizes);
/* Once it is known which changed, by the more precise mean of the others. */
void window_sizes_refine(const struct change_point_input *input, const double *mean_shares,
                         const bool *has_changed, double *sizes);
