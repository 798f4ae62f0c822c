/* pprof's profile.proto, from any producer. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/origin.h"
#include "profile/format/pprof_index.h"
#include "profile/format/pprof_prune.h"
#include "profile/format/reader.h"
#include "util/file.h"

enum { SNIFFED_FIELDS = 8, FLAT_FIELDS = 6, MAX_LABELS = 256, PARTS_BETWEEN_CHECKS = 64 };
enum { MOST_EXPECTED = 1 << 16 };

/* The numbers in a message that has no children, by field. */
struct flat {
    uint64_t field[FLAT_FIELDS];
};

struct pprof_function {
    struct profile_function described;
    uint32_t number; /* in the profile, under `described.module`; unset while that is NULL */
};

struct line {
    uint64_t function_id;
    uint32_t number;
};

struct pprof_parser {
    struct profile *profile;
    struct pprof_index index;
    struct arena arena;
    const char **strings; /* the profile's copies, made on first use */
    const char **modules;
    struct pprof_function *functions;
    struct pprof_ids mapping_ids, function_ids, location_ids;
    uint32_t *location_starts; /* into `location_frames`, with one more for the end */
    struct stack_builder location_frames;
    struct line *lines; /* of one location */
    struct stack_builder stack;
    const unsigned char *part; /* the message being read, for errors */
    const char *fault;         /* the first thing found wrong in it */
};

static void note_fault(struct pprof_parser *parser, bool is_wrong, const char *cause)
{
    if (is_wrong && !parser->fault)
        parser->fault = cause;
}

static void note_end(struct pprof_parser *parser, const struct protobuf_reader *reader)
{
    note_fault(parser, reader->is_broken, "a message is corrupt");
}

static const char *string_at(struct pprof_parser *parser, uint64_t position)
{
    if (position >= parser->index.lists[PPROF_STRING].count) {
        note_fault(parser, true, "it refers to a string that the file does not have");
        return profile_text(parser->profile, "");
    }
    if (!parser->strings[position]) {
        struct protobuf_reader text = pprof_index_part(&parser->index, PPROF_STRING, position);
        const char *start = (const char *)text.at;

        parser->strings[position] =
            profile_text_span(parser->profile, start, strnlen(start, protobuf_left(&text)));
    }
    return parser->strings[position];
}

static inline __attribute__((always_inline)) struct flat read_flat(struct pprof_parser *parser,
                                                                   struct protobuf_reader reader)
{
    struct flat flat = {0};

    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        if (field.number < FLAT_FIELDS)
            flat.field[field.number] = field.value;
    note_end(parser, &reader);
    return flat;
}

static uint32_t line_number(uint64_t value)
{
    return value <= INT32_MAX ? (uint32_t)value : 0;
}

/* Ids start again in each of several concatenated profiles, as does the empty first string. */
static int add_id(struct pprof_parser *parser, struct pprof_ids *ids, uint64_t id,
                  struct error *err)
{
    const struct pprof_list *strings = &parser->index.lists[PPROF_STRING];

    if (pprof_ids_add(ids, id))
        return 0;
    for (size_t i = 1; i < strings->count; i++)
        if (strings->spans[i].size == 0)
            return pprof_fail_concatenated(err);
    return pprof_index_fail(&parser->index, parser->part, "an id is used twice", err);
}

static struct profile_type read_type(struct pprof_parser *parser, struct protobuf_reader reader)
{
    struct flat type = read_flat(parser, reader);

    return (struct profile_type){string_at(parser, type.field[PPROF_TYPE_NAME]),
                                 string_at(parser, type.field[PPROF_TYPE_UNIT])};
}

static int read_sample_type(struct pprof_parser *parser, struct protobuf_reader reader,
                            struct error *err)
{
    struct profile_type type = read_type(parser, reader);

    if (parser->profile->type_count == READER_MAX_TYPES)
        return error_set(err, "it has more than the limit of %d sample types", READER_MAX_TYPES);
    profile_add_type(parser->profile, type.name, type.unit);
    return 0;
}

static int read_period_type(struct pprof_parser *parser, struct protobuf_reader reader,
                            UNUSED struct error *err)
{
    parser->profile->period_type = read_type(parser, reader);
    return 0;
}

