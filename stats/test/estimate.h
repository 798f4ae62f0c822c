/* The size of a change, with its interval. */
#pragma once

#include "stats/align/model.h"

struct estimate estimate_function(const struct model *model, struct subject subject,
                                  const struct moments *moments);
/* Each end of the interval is wrong with the chance `tail`. */
struct estimate estimate_total(const struct model *model, const struct moments *moments,
                               double tail);
/* The same rise, as a change of another baseline. */
struct estimate estimate_rebased(struct estimate estimate, double baseline);

static inline double estimate_rise(struct estimate estimate)
{
    return estimate.candidate - estimate.baseline;
}
