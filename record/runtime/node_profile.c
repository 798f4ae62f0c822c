#include "record/runtime/node_profile.h"

#include <stdlib.h>
#include <string.h>

#include "profile/measure.h"
#include "util/text.h"

#define AGENT_FRAME UINT32_MAX

enum { QUOTED_LENGTH = 200 };

struct reading {
    pid_t pid;
    const char *agent;
    struct script_cache *scripts;
    struct profile *profile;
};

void node_profile_init_window(struct combiner *window, const char *type, int64_t period_ns)
{
    static const struct profile_type alloc[] = {
        {"alloc_space", UNIT_BYTES}, {"alloc_space" MEASURE_COUNT_SUFFIX, UNIT_COUNT}, {0}};
    static const struct profile_type heap[] = {
        {"inuse_space", UNIT_BYTES}, {"inuse_space" MEASURE_COUNT_SUFFIX, UNIT_COUNT}, {0}};
    static const struct profile_type waiting[] = {
        {"contentions", UNIT_COUNT}, {"delay", UNIT_NANOSECONDS}, {0}};

    if (text_equal(type, "cpu"))
        combiner_init_cpu(window, period_ns);
    else if (text_equal(type, "waiting"))
        combiner_init(window, waiting);
    else
        combiner_init(window, text_equal(type, "alloc") ? alloc : heap);
}

static struct text_position read_position(const json_t *pair)
{
    json_int_t line = json_integer_value(json_array_get(pair, 0));
    json_int_t column = json_integer_value(json_array_get(pair, 1));

    return (struct text_position){(uint32_t)CLAMP(line, 0, INT32_MAX),
                                  (uint32_t)CLAMP(column, 0, INT32_MAX)};
}

static uint32_t read_frame(const struct reading *reading, const json_t *json, const json_t *maps)
{
    const json_t *start = json_object_get(json, "start");
    const json_t *running = json_object_get(json, "running");
    struct script_frame frame = {json_get_text(json, "name"), json_get_text(json, "path"),
                                 read_position(start), read_position(running ? running : start)};

    if (!frame.name || !frame.path || text_equal(frame.path, "node:inspector") ||
        text_ends_with(frame.path, reading->agent))
        return AGENT_FRAME;
    frame.map = json_object_get(maps, frame.path);
    return script_cache_add_frame(reading->scripts, reading->pid, &frame, reading->profile);
}

static void add_stack(struct profile *profile, const json_t *json, const uint32_t *frames,
                      size_t frame_count)
{
    const json_t *numbers = json_object_get(json, "frames");
    size_t depth = json_array_size(numbers);
    AUTO_FREE uint32_t *stack = xcalloc(depth, sizeof(*stack));

    for (size_t i = 0; i < depth; i++) {
        size_t number = (size_t)json_integer_value(json_array_get(numbers, i));

        if (number >= frame_count || frames[number] == AGENT_FRAME)
            return;
        stack[i] = frames[number];
    }

    double *values = profile_add_sample(profile, stack, depth, 0);

    for (size_t type = 0; type < profile->type_count; type++)
        values[type] = json_number_value(json_array_get(json_object_get(json, "values"), type));
}

static void add_thread(const struct reading *reading, const json_t *json)
{
    const json_t *frames = json_object_get(json, "frames");
    const json_t *stacks = json_object_get(json, "stacks");
    size_t count = json_array_size(frames);
    AUTO_FREE uint32_t *numbers = xcalloc(count, sizeof(*numbers));

    for (size_t i = 0; i < count; i++)
        numbers[i] = read_frame(reading, json_array_get(frames, i), json_object_get(json, "maps"));
    for (size_t i = 0; i < json_array_size(stacks); i++)
        add_stack(reading->profile, json_array_get(stacks, i), numbers, count);
}

static int add_threads(const struct reading *reading, const char *text, struct error *err)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");

        json_t *json = json_loadb(text, length, JSON_ALLOW_NUL, NULL);

        if (!json)
            return error_set(err, "the agent answered '%.*s'", (int)MIN_OF(length, QUOTED_LENGTH),
                             text);
        add_thread(reading, json);
        json_decref(json);
    }
    return 0;
}

int node_profile_add(struct combiner *window, const char *text, pid_t pid, const char *agent,
                     struct script_cache *scripts, struct error *err)
{
    struct reading reading = {pid, agent, scripts, profile_new()};
    const struct profile *shape = window->profile;

    for (size_t type = 0; type < shape->type_count; type++)
        profile_add_type(reading.profile, shape->types[type].name, shape->types[type].unit);

    int status = add_threads(&reading, text, err);
    struct combine_rule rule = shape->period ? combine_rule_of_counts(window)
                                             : combine_rule_by_name(window, reading.profile, 1);

    if (status == 0)
        combiner_add(window, reading.profile, &rule);
    profile_free(reading.profile);
    return status;
}
