/* Adds to a result what only the repository knows. */
#pragma once

#include "gate/analysis/analysis.h"
#include "gate/git/change.h"

/*
 * Gives each finding, whose paths are relative already, the changed hunks on
 * its call path, with every line's cost before and after, and the commit that last touched them.
 * A finding whose function the change edits moves to the costliest line that it added there.
 * `measurements` are those that the result was reached from, in the same order.
 */
int annotate_result(struct result *result, struct change *change,
                    const struct measurement *measurements, struct error *err);
/* The same for the findings on a metric, from profiles that each say what to divide them by. */
int annotate_metric(struct result *result, struct change *change, const char *metric,
                    const struct measurement *profiles, struct error *err);
