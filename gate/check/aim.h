/*
 * Aims the replay at the change. The first round of CPU also plays each route alone, as a survey.
 * Later rounds give a window of its own to each rare route that runs edited code.
 */
#pragma once

#include "gate/check/experiment.h"
#include "gate/check/loop.h"
#include "replay/route_windows.h"

/* Fills zeroed windows for the pass's next round. */
void aim_plan_round(const struct experiment *experiment, const struct pass *pass,
                    struct route_windows *windows);
/* Writes the windows of that round to the recording. After the survey, chooses the routes. */
int aim_take_round(struct experiment *experiment, struct pass *pass, struct route_windows *windows,
                   struct error *err);

/* The same two steps, for a round that counts instructions as a witness. */
void aim_plan_counts(const struct experiment *experiment, struct route_windows *windows);
int aim_take_counts(struct experiment *experiment, const struct route_windows *windows,
                    struct error *err);
