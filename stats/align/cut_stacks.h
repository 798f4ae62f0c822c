/*
 * Gives a stack that lost its root the callers that whole stacks show for its outermost function.
 * Otherwise a side with fewer cut stacks would seem to spend more in those callers.
 */
#pragma once

#include "stats/model/normalize.h"

/* By function: the stack of its callers, or NO_NODE. The caller frees it. NULL if none is cut. */
uint32_t *cut_stacks_find_callers(const struct dataset *dataset, const struct scale *scale);
