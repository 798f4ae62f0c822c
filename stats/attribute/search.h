/*
 * Turns a decision into findings, one for each cause: take the failing function that stands out
 * most, find its cause, set the cause's stacks aside, test everything again, and repeat. The lists
 * are limited in length, which cannot affect the decision.
 */
#pragma once

#include "stats/decide/decide.h"

/* Adds regressions, accepted and exempt rises, and suspects. Uses up the decider's residual. */
void search_rises(struct decider *decider);
/* Adds improvements. */
void search_falls(const struct model *model, struct comparison *comparison);
