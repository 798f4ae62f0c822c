/*
 * Completes a stack whose copy ended at an untouched page. Its callers are drawn from the
 * profile's whole stacks through the same function, in proportion to their samples.
 */
#pragma once

#include "record/stack/namer.h"

/* Set the first two in a zeroed one, once the profile has all its whole stacks. */
struct splicer {
    const struct profile *profile; /* whose first type counts samples */
    size_t donor_count;            /* its first so many samples may lend their callers */
    uint64_t seed;
    uint32_t *frames;
    size_t capacity;
};

/* Valid until the next call. The stack stays cut if no whole one passes through its function. */
struct named_stack splicer_complete(struct splicer *splicer, struct named_stack cut);
void splicer_release(struct splicer *splicer);
