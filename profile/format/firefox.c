/*
 * Profiles of the Firefox Profiler and of samply. Both sample threads that sleep too, so CPU time
 * comes from each sample's CPU delta where the file has those, and else leaves out the category
 * Idle.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/firefox_frame.h"
#include "profile/format/samply_symbols.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/text.h"

enum { WEIGHT_COLUMN, WALL_COLUMN, CPU_COLUMN, CPU_COUNT_COLUMN };

#define NOT_YET UINT32_MAX

/* What has been made of some rows of a table. */
struct row_cache {
    struct intern_table rows;
    uint32_t *results;
    size_t capacity;
};

struct firefox_parser {
    struct stack_builder *stack;
    struct firefox_thread *threads;
    size_t thread_count;
    size_t thread_capacity;
    const json_t *meta;
    const char *weight_type;
    double interval_ns;
    double cpu_delta_ns;      /* what a delta of 1 means; 0 if the deltas are of no use */
    struct row_cache frames;  /* of the present thread */
    struct row_cache samples; /* by its stacks */
};

static uint32_t *cache_slot(struct row_cache *cache, size_t row)
{
    size_t count = cache->rows.count;
    uint32_t number = intern_add(&cache->rows, &row, sizeof(row));

    if (number == count)
        *ARRAY_PUSH(cache->results, count, cache->capacity) = NOT_YET;
    return &cache->results[number];
}

static void cache_release(struct row_cache *cache)
{
    intern_release(&cache->rows);
    free(cache->results);
    *cache = (struct row_cache){0};
}

static size_t caller_of(const json_t *stacks, size_t row)
{
    size_t offset = firefox_index(stacks, "prefixOffset", row);

    if (offset == FIREFOX_NO_ROW)
        return firefox_index(stacks, "prefix", row);
    return offset == 0 || offset > row ? FIREFOX_NO_ROW : row - offset;
}

/* A stack's category is that of its innermost frame that has one. */
static int read_stack(struct firefox_parser *parser, const struct firefox_thread *thread,
                      size_t row, size_t *category, struct error *err)
{
    const json_t *stacks = firefox_table(thread, "stackTable");
    struct profile *profile = parser->stack->profile;

    parser->stack->depth = 0;
    for (; row != FIREFOX_NO_ROW; row = caller_of(stacks, row)) {
        size_t frame_row = firefox_index(stacks, "frame", row);
        uint32_t *frame = cache_slot(&parser->frames, frame_row);

        if (*category == FIREFOX_NO_ROW)
            *category = firefox_index(firefox_table(thread, "frameTable"), "category", frame_row);
        if ((*frame == NOT_YET && firefox_read_frame(profile, thread, frame_row, frame, err) < 0) ||
            stack_builder_push(parser->stack, *frame, err) < 0)
            return -1;
    }
    stack_builder_reverse(parser->stack);
    return 0;
}

static int find_values(struct firefox_parser *parser, const struct firefox_thread *thread,
                       size_t stack, double **values, struct error *err)
{
    struct profile *profile = parser->stack->profile;
    uint32_t *sample = cache_slot(&parser->samples, stack);
    size_t category = FIREFOX_NO_ROW;

    if (*sample != NOT_YET) {
        *values = profile->values + *sample * profile->type_count;
        return 0;
    }
    if (read_stack(parser, thread, stack, &category, err) < 0)
        return -1;

    const json_t *categories = json_object_get(json_object_get(thread->root, "meta"), "categories");
    bool is_idle = parser->cpu_delta_ns == 0 &&
                   text_equal(json_get_text(json_array_get(categories, category), "name"), "Idle");
    const struct profile_label labels[] = {{"thread", json_get_text(thread->json, "name")},
                                           {READER_STATE_LABEL, "idle"}};

    if (stack_builder_values(parser->stack, profile_add_labels(profile, labels, is_idle ? 2 : 1),
                             values, err) < 0)
        return -1;
    *sample = (uint32_t)((size_t)(*values - profile->values) / profile->type_count);
    return 0;
}

/* Firefox's first delta covers all the time before the recording. */
static double cpu_delta_of(const struct firefox_parser *parser, const json_t *samples, size_t row)
{
    if (row == 0 && text_equal(json_get_text(parser->meta, "product"), "Firefox"))
        return 0;
    return CLAMP(json_number_value(firefox_cell(samples, "threadCPUDelta", row)), 0,
                 READER_MAX_VALUE);
}

static int read_sample(struct firefox_parser *parser, const struct firefox_thread *thread,
                       size_t row, struct error *err)
{
    const json_t *samples = json_object_get(thread->json, "samples");
    const json_t *written_weight = firefox_cell(samples, "weight", row);
    size_t stack = firefox_index(samples, "stack", row);
    double weight = json_is_number(written_weight) ? json_number_value(written_weight) : 1;
    double cpu_ns = cpu_delta_of(parser, samples, row) * parser->cpu_delta_ns;
    double *values = NULL;

    if (stack == FIREFOX_NO_ROW && cpu_ns == 0)
        return 0;
    if (!(fabs(weight) <= READER_MAX_VALUE))
        return error_set(err, "its weight is not a usable number");
    if (find_values(parser, thread, stack, &values, err) < 0)
        return -1;
    values[WEIGHT_COLUMN] += weight;
    if (parser->cpu_delta_ns > 0) {
        values[WALL_COLUMN] += weight * parser->interval_ns;
        values[CPU_COLUMN] += cpu_ns;
        values[CPU_COUNT_COLUMN] += cpu_ns > 0;
    }
    return 0;
}

