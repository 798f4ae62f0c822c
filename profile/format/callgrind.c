/* The files of Valgrind's callgrind, and of others who write its format. */
#include <string.h>

#include "profile/format/callgrind_stacks.h"
#include "profile/measure.h"
#include "util/text.h"

struct callgrind_conversion {
    struct callgrind_graph graph;
    uint32_t *frames; /* by position */
    struct stack_builder builder;
};

/* Callgrind follows a name with its callers or its depth of recursion, and a symbol's version. */
static uint32_t add_function(struct profile *profile, const struct callgrind_function *function)
{
    const char *name = function->name;
    const char *version = strstr(name, "@GLIBC");
    size_t length = strcspn(name, "'");

    if (version && (size_t)(version - name) < length)
        length = (size_t)(version - name) - (version > name && version[-1] == '@');
    return profile_add_function(profile,
                                &(struct profile_function){profile_text_span(profile, name, length),
                                                           function->file, function->object});
}

static void add_frames(struct callgrind_conversion *conversion, struct profile *profile)
{
    const struct callgrind_graph *graph = &conversion->graph;
    AUTO_FREE uint32_t *functions = xcalloc(graph->functions.count, sizeof(*functions));

    for (uint32_t f = 0; f < graph->functions.count; f++)
        functions[f] = add_function(profile, callgrind_function(graph, f));
    for (uint32_t p = 0; p < graph->positions.count; p++) {
        const struct callgrind_position *position = callgrind_position(graph, p);

        conversion->frames[p] = profile_add_frame(
            profile, (struct profile_frame){functions[position->function], position->line});
    }
}

static int take_stack(void *state, const struct callgrind_stack *stack, struct error *err)
{
    struct callgrind_conversion *conversion = state;
    struct stack_builder *builder = &conversion->builder;
    double *values = NULL;

    builder->depth = 0;
    if (stack->is_cut &&
        stack_builder_push(builder, reader_named_frame(builder->profile, PROFILE_CUT_FRAME), err) <
            0)
        return -1;
    for (size_t i = stack->depth; i-- > 0;)
        if (stack_builder_push(builder, conversion->frames[stack->positions[i]], err) < 0)
            return -1;
    if (stack_builder_values(builder, 0, &values, err) < 0)
        return -1;
    for (size_t e = 0; e < conversion->graph.events.count; e++)
        values[e] += stack->costs[e];
    return 0;
}

static int add_types(struct profile *profile, const struct strlist *events, struct error *err)
{
    for (size_t e = 0; e < events->count; e++) {
        const char *name = text_equal(events->items[e], "Ir") ? "instructions" : events->items[e];

        if (profile_find_type(profile, name) >= 0)
            return error_set(err, "the event '%s' is listed twice", name);
        profile_add_type(profile, name, UNIT_COUNT);
    }
    profile->default_type = profile->types[0].name;
    return 0;
}

static int convert(struct callgrind_conversion *conversion, struct profile *profile,
                   struct error *err)
{
    AUTO_FREE uint32_t *frames = xcalloc(conversion->graph.positions.count, sizeof(*frames));

    if (add_types(profile, &conversion->graph.events, err) < 0)
        return -1;
    conversion->frames = frames;
    add_frames(conversion, profile);
    return callgrind_each_stack(&conversion->graph, take_stack, conversion, err);
}

static int read_stream(struct profile *profile, struct input *input, struct error *err)
{
    struct callgrind_conversion conversion = {.builder.profile = profile};
    int status = callgrind_graph_read(&conversion.graph, input, err);

    if (status == 0)
        status = convert(&conversion, profile, err);
    stack_builder_release(&conversion.builder);
    callgrind_graph_release(&conversion.graph);
    return status;
}

static bool sniff(const char *start, UNUSED size_t size)
{
    return text_starts_with(start, "# callgrind format") ||
           ((text_starts_with(start, "events:") || strstr(start, "\nevents:")) &&
            strstr(start, "\nfn="));
}

const struct profile_reader callgrind_reader = {
    .name = "callgrind", .sniff = sniff, .read_stream = read_stream};
