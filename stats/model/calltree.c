#include "stats/model/calltree.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum { UNPLACED = NO_NODE, BEING_PLACED = NO_NODE - 1 };

/* A node's ancestry has these two bits, and in the others a Bloom filter of its functions. */
#define HAS_NAMED_FRAME 1U
#define HAS_UNFOLDED_FRAME 2U
#define FILTER_BITS 62U

struct builder {
    struct calltree *tree;
    const struct dataset *dataset;
    struct calltree_rules rules;
    uint64_t *ancestry;
};

bool stack_is_cut_root(const struct dataset *dataset, uint32_t stack)
{
    return stack && !dataset->nodes[stack].parent &&
           dataset->functions[dataset->nodes[stack].function].kind == FUNCTION_CUT;
}

static bool is_within(const struct calltree *tree, uint32_t node, uint32_t function)
{
    while (node && tree->nodes[node].function != function)
        node = tree->nodes[node].parent;
    return node != 0;
}

static uint32_t add_node(struct builder *builder, uint32_t parent, uint32_t function)
{
    struct calltree *tree = builder->tree;
    enum function_kind kind = builder->dataset->functions[function].kind;
    uint64_t above = builder->ancestry[parent];
    uint64_t bit = 4ULL << (function % FILTER_BITS);
    bool is_folded = builder->rules.is_folded && builder->rules.is_folded[function];

    if (is_folded && (above & HAS_UNFOLDED_FRAME))
        return parent;
    if ((kind == FUNCTION_UNNAMED || kind == FUNCTION_KERNEL) && (above & HAS_NAMED_FRAME))
        return parent;

    uint32_t node = tree->count++;

    tree->nodes[node] = (struct dataset_node){.parent = parent, .function = function};
    tree->is_outermost[node] = !(above & bit) || !is_within(tree, parent, function);
    builder->ancestry[node] = above | bit | (kind == FUNCTION_NAMED ? HAS_NAMED_FRAME : 0) |
                              (kind == FUNCTION_NAMED && !is_folded ? HAS_UNFOLDED_FRAME : 0);
    return node;
}

/* Whether the stack can be placed now, which a graft onto its own descendant cannot. */
static bool is_placeable(const struct builder *builder, uint32_t stack)
{
    while (builder->tree->of_stack[stack] == UNPLACED)
        stack = builder->dataset->nodes[stack].parent;
    return builder->tree->of_stack[stack] != BEING_PLACED;
}

static uint32_t place(struct builder *builder, uint32_t stack)
{
    uint32_t *node = &builder->tree->of_stack[stack];
    struct dataset_node frame = builder->dataset->nodes[stack];

    if (*node != UNPLACED)
        return *node;

    struct rewrite rewrite = builder->rules.rewrites ? builder->rules.rewrites[frame.function]
                                                     : (struct rewrite){frame.function, NO_NODE};

    if (rewrite.graft == NO_NODE && builder->rules.cut_callers &&
        stack_is_cut_root(builder->dataset, frame.parent))
        rewrite.graft = builder->rules.cut_callers[frame.function];
    *node = BEING_PLACED;

    bool is_grafted = rewrite.graft != NO_NODE && is_placeable(builder, rewrite.graft);
    uint32_t parent = place(builder, is_grafted ? rewrite.graft : frame.parent);

    *node = rewrite.function == NO_FUNCTION ? parent : add_node(builder, parent, rewrite.function);
    return *node;
}

void calltree_init(struct calltree *tree, const struct dataset *dataset,
                   struct calltree_rules rules)
{
    size_t most = MAX_OF(dataset->stack_count, 1);
    struct builder builder = {tree, dataset, rules, xcalloc(most, sizeof(uint64_t))};

    *tree = (struct calltree){
        .nodes = xcalloc(most, sizeof(*tree->nodes)),
        .count = 1,
        .is_outermost = xcalloc(most, sizeof(*tree->is_outermost)),
        .of_stack = xcalloc(most, sizeof(*tree->of_stack)),
        .function_count = dataset->function_count,
    };
    tree->nodes[0].function = NO_FUNCTION;
    for (size_t stack = 1; stack < most; stack++)
        tree->of_stack[stack] = UNPLACED;
    for (uint32_t stack = 1; stack < most; stack++)
        place(&builder, stack);
    free(builder.ancestry);
}

void calltree_release(struct calltree *tree)
{
    free(tree->nodes);
    free(tree->is_outermost);
    free(tree->of_stack);
    *tree = (struct calltree){0};
}

void calltree_select(const struct calltree *tree, struct subject subject, bool *set)
{
    set[0] = subject.measure == MEASURE_TOTAL;
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] = tree->nodes[node].function == subject.function ||
                    (subject.measure != MEASURE_SELF && set[tree->nodes[node].parent]);
}

void calltree_accumulate(const struct calltree *tree, struct node_costs *costs)
{
    for (uint32_t node = tree->count - 1; node > 0; node--)
        node_costs_add(&costs[tree->nodes[node].parent], costs[node]);
}

void calltree_sum(const struct calltree *tree, struct node_costs *costs,
                  struct costs (*sums)[FUNCTION_MEASURES])
{
    memset(sums, 0, tree->function_count * sizeof(*sums));
    for (uint32_t node = 1; node < tree->count; node++)
        costs_add(&sums[tree->nodes[node].function][MEASURE_SELF], costs[node]);
    calltree_accumulate(tree, costs);
    for (uint32_t node = 1; node < tree->count; node++)
        if (tree->is_outermost[node])
            costs_add(&sums[tree->nodes[node].function][MEASURE_INCLUSIVE], costs[node]);
}