static int read_comments(struct pprof_parser *parser, struct protobuf_reader reader,
                         UNUSED struct error *err)
{
    for (uint64_t position = 0; protobuf_next_varint(&reader, &position);)
        origin_read_comment(parser->profile, string_at(parser, position));
    return 0;
}

static int read_mapping(struct pprof_parser *parser, struct protobuf_reader reader,
                        struct error *err)
{
    struct flat mapping = read_flat(parser, reader);

    parser->modules[parser->mapping_ids.count] =
        string_at(parser, mapping.field[PPROF_MAPPING_FILE]);
    return add_id(parser, &parser->mapping_ids, mapping.field[PPROF_MAPPING_ID], err);
}

static int read_function(struct pprof_parser *parser, struct protobuf_reader reader,
                         struct error *err)
{
    struct flat function = read_flat(parser, reader);
    const char *name = string_at(parser, function.field[PPROF_FUNCTION_NAME]);

    parser->functions[parser->function_ids.count].described = (struct profile_function){
        .name = *name ? name : string_at(parser, function.field[PPROF_FUNCTION_SYSTEM_NAME]),
        .file = string_at(parser, function.field[PPROF_FUNCTION_FILE]),
        .start_line = line_number(function.field[PPROF_FUNCTION_START_LINE]),
    };
    return add_id(parser, &parser->function_ids, function.field[PPROF_FUNCTION_ID], err);
}

/* Named as pprof names it. */
static uint32_t unnamed_function(struct pprof_parser *parser, const char *module)
{
    char name[256];

    snprintf(name, sizeof(name), *module ? "[%s]" : "<unknown>%s", path_name(module));
    return profile_add_function(parser->profile,
                                &(struct profile_function){.name = name, .module = module});
}

static uint32_t function_in_module(struct pprof_parser *parser, uint64_t id, const char *module)
{
    uint32_t position = pprof_ids_find(&parser->function_ids, id);

    note_fault(parser, position == INTERN_ABSENT && id != 0,
               "a location refers to a function that the file does not have");
    if (position == INTERN_ABSENT || !*parser->functions[position].described.name)
        return unnamed_function(parser, module);

    struct pprof_function *function = &parser->functions[position];

    if (function->described.module != module) {
        function->described.module = module;
        function->number = profile_add_own_function(parser->profile, &function->described);
    }
    return function->number;
}

static void add_location_frame(struct pprof_parser *parser, struct profile_frame frame)
{
    struct stack_builder *all = &parser->location_frames;

    *ARRAY_PUSH(all->frames, all->depth, all->capacity) = profile_add_frame(parser->profile, frame);
}

/* Keeps the location's frames leaf first, as they come: all but the last are inlined. */
static void add_location_frames(struct pprof_parser *parser, size_t line_count, uint64_t mapping_id)
{
    uint32_t mapping = pprof_ids_find(&parser->mapping_ids, mapping_id);
    const char *module = mapping == INTERN_ABSENT ? string_at(parser, 0) : parser->modules[mapping];

    if (line_count == 0)
        add_location_frame(parser, (struct profile_frame){unnamed_function(parser, module)});
    for (size_t i = 0; i < line_count; i++) {
        uint32_t function = function_in_module(parser, parser->lines[i].function_id, module);

        add_location_frame(
            parser, (struct profile_frame){function, parser->lines[i].number, i + 1 < line_count});
    }
    parser->location_starts[parser->location_ids.count + 1] =
        (uint32_t)parser->location_frames.depth;
}

static int read_location(struct pprof_parser *parser, struct protobuf_reader reader,
                         struct error *err)
{
    uint64_t id = 0;
    uint64_t mapping_id = 0;
    size_t line_count = 0;

    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        if (field.number == PPROF_LOCATION_ID) {
            id = field.value;
        } else if (field.number == PPROF_LOCATION_MAPPING) {
            mapping_id = field.value;
        } else if (field.number == PPROF_LOCATION_LINE) {
            struct flat line = read_flat(parser, field.bytes);

            if (line_count == READER_MAX_DEPTH)
                return reader_check_depth(line_count + 1, err);
            parser->lines[line_count++] = (struct line){line.field[PPROF_LINE_FUNCTION],
                                                        line_number(line.field[PPROF_LINE_NUMBER])};
        }
    }
    note_end(parser, &reader);
    add_location_frames(parser, line_count, mapping_id);
    return add_id(parser, &parser->location_ids, id, err);
}

