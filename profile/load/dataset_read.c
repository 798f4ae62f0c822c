#include "profile/load/dataset_read.h"

#include <stdlib.h>
#include <string.h>

#include "profile/format/format.h"
#include "profile/format/reader.h"
#include "profile/load/profile_files.h"
#include "profile/load/sample_count.h"
#include "util/file.h"
#include "util/pipeline.h"
#include "util/text.h"
#include "util/units.h"

#define MAX_NODES 8000000
#define MAX_SYMBOL_BYTES ((size_t)250 << 20)
#define NO_SYMBOL UINT32_MAX
#define LABELS_REJECTED UINT32_MAX

struct read_job {
    struct raw_dataset *raw;
    struct dataset *dataset;
    struct arena *arena;
    const struct selection *selection;
    const char *wanted_type;
    struct strlist paths;
    size_t *replicate_of_path;
    size_t path_capacity;
    /* By side, for files of another type. */
    size_t skipped_count[SIDE_COUNT];
    struct error first_skipped[SIDE_COUNT];
    bool has_usable_file[SIDE_COUNT];
};

/* One file whose stacks are being added to the tree. */
struct input_file {
    const struct profile *profile;
    const char *path;
    struct raw_replicate *target;
    struct measure measure;
    uint32_t (*symbol_of_function)[2]; /* called, and inlined */
    uint32_t *label_of_set;
};

static int list_files(struct read_job *job, const struct strlist replicates[SIDE_COUNT],
                      struct error *err)
{
    struct raw_dataset *raw = job->raw;

    raw->replicates = xcalloc(replicates[0].count + replicates[1].count, sizeof(*raw->replicates));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct replicate *all = arena_alloc(job->arena, replicates[side].count, sizeof(*all));

        job->dataset->replicates[side] = all;
        job->dataset->replicate_count[side] = replicates[side].count;
        for (size_t r = 0; r < replicates[side].count; r++) {
            size_t first = job->paths.count;

            all[r].name = arena_strdup(job->arena, replicates[side].items[r]);
            if (profile_list_files(all[r].name, &job->paths, err) < 0)
                return -1;
            job->replicate_of_path = array_reserve(job->replicate_of_path, &job->path_capacity,
                                                   job->paths.count, sizeof(size_t));
            for (size_t p = first; p < job->paths.count; p++)
                job->replicate_of_path[p] = raw->replicate_count;
            raw->replicates[raw->replicate_count++] =
                (struct raw_replicate){.replicate = &all[r], .side = side};
        }
    }
    return 0;
}

/* A folder may hold CPU and heap profiles side by side. */
static bool has_wanted_type(struct read_job *job, struct input_file *file)
{
    enum side side = file->target->side;
    struct error err = {0};

    if (!job->wanted_type)
        job->wanted_type = arena_strdup(job->arena, measure_default_type(file->profile));
    if (measure_find(&file->measure, file->profile, job->wanted_type, &err) == 0)
        return job->has_usable_file[side] = true;
    error_record_attempt(&err, "cannot use '%s'", file->path);
    if (job->skipped_count[side]++ == 0)
        job->first_skipped[side] = err;
    return false;
}

static int adopt_measure(struct read_job *job, struct input_file *file, struct error *err)
{
    const struct profile *profile = file->profile;
    struct measure *measure = &file->measure;
    struct raw_replicate *target = file->target;

    if (job->selection->is_raw)
        measure_keep_raw(measure, profile);
    if (!job->dataset->type) {
        job->raw->family = measure->family;
        job->dataset->type =
            arena_strdup(job->arena, job->selection->is_raw ? measure->type : job->wanted_type);
    }
    if (measure->is_wall_for_cpu)
        strlist_addf_once(&job->dataset->warnings, "some profiles hold no CPU time, so their "
                                                   "wall-clock time stands in for it");
    if (target->unit && !text_equal(target->unit, measure->unit))
        return error_set(err, "cannot add '%s', in %s, to the files beside it, in %s", file->path,
                         measure->unit, target->unit);
    target->unit = arena_strdup(job->arena, measure->unit);
    return 0;
}

static bool has_label(const struct profile_label *labels, size_t count, const char *name,
                      const char *pattern)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(labels[i].name, name) && text_matches(pattern, labels[i].value))
            return true;
    return false;
}

