/* Settles the leaks that short-lived processes suggest, by what one long-lived process held. */
#pragma once

#include "stats/model/comparison.h"

/*
 * `soak` has TREND_LOOKS snapshots of the candidate, and as many or none of the baseline. A leak
 * that goes on says over how many requests it did. One that levels off is no finding, but a warning
 * of the comparison. Either way no suspect is left for fresh rounds.
 */
int leaks_settle(struct comparison *comparison, const struct dataset *growth,
                 const struct dataset *soak, struct error *err);
