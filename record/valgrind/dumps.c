#include "record/valgrind/dumps.h"

#include <sys/stat.h>

#include "profile/format/callgrind_stacks.h"
#include "profile/measure.h"
#include "record/stack/namer.h"
#include "util/text.h"

_Static_assert((int)CALLGRIND_DEEPEST_STACK <= (int)DEEPEST_STACK, "every stack fits");

struct conversion {
    struct code_map *code;
    struct namer *namer;
    struct stack_builder builder;
    pid_t launcher;
    /* Of the dump that is being read. */
    const struct callgrind_graph *graph;
    const uint32_t *modules; /* by function */
};

static int take_stack(void *state, const struct callgrind_stack *stack, struct error *err)
{
    struct conversion *conversion = state;
    struct raw_stack raw;
    double *values = NULL;

    raw.depth = stack->depth;
    raw.end = stack->is_cut ? STACK_CUT : STACK_WHOLE;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct callgrind_position *at =
            callgrind_position(conversion->graph, stack->positions[i]);

        raw.frames[i] = (struct code_address){conversion->modules[at->function], at->address};
    }

    struct named_stack named = namer_name(conversion->namer, &raw, false, stack->costs[0]);

    conversion->builder.depth = 0;
    for (size_t i = 0; i < named.depth; i++)
        if (stack_builder_push(&conversion->builder, named.frames[i], err) < 0)
            return -1;
    if (stack_builder_values(&conversion->builder, 0, &values, err) < 0)
        return -1;
    values[0] += stack->costs[0];
    return 0;
}

static int add_graph(struct conversion *conversion, const struct callgrind_graph *graph,
                     struct error *err)
{
    AUTO_FREE uint32_t *modules = xcalloc(graph->functions.count, sizeof(*modules));
    AUTO_FREE uint32_t *by_text = xcalloc(graph->texts.count, sizeof(*by_text));

    if (graph->pid == conversion->launcher && graph->command &&
        text_starts_with(graph->command, "/bin/sh -c "))
        return 0;
    for (uint32_t f = 0; f < graph->functions.count; f++) {
        const char *object = callgrind_function(graph, f)->object;
        uint32_t *module = &by_text[intern_find_text(&graph->texts, object)];

        if (*object && *module == MODULE_UNKNOWN)
            *module = code_map_add_file(conversion->code, object);
        modules[f] = *module;
    }
    conversion->graph = graph;
    conversion->modules = modules;
    return callgrind_each_stack(graph, take_stack, conversion, err);
}

static int add_dump(struct conversion *conversion, const char *path, struct error *err)
{
    struct callgrind_graph graph = {0};
    struct input *input = NULL;
    struct stat file;

    /* Each process makes an empty file as it starts. */
    if (stat(path, &file) == 0 && file.st_size == 0)
        return 0;
    if (input_open(&input, path, err) < 0)
        return -1;

    int status = callgrind_graph_read(&graph, input, err);

    input_close(input);
    if (status == 0)
        status = add_graph(conversion, &graph, err);
    callgrind_graph_release(&graph);
    return status;
}

int dumps_to_profile(struct profile **result, const struct strlist *paths, pid_t launcher,
                     struct symbol_cache *symbols, struct error *err)
{
    struct profile *profile = profile_new();
    struct code_map *code = code_map_new(symbols);
    struct conversion conversion = {code, namer_new(code, profile), {profile}, launcher};
    int status = 0;

    profile_add_type(profile, "instructions", UNIT_COUNT);
    profile->default_type = profile->types[0].name;
    for (size_t i = 0; status == 0 && i < paths->count; i++)
        status = add_dump(&conversion, paths->items[i], err);
    namer_finish(conversion.namer);
    namer_free(conversion.namer);
    stack_builder_release(&conversion.builder);
    code_map_free(code);
    if (status < 0) {
        profile_free(profile);
        return error_wrap(err, "cannot read callgrind's counts");
    }
    *result = profile;
    return 0;
}