/* A sampler that looks at all threads says which of them were not running. */
static bool is_off_cpu(const struct measure *measure, const struct profile_label *labels,
                       size_t count)
{
    static const char *const states[] = {"sleeping", "idle", "waiting", "blocked"};

    /* In a real CPU profile, a label called "state" would be the program's own. */
    for (size_t i = 0; i < ARRAY_LEN(states); i++)
        if (has_label(labels, count, READER_STATE_LABEL, states[i]) ||
            (measure->is_wall_for_cpu && has_label(labels, count, "state", states[i])))
            return true;
    /* This is the kernel's idle task, whose frames may have no names. */
    return has_label(labels, count, "thread", "swapper") ||
           has_label(labels, count, "thread", "swapper/*");
}

static uint32_t select_labels(struct read_job *job, const struct input_file *file, uint32_t set)
{
    const struct strlist *where = &job->selection->where;
    size_t count = 0;
    const struct profile_label *labels = profile_labels(file->profile, set, &count);

    if (!job->selection->is_raw && file->measure.family == FAMILY_CPU &&
        is_off_cpu(&file->measure, labels, count))
        return LABELS_REJECTED;

    for (size_t i = 0; i + 1 < where->count; i += 2)
        if (!has_label(labels, count, where->items[i], where->items[i + 1]))
            return LABELS_REJECTED;
    for (size_t i = 0; i < count; i++)
        if (text_equal(labels[i].name, job->selection->by_label))
            return intern_add_text(&job->raw->label_values, labels[i].value);
    return 0;
}

static uint32_t add_symbol(struct read_job *job, const struct input_file *file,
                           const struct profile_function *function, bool is_inlined)
{
    return symbol_table_add(&job->raw->symbols, function, file->target->side, is_inlined);
}

static uint32_t symbol_of_frame(struct read_job *job, struct input_file *file, uint32_t frame)
{
    uint32_t function = file->profile->frames[frame].function;
    bool is_inlined = file->profile->frames[frame].is_inlined;
    uint32_t *symbol = &file->symbol_of_function[function][is_inlined];

    if (*symbol == NO_SYMBOL)
        *symbol = add_symbol(job, file, &file->profile->functions[function], is_inlined);
    return *symbol;
}

static uint32_t add_stack(struct read_job *job, struct input_file *file,
                          const struct profile_sample *sample)
{
    static const struct profile_function cut = {PROFILE_CUT_FRAME, "", ""};
    size_t depth = MIN_OF(sample->depth, DATASET_MAX_DEPTH);
    const uint32_t *frames = sample->frames + (sample->depth - depth);
    uint32_t symbols[DATASET_MAX_DEPTH];

    for (size_t i = 0; i < depth; i++)
        symbols[i] = symbol_of_frame(job, file, frames[i]);
    if (depth < sample->depth)
        symbols[0] = add_symbol(job, file, &cut, false);
    return call_tree_stack(&job->raw->tree, symbols, depth);
}

static int check_limits(const struct raw_dataset *raw, struct error *err)
{
    if (raw->tree.count <= MAX_NODES && symbol_table_memory_size(&raw->symbols) <= MAX_SYMBOL_BYTES)
        return 0;
    error_set(err, "the profiles together are past the limit of %s call paths or %s of names",
              units_count(MAX_NODES).text, units_size(MAX_SYMBOL_BYTES).text);
    return error_hint(err, "use fewer files");
}

static int add_costs(struct read_job *job, struct input_file *file, struct error *err)
{
    const struct profile *profile = file->profile;
    struct raw_replicate *target = file->target;
    struct replicate *replicate = target->replicate;
    size_t room = replicate->cost_count + profile->sample_count;
    struct sample_counter counter;

    sample_counter_init(&counter, profile, &file->measure);
    replicate->costs = xreallocarray(replicate->costs, room, sizeof(*replicate->costs));
    target->sample_counts = xreallocarray(target->sample_counts, room, sizeof(float));
    for (size_t s = 0; s < profile->sample_count; s++) {
        double value = measure_value(&file->measure, profile, s);
        uint32_t label = file->label_of_set[profile->samples[s].labels];

        job->raw->has_any_values |= value != 0;
        if (value == 0 || label == LABELS_REJECTED)
            continue;
        target->sample_counts[replicate->cost_count] = (float)sample_counter_count(&counter, s);
        replicate->costs[replicate->cost_count++] =
            (struct dataset_cost){add_stack(job, file, &profile->samples[s]), label, value};
        if (job->raw->tree.count > MAX_NODES)
            break;
    }
    return check_limits(job->raw, err);
}

