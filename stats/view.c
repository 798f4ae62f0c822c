#include "stats/view.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

void view_init(struct view *view, const struct study *study)
{
    *view = (struct view){.study = study, .ledger = study->ledger};
}

void view_release(struct view *view)
{
    free(view->own_ledger);
    free(view->excluded);
    free(view->own);
    free(view->subtrees);
    free(view->set);
    free(view->slice);
}

static void remeasure(struct view *view)
{
    const struct study *study = view->study;

    if (!view->own_ledger)
        view->own_ledger = xcalloc(study->tree.function_count, sizeof(*view->own_ledger));
    ledger_measure_functions(&study->tree, study->scale, view->filter, view->own_ledger);
    view->ledger = view->own_ledger;
    view->is_pooled = false;
}

void view_set_label(struct view *view, uint32_t label)
{
    view->filter.label = label;
    remeasure(view);
}

static void select_stacks(struct view *view, struct subject subject)
{
    const struct calltree *tree = &view->study->tree;

    if (!view->set)
        view->set = xcalloc(tree->count, sizeof(*view->set));
    calltree_select(tree, subject, view->set);
}

void view_exclude(struct view *view, struct subject subject)
{
    const struct calltree *tree = &view->study->tree;

    if (!view->excluded)
        view->filter.excluded = view->excluded = xcalloc(tree->count, sizeof(*view->excluded));
    select_stacks(view, subject);
    for (uint32_t node = 0; node < tree->count; node++)
        view->excluded[node] |= view->set[node];
    remeasure(view);
}

void view_slice_set(struct view *view)
{
    const struct calltree *tree = &view->study->tree;

    if (!view->own) {
        view->own = xcalloc(tree->count, sizeof(*view->own));
        view->subtrees = xcalloc(tree->count, sizeof(*view->subtrees));
        view->slice = xcalloc(tree->function_count, sizeof(*view->slice));
    }
    if (!view->is_pooled) {
        memset(view->own, 0, tree->count * sizeof(*view->own));
        ledger_pool(tree, view->study->scale, view->filter, view->own);
        view->is_pooled = true;
    }
    for (uint32_t node = 0; node < tree->count; node++)
        view->subtrees[node] = view->set[node] ? view->own[node] : (struct node_costs){0};
    calltree_sum(tree, view->subtrees, view->slice);
}

void view_slice(struct view *view, struct subject subject)
{
    select_stacks(view, subject);
    view_slice_set(view);
}

struct moments view_measure(const struct view *view, const bool *set)
{
    return ledger_measure_set(&view->study->tree, view->study->scale, view->filter, set, NULL);
}

struct costs view_costs(const struct view *view, struct subject subject)
{
    if (subject.measure == MEASURE_TOTAL)
        return view_measure(view, NULL).mean;
    return view->ledger[subject.function][subject.measure].mean;
}
