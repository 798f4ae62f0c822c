/*
 * Sums other profilers' profiles into one of the shape that a sampler promises: several processes
 * into one window, counts into CPU time, or a later snapshot less an earlier one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/buffer.h"

#define BLEND_MOST_TYPES 4

struct blend {
    struct profile *profile;
    struct intern_table stacks; /* numbered like the profile's samples */
};

/* What to take from one profile. */
struct blend_rule {
    int sources[BLEND_MOST_TYPES]; /* for each type of the blend: the profile's, or -1 for none */
    double factors[BLEND_MOST_TYPES];
    /* NULL keeps all. */
    bool (*keeps_sample)(const struct profile *profile, const struct profile_sample *sample);
    /*
     * Edits a copy of each frame's function, with `space` for new text, or drops the frame by
     * returning false. A sample goes when all its frames do. May be NULL.
     */
    bool (*adapt_function)(struct profile_function *function, struct buffer *space);
};

/* `types` ends in a zeroed row. */
void blend_init(struct blend *blend, const struct profile_type *types);
/* With the types samples/count and cpu/nanoseconds. */
void blend_init_cpu(struct blend *blend, int64_t period_ns);
/* Takes each type from the one of the same name, times `factor`. */
struct blend_rule blend_rule_by_name(const struct blend *blend, const struct profile *from,
                                     double factor);
/* For a CPU blend: takes the first type as a number of samples. */
struct blend_rule blend_rule_of_counts(const struct blend *blend);
void blend_add(struct blend *blend, const struct profile *from, const struct blend_rule *rule);
/* Hands over the sum, without the stacks that cancelled out, and releases the blend. */
struct profile *blend_finish(struct blend *blend);
void blend_release(struct blend *blend);

#define AUTO_BLEND __attribute__((cleanup(blend_release))) struct blend

/* Whether the name of one of the sample's functions matches the pattern. */
bool sample_has_function(const struct profile *profile, const struct profile_sample *sample,
                         const char *pattern);
