#include <math.h>
#include <stdlib.h>

#include "profile/format/format.h"
#include "profile/format/origin.h"
#include "profile/format/pprof_schema.h"
#include "profile/measure.h"
#include "util/compression.h"
#include "util/protobuf.h"

#define LARGEST_VALUE 9.2e18

/* pprof holds integers, so fractions of a time become nanoseconds and others are carried on. */
struct column {
    double scale;
    double carry;
};

struct pprof_writer {
    const struct profile *profile;
    struct buffer out;
    struct buffer message;
    struct buffer child;
    struct intern_table strings;
    struct intern_table modules;
    struct intern_table locations; /* a frame, and those inlined into it */
    struct column *columns;
};

static void add_string(struct pprof_writer *writer, struct buffer *out, uint32_t field,
                       const char *text)
{
    protobuf_add_number(out, field, intern_add_text(&writer->strings, text ? text : ""));
}

static void add_type(struct pprof_writer *writer, uint32_t field, const char *name,
                     const char *unit)
{
    add_string(writer, &writer->message, PPROF_TYPE_NAME, name);
    add_string(writer, &writer->message, PPROF_TYPE_UNIT, unit);
    protobuf_add_child(&writer->out, field, &writer->message);
}

static bool has_fractions(const struct profile *profile, size_t type)
{
    for (size_t s = 0; s < profile->sample_count; s++) {
        double value = profile->values[s * profile->type_count + type];

        if (value != floor(value))
            return true;
    }
    return false;
}

static void add_sample_types(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;

    for (size_t t = 0; t < profile->type_count; t++) {
        const struct profile_type *type = &profile->types[t];
        struct base_unit unit = {type->unit, 1};

        if (has_fractions(profile, t))
            unit = measure_base_unit(type->unit);
        writer->columns[t].scale = unit.scale;
        add_type(writer, PPROF_SAMPLE_TYPE, type->name, unit.name);
    }
}

static uint64_t whole_value(struct column *column, double value)
{
    double exact = value * column->scale + column->carry;
    double whole = round(exact);

    column->carry = exact - whole;
    return (uint64_t)(int64_t)CLAMP(whole, -LARGEST_VALUE, LARGEST_VALUE);
}

static void add_stack(struct pprof_writer *writer, const struct profile_sample *sample)
{
    for (size_t end = sample->depth, start = end; end > 0; end = start) {
        do
            start--;
        while (start > 0 && writer->profile->frames[sample->frames[start]].is_inlined);

        uint32_t location = intern_add(&writer->locations, sample->frames + start,
                                       (end - start) * sizeof(uint32_t));

        protobuf_add_varint(&writer->child, location + 1);
    }
    if (sample->depth > 0)
        protobuf_add_child(&writer->message, PPROF_SAMPLE_LOCATION, &writer->child);
}

static void add_sample(struct pprof_writer *writer, size_t number)
{
    const struct profile *profile = writer->profile;
    const double *values = profile->values + number * profile->type_count;
    size_t label_count = 0;
    const struct profile_label *labels =
        profile_labels(profile, profile->samples[number].labels, &label_count);

    add_stack(writer, &profile->samples[number]);
    for (size_t t = 0; t < profile->type_count; t++)
        protobuf_add_varint(&writer->child, whole_value(&writer->columns[t], values[t]));
    protobuf_add_child(&writer->message, PPROF_SAMPLE_VALUE, &writer->child);
    for (size_t i = 0; i < label_count; i++) {
        add_string(writer, &writer->child, PPROF_LABEL_KEY, labels[i].name);
        add_string(writer, &writer->child, PPROF_LABEL_TEXT, labels[i].value);
        protobuf_add_child(&writer->message, PPROF_SAMPLE_LABEL, &writer->child);
    }
    protobuf_add_child(&writer->out, PPROF_SAMPLE, &writer->message);
}

