/* The text of `perf script`: a header line for each sample, then its frames, leaf first. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/frame_line.h"
#include "profile/format/perf_header.h"
#include "profile/format/reader.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/patterns.h"
#include "util/text.h"

enum { SAMPLES_COLUMN, FIRST_EVENT_COLUMN, SNIFFED_LINES = 8 };

/* What perf says on stderr, which often lands in the same file. */
static const char *const chatter[] = {
    "#",          "[ perf record:", "Warning:", "Processed ", "Check IO/CPU", "Failed to open ",
    "no symbols", "addr2line",      "BFD:",
};

struct perf_parser {
    struct stack_builder stack;
    bool is_in_sample;
    bool has_seen_modules;
    size_t column;
    int sum_column;   /* of the event on all kinds of core, or -1 */
    int count_column; /* of the samples behind that sum */
    double weight;
    uint32_t labels;
    double first_seconds;
    double last_seconds;
    struct buffer header_frame; /* stands in if no frames follow */
};

static int add_frame(struct perf_parser *parser, char *text, struct error *err)
{
    struct profile *profile = parser->stack.profile;
    struct frame_line line = frame_line_split(text);
    bool is_inlined = text_equal(line.module, "inlined");
    struct profile_function function = {
        .name = *line.symbol ? line.symbol : "[unknown]",
        .module = is_inlined || text_equal(line.module, "[unknown]") ? "" : line.module,
    };

    if (!line.module && parser->has_seen_modules) {
        error_set(err, "the frame ends before its module's name");
        return reader_hint_cut(err);
    }
    parser->has_seen_modules |= line.module && !is_inlined;

    struct profile_frame frame = {profile_add_function(profile, &function), 0, is_inlined};

    return stack_builder_push(&parser->stack, profile_add_frame(profile, frame), err);
}

static int end_sample(struct perf_parser *parser, struct error *err)
{
    double *values = NULL;

    if (!parser->is_in_sample)
        return 0;
    parser->is_in_sample = false;
    if (parser->stack.depth == 0 && frame_line_has_address(buffer_text(&parser->header_frame)) &&
        add_frame(parser, parser->header_frame.data, err) < 0)
        return -1;
    stack_builder_reverse(&parser->stack);
    if (stack_builder_values(&parser->stack, parser->labels, &values, err) < 0)
        return -1;
    values[SAMPLES_COLUMN] += parser->column == FIRST_EVENT_COLUMN;
    values[parser->column] += parser->weight;
    if (parser->sum_column >= 0) {
        values[parser->sum_column] += parser->weight;
        values[parser->count_column]++;
    }
    return 0;
}

static int find_column(struct profile *profile, const char *name, const char *unit,
                       struct error *err)
{
    int column = profile_find_type(profile, name);

    if (column < 0 && profile->type_count == READER_MAX_TYPES)
        return error_set(err, "it has more than the limit of %d events", READER_MAX_TYPES);
    return column >= 0 ? column : (int)profile_add_type(profile, name, unit);
}

/*
 * On a hybrid CPU, each kind of core has its own PMU, so one event comes under several names:
 * "cpu_core/cycles/P" and "cpu_atom/cycles/P". This gives "cycles", or NULL for any other event.
 */
static const char *event_on_any_core(struct profile *profile, const char *event)
{
    static const char *const core_pmus[] = {"cpu_*/*", "armv*/*", "apple_*_pmu/*", NULL};

    if (!patterns_match(core_pmus, event))
        return NULL;

    const char *start = strchr(event, '/') + 1;
    const char *name = profile_text_span(profile, start, strcspn(start, "/:,"));

    if (!*name || strchr(name, '='))
        return NULL;
    return text_equal(name, "cpu_cycles") || text_equal(name, "cpu-cycles") ? "cycles" : name;
}

static int choose_columns(struct perf_parser *parser, const struct perf_header *header,
                          struct error *err)
{
    struct profile *profile = parser->stack.profile;
    const char *event = header->event_length
                            ? profile_text_span(profile, header->event, header->event_length)
                            : "cpu";
    const char *sum = event_on_any_core(profile, event);
    bool is_clock = text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
    int column = find_column(profile, event,
                             is_clock && header->period >= 0 ? UNIT_NANOSECONDS : UNIT_COUNT, err);

    if (column < 0)
        return -1;
    parser->column = (size_t)column;
    parser->sum_column = -1;
    if (sum) {
        AUTO_FREE char *count = xasprintf("%s" MEASURE_COUNT_SUFFIX, sum);

        if ((parser->count_column = find_column(profile, count, UNIT_COUNT, err)) < 0 ||
            (parser->sum_column = find_column(profile, sum, UNIT_COUNT, err)) < 0)
            return -1;
    }
    if (!profile->default_type)
        profile->default_type = profile->types[sum ? parser->sum_column : column].name;
    return 0;
}

static int start_sample(struct perf_parser *parser, const struct perf_header *header,
                        struct error *err)
{
    struct profile *profile = parser->stack.profile;
    struct profile_label thread = {
        "thread", profile_text_span(profile, header->thread, header->thread_length)};

