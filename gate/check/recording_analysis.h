/* Lists what recordings hold as the input of an analysis, and adds what they say of the run. */
#pragma once

#include "gate/analysis/analysis.h"
#include "gate/check/recording.h"

/* Recordings of one change, whose rounds are pooled, and the rules to judge them by. */
struct recordings {
    const struct recording *items;
    size_t count;
    const struct policy_settings *policy;
};

/* An interim look at the rounds alone, into an initialised result. */
int recordings_look(const struct recordings *recordings, struct look look, struct result *result,
                    struct error *err);
/*
 * The final look, with the fresh rounds and the conditions of the run. `change` may be NULL: it
 * only gives the findings their hunks.
 */
int recordings_conclude(const struct recordings *recordings, struct change *change,
                        struct result *result, struct error *err);
