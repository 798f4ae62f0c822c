#include "record/stack/splice.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/random.h"

/* How many frames lie above the innermost call of the function; 0 if there is none. */
static size_t count_callers(const struct profile *profile, const struct profile_sample *sample,
                            uint32_t function)
{
    for (size_t i = sample->depth; i-- > 0;) {
        const struct profile_frame *frame = &profile->frames[sample->frames[i]];

        if (frame->function == function && !frame->is_inlined)
            return i;
    }
    return 0;
}

struct named_stack splicer_complete(struct splicer *splicer, struct named_stack cut)
{
    const struct profile *profile = splicer->profile;
    struct random random = {splicer->seed++};
    const uint32_t *callers = NULL;
    size_t caller_count = 0;
    double samples_seen = 0;

    if (!cut.is_cut || cut.depth < 2)
        return cut;
    for (size_t s = 0; s < splicer->donor_count; s++) {
        const struct profile_sample *donor = &profile->samples[s];
        size_t count = count_callers(profile, donor, profile->frames[cut.frames[1]].function);
        double samples = profile->values[s * profile->type_count];

        if (!count || donor->frames[0] == cut.frames[0])
            continue;
        /* Weighted reservoir sampling, with a reservoir of one. */
        samples_seen += samples;
        if (random_fraction(&random) * samples_seen <= samples) {
            callers = donor->frames;
            caller_count = count;
        }
    }
    if (!callers)
        return cut;

    size_t depth = caller_count + cut.depth - 1;

    splicer->frames = array_reserve(splicer->frames, &splicer->capacity, depth, sizeof(*callers));
    memcpy(splicer->frames, callers, caller_count * sizeof(*callers));
    memcpy(splicer->frames + caller_count, cut.frames + 1, (cut.depth - 1) * sizeof(*callers));
    return (struct named_stack){splicer->frames, depth, false};
}

void splicer_release(struct splicer *splicer)
{
    free(splicer->frames);
}
