/*
 * Rounds under callgrind. They serve the measure "instructions", and as a second witness for a
 * doubtful rise in CPU time, which is not itself tested.
 */
#pragma once

#include "gate/check/experiment.h"

/* Fails, before any build, if the config asks for counts and Valgrind is missing. */
int counting_check_tools(const struct check *check, struct error *err);
/* Paces a planned pass for programs that run tens of times slower than in the pilot. */
void counting_plan(struct experiment *experiment, struct budget *budget);
/* Makes the next round repeat the requests of the last. */
void counting_repeat_round(struct budget *budget);

/* Whether counts can be had without being asked for, in about `limit_ns` for a round. */
bool counting_is_possible(const struct experiment *experiment, int64_t limit_ns);
/*
 * Records one round as the witness, if that is possible. What keeps it from succeeding becomes a
 * warning, so it fails only on a stop signal or if the recording cannot be written.
 */
int counting_record_witness(struct experiment *experiment, struct error *err);
