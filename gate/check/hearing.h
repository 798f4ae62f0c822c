/* Puts recordings before the statistics, and words the outcome as a check's result. */
#pragma once

#include "gate/check/recording.h"
#include "gate/config/policy_settings.h"
#include "gate/git/change.h"

struct hearing {
    const struct recording *recordings; /* of one change; their rounds are pooled */
    size_t count;
    const struct policy_settings *policy;
    struct change *change; /* may be NULL */
};

/* The bare verdict, spending that share of the false-alarm rate. */
int hearing_look(const struct hearing *hearing, double alarm_share, json_t **result,
                 struct error *err);
/* The last look, any confirmation that was recorded, and all that the recordings say of the run. */
int hearing_conclude(const struct hearing *hearing, json_t **result, struct error *err);
