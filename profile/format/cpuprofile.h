/* V8's profiles, for the formats that hold several of them. */
#pragma once

#include "profile/format/json_input.h"

/* Sums over the profiles so far. A zeroed one is ready. */
struct cpuprofile_timing {
    double span_us;
    double intervals;
};

/*
 * Adds the stacks of a profile that was put together from chunks, to the first sample type. A full
 * trace buffer loses chunks, so a missing node cuts a stack, with a warning, and is no error.
 */
int cpuprofile_add_chunks(struct stack_builder *stack, const json_t *root, uint32_t labels,
                          struct error *err);
/* Sets the period to the mean so far, and the duration to the longest. */
void cpuprofile_add_timing(struct profile *profile, struct cpuprofile_timing *timing,
                           const json_t *root);
