/*
 * V8's .cpuprofile, with a flat list of `nodes` or the older nested `head`, and its .heapprofile,
 * which is nested and has sizes.
 */
#include "profile/format/cpuprofile.h"

#include <math.h>
#include <stdlib.h>

#include "profile/measure.h"
#include "util/clock.h"
#include "util/text.h"

#define NO_NODE UINT32_MAX
#define NO_FRAME UINT32_MAX

struct v8_node {
    const json_t *json;
    uint32_t parent;
    uint32_t frame;
    double samples;
};

struct tree {
    struct stack_builder *stack;
    uint32_t labels;
    bool may_lack_nodes;
    struct v8_node *nodes;
    size_t count;
    size_t capacity;
    struct intern_table ids; /* numbered like the nodes */
};

static uint32_t read_frame(struct profile *profile, const json_t *node)
{
    const json_t *call = json_object_get(node, "callFrame");
    const json_t *holder = call ? call : node;
    const char *name = json_get_text(holder, "functionName");
    const char *url = json_get_text(holder, "url");
    struct profile_function function = {
        .name = name && *name ? name : "(anonymous)",
        .file = url,
        /* A callFrame counts lines from 0. */
        .start_line = json_input_line(json_object_get(holder, "lineNumber"), call ? 1 : 0),
    };

    if (text_equal(name, "(root)"))
        return NO_FRAME;
    return profile_add_frame(
        profile,
        (struct profile_frame){profile_add_function(profile, &function), function.start_line});
}

static int add_node(struct tree *tree, const json_t *json, uint32_t parent, struct error *err)
{
    const json_t *written_id = json_object_get(json, "id");
    double id = written_id ? json_number_value(written_id) : -1.0 - (double)tree->count;

    if (!json_is_object(json) || intern_add(&tree->ids, &id, sizeof(id)) != tree->count)
        return error_set(err, "node %zu is not an object with an id of its own", tree->count);
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) =
        (struct v8_node){json, parent, read_frame(tree->stack->profile, json)};
    return 0;
}

/* Adds a root that stands for a node of a lost chunk. */
static uint32_t add_lost_node(struct tree *tree, double id)
{
    struct profile *profile = tree->stack->profile;

    strlist_addf_once(&profile->warnings, "parts of the trace were lost, so some stacks are cut");
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) =
        (struct v8_node){NULL, NO_NODE, reader_named_frame(profile, PROFILE_CUT_FRAME)};
    return intern_add(&tree->ids, &id, sizeof(id));
}

static int find_node(struct tree *tree, const json_t *written_id, uint32_t *node, struct error *err)
{
    double id = json_number_value(written_id);

    *node = intern_find(&tree->ids, &id, sizeof(id));
    if (*node >= tree->count && tree->may_lack_nodes)
        *node = add_lost_node(tree, id);
    if (*node >= tree->count || !json_is_number(written_id))
        return error_set(err, "there is no node with the id %g", id);
    return 0;
}

/* The list of nodes is its own queue. */
static int read_nested(struct tree *tree, const json_t *head, struct error *err)
{
    if (add_node(tree, head, NO_NODE, err) < 0)
        return -1;
    for (uint32_t n = 0; n < tree->count; n++) {
        const json_t *children = json_object_get(tree->nodes[n].json, "children");

        for (size_t i = 0; i < json_array_size(children); i++)
            if (add_node(tree, json_array_get(children, i), n, err) < 0)
                return -1;
    }
    return 0;
}

static int read_flat(struct tree *tree, const json_t *nodes, struct error *err)
{
    if (!json_is_array(nodes))
        return error_set(err, "it has neither a list of 'nodes' nor a 'head'");
    for (size_t n = 0; n < json_array_size(nodes); n++)
        if (add_node(tree, json_array_get(nodes, n), NO_NODE, err) < 0)
            return -1;
    for (uint32_t n = 0; n < tree->count; n++) {
        const json_t *children = json_object_get(tree->nodes[n].json, "children");
        const json_t *parent = json_object_get(tree->nodes[n].json, "parent");
        uint32_t caller = tree->nodes[n].parent;
        uint32_t child = 0;

        if (json_is_number(parent) && find_node(tree, parent, &caller, err) < 0)
            return error_wrap(err, "the parent of node %u", n);
        tree->nodes[n].parent = caller;
        for (size_t i = 0; i < json_array_size(children); i++) {
            if (find_node(tree, json_array_get(children, i), &child, err) < 0)
                return error_wrap(err, "a child of node %u", n);
            tree->nodes[child].parent = n;
        }
    }
    return 0;
}

static double amount(const json_t *object, const char *key)
{
    return CLAMP(json_number_value(json_object_get(object, key)), 0, READER_MAX_VALUE);
}

