/* Java Flight Recorder files, from the JDK or async-profiler. Each kind of event is a type. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/jfr_chunk.h"
#include "profile/format/reader.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/patterns.h"
#include "util/text.h"
#include "util/units.h"

#define EXECUTION_SAMPLE "jdk.ExecutionSample"
#define CPU_TIME_SAMPLE "jdk.CPUTimeSample"

static const struct event_kind {
    const char *name;
    const char *unit;   /* a time is in ticks in the file */
    const char *weight; /* the field; NULL counts each event as 1 */
} kinds[] = {
    {EXECUTION_SAMPLE, UNIT_COUNT},
    {CPU_TIME_SAMPLE, UNIT_COUNT},
    {"jdk.NativeMethodSample", UNIT_COUNT},
    {"profiler.WallClockSample", UNIT_COUNT, "samples"},
    {"jdk.ObjectAllocationSample", UNIT_BYTES, "weight"},
    {"jdk.ObjectAllocationInNewTLAB", UNIT_BYTES, "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", UNIT_BYTES, "allocationSize"},
    {"profiler.LiveObject", UNIT_BYTES, "allocationSize"},
    {"profiler.Malloc", UNIT_BYTES, "size"},
    {"jdk.JavaMonitorEnter", UNIT_NANOSECONDS, "duration"},
    {"jdk.JavaMonitorWait", UNIT_NANOSECONDS, "duration"},
    {"jdk.ThreadPark", UNIT_NANOSECONDS, "duration"},
    {"jdk.ThreadSleep", UNIT_NANOSECONDS, "duration"},
    {"jdk.SocketRead", UNIT_NANOSECONDS, "duration"},
    {"jdk.SocketWrite", UNIT_NANOSECONDS, "duration"},
    {"jdk.FileRead", UNIT_NANOSECONDS, "duration"},
    {"jdk.FileWrite", UNIT_NANOSECONDS, "duration"},
};

/* What has been made of the values at some positions of the file. */
struct memo {
    struct intern_table keys;
    uint32_t *results;
    size_t capacity;
};

#define NOT_YET UINT32_MAX

struct jfr_parser {
    struct stack_builder stack;
    struct jfr_chunk chunk;
    struct memo functions; /* by method */
    struct memo samples;   /* by stack trace, thread and state */
    int64_t period_ns;
    bool counts_other_than_time;
    bool has_sleeping_samples;
};

static uint32_t *memo_slot(struct memo *memo, size_t first, size_t second)
{
    size_t key[] = {first, second};
    size_t count = memo->keys.count;
    uint32_t number = intern_add(&memo->keys, key, sizeof(key));

    if (number == count)
        *ARRAY_PUSH(memo->results, count, memo->capacity) = NOT_YET;
    return &memo->results[number];
}

static void memo_release(struct memo *memo)
{
    intern_release(&memo->keys);
    free(memo->results);
    *memo = (struct memo){0};
}

static uint32_t read_function(struct jfr_parser *parser, struct jfr_value method)
{
    struct jfr_chunk *chunk = &parser->chunk;
    uint32_t *function = memo_slot(&parser->functions, method.at, 0);
    AUTO_BUFFER name = {0};

    if (*function != NOT_YET)
        return *function;
    jfr_add_text(chunk, jfr_member(chunk, jfr_member(chunk, method, "type"), "name"), &name);
    /* async-profiler's own frames, such as no_Java_frame, have no class. */
    if (name.length > 0)
        buffer_add_char(&name, '.');
    jfr_add_text(chunk, jfr_member(chunk, method, "name"), &name);
    *function = profile_add_function(
        parser->stack.profile,
        &(struct profile_function){.name = name.length ? name.data : "[unknown]"});
    return *function;
}

static int read_stack(struct jfr_parser *parser, struct jfr_value trace, struct error *err)
{
    struct jfr_chunk *chunk = &parser->chunk;
    struct profile *profile = parser->stack.profile;
    struct jfr_array frames = jfr_array_member(chunk, trace, "frames");

    parser->stack.depth = 0;
    for (struct jfr_value written; jfr_array_next(chunk, &frames, &written);) {
        int64_t line = jfr_number(chunk, jfr_member(chunk, written, "lineNumber"));
        struct profile_frame frame = {read_function(parser, jfr_member(chunk, written, "method")),
                                      line > 0 && line <= INT32_MAX ? (uint32_t)line : 0};

        if (stack_builder_push(&parser->stack, profile_add_frame(profile, frame), err) < 0)
            return -1;
    }
    if (jfr_number(chunk, jfr_member(chunk, trace, "truncated")) &&
        stack_builder_push(&parser->stack, reader_named_frame(profile, PROFILE_CUT_FRAME), err) < 0)
        return -1;
    stack_builder_reverse(&parser->stack);
    return 0;
}

