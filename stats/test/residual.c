#include "stats/test/residual.h"

#include <stdlib.h>
#include <string.h>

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

void residual_slice_set(struct residual *residual)
{
    const struct calltree *tree = &residual->model->tree;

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

void residual_slice(struct residual *residual, struct subject subject)
{
    select_stacks(residual, subject);
    residual_slice_set(residual);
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