/* hitCount disagrees with the samples after a deoptimisation, so it is the last resort. */
static int count_samples(struct tree *tree, const json_t *samples, struct error *err)
{
    for (size_t n = 0; n < tree->count && !json_is_array(samples); n++)
        tree->nodes[n].samples = amount(tree->nodes[n].json, "hitCount");
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        uint32_t node = 0;

        /* V8 lists heap samples whose nodes it has already let go. */
        if (json_is_object(sample) &&
            find_node(tree, json_object_get(sample, "nodeId"), &node, err))
            continue;
        if (!json_is_object(sample) && find_node(tree, sample, &node, err) < 0)
            return error_wrap(err, "sample %zu", i);
        tree->nodes[node].samples++;
    }
    return 0;
}

static int add_sample(struct tree *tree, uint32_t leaf, bool is_heap, struct error *err)
{
    double bytes = is_heap ? amount(tree->nodes[leaf].json, "selfSize") : 0;
    double samples = tree->nodes[leaf].samples;
    double *values = NULL;
    size_t steps = 0;

    if (samples == 0 && bytes == 0)
        return 0;
    tree->stack->depth = 0;
    for (uint32_t n = leaf; n != NO_NODE; n = tree->nodes[n].parent) {
        if (++steps > tree->count)
            return error_set(err, "node %u is among its own callers", n);
        if (tree->nodes[n].frame != NO_FRAME &&
            stack_builder_push(tree->stack, tree->nodes[n].frame, err) < 0)
            return -1;
    }
    stack_builder_reverse(tree->stack);
    if (stack_builder_values(tree->stack, tree->labels, &values, err) < 0)
        return -1;
    values[0] += is_heap ? bytes : samples;
    if (is_heap)
        values[1] += fmax(samples, 1);
    return 0;
}

/* Takes the mean: single intervals may even be negative, and the first holds the start-up. */
void cpuprofile_add_timing(struct profile *profile, struct cpuprofile_timing *timing,
                           const json_t *root)
{
    const json_t *deltas = json_object_get(root, "timeDeltas");
    const json_t *stamps = json_object_get(root, "timestamps");
    size_t count = json_array_size(deltas ? deltas : stamps);
    double span_us = 0;

    if (count < 2)
        return;
    for (size_t i = 1; deltas && i < count; i++)
        span_us += json_number_value(json_array_get(deltas, i));
    if (!deltas)
        span_us = json_number_value(json_array_get(stamps, count - 1)) -
                  json_number_value(json_array_get(stamps, 0));
    timing->span_us += span_us;
    timing->intervals += (double)(count - 1);
    profile->duration_ns = MAX_OF(profile->duration_ns, reader_duration_ns(span_us * NS_PER_US));
    profile->period_type = (struct profile_type){"cpu", UNIT_NANOSECONDS};
    profile->period = reader_duration_ns(timing->span_us * NS_PER_US / timing->intervals);
}

static bool is_heap_profile(const json_t *root)
{
    return json_object_get(json_object_get(root, "head"), "selfSize") != NULL;
}

static int read_tree(struct tree *tree, const json_t *root, struct error *err)
{
    const json_t *head = json_object_get(root, "head");
    bool is_heap = is_heap_profile(root);

    if ((head ? read_nested(tree, head, err)
              : read_flat(tree, json_object_get(root, "nodes"), err)))
        return -1;
    if (count_samples(tree, json_object_get(root, "samples"), err) < 0)
        return -1;
    for (uint32_t n = 0; n < tree->count; n++)
        if (add_sample(tree, n, is_heap, err) < 0)
            return -1;
    return 0;
}

static int add_profile(struct tree tree, const json_t *root, struct error *err)
{
    int status = read_tree(&tree, root, err);

    free(tree.nodes);
    intern_release(&tree.ids);
    return status;
}

int cpuprofile_add_chunks(struct stack_builder *stack, const json_t *root, uint32_t labels,
                          struct error *err)
{
    return add_profile((struct tree){stack, labels, .may_lack_nodes = true}, root, err);
}

static int read_root(struct stack_builder *stack, const json_t *file, struct error *err)
{
    /* The inspector's reply wraps it. */
    const json_t *wrapped = json_object_get(file, "profile");
    const json_t *root = wrapped ? wrapped : file;
    bool is_heap = is_heap_profile(root);

    if (is_heap)
        profile_add_type(stack->profile, "inuse_space", UNIT_BYTES);
    profile_add_type(stack->profile, is_heap ? "inuse_space" MEASURE_COUNT_SUFFIX : "samples",
                     UNIT_COUNT);
    cpuprofile_add_timing(stack->profile, &(struct cpuprofile_timing){0}, root);
    return add_profile((struct tree){stack}, root, err);
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    return json_input_read(profile, data, size, read_root, err);
}

static bool sniff(const char *start, UNUSED size_t size)
{
    static const char *const keys[] = {"nodes", "functionName", "timeDeltas", "endTime", NULL};

    return json_input_has_key(start, keys);
}

const struct profile_reader cpuprofile_reader = {
    .name = "V8 cpuprofile", .sniff = sniff, .read_whole = read_whole};
