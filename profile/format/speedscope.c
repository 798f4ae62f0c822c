/* speedscope's own JSON: shared frames, and sampled or evented profiles, which are summed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/json_input.h"
#include "profile/measure.h"
#include "util/text.h"

struct speedscope_parser {
    struct stack_builder *stack;
    uint32_t *frames;
    size_t frame_count;
    uint32_t labels;
    double scale;
    size_t open_limit; /* frames above this depth must close before any time passes */
};

/* `line` is the running line for py-spy, so it cannot be taken for the function's start. */
static uint32_t read_frame(struct profile *profile, const json_t *json)
{
    struct profile_function function = {json_get_text(json, "name"), json_get_text(json, "file")};
    struct profile_frame frame = {profile_add_function(profile, &function),
                                  json_input_line(json_object_get(json, "line"), 0)};

    return profile_add_frame(profile, frame);
}

static int find_frame(const struct speedscope_parser *parser, const json_t *position,
                      uint32_t *frame, struct error *err)
{
    double number = json_number_value(position);

    if (!json_is_number(position) || number < 0 || number >= (double)parser->frame_count)
        return error_set(err, "it refers to a frame that the file does not have");
    *frame = parser->frames[(size_t)number];
    return 0;
}

static int add_weight(struct speedscope_parser *parser, double weight, struct error *err)
{
    double *values = NULL;

    if (!(fabs(weight) <= READER_MAX_VALUE))
        return error_set(err, "its weight or time is not a usable number");
    if (stack_builder_values(parser->stack, parser->labels, &values, err) < 0)
        return -1;
    values[0] += weight * parser->scale;
    return 0;
}

static int read_sample(struct speedscope_parser *parser, const json_t *stack, const json_t *weight,
                       struct error *err)
{
    uint32_t frame = 0;

    if (!json_is_array(stack))
        return error_set(err, "it is not a list of frames");
    parser->stack->depth = 0;
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (find_frame(parser, json_array_get(stack, i), &frame, err) < 0 ||
            stack_builder_push(parser->stack, frame, err) < 0)
            return -1;
    return add_weight(parser, json_is_number(weight) ? json_number_value(weight) : NAN, err);
}

static int read_sampled(struct speedscope_parser *parser, const json_t *json, struct error *err)
{
    const json_t *samples = json_object_get(json, "samples");
    const json_t *weights = json_object_get(json, "weights");

    if (!json_is_array(samples) || json_array_size(samples) != json_array_size(weights))
        return error_set(err, "it does not have one weight for each sample");
    for (size_t i = 0; i < json_array_size(samples); i++)
        if (read_sample(parser, json_array_get(samples, i), json_array_get(weights, i), err) < 0)
            return error_wrap(err, "sample %zu", i);
    return 0;
}

/* Old versions of dotnet-trace close the frames of one instant in any order. */
static int close_frame(struct speedscope_parser *parser, uint32_t frame, struct error *err)
{
    struct stack_builder *stack = parser->stack;
    size_t above = stack->depth;

    while (above > 0 && stack->frames[above - 1] != frame)
        above--;
    if (above == 0)
        return error_set(err, "it closes a frame that is not open");
    memmove(stack->frames + above - 1, stack->frames + above,
            (stack->depth - above) * sizeof(*stack->frames));
    stack->depth--;
    parser->open_limit = MIN_OF(parser->open_limit, above - 1);
    if (stack->depth <= parser->open_limit)
        parser->open_limit = SIZE_MAX;
    return 0;
}

static int read_event(struct speedscope_parser *parser, const json_t *event, double elapsed,
                      struct error *err)
{
    struct stack_builder *stack = parser->stack;
    const char *type = json_get_text(event, "type");
    uint32_t frame = 0;

    if (find_frame(parser, json_object_get(event, "frame"), &frame, err) < 0)
        return -1;
    if (stack->depth > 0 && elapsed < 0)
        return error_set(err, "it is earlier than the one before it");
    if (stack->depth > parser->open_limit && elapsed != 0)
        return error_set(err, "a frame has stayed open after its caller was closed");
    if (stack->depth > 0 && elapsed != 0 && add_weight(parser, elapsed, err) < 0)
        return -1;
    if (text_equal(type, "O"))
        return stack_builder_push(stack, frame, err);
    if (!text_equal(type, "C"))
        return error_set(err, "it neither opens nor closes a frame");
    return close_frame(parser, frame, err);
}

static int read_evented(struct speedscope_parser *parser, const json_t *json, struct error *err)
{
    const json_t *events = json_object_get(json, "events");
    double before = 0;

    parser->stack->depth = 0;
    parser->open_limit = SIZE_MAX;
    for (size_t i = 0; i < json_array_size(events); i++) {
        double now = json_get_number(json_array_get(events, i), "at");

        if (read_event(parser, json_array_get(events, i), now - before, err) < 0)
            return error_wrap(err, "event %zu", i);
        before = now;
    }
    return parser->stack->depth > 0 ? error_set(err, "a frame is never closed") : 0;
}

static const char *unit_of(const json_t *json)
{
    const char *unit = json_get_text(json, "unit");

    return unit ? unit : "none";
}

static int read_profile(struct speedscope_parser *parser, const json_t *json, struct error *err)
{
    struct profile *profile = parser->stack->profile;
    struct base_unit first = measure_base_unit(profile->types[0].unit);
    struct base_unit own = measure_base_unit(unit_of(json));
    struct profile_label name = {"thread", json_get_text(json, "name")};
    const char *type = json_get_text(json, "type");

    if (!text_equal(first.name, own.name))
        return error_set(err, "it is in %s, which cannot be added to the first one's %s", own.name,
                         first.name);
    parser->scale = own.scale / first.scale;
    parser->labels = name.value ? profile_add_labels(profile, &name, 1) : 0;
    if (text_equal(type, "sampled"))
        return read_sampled(parser, json, err);
    if (text_equal(type, "evented"))
        return read_evented(parser, json, err);
    return error_set(err, "its type is neither 'sampled' nor 'evented'");
}

static int read_root(struct stack_builder *stack, const json_t *root, struct error *err)
{
    const json_t *frames = json_object_get(json_object_get(root, "shared"), "frames");
    const json_t *profiles = json_object_get(root, "profiles");
    AUTO_FREE uint32_t *numbers = xcalloc(json_array_size(frames), sizeof(*numbers));
    struct speedscope_parser parser = {stack, numbers, json_array_size(frames)};

    if (!json_is_array(frames) || !json_is_array(profiles))
        return error_set(err, "it lacks the list 'shared.frames' or 'profiles'");
    profile_add_type(stack->profile, "samples", unit_of(json_array_get(profiles, 0)));
    for (size_t i = 0; i < parser.frame_count; i++)
        numbers[i] = read_frame(stack->profile, json_array_get(frames, i));
    for (size_t i = 0; i < json_array_size(profiles); i++)
        if (read_profile(&parser, json_array_get(profiles, i), err) < 0)
            return error_wrap(err, "profile %zu", i);
    return 0;
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    return json_input_read(profile, data, size, read_root, err);
}

static bool sniff(const char *start, UNUSED size_t size)
{
    static const char *const keys[] = {"https://www.speedscope.app/file-format-schema.json",
                                       "profiles", "shared", NULL};

    return json_input_has_key(start, keys) && !strstr(start, "\"functionName\"");
}

const struct profile_reader speedscope_reader = {
    .name = "speedscope", .sniff = sniff, .read_whole = read_whole};
