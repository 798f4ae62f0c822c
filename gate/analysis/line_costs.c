#include "gate/analysis/line_costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/format.h"
#include "profile/load/profile_files.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/text.h"

struct line_key {
    uint32_t side;
    uint32_t file;
    uint32_t line;
};

struct line_entry {
    struct line_cost cost;
    uint64_t last_sample; /* so that recursion counts a sample once */
};

struct frame_facts {
    uint32_t entry; /* INTERN_ABSENT outside the changed files */
    uint32_t watched;
};

static bool is_built_from(const char *profile_path, const char *path)
{
    return text_ends_with(profile_path, path) &&
           (strlen(profile_path) == strlen(path) ||
            profile_path[strlen(profile_path) - strlen(path) - 1] == '/');
}

/* The base was built in another folder, and from a file that may have had another name. */
static const struct change_file *find_file(struct change *change, enum side side, const char *path)
{
    const char *tracked = *path ? change_resolve_path(change, path) : NULL;

    if (side == SIDE_CANDIDATE)
        return tracked ? change_find_file(change, tracked) : NULL;
    for (size_t i = 0; i < change->file_count; i++) {
        const char *old_path = change->files[i].old_path;

        if (old_path && (tracked ? text_equal(tracked, old_path) : is_built_from(path, old_path)))
            return &change->files[i];
    }
    return NULL;
}

static uint32_t watched_bits(const struct line_costs *costs,
                             const struct profile_function *function)
{
    AUTO_FREE char *name = function_display_name(function);
    uint32_t bits = 0;

    for (size_t i = 0; i < costs->watched_count; i++)
        if (!costs->watched[i] || text_equal(costs->watched[i], name))
            bits |= 1U << i;
    return bits;
}

static struct line_key key_of(const struct line_costs *costs, enum side side,
                              const struct change_file *file, uint32_t line)
{
    return (struct line_key){side, (uint32_t)(file - costs->change->files), line};
}

static uint32_t add_entry(struct line_costs *costs, struct line_key key)
{
    size_t known = costs->keys.count;
    uint32_t entry = intern_add(&costs->keys, &key, sizeof(key));

    if (entry == known)
        *ARRAY_PUSH(costs->entries, known, costs->capacity) = (struct line_entry){{0}};
    return entry;
}

static struct frame_facts *model_frames(struct line_costs *costs, enum side side,
                                        const struct profile *profile)
{
    struct function_facts {
        const struct change_file *file;
        uint32_t watched;
    };
    AUTO_FREE struct function_facts *functions =
        xcalloc(profile->function_count, sizeof(*functions));
    struct frame_facts *frames = xcalloc(profile->frame_count, sizeof(*frames));

    for (size_t i = 0; i < profile->function_count; i++) {
        functions[i].file = find_file(costs->change, side, profile->functions[i].file);
        functions[i].watched = watched_bits(costs, &profile->functions[i]);
    }
    for (size_t i = 0; i < profile->frame_count; i++) {
        const struct function_facts *function = &functions[profile->frames[i].function];
        uint32_t line = profile->frames[i].line;

        frames[i].watched = function->watched;
        frames[i].entry = function->file && line
                              ? add_entry(costs, key_of(costs, side, function->file, line))
                              : INTERN_ABSENT;
    }
    return frames;
}

static void add_sample(struct line_costs *costs, enum side side, const struct frame_facts *frames,
                       const struct profile_sample *sample, double value)
{
    uint32_t watched = 0;

    costs->samples_seen++;
    costs->total[side] += value;
    for (size_t i = 0; i < sample->depth; i++)
        watched |= frames[sample->frames[i]].watched;
    for (size_t i = 0; i < sample->depth; i++) {
        uint32_t index = frames[sample->frames[i]].entry;

        if (index == INTERN_ABSENT || costs->entries[index].last_sample == costs->samples_seen)
            continue;
        costs->entries[index].last_sample = costs->samples_seen;
        costs->entries[index].cost.value += value;
        costs->entries[index].cost.watched |= watched;
    }
}

static int add_file(struct line_costs *costs, enum side side, const char *path, const char *type,
                    struct error *err)
{
    struct profile *profile = NULL;
    struct measure measure;

    if (profile_load(&profile, path, err) < 0)
        return -1;
    /* The verdict has passed over a file of another type too, and warned of it. */
    if (measure_find(&measure, profile, type, &(struct error){0}) == 0) {
        AUTO_FREE struct frame_facts *frames = model_frames(costs, side, profile);

        costs->requests[side] +=
            profile->origin.requests > 0 ? profile->origin.requests : (double)NAN;
        for (size_t i = 0; i < profile->sample_count; i++)
            add_sample(costs, side, frames, &profile->samples[i],
                       measure_value(&measure, profile, i));
    }
    profile_free(profile);
    return 0;
}

int line_costs_read(struct line_costs *costs, const struct measurement *measurement,
                    const char *type, struct error *err)
{
    for (enum side side = SIDE_BASELINE; side < SIDE_COUNT; side++) {
        const struct strlist *replicates = &measurement->replicates[side];
        AUTO_STRLIST files = {0};

        for (size_t i = 0; i < replicates->count; i++)
            if (profile_list_files(replicates->items[i], &files, err) < 0)
                return -1;
        for (size_t i = 0; i < files.count; i++)
            if (interrupt_check(err) < 0 || add_file(costs, side, files.items[i], type, err) < 0)
                return -1;
    }
    return 0;
}

struct line_cost line_costs_get(const struct line_costs *costs, enum side side,
                                const struct change_file *file, uint32_t line)
{
    struct line_key key = key_of(costs, side, file, line);
    uint32_t entry = intern_find(&costs->keys, &key, sizeof(key));

    return entry == INTERN_ABSENT ? (struct line_cost){0} : costs->entries[entry].cost;
}

void line_costs_release(struct line_costs *costs)
{
    intern_release(&costs->keys);
    free(costs->entries);
}
