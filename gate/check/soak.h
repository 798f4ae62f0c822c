/* Keeps one process under load for long, to tell a leak from a cache that was still filling. */
#pragma once

#include "gate/check/experiment.h"

/* Records a soak, beyond the budget, for each kind of leak that `result` holds or suspects. */
int soak_leaks(struct experiment *experiment, const json_t *result, struct error *err);