static void add_location(struct pprof_writer *writer, size_t number)
{
    const struct profile *profile = writer->profile;
    const struct intern_key *key = &writer->locations.keys[number];
    const uint32_t *frames = (const void *)key->bytes;
    const char *module = profile->functions[profile->frames[frames[0]].function].module;

    protobuf_add_number(&writer->message, PPROF_LOCATION_ID, number + 1);
    protobuf_add_number(&writer->message, PPROF_LOCATION_MAPPING,
                        intern_add_text(&writer->modules, module) + 1);
    for (size_t i = key->size / sizeof(*frames); i-- > 0;) {
        const struct profile_frame *frame = &profile->frames[frames[i]];

        protobuf_add_number(&writer->child, PPROF_LINE_FUNCTION, frame->function + 1);
        protobuf_add_number(&writer->child, PPROF_LINE_NUMBER, frame->line);
        protobuf_add_child(&writer->message, PPROF_LOCATION_LINE, &writer->child);
    }
    protobuf_add_child(&writer->out, PPROF_LOCATION, &writer->message);
}

static void add_mapping(struct pprof_writer *writer, size_t number)
{
    protobuf_add_number(&writer->message, PPROF_MAPPING_ID, number + 1);
    add_string(writer, &writer->message, PPROF_MAPPING_FILE, writer->modules.keys[number].bytes);
    /* Or pprof would look for the binary, to name the frames again. */
    protobuf_add_number(&writer->message, PPROF_MAPPING_HAS_FUNCTIONS, true);
    protobuf_add_child(&writer->out, PPROF_MAPPING, &writer->message);
}

static void add_function(struct pprof_writer *writer, size_t number)
{
    const struct profile_function *function = &writer->profile->functions[number];

    protobuf_add_number(&writer->message, PPROF_FUNCTION_ID, number + 1);
    add_string(writer, &writer->message, PPROF_FUNCTION_NAME, function->name);
    add_string(writer, &writer->message, PPROF_FUNCTION_SYSTEM_NAME, function->name);
    add_string(writer, &writer->message, PPROF_FUNCTION_FILE, function->file);
    protobuf_add_number(&writer->message, PPROF_FUNCTION_START_LINE, function->start_line);
    protobuf_add_child(&writer->out, PPROF_FUNCTION, &writer->message);
}

static void add_description(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    AUTO_STRLIST comments = {0};

    protobuf_add_number(&writer->out, PPROF_TIME_NANOS, (uint64_t)profile->start_ns);
    protobuf_add_number(&writer->out, PPROF_DURATION_NANOS, (uint64_t)profile->duration_ns);
    if (profile->period_type.name)
        add_type(writer, PPROF_PERIOD_TYPE, profile->period_type.name, profile->period_type.unit);
    protobuf_add_number(&writer->out, PPROF_PERIOD, (uint64_t)profile->period);
    add_string(writer, &writer->out, PPROF_DEFAULT_SAMPLE_TYPE, profile->default_type);
    origin_to_comments(&profile->origin, &comments);
    for (size_t i = 0; i < comments.count; i++)
        add_string(writer, &writer->out, PPROF_COMMENT, comments.items[i]);
}

void profile_encode_pprof(const struct profile *profile, struct buffer *out)
{
    AUTO_FREE struct column *columns = xcalloc(profile->type_count, sizeof(*columns));
    struct pprof_writer writer = {.profile = profile, .columns = columns};

    intern_add_text(&writer.strings, "");
    add_sample_types(&writer);
    for (size_t i = 0; i < profile->sample_count; i++)
        add_sample(&writer, i);
    for (size_t i = 0; i < writer.locations.count; i++)
        add_location(&writer, i);
    for (size_t i = 0; i < writer.modules.count; i++)
        add_mapping(&writer, i);
    for (size_t i = 0; i < profile->function_count; i++)
        add_function(&writer, i);
    add_description(&writer);
    for (size_t i = 0; i < writer.strings.count; i++)
        protobuf_add_text(&writer.out, PPROF_STRING, writer.strings.keys[i].bytes);
    compress_as(out, writer.out.data, writer.out.length, COMPRESSION_GZIP);

    buffer_release(&writer.out);
    buffer_release(&writer.message);
    buffer_release(&writer.child);
    intern_release(&writer.strings);
    intern_release(&writer.modules);
    intern_release(&writer.locations);
}