static uint32_t read_labels(struct jfr_parser *parser, struct jfr_value thread, bool is_sleeping)
{
    AUTO_BUFFER name = {0};

    jfr_add_text(&parser->chunk, jfr_member(&parser->chunk, thread, "javaName"), &name);
    if (name.length == 0)
        jfr_add_text(&parser->chunk, jfr_member(&parser->chunk, thread, "osName"), &name);

    const struct profile_label labels[] = {{"thread", name.data}, {READER_STATE_LABEL, "sleeping"}};

    return profile_add_labels(parser->stack.profile, labels, is_sleeping ? 2 : 1);
}

/* In wall-clock mode, async-profiler writes execution samples of sleeping threads too. */
static bool is_of_sleeping_thread(struct jfr_chunk *chunk, struct jfr_value event)
{
    static const char *const off_cpu_states[] = {"*SLEEPING", "*WAIT*", "*PARKED*", "*BLOCKED*",
                                                 NULL};
    struct jfr_value state = jfr_member(chunk, event, "state");
    AUTO_BUFFER name = {0};

    if (state.class)
        jfr_add_text(chunk, jfr_member(chunk, state, "name"), &name);
    return patterns_match(off_cpu_states, buffer_text(&name));
}

static int find_values(struct jfr_parser *parser, struct jfr_value event, double **values,
                       struct error *err)
{
    struct jfr_chunk *chunk = &parser->chunk;
    struct profile *profile = parser->stack.profile;
    struct jfr_value trace = jfr_member(chunk, event, "stackTrace");
    struct jfr_value thread = jfr_member(chunk, event, "sampledThread");

    if (!thread.class)
        thread = jfr_member(chunk, event, "eventThread");

    bool is_sleeping = is_of_sleeping_thread(chunk, event);
    uint32_t *sample = memo_slot(&parser->samples, trace.at, 2 * thread.at + is_sleeping);

    parser->has_sleeping_samples |= is_sleeping && text_equal(event.class->name, EXECUTION_SAMPLE);

    if (*sample == NOT_YET) {
        if (reader_check_size(profile, profile_table_size(&parser->samples.keys), err) < 0 ||
            read_stack(parser, trace, err) < 0 ||
            stack_builder_values(&parser->stack, read_labels(parser, thread, is_sleeping), values,
                                 err) < 0)
            return -1;
        *sample = (uint32_t)((size_t)(*values - profile->values) / profile->type_count);
    }
    *values = profile->values + *sample * profile->type_count;
    return 0;
}

/* A type that is not a count is followed by the count of its events. */
static int add_event(struct jfr_parser *parser, struct jfr_value event,
                     const struct event_kind *kind, struct error *err)
{
    struct jfr_chunk *chunk = &parser->chunk;
    struct profile *profile = parser->stack.profile;
    bool has_count = !text_equal(kind->unit, UNIT_COUNT);
    int column = profile_find_type(profile, kind->name);
    double weight = 1;
    double *values = NULL;

    if (column < 0) {
        AUTO_FREE char *count_name = xasprintf("%s" MEASURE_COUNT_SUFFIX, kind->name);

        column = (int)profile_add_type(profile, kind->name, kind->unit);
        if (has_count)
            profile_add_type(profile, count_name, UNIT_COUNT);
    }
    if (kind->weight)
        weight = (double)jfr_number(chunk, jfr_member(chunk, event, kind->weight));
    if (text_equal(kind->unit, UNIT_NANOSECONDS))
        weight = trunc(weight * chunk->ns_per_tick);
    if (find_values(parser, event, &values, err) < 0)
        return -1;
    values[column] += weight;
    if (has_count)
        values[column + 1]++;
    return 0;
}

static bool is_timer(const char *event)
{
    return text_starts_with(event, "cpu") || text_ends_with(event, "timer") ||
           text_equal(event, "wall") || !*event;
}