static const char *weight_type_of(const json_t *samples)
{
    const char *type = json_get_text(samples, "weightType");

    return type ? type : "samples";
}

static int read_thread(struct firefox_parser *parser, const struct firefox_thread *thread,
                       struct error *err)
{
    const json_t *samples = json_object_get(thread->json, "samples");
    size_t count = firefox_length(samples, "stack");
    int status = 0;

    if (json_is_array(samples))
        return error_set(err, "it is in a version of the format from before 2016");
    if (count > 0 && !text_equal(weight_type_of(samples), parser->weight_type))
        return error_set(err, "its weights cannot be added to the first thread's");
    for (size_t row = 0; row < count && status == 0; row++)
        if (read_sample(parser, thread, row, err) < 0)
            status = error_wrap(err, "sample %zu", row);
    cache_release(&parser->frames);
    cache_release(&parser->samples);
    return status;
}

/* jansson limits how deeply processes can nest. */
static void list_threads(struct firefox_parser *parser, const json_t *root)
{
    json_t *member = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(root, "threads"), index, member)
        *ARRAY_PUSH(parser->threads, parser->thread_count, parser->thread_capacity) =
            (struct firefox_thread){root, member};
    json_array_foreach (json_object_get(root, "processes"), index, member)
        list_threads(parser, member);
}

/* Windows counts them in cycles of unknown length, and an import of perf.data may have none. */
static double find_cpu_delta_ns(const struct firefox_parser *parser)
{
    const char *unit =
        json_get_text(json_object_get(parser->meta, "sampleUnits"), "threadCPUDelta");
    double scale = text_equal(unit, "ns") ? 1 : text_equal(unit, "µs") ? (double)NS_PER_US : 0;

    for (size_t t = 0; t < parser->thread_count; t++) {
        const json_t *samples = json_object_get(parser->threads[t].json, "samples");

        for (size_t row = firefox_length(samples, "stack"); row-- > 0;)
            if (cpu_delta_of(parser, samples, row) > 0)
                return scale;
    }
    return 0;
}

static void add_types(struct firefox_parser *parser)
{
    struct profile *profile = parser->stack->profile;

    for (size_t t = parser->thread_count; t-- > 0;) {
        const json_t *samples = json_object_get(parser->threads[t].json, "samples");

        if (firefox_length(samples, "stack") > 0)
            parser->weight_type = weight_type_of(samples);
    }
    if (!text_equal(parser->weight_type, "samples")) {
        profile_add_type(profile, "samples",
                         text_equal(parser->weight_type, "bytes") ? UNIT_BYTES : "milliseconds");
        return;
    }
    profile_add_type(profile, "samples", UNIT_COUNT);
    profile->period_type = (struct profile_type){"cpu", UNIT_NANOSECONDS};
    profile->period = reader_duration_ns(json_get_number(parser->meta, "interval") * NS_PER_MS);
    parser->interval_ns = (double)profile->period;
    parser->cpu_delta_ns = find_cpu_delta_ns(parser);
    if (parser->cpu_delta_ns == 0)
        return;
    profile_add_type(profile, "wall", UNIT_NANOSECONDS);
    profile_add_type(profile, "cpu", UNIT_NANOSECONDS);
    profile_add_type(profile, "cpu" MEASURE_COUNT_SUFFIX, UNIT_COUNT);
}

static int read_root(struct stack_builder *stack, const json_t *file, struct error *err)
{
    /* The old Performance panel of Firefox's DevTools wraps it. */
    const json_t *wrapped = json_object_get(file, "profile");
    const json_t *root = wrapped ? wrapped : file;
    struct firefox_parser parser = {
        .stack = stack, .meta = json_object_get(root, "meta"), .weight_type = "samples"};
    int status = 0;

    if (!json_is_array(json_object_get(root, "threads")))
        return error_set(err, "it has no list of 'threads'");
    list_threads(&parser, root);
    add_types(&parser);
    for (size_t t = 0; t < parser.thread_count && status == 0; t++)
        if (read_thread(&parser, &parser.threads[t], err) < 0)
            status = error_wrap(err, "thread %zu", t);
    if (json_is_false(json_object_get(parser.meta, "symbolicated")))
        strlist_add(&stack->profile->warnings, SAMPLY_NO_NAMES_WARNING);
    free(parser.threads);
    return status;
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    return json_input_read(profile, data, size, read_root, err);
}

static bool sniff(const char *start, UNUSED size_t size)
{
    static const char *const keys[] = {"preprocessedProfileVersion",
                                       "stackTable",
                                       "frameTable",
                                       "stackwalk",
                                       "breakpadId",
                                       "withTicks",
                                       NULL};

    return json_input_has_key(start, keys) || text_starts_with(start, "{\"label\":");
}

const struct profile_reader firefox_reader = {
    .name = "Firefox or samply", .sniff = sniff, .read_whole = read_whole};
