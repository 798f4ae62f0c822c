#include "profile/load/merge.h"

#include <stdlib.h>

#include "profile/format/format.h"
#include "profile/format/reader.h"
#include "profile/load/profile_files.h"
#include "util/text.h"

struct merge_column {
    size_t target;
    double scale;
};

static int match_columns(struct profile *into, const struct profile *from,
                         struct merge_column *columns, struct error *err)
{
    for (size_t t = 0; t < from->type_count; t++) {
        const struct profile_type *type = &from->types[t];
        int found = profile_find_type(into, type->name);
        size_t target = found >= 0 ? (size_t)found : profile_add_type(into, type->name, type->unit);
        struct base_unit theirs = measure_base_unit(type->unit);
        struct base_unit ours = measure_base_unit(into->types[target].unit);

        if (!text_equal(theirs.name, ours.name))
            return error_set(err, "its type '%s' is in %s, and the others' in %s", type->name,
                             theirs.name, ours.name);
        columns[t] = (struct merge_column){target, theirs.scale / ours.scale};
    }
    return 0;
}

static void merge_description(struct profile *into, const struct profile *from)
{
    struct profile_origin *ours = &into->origin;
    const struct profile_origin *theirs = &from->origin;
    const char **texts[] = {&ours->service,  &ours->commit, &ours->build_id,
                            &ours->instance, &ours->source, &ours->sampler};
    const char *const other_texts[] = {theirs->service,  theirs->commit, theirs->build_id,
                                       theirs->instance, theirs->source, theirs->sampler};

    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        if (!text_equal(*texts[i], other_texts[i]))
            *texts[i] = NULL;
    ours->requests =
        ours->requests > 0 && theirs->requests > 0 ? ours->requests + theirs->requests : 0;
    ours->lost_samples += theirs->lost_samples;
    ours->cut_stacks += theirs->cut_stacks;
    if (into->period != from->period)
        into->period = 0;
    if (into->start_ns == 0 || (from->start_ns > 0 && from->start_ns < into->start_ns))
        into->start_ns = from->start_ns;
    into->duration_ns += MIN_OF(from->duration_ns, INT64_MAX - into->duration_ns);
    for (size_t i = 0; i < from->warnings.count; i++)
        strlist_addf_once(&into->warnings, "%s", from->warnings.items[i]);
}

uint32_t profile_copy_frame(struct profile *into, const struct profile *from, uint32_t number)
{
    struct profile_frame frame = from->frames[number];

    frame.function = profile_add_function(into, &from->functions[frame.function]);
    return profile_add_frame(into, frame);
}

static void merge_samples(struct profile *into, const struct profile *from,
                          const struct merge_column *columns)
{
    AUTO_FREE uint32_t *frames = xcalloc(from->frame_count, sizeof(*frames));

    for (uint32_t f = 0; f < from->frame_count; f++)
        frames[f] = profile_copy_frame(into, from, f);
    for (size_t s = 0; s < from->sample_count; s++) {
        const struct profile_sample *sample = &from->samples[s];
        AUTO_FREE uint32_t *stack = xcalloc(sample->depth, sizeof(*stack));
        size_t label_count = 0;
        const struct profile_label *labels = profile_labels(from, sample->labels, &label_count);

        for (uint32_t i = 0; i < sample->depth; i++)
            stack[i] = frames[sample->frames[i]];

        double *values = profile_add_sample(into, stack, sample->depth,
                                            profile_add_labels(into, labels, label_count));

        for (size_t t = 0; t < from->type_count; t++)
            values[columns[t].target] += from->values[s * from->type_count + t] * columns[t].scale;
    }
}

int profile_add_samples_of(struct profile *into, const struct profile *from, struct error *err)
{
    AUTO_FREE struct merge_column *columns = xcalloc(from->type_count, sizeof(*columns));

    if (match_columns(into, from, columns, err) < 0)
        return -1;
    merge_samples(into, from, columns);
    return reader_check_size(into, 0, err);
}

static int merge_file(struct profile **sum, const char *path, struct error *err)
{
    struct profile *next = NULL;

    if (!*sum)
        return profile_load(sum, path, err);
    if (profile_load(&next, path, err) < 0)
        return -1;

    merge_description(*sum, next);

    int status = profile_add_samples_of(*sum, next, err);

    profile_free(next);
    return status < 0 ? error_wrap(err, "cannot merge '%s'", path) : 0;
}

int profile_load_merged(struct profile **profile, const struct strlist *paths, struct error *err)
{
    AUTO_STRLIST files = {0};
    struct profile *sum = NULL;

    for (size_t i = 0; i < paths->count; i++)
        if (profile_list_files(paths->items[i], &files, err) < 0)
            return -1;
    for (size_t i = 0; i < files.count; i++) {
        if (merge_file(&sum, files.items[i], err) < 0) {
            profile_free(sum);
            return -1;
        }
    }
    *profile = sum ? sum : profile_new();
    return 0;
}

struct profile *profile_from_dataset(const struct dataset *dataset, enum side side)
{
    struct profile *profile = profile_new();
    AUTO_FREE uint32_t *frames = xcalloc(dataset->function_count, sizeof(*frames));
    AUTO_FREE double *sums = xcalloc(dataset->stack_count, sizeof(*sums));
    uint32_t stack[DATASET_MAX_DEPTH];

    profile_add_type(profile, dataset->type, dataset->unit);
    for (size_t f = 0; f < dataset->function_count; f++) {
        const struct dataset_function *own = &dataset->functions[f];
        struct profile_function function = {own->name, own->file, own->module, own->start_line};

        frames[f] = profile_add_frame(
            profile, (struct profile_frame){profile_add_function(profile, &function)});
    }
    for (size_t r = 0; r < dataset->replicate_count[side]; r++) {
        const struct replicate *replicate = &dataset->replicates[side][r];

        for (size_t i = 0; i < replicate->cost_count; i++)
            sums[replicate->costs[i].stack] += replicate->costs[i].value;
    }
    for (uint32_t s = 0; s < dataset->stack_count; s++) {
        if (sums[s] == 0)
            continue;

        size_t depth = dataset_stack(dataset, s, stack);

        for (size_t i = 0; i < depth; i++)
            stack[i] = frames[stack[i]];
        *profile_add_sample(profile, stack, depth, 0) = sums[s];
    }
    strlist_add_all(&profile->warnings, &dataset->warnings);
    return profile;
}