static inline void push_location(struct pprof_parser *parser, uint64_t id)
{
    struct stack_builder *stack = &parser->stack;
    uint32_t position = pprof_ids_find(&parser->location_ids, id);

    if (position == INTERN_ABSENT) {
        note_fault(parser, true, "a sample refers to a location that the file does not have");
        return;
    }

    uint32_t end = parser->location_starts[position + 1];

    /* The stack has room for one frame past the limit, which then tells that it was passed. */
    for (uint32_t at = parser->location_starts[position];
         at < end && stack->depth <= READER_MAX_DEPTH; at++)
        stack->frames[stack->depth++] = parser->location_frames.frames[at];
}

static struct profile_label read_label(struct pprof_parser *parser, struct protobuf_reader reader)
{
    struct flat label = read_flat(parser, reader);
    const char *name = string_at(parser, label.field[PPROF_LABEL_KEY]);
    char number[sizeof("-9223372036854775808")];

    if (label.field[PPROF_LABEL_TEXT] || !label.field[PPROF_LABEL_NUMBER])
        return (struct profile_label){name, string_at(parser, label.field[PPROF_LABEL_TEXT])};
    snprintf(number, sizeof(number), "%" PRId64, (int64_t)label.field[PPROF_LABEL_NUMBER]);
    return (struct profile_label){name, profile_text(parser->profile, number)};
}

static int read_sample(struct pprof_parser *parser, struct protobuf_reader reader,
                       struct error *err)
{
    struct profile *profile = parser->profile;
    struct profile_label labels[MAX_LABELS];
    double values[READER_MAX_TYPES];
    size_t label_count = 0;
    size_t value_count = 0;

    parser->stack.depth = 0;
    for (struct protobuf_field field; protobuf_next(&reader, &field);) {
        /* Repeated numbers come packed, or one to a field. */
        bool is_lone = field.wire != PROTOBUF_BYTES;
        uint64_t number = field.value;

        if (field.number == PPROF_SAMPLE_LOCATION) {
            for (; is_lone || protobuf_next_varint(&field.bytes, &number); is_lone = false)
                push_location(parser, number);
        } else if (field.number == PPROF_SAMPLE_VALUE) {
            for (; is_lone || protobuf_next_varint(&field.bytes, &number); is_lone = false)
                values[value_count++ % READER_MAX_TYPES] = (double)(int64_t)number;
        } else if (field.number == PPROF_SAMPLE_LABEL) {
            if (label_count == MAX_LABELS)
                return error_set(err, "a sample has more than the limit of %d labels", MAX_LABELS);
            labels[label_count++] = read_label(parser, field.bytes);
        }
        note_end(parser, &field.bytes);
    }
    note_end(parser, &reader);
    note_fault(parser, value_count != profile->type_count,
               "a sample does not have one value for each sample type");
    if (parser->fault || reader_check_depth(parser->stack.depth, err) < 0)
        return parser->fault ? 0 : -1;
    stack_builder_reverse(&parser->stack);
    memcpy(profile_add_sample(profile, parser->stack.frames, parser->stack.depth,
                              label_count ? profile_add_labels(profile, labels, label_count) : 0),
           values, value_count * sizeof(*values));
    return 0;
}

/* In the order in which they depend on each other. */
static const struct stage {
    int field;
    int (*read)(struct pprof_parser *parser, struct protobuf_reader reader, struct error *err);
} stages[] = {
    {PPROF_MAPPING, read_mapping},         {PPROF_FUNCTION, read_function},
    {PPROF_LOCATION, read_location},       {PPROF_SAMPLE_TYPE, read_sample_type},
    {PPROF_PERIOD_TYPE, read_period_type}, {PPROF_COMMENT, read_comments},
    {PPROF_SAMPLE, read_sample},
};

static size_t parser_memory_size(const struct pprof_parser *parser)
{
    return parser->index.memory_size + parser->arena.total_size +
           parser->location_frames.capacity * sizeof(uint32_t) +
           profile_table_size(&parser->mapping_ids.scattered) +
           profile_table_size(&parser->function_ids.scattered) +
           profile_table_size(&parser->location_ids.scattered);
}

