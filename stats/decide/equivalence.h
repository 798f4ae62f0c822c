/* Equivalence tests: whether data that show no regression also rule one out. */
#pragma once

#include "stats/decide/decide.h"

/* Cleared if the residual rules out a rise of the resolution, and else underpowered. */
struct decision equivalence_test(const struct decider *decider);
/* Whether no function that the change edits can hide a rise that more rounds would find. */
bool equivalence_clears_edits(const struct decider *decider);
