#include "stats/test/residual.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/model/robust.h"
#include "util/alloc.h"

void residual_init(struct residual *residual, const struct model *model)
{
    *residual = (struct residual){.model = model, .by_function = model->by_function};
}

void residual_release(struct residual *residual)
{
    free(residual->own_moments);
    free(residual->excluded);
    free(residual->own);
    free(residual->subtrees);
    free(residual->set);
    free(residual->slice);
}

static void remeasure(struct residual *residual)
{
    const struct model *model = residual->model;

    if (!residual->own_moments)
        residual->own_moments = xcalloc(model->tree.function_count, sizeof(*residual->own_moments));
    moments_of_functions(&model->tree, model->scale, residual->filter, residual->own_moments);
    residual->by_function = residual->own_moments;
    residual->is_pooled = false;
}

void residual_set_label(struct residual *residual, uint32_t label)
{
    residual->filter.label = label;
    remeasure(residual);
}

static void select_stacks(struct residual *residual, struct subject subject)
{
    const struct calltree *tree = &residual->model->tree;

    if (!residual->set)
        residual->set = xcalloc(tree->count, sizeof(*residual->set));
    calltree_select(tree, subject, residual->set);
}

void residual_exclude(struct residual *residual, struct subject subject)
{
    const struct calltree *tree = &residual->model->tree;

    if (!residual->excluded)
        residual->filter.excluded = residual->excluded =
            xcalloc(tree->count, sizeof(*residual->excluded));
    select_stacks(residual, subject);
    for (uint32_t node = 0; node < tree->count; node++)
        residual->excluded[node] |= residual->set[node];
    remeasure(residual);
}

void residual_slice(struct residual *residual, struct subject subject)
{
    const struct calltree *tree = &residual->model->tree;

    select_stacks(residual, subject);
    if (!residual->own) {
        residual->own = xcalloc(tree->count, sizeof(*residual->own));
        residual->subtrees = xcalloc(tree->count, sizeof(*residual->subtrees));
        residual->slice = xcalloc(tree->function_count, sizeof(*residual->slice));
    }
    if (!residual->is_pooled) {
        memset(residual->own, 0, tree->count * sizeof(*residual->own));
        pool_costs(tree, residual->model->scale, residual->filter, residual->own);
        residual->is_pooled = true;
    }
    for (uint32_t node = 0; node < tree->count; node++)
        residual->subtrees[node] =
            residual->set[node] ? residual->own[node] : (struct node_costs){0};
    calltree_sum(tree, residual->subtrees, residual->slice);
}

uint32_t residual_main_node(const struct residual *residual, const struct test_family *family,
                            uint32_t function)
{
    const struct calltree *tree = &residual->model->tree;
    uint32_t best = 0;
    double largest = -INFINITY;

    for (uint32_t node = 1; node < tree->count; node++) {
        if (tree->nodes[node].function != function || !tree->is_outermost[node])
            continue;

        struct costs costs = {0};

        costs_add(&costs, residual->subtrees[node]);

        struct shift shift = family_shift(family, costs);

        if (shift.to - shift.from > largest) {
            best = node;
            largest = shift.to - shift.from;
        }
    }
    return best;
}

/* By the dataset's own stacks, which still have the frames that the tree charges to callers. */
static struct node_costs *slice_raw_stacks(const struct residual *residual)
{
    const struct model *model = residual->model;
    struct node_costs *costs = xcalloc(MAX_OF(model->dataset->stack_count, 1), sizeof(*costs));

    pool_costs(NULL, model->scale, (struct sample_filter){.label = residual->filter.label}, costs);
    for (size_t stack = 0; stack < model->dataset->stack_count; stack++) {
        uint32_t node = model->tree.of_stack[stack];

        if (!node || !residual->set[node] || (residual->excluded && residual->excluded[node]))
            costs[stack] = (struct node_costs){0};
    }
    return costs;
}

struct costs *residual_leaf_costs(const struct residual *residual)
{
    const struct model *model = residual->model;
    const struct dataset *dataset = model->dataset;
    AUTO_FREE struct node_costs *costs = slice_raw_stacks(residual);
    struct costs *leaves = xcalloc(dataset->function_count, sizeof(*leaves));

    for (uint32_t stack = 1; stack < dataset->stack_count; stack++) {
        uint32_t named = stack, node = model->tree.of_stack[stack];

        while (dataset->nodes[named].parent &&
               dataset->functions[dataset->nodes[named].function].kind != FUNCTION_NAMED)
            named = dataset->nodes[named].parent;

        uint32_t leaf = dataset->nodes[named].function;

        if (node)
            costs_add(
                &leaves[model_is_library(model, leaf) ? leaf : model->tree.nodes[node].function],
                costs[stack]);
    }
    return leaves;
}

struct costs residual_kernel_costs(const struct residual *residual)
{
    const struct dataset *dataset = residual->model->dataset;
    AUTO_FREE struct node_costs *costs = slice_raw_stacks(residual);
    struct costs kernel = {0};

    for (uint32_t stack = 1; stack < dataset->stack_count; stack++)
        if (dataset->functions[dataset->nodes[stack].function].kind == FUNCTION_KERNEL)
            costs_add(&kernel, costs[stack]);
    return kernel;
}

double residual_typical_ratio(const struct residual *residual, enum direction direction)
{
    size_t count = residual->model->tree.function_count;
    AUTO_FREE struct weighted *ratios = xcalloc(count, sizeof(*ratios));

    for (size_t function = 0; function < count; function++) {
        struct costs own = residual->by_function[function][MEASURE_SELF].mean;

        ratios[function] =
            (struct weighted){pow(costs_ratio(own), direction),
                              fmin(own.side[SIDE_BASELINE], own.side[SIDE_CANDIDATE])};
    }
    return fmax(weighted_median(ratios, count), 1);
}

struct moments residual_measure(const struct residual *residual, const bool *set)
{
    return moments_of_set(&residual->model->tree, residual->model->scale, residual->filter, set,
                          NULL);
}

struct costs residual_costs(const struct residual *residual, struct subject subject)
{
    if (subject.measure == MEASURE_TOTAL)
        return residual_measure(residual, NULL).mean;
    return residual->by_function[subject.function][subject.measure].mean;
}
