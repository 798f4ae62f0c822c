/* What a run of the base against itself says about the machine. */
#pragma once

#include "gate/result/result.h"

/* Sets the `calibration` of a result that has a measure and a run. */
void calibration_add(struct result *result);
