/* What a run of the base against itself says about the machine. */
#pragma once

#include "util/json.h"

/* Adds the result's `calibration` member. */
void calibration_add(json_t *result);