    if (end_sample(parser, err) < 0)
        return -1;
    if (text_starts_with(header->rest, "PERF_RECORD_") ||
        (header->event_length && text_starts_with(header->event, "PERF_RECORD_")))
        return 0;
    if (header->seconds >= 0) {
        parser->first_seconds = fmin(parser->first_seconds, header->seconds);
        parser->last_seconds = fmax(parser->last_seconds, header->seconds);
    }
    parser->is_in_sample = true;
    parser->stack.depth = 0;
    parser->weight = header->period >= 0 ? header->period : 1;
    parser->labels = profile_add_labels(profile, &thread, 1);
    buffer_reserve(&parser->header_frame, 0);
    buffer_set_length(&parser->header_frame, 0);
    buffer_add_text(&parser->header_frame, header->rest);
    return choose_columns(parser, header, err);
}

/* With `-F +srcline`, a frame is followed by "  file.c:12". */
static void add_source_line(struct perf_parser *parser, char *text)
{
    struct profile *profile = parser->stack.profile;
    char *colon = strrchr(text, ':');

    if (!colon || !isdigit((unsigned char)colon[1]) || *text == '?' || parser->stack.depth == 0)
        return;

    uint32_t *last = &parser->stack.frames[parser->stack.depth - 1];
    struct profile_frame frame = profile->frames[*last];
    struct profile_function function = profile->functions[frame.function];

    *colon = '\0';
    function.file = text;
    frame.function = profile_add_function(profile, &function);
    frame.line = (uint32_t)strtoul(colon + 1, NULL, 10);
    *last = profile_add_frame(profile, frame);
}

static bool is_chatter(const char *line)
{
    for (size_t i = 0; i < ARRAY_LEN(chatter); i++)
        if (text_starts_with(line, chatter[i]))
            return true;
    return false;
}

static int take_line(void *state, char *line, struct error *err)
{
    struct perf_parser *parser = state;
    char *text = line + strspn(line, " \t");
    bool may_be_frame = parser->is_in_sample && text > line && frame_line_has_address(text);
    struct perf_header header;

    if (!*text)
        return parser->stack.depth > 0 ? end_sample(parser, err) : 0;
    /* Without call graphs, headers are indented too, and a thread may be called "dd". */
    if (!(may_be_frame && line[0] == '\t') && line[0] != '#' && perf_header_parse(&header, line) &&
        (!may_be_frame || header.seconds >= 0 || parser->header_frame.length > 0))
        return start_sample(parser, &header, err);
    /* Pasting the text into an issue or a mail loses the frames' indent. */
    if (may_be_frame ||
        (parser->is_in_sample && frame_line_has_address(text) && text_ends_with(text, ")"))) {
        if (parser->stack.depth == 0 && parser->header_frame.length > 0)
            buffer_set_length(&parser->header_frame, 0);
        return add_frame(parser, text, err);
    }
    if (is_chatter(line))
        return 0;
    if (parser->is_in_sample && line[0] == ' ' && text - line <= 2) {
        add_source_line(parser, text);
        return 0;
    }
    if (parser->last_seconds < 0 && perf_header_parse_bare(&header, line))
        return start_sample(parser, &header, err);
    error_set(err, "it is neither a sample's header nor a frame");
    return reader_hint_cut(err);
}

static bool sniff(const char *start, UNUSED size_t size)
{
    AUTO_BUFFER line = {0};
    struct perf_header header;
    bool follows_bare_header = false;

    if (text_starts_with(start, "# ========"))
        return true;
    for (int i = 0; i < SNIFFED_LINES && reader_next_content_line(&start, &line); i++) {
        if (follows_bare_header)
            return line.data[0] == '\t' && frame_line_has_address(text_trim(line.data));
        if (is_chatter(line.data))
            continue;
        /* A folded stack could pass for a header without a time, but has semicolons. */
        if (perf_header_parse(&header, line.data))
            return !memchr(line.data, ';', (size_t)(header.rest - line.data)) &&
                   (header.seconds >= 0 || !strchr(header.rest, ';'));
        follows_bare_header = perf_header_parse_bare(&header, line.data);
        if (!follows_bare_header)
            break;
    }
    return false;
}

static int read_stream(struct profile *profile, struct input *input, struct error *err)
{
    struct perf_parser parser = {
        .stack.profile = profile, .first_seconds = INFINITY, .last_seconds = -1};

    profile_add_type(profile, "samples", "count");

    int status = reader_each_line(input, take_line, &parser, err);

    if (status == 0 && end_sample(&parser, err) < 0)
        status = error_wrap(err, "the last line");
    profile->duration_ns =
        reader_duration_ns((parser.last_seconds - parser.first_seconds) * NS_PER_SECOND);
    stack_builder_release(&parser.stack);
    buffer_release(&parser.header_frame);
    return status;
}

const struct profile_reader perf_script_reader = {
    .name = "perf script", .sniff = sniff, .read_stream = read_stream};
