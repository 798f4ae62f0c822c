/* Catches a gate that cannot fail, because both sides start the same installed program or old
 * image. */
#pragma once

#include "gate/check/experiment.h"

/* Whether the change edits source code and yet the round's two sides ran the very same files. */
bool same_files_ran(const struct experiment *experiment,
                    const struct round_result outcomes[SIDE_COUNT]);
