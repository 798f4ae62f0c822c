#include "record/memory/growth.h"

#include <stdlib.h>
#include <string.h>

#include "profile/load/merge.h"
#include "profile/measure.h"

#define SUSTAINED_SHARE 0.5

/* Every snapshot's stacks under one numbering, with what each held. */
struct holdings {
    struct profile *names; /* lends its function and frame numbers */
    struct intern_table stacks;
    double *held; /* of stack k in snapshot s: held[k * snapshot_count + s] */
    size_t capacity;
    size_t snapshot_count;
};

static void copy_stack(struct profile *to, const struct profile *from, const uint32_t *frames,
                       size_t depth, uint32_t *copy)
{
    for (size_t i = 0; i < depth; i++)
        copy[i] = profile_copy_frame(to, from, frames[i]);
}

static void add_snapshot(struct holdings *holdings, const struct profile *snapshot,
                         const struct measure *measure, size_t position)
{
    size_t width = holdings->snapshot_count;

    for (size_t s = 0; s < snapshot->sample_count; s++) {
        const struct profile_sample *sample = &snapshot->samples[s];
        double value = measure_value(measure, snapshot, s);
        size_t known = holdings->stacks.count;

        if (value == 0)
            continue;

        AUTO_FREE uint32_t *frames = xcalloc(sample->depth, sizeof(*frames));

        copy_stack(holdings->names, snapshot, sample->frames, sample->depth, frames);

        size_t stack = intern_add(&holdings->stacks, frames, sample->depth * sizeof(*frames));

        holdings->held =
            array_reserve(holdings->held, &holdings->capacity, (stack + 1) * width, sizeof(double));
        if (stack == known)
            memset(holdings->held + stack * width, 0, width * sizeof(double));
        holdings->held[stack * width + position] += value;
    }
}

static bool is_levelling_off(const double *held, size_t snapshot_count)
{
    double early = 0;
    double late = 0;

    for (size_t first = 0; first < snapshot_count; first += GROWTH_SNAPSHOTS) {
        early += held[first + 1] - held[first];
        late += held[first + 2] - held[first + 1];
    }
    return late > 0 && late < SUSTAINED_SHARE * early;
}

static struct profile *growth_of(const struct holdings *holdings, const struct profile *last,
                                 size_t position, struct profile_type type)
{
    struct profile *growth = profile_new();

    profile_add_type(growth, type.name, type.unit);
    growth->start_ns = last->start_ns;
    growth->duration_ns = last->duration_ns;
    growth->origin.requests = last->origin.requests;
    growth->origin.sampler = arena_strdup(&growth->arena, last->origin.sampler);
    for (size_t stack = 0; stack < holdings->stacks.count; stack++) {
        const struct intern_key *key = &holdings->stacks.keys[stack];
        const double *held = holdings->held + stack * holdings->snapshot_count;
        double gain = held[position] - held[position - 1];
        size_t depth = key->size / sizeof(uint32_t);

        if (gain == 0 || is_levelling_off(held, holdings->snapshot_count))
            continue;

        AUTO_FREE uint32_t *frames = xcalloc(depth, sizeof(*frames));

        copy_stack(growth, holdings->names, (const void *)key->bytes, depth, frames);
        *profile_add_sample(growth, frames, depth, 0) = gain;
    }
    return growth;
}

int growth_derive(const struct profile_list *snapshots, const char *held_type,
                  const char *growth_type, struct profile_list *growths, struct error *err)
{
    struct holdings holdings = {.names = profile_new(), .snapshot_count = snapshots->count};
    struct measure measure = {0};
    int status = 0;

    for (size_t i = 0; i < snapshots->count && status == 0; i++) {
        status = measure_find(&measure, snapshots->items[i], held_type, err);
        if (status == 0)
            add_snapshot(&holdings, snapshots->items[i], &measure, i);
    }
    for (size_t last = GROWTH_SNAPSHOTS - 1; last < snapshots->count && status == 0;
         last += GROWTH_SNAPSHOTS)
        profile_list_add(growths, growth_of(&holdings, snapshots->items[last], last,
                                            (struct profile_type){growth_type, measure.unit}));
    profile_free(holdings.names);
    intern_release(&holdings.stacks);
    free(holdings.held);
    return status;
}
