/* Adds to a result what only the repository knows. */
#pragma once

#include "gate/git/change.h"
#include "gate/verdict/verdict.h"

/*
 * Makes findings' paths relative to the repository, and gives each finding the changed hunks on
 * its call path, with every line's cost before and after, and the commit that last touched them.
 */
int annotate_result(json_t *result, struct change *change, const struct measurement *measurements,
                    size_t count, struct error *err);
