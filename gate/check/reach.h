/* What a replay left out, or did not really exercise, as the result's `unmeasured`. */
#pragma once

#include "gate/check/recording_analysis.h"

/* For a result that has been analysed. It cannot change the verdict. */
void reach_describe(struct result *result, const struct recordings *recordings,
                    const struct change_record *change);