/* A sum over windows is known only if each window's part is. */
static void add_description(struct read_job *job, const struct input_file *file)
{
    const struct profile *profile = file->profile;
    struct replicate *replicate = file->target->replicate;
    bool is_first = file->target->file_count++ == 0;
    bool knows_requests = profile->origin.requests > 0 && (is_first || replicate->requests > 0);
    bool knows_duration = profile->duration_ns > 0 && (is_first || replicate->duration_ns > 0) &&
                          profile->duration_ns <= INT64_MAX - replicate->duration_ns;

    replicate->requests = knows_requests ? replicate->requests + profile->origin.requests : 0;
    replicate->duration_ns = knows_duration ? replicate->duration_ns + profile->duration_ns : 0;
    if (!replicate->instance)
        replicate->instance = arena_strdup(job->arena, profile->origin.instance);
    if (!replicate->sampler)
        replicate->sampler = arena_strdup(job->arena, profile->origin.sampler);
    for (size_t i = 0; i < profile->warnings.count; i++)
        strlist_addf_once(&job->dataset->warnings, "%s: %s", path_name(file->path),
                          profile->warnings.items[i]);
}

static int take_file(void *context, size_t number, void *result, struct error *err)
{
    struct read_job *job = context;
    const struct profile *profile = result;
    AUTO_FREE uint32_t(*symbols)[2] =
        xreallocarray(NULL, profile->function_count, sizeof(*symbols));
    AUTO_FREE uint32_t *labels = xreallocarray(NULL, profile->label_sets.count, sizeof(uint32_t));
    struct input_file file = {
        .profile = profile,
        .path = job->paths.items[number],

        .target = &job->raw->replicates[job->replicate_of_path[number]],
        .symbol_of_function = symbols,
        .label_of_set = labels,
    };

    if (profile->type_count > 0 && !has_wanted_type(job, &file))
        return 0;
    add_description(job, &file);
    if (profile->type_count == 0)
        return 0;
    for (size_t f = 0; f < profile->function_count; f++)
        symbols[f][false] = symbols[f][true] = NO_SYMBOL;
    for (uint32_t set = 0; set < profile->label_sets.count; set++)
        labels[set] = select_labels(job, &file, set);
    symbol_table_start_profile(&job->raw->symbols);
    return adopt_measure(job, &file, err) < 0 ? -1 : add_costs(job, &file, err);
}

static int read_file(void *context, size_t number, void **result, struct error *err)
{
    const struct read_job *job = context;
    struct profile *profile = NULL;

    if (profile_load(&profile, job->paths.items[number], err) < 0)
        return -1;
    *result = profile;
    return 0;
}

static void discard_file(void *result)
{
    profile_free(result);
}

static int drop_skipped_replicates(struct read_job *job, struct error *err)
{
    struct raw_dataset *raw = job->raw;
    struct dataset *dataset = job->dataset;
    size_t kept = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (job->skipped_count[side] > 0 && !job->has_usable_file[side]) {
            *err = job->first_skipped[side];
            return -1;
        }
        if (job->skipped_count[side] > 0)
            strlist_addf(&dataset->warnings, "left out %zu file%s of another type; %s",
                         job->skipped_count[side], text_plural(job->skipped_count[side]),
                         job->first_skipped[side].message);
    }
    dataset->replicate_count[SIDE_BASELINE] = dataset->replicate_count[SIDE_CANDIDATE] = 0;
    for (size_t r = 0; r < raw->replicate_count; r++) {
        struct raw_replicate next = raw->replicates[r];

        if (next.file_count == 0)
            continue;

        struct replicate *place =
            &dataset->replicates[next.side][dataset->replicate_count[next.side]++];

        *place = *next.replicate;
        next.replicate = place;
        raw->replicates[kept++] = next;
    }
    raw->replicate_count = kept;
    return 0;
}

int dataset_read(struct raw_dataset *raw, struct dataset *dataset, struct arena *arena,
                 const struct strlist replicates[SIDE_COUNT], const struct selection *selection,
                 struct error *err)
{
    struct read_job job = {raw, dataset, arena, selection, selection->type};
    int status = list_files(&job, replicates, err);
    struct pipeline pipeline = {job.paths.count, &job, read_file, take_file, discard_file};

    call_tree_init(&raw->tree);
    intern_add_text(&raw->label_values, "");
    if (status == 0)
        status = pipeline_run(&pipeline, err);
    if (status == 0)
        status = drop_skipped_replicates(&job, err);
    call_tree_seal(&raw->tree);
    if (!dataset->type)
        dataset->type = arena_strdup(arena, selection->type ? selection->type : "cpu");
    strlist_release(&job.paths);
    free(job.replicate_of_path);
    return status;
}

void raw_dataset_release(struct raw_dataset *raw)
{
    for (size_t r = 0; r < raw->replicate_count; r++)
        free(raw->replicates[r].sample_counts);
    free(raw->replicates);
    call_tree_release(&raw->tree);
    symbol_table_release(&raw->symbols);
    intern_release(&raw->label_values);
}