static int run_stage(struct pprof_parser *parser, const struct stage *stage, struct error *err)
{
    for (size_t i = 0; i < parser->index.lists[stage->field].count; i++) {
        struct protobuf_reader reader = pprof_index_part(&parser->index, stage->field, i);

        parser->part = reader.at;
        if (stage->read(parser, reader, err) < 0)
            return -1;
        if (parser->fault)
            return pprof_index_fail(&parser->index, parser->part, parser->fault, err);
        if (i % PARTS_BETWEEN_CHECKS == 0 &&
            reader_check_size(parser->profile, parser_memory_size(parser), err) < 0)
            return -1;
    }
    return 0;
}

static int read_description(struct pprof_parser *parser, struct error *err)
{
    struct profile *profile = parser->profile;
    const uint64_t *numbers = parser->index.numbers;
    const char *default_type = string_at(parser, numbers[PPROF_DEFAULT_SAMPLE_TYPE]);
    const char *drop = string_at(parser, numbers[PPROF_DROP_FRAMES]);
    const char *keep = string_at(parser, numbers[PPROF_KEEP_FRAMES]);

    if (parser->fault)
        return pprof_index_fail(&parser->index, parser->index.data + parser->index.size,
                                parser->fault, err);
    profile->default_type = *default_type ? default_type : NULL;
    profile->start_ns = MAX_OF((int64_t)numbers[PPROF_TIME_NANOS], 0);
    profile->duration_ns = MAX_OF((int64_t)numbers[PPROF_DURATION_NANOS], 0);
    profile->period = MAX_OF((int64_t)numbers[PPROF_PERIOD], 0);
    if (*drop)
        pprof_prune(profile, drop, keep);
    return 0;
}

static int parse(struct pprof_parser *parser, struct error *err)
{
    const struct pprof_list *lists = parser->index.lists;
    struct arena *arena = &parser->arena;

    profile_expect(parser->profile, MIN_OF(lists[PPROF_FUNCTION].count, MOST_EXPECTED),
                   MIN_OF(lists[PPROF_LOCATION].count, MOST_EXPECTED));
    parser->strings = arena_alloc(arena, lists[PPROF_STRING].count, sizeof(char *));
    parser->modules = arena_alloc(arena, lists[PPROF_MAPPING].count, sizeof(char *));
    parser->functions =
        arena_alloc(arena, lists[PPROF_FUNCTION].count, sizeof(struct pprof_function));
    parser->location_starts = arena_alloc(arena, lists[PPROF_LOCATION].count + 1, sizeof(uint32_t));
    parser->lines = xreallocarray(NULL, READER_MAX_DEPTH, sizeof(*parser->lines));
    parser->stack.frames = xreallocarray(NULL, READER_MAX_DEPTH + 1, sizeof(uint32_t));
    for (size_t i = 0; i < ARRAY_LEN(stages); i++)
        if (run_stage(parser, &stages[i], err) < 0)
            return -1;
    return read_description(parser, err);
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    struct pprof_parser parser = {.profile = profile};
    int status = pprof_index_init(&parser.index, data, size, err) < 0 ? -1 : parse(&parser, err);

    pprof_index_release(&parser.index);
    arena_release(&parser.arena);
    free(parser.lines);
    intern_release(&parser.mapping_ids.scattered);
    intern_release(&parser.function_ids.scattered);
    intern_release(&parser.location_ids.scattered);
    stack_builder_release(&parser.location_frames);
    stack_builder_release(&parser.stack);
    return status;
}

static bool has_control_bytes(const char *start, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)start[i] < '\t')
            return true;
    return false;
}

/* There is no magic number. Text can pass for a few fields, but has no control bytes in them. */
static bool sniff(const char *start, size_t size)
{
    struct protobuf_reader reader = protobuf_reader_over(start, size);
    struct protobuf_field field;

    for (int i = 0; i < SNIFFED_FIELDS && protobuf_next(&reader, &field); i++) {
        bool holds_bytes = field.number <= PPROF_STRING || field.number == PPROF_PERIOD_TYPE;

        if (field.number >= PPROF_FIELD_LIMIT ||
            (field.number != PPROF_COMMENT &&
             field.wire != (holds_bytes ? PROTOBUF_BYTES : PROTOBUF_VARINT)))
            return false;
    }
    return has_control_bytes(start, size - protobuf_left(&reader));
}

const struct profile_reader pprof_reader = {
    .name = "pprof", .sniff = sniff, .read_whole = read_whole};