/* The JDK says period="10 ms"; async-profiler says interval="10000000", in units of its event. */
static void read_setting(struct jfr_parser *parser, struct jfr_value event)
{
    struct jfr_chunk *chunk = &parser->chunk;
    const struct jfr_class *subject =
        jfr_find_class(chunk, (uint64_t)jfr_number(chunk, jfr_member(chunk, event, "id")));
    AUTO_BUFFER name = {0};
    AUTO_BUFFER value = {0};
    struct error ignored;

    jfr_add_text(chunk, jfr_member(chunk, event, "name"), &name);
    jfr_add_text(chunk, jfr_member(chunk, event, "value"), &value);
    if (text_equal(name.data, "event"))
        parser->counts_other_than_time = !is_timer(buffer_text(&value));
    if (!subject || !text_equal(subject->name, EXECUTION_SAMPLE) || !value.data)
        return;

    char *space = strchr(value.data, ' ');

    if (space)
        memmove(space, space + 1, strlen(space));
    if (text_equal(name.data, "period"))
        units_parse_duration(value.data, &parser->period_ns, &ignored);
    else if (text_equal(name.data, "interval"))
        units_parse_count(value.data, &parser->period_ns, &ignored);
}

static int read_events(struct jfr_parser *parser, struct error *err)
{
    struct jfr_chunk *chunk = &parser->chunk;
    struct profile *profile = parser->stack.profile;
    AUTO_FREE size_t *kind_of_class = xcalloc(chunk->class_count, sizeof(size_t));

    for (size_t c = 0; c < chunk->class_count; c++)
        while (kind_of_class[c] < ARRAY_LEN(kinds) &&
               !text_equal(kinds[kind_of_class[c]].name, chunk->classes[c].name))
            kind_of_class[c]++;
    for (struct jfr_value event; jfr_chunk_next_event(chunk, &event);) {
        size_t kind = kind_of_class[event.class - chunk->classes];

        if (kind < ARRAY_LEN(kinds) && add_event(parser, event, &kinds[kind], err) < 0)
            return error_wrap(err, "byte %zu", event.at);
        if (text_equal(event.class->name, "jdk.ActiveSetting"))
            read_setting(parser, event);
    }
    if (profile->start_ns == 0)
        profile->start_ns = chunk->start_ns;
    profile->duration_ns += MIN_OF(chunk->duration_ns, INT64_MAX - profile->duration_ns);
    return jfr_chunk_check(chunk, err) < 0 ? -1 : interrupt_check(err);
}

static void set_period(const struct jfr_parser *parser)
{
    struct profile *profile = parser->stack.profile;
    bool has_cpu = profile_find_type(profile, EXECUTION_SAMPLE) >= 0;

    if (parser->counts_other_than_time || profile_find_type(profile, CPU_TIME_SAMPLE) >= 0)
        return;
    profile->period_type = (struct profile_type){has_cpu ? "cpu" : "wall", UNIT_NANOSECONDS};
    profile->period = parser->period_ns;
}

/* With the sleeping threads, the execution samples are wall time. */
static void add_wall_time(const struct jfr_parser *parser)
{
    struct profile *profile = parser->stack.profile;
    size_t from = (size_t)profile_find_type(profile, EXECUTION_SAMPLE);
    size_t to =
        profile_add_type(profile, "wall", parser->period_ns > 0 ? UNIT_NANOSECONDS : UNIT_COUNT);

    for (size_t s = 0; s < profile->sample_count; s++) {
        double *values = profile->values + s * profile->type_count;

        values[to] = values[from] * (double)MAX_OF(parser->period_ns, 1);
    }
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    struct jfr_parser parser = {.stack.profile = profile};
    int status = 0;

    for (size_t start = 0; start < size && status == 0; start = parser.chunk.end) {
        if (jfr_chunk_init(&parser.chunk, data, size, start, err) < 0 ||
            read_events(&parser, err) < 0)
            status = -1;
        jfr_chunk_release(&parser.chunk);
        memo_release(&parser.functions);
        memo_release(&parser.samples);
    }
    set_period(&parser);
    if (status == 0 && parser.has_sleeping_samples)
        add_wall_time(&parser);
    stack_builder_release(&parser.stack);
    return status;
}

static bool sniff(const char *start, size_t size)
{
    return size >= sizeof(JFR_MAGIC) && memcmp(start, JFR_MAGIC, sizeof(JFR_MAGIC)) == 0;
}

const struct profile_reader jfr_reader = {.name = "JFR", .sniff = sniff, .read_whole = read_whole};
