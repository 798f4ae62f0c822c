/* Keeps one process under load for long, to tell a leak from a cache that was still filling. */
#pragma once

#include "gate/check/experiment.h"

/* Records snapshots of `type`, beyond the budget. `growth` is what the short rounds showed. */
int soak_record(struct experiment *experiment, const struct measure_type *type,
                const struct result_measure *growth, struct error *err);
