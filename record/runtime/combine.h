/*
 * Sums other profilers' profiles into one of the shape that a sampler promises: several processes
 * into one window, counts into CPU time, or a later snapshot less an earlier one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/buffer.h"

#define COMBINER_MOST_TYPES 4

struct combiner {
    struct profile *profile;
    struct intern_table stacks; /* numbered like the profile's samples */
};

/* What to take from one profile. */
struct combine_rule {
    int sources[COMBINER_MOST_TYPES]; /* for each type of the combiner: the profile's, or -1 for
                                         none */
    double factors[COMBINER_MOST_TYPES];
    /* NULL keeps all. */
    bool (*keeps_sample)(const struct profile *profile, const struct profile_sample *sample);
    /*
     * Edits a copy of each frame's function, with `space` for new text, or drops the frame by
     * returning false. A sample goes when all its frames do. May be NULL.
     */
    bool (*adapt_function)(struct profile_function *function, struct buffer *space);
};

/* `types` ends in a zeroed row. */
void combiner_init(struct combiner *combiner, const struct profile_type *types);
/* With the types samples/count and cpu/nanoseconds. */
void combiner_init_cpu(struct combiner *combiner, int64_t period_ns);
/* Takes each type from the one of the same name, times `factor`. */
struct combine_rule combine_rule_by_name(const struct combiner *combiner,
                                         const struct profile *from, double factor);
/* For a CPU combiner: takes the first type as a number of samples. */
struct combine_rule combine_rule_of_counts(const struct combiner *combiner);
void combiner_add(struct combiner *combiner, const struct profile *from,
                  const struct combine_rule *rule);
/* Hands over the sum, without the stacks that cancelled out, and releases the combiner. */
struct profile *combiner_finish(struct combiner *combiner);
void combiner_release(struct combiner *combiner);

#define AUTO_COMBINER __attribute__((cleanup(combiner_release))) struct combiner

/* Whether the name of one of the sample's functions matches the pattern. */
bool sample_has_function(const struct profile *profile, const struct profile_sample *sample,
                         const char *pattern);
