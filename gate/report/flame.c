#include "gate/report/flame.h"

#include <math.h>

#include "gate/report/format.h"
#include "util/intern.h"
#include "util/text.h"

#define MOST_NODES 50000
#define GREATEST_DEPTH 1100
#define LARGEST_COST 1e30
#define STANDARD_ERRORS 3

enum { NODE_PARENT, NODE_NAME, NODE_BASELINE, NODE_CANDIDATE, NODE_FIELDS };

static bool read_node(struct flame *flame, const json_t *fields)
{
    double values[NODE_FIELDS];

    for (size_t i = 0; i < NODE_FIELDS; i++) {
        if (!json_is_number(json_array_get(fields, i)))
            return false;
        values[i] = json_number_value(json_array_get(fields, i));
    }

    /* The root, and its name, shift all numbers by one. */
    double parent = values[NODE_PARENT] + 1;
    double function = values[NODE_NAME] + 1;

    if (parent < 0 || parent >= (double)flame->node_count || function < 1 ||
        function >= (double)flame->function_count)
        return false;

    struct flame_node *node = &flame->nodes[flame->node_count++];

    node->parent = (size_t)parent;
    node->function = (size_t)function;
    node->depth = flame->nodes[node->parent].depth + 1;
    node->baseline = node->own_baseline = CLAMP(values[NODE_BASELINE], 0, LARGEST_COST);
    node->candidate = node->own_candidate = CLAMP(values[NODE_CANDIDATE], 0, LARGEST_COST);
    node->width = fmax(node->baseline, node->candidate);
    return node->depth <= GREATEST_DEPTH;
}

static void lay_out(struct flame *flame)
{
    AUTO_FREE double *used = xcalloc(flame->node_count, sizeof(*used));

    for (size_t i = flame->node_count - 1; i > 0; i--) {
        const struct flame_node *node = &flame->nodes[i];

        flame->nodes[node->parent].baseline += node->baseline;
        flame->nodes[node->parent].candidate += node->candidate;
        flame->nodes[node->parent].width += node->width;
    }
    for (size_t i = 1; i < flame->node_count; i++) {
        struct flame_node *node = &flame->nodes[i];

        node->left = flame->nodes[node->parent].left + used[node->parent];
        used[node->parent] += node->width;
    }
}

static int trend_of(const json_t *estimate)
{
    double rise = json_get_number(estimate, "candidate") - json_get_number(estimate, "baseline");

    return (rise > 0) - (rise < 0);
}

/* What the tests said about each name, in `classified`, by its number in `names`. */
static void apply_test_results(struct document *document, const struct intern_table *names,
                               struct flame_function *classified)
{
    static const char *const measures[] = {"self", "inclusive"};
    const struct cost_words *graphed = cost_words_of(document, document->result);
    json_t *entry = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(document->result, "functions"), index, entry) {
        const char *name = json_get_text(entry, "function");
        uint32_t number = name ? intern_find_text(names, name) : INTERN_ABSENT;

        for (size_t i = 0; number != INTERN_ABSENT && i < ARRAY_LEN(measures); i++)
            if (json_get_flag(json_object_get(entry, measures[i]), "significant"))
                classified[number].trend = trend_of(json_object_get(entry, measures[i]));
    }
    json_array_foreach (json_object_get(document->result, "findings"), index, entry) {
        const char *name = json_get_text(entry, "function");
        uint32_t number = name ? intern_find_text(names, name) : INTERN_ABSENT;

        if (number == INTERN_ABSENT ||
            !text_equal(cost_words_of(document, entry)->noun, graphed->noun))
            continue;

        enum flame_role role = finding_is(entry, "regression") ? ROLE_BLAMED
                               : finding_is(entry, "moved")    ? ROLE_MOVED
                                                               : ROLE_NOTED;

        if (role > classified[number].role) {
            classified[number].role = role;
            classified[number].trend = role == ROLE_MOVED ? 0 : trend_of(entry);
        }
    }
}

static void classify_functions(struct flame *flame, struct document *document)
{
    struct flame_function *classified =
        arena_alloc(&document->arena, flame->function_count, sizeof(*classified));
    struct intern_table names = {0};

    for (size_t i = 0; i < flame->function_count; i++)
        classified[intern_add_text(&names, flame->functions[i].name)].is_removed = true;
    apply_test_results(document, &names, classified);
    for (size_t i = 0; i < flame->function_count; i++) {
        const char *name = flame->functions[i].name;

        flame->functions[i] = classified[intern_find_text(&names, name)];
        flame->functions[i].name = name;
    }
    for (size_t i = 0; i < flame->node_count; i++) {
        struct flame_node *node = &flame->nodes[i];
        struct flame_function *function = &flame->functions[node->function];

        function->is_removed &= node->candidate == 0;
        node->is_in_move = function->role == ROLE_NONE ? flame->nodes[node->parent].is_in_move
                                                       : function->role == ROLE_MOVED;
    }
    intern_release(&names);
}

bool flame_read(struct flame *flame, struct document *document)
{
    const json_t *graph = json_object_get(document->result, "flame");
    const json_t *names = json_object_get(graph, "names");
    const json_t *nodes = json_object_get(graph, "nodes");
    double samples = json_get_number(json_object_get(document->result, "samples"), "baseline");

    if (json_array_size(nodes) > MOST_NODES || json_array_size(names) > MOST_NODES)
        return false;
    *flame = (struct flame){.function_count = json_array_size(names) + 1, .node_count = 1};
    flame->functions =
        arena_alloc(&document->arena, flame->function_count, sizeof(*flame->functions));
    flame->nodes = arena_alloc(&document->arena, json_array_size(nodes) + 1, sizeof(*flame->nodes));
    flame->functions[0].name = "all stacks";
    for (size_t i = 1; i < flame->function_count; i++)
        if (!(flame->functions[i].name = json_string_value(json_array_get(names, i - 1))))
            return false;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!read_node(flame, json_array_get(nodes, i)))
            return false;
    lay_out(flame);
    classify_functions(flame, document);
    flame->sample_cost = samples >= 1 ? flame->nodes[0].baseline / samples : 0;
    return flame->nodes[0].width > 0;
}

bool flame_is_significant(const struct flame *flame, const struct flame_node *node)
{
    const struct flame_function *function = &flame->functions[node->function];
    double noise = function->role == ROLE_NONE
                       ? sqrt((node->baseline + node->candidate) * flame->sample_cost)
                       : 0;

    return !node->is_in_move &&
           function->trend * (node->candidate - node->baseline) > STANDARD_ERRORS * noise;
}

json_t *flame_to_json(const struct flame *flame)
{
    json_t *functions = json_array();
    json_t *nodes = json_array();

    for (size_t i = 0; i < flame->function_count; i++) {
        const struct flame_function *function = &flame->functions[i];

        json_array_append_new(functions, json_pack("[siib]", function->name, function->trend,
                                                   (int)function->role, function->is_removed));
    }
    for (size_t i = 1; i < flame->node_count; i++) {
        const struct flame_node *node = &flame->nodes[i];

        json_array_append_new(nodes, json_pack("[iioo]", (int)node->parent, (int)node->function,
                                               json_from_number(node->own_baseline),
                                               json_from_number(node->own_candidate)));
    }
    return json_pack("{so so sf}", "functions", functions, "nodes", nodes, "sampleCost",
                     flame->sample_cost);
}
