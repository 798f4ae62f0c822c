/* Tells a Python service's waits from two sets of samples: of all threads, and of the running ones.
 */
#pragma once

#include "record/runtime/combine.h"

/* The types that `counts` must have, in this order. */
enum { PYTHON_ALL_SAMPLES, PYTHON_RUNNING_SAMPLES };

/*
 * `counts` has a function for each running line. Leaves out threads that wait for work, unless the
 * program is a command, whose every wait holds it up. The caller owns the result.
 */
struct profile *python_waits_from_counts(struct profile *counts, int64_t period_ns,
                                         bool is_command);
