/* Adds to the findings on start-up, first-time cost and idle CPU what those phases' profiles show.
 */
#pragma once

#include "gate/check/recording_analysis.h"
#include "gate/git/change.h"

/* Names their functions, and says so if idle CPU was not compared. It cannot change the verdict. */
int phase_causes_name(struct result *result, const struct recordings *recordings,
                      const struct change_record *change, struct error *err);
/* Gives them their hunks, once their paths are relative. */
int phase_causes_annotate(struct result *result, const struct recordings *recordings,
                          struct change *change, struct error *err);
