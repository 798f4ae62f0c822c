/* A check's dependencies, and the pass that counts the calls to them. */
#pragma once

#include "gate/check/experiment.h"
#include "gate/check/recording_analysis.h"

/* Checks each side's `dependencies`, before any build. Release them in either case. */
int calls_find_dependencies(struct experiment *experiment, struct error *err);
void calls_release_dependencies(struct experiment *experiment);
/* Starts their servers and runs `init`, once both sides are built. */
int calls_start_dependencies(struct experiment *experiment, struct error *err);
/* Counts into the recording. `*has_failed` says that the counts alone fail the change. */
int calls_count(struct experiment *experiment, bool *has_failed, struct error *err);

/* Adds what the recordings' counts tell, if they have any, to a result that is not concluded yet.
 */
int calls_analyze(const struct recordings *recordings, struct change *change, struct result *result,
                  struct error *err);
