#include "stats/spending.h"

#include <stdlib.h>

#include "util/alloc.h"

enum { MOST_ORPHANS = 500 };
/* A function is absent where it has under this part of its cost, and would have been sampled. */
static const double TRACE = 0.05;
static const double FEWEST_SAMPLES = 6;
static const double LEAST_SHARE = 0.001;

static int by_falling_cost(const void *a, const void *b)
{
    const struct orphan *x = a, *y = b;

    return x->cost != y->cost ? (x->cost < y->cost) - (x->cost > y->cost)
                              : (x->function > y->function) - (x->function < y->function);
}

static void find_orphans(struct spending *spending, const struct dataset *dataset,
                         const struct noise *noise,
                         const struct moments (*ledger)[FUNCTION_MEASURES])
{
    size_t capacity = 0;

    for (uint32_t function = 0; function < dataset->function_count; function++) {
        const double *mean = ledger[function][MEASURE_INCLUSIVE].mean.side;
        enum side side = mean[SIDE_CANDIDATE] > mean[SIDE_BASELINE];

        if (dataset->functions[function].kind == FUNCTION_NAMED &&
            mean[!side] < TRACE * mean[side] &&
            mean[side] >= LEAST_SHARE * noise->service.side[side] &&
            scale_samples(noise->scale, SIDE_BASELINE, mean[side]) >= FEWEST_SAMPLES &&
            scale_samples(noise->scale, SIDE_CANDIDATE, mean[side]) >= FEWEST_SAMPLES)
            *ARRAY_PUSH(spending->orphans, spending->orphan_count, capacity) =
                (struct orphan){.function = function, .side = side, .cost = mean[side]};
    }
    if (spending->orphan_count)
        qsort(spending->orphans, spending->orphan_count, sizeof(struct orphan), by_falling_cost);
    spending->orphan_count = MIN_OF(spending->orphan_count, MOST_ORPHANS);
}

static struct orphan *orphan_at(const struct spending *spending, const struct calltree *tree,
                                uint32_t node)
{
    return node ? spending->orphan_of[tree->nodes[node].function] : NULL;
}

static void spend(struct spending *spending, uint32_t spender, uint32_t item,
                  struct node_costs cost)
{
    const uint32_t key[] = {spender, item};
    size_t known = spending->keys.count;
    uint32_t at = intern_add(&spending->keys, key, sizeof(key));
    struct orphan *orphan = spender == NO_FUNCTION ? NULL : spending->orphan_of[spender];

    if (at == known) {
        *ARRAY_PUSH(spending->costs, known, spending->capacity) = (struct costs){0};
        if (orphan)
            *ARRAY_PUSH(orphan->items, orphan->item_count, orphan->item_capacity) = item;
    }
    costs_add(&spending->costs[at], cost);
}

/* Charges the function at `node`, or if that is an orphan, each orphan in the run that it ends. */
static void charge(struct spending *spending, const struct calltree *tree, uint32_t node,
                   uint32_t item, struct node_costs cost)
{
    if (!orphan_at(spending, tree, node))
        spend(spending, tree->nodes[node].function, item, cost);
    for (; orphan_at(spending, tree, node); node = tree->nodes[node].parent)
        if (tree->is_outermost[node])
            spend(spending, tree->nodes[node].function, item, cost);
}

static void anchor(struct spending *spending, const struct calltree *tree, uint32_t node,
                   float *heaviest)
{
    struct orphan *orphan = orphan_at(spending, tree, node);
    float cost = spending->subtrees[node].side[orphan->side];
    unsigned depth = 0;
    size_t known = 0;

    for (; orphan_at(spending, tree, node); node = tree->nodes[node].parent)
        depth++;
    if (cost > heaviest[orphan - spending->orphans]) {
        heaviest[orphan - spending->orphans] = cost;
        orphan->anchor_node = node;
        orphan->depth = depth;
    }
    while (known < orphan->anchor_count && orphan->anchors[known] != tree->nodes[node].function)
        known++;
    if (known == orphan->anchor_count)
        *ARRAY_PUSH(orphan->anchors, orphan->anchor_count, orphan->anchor_capacity) =
            tree->nodes[node].function;
}

void spending_init(struct spending *spending, const struct dataset *dataset,
                   const struct calltree *tree, const struct noise *noise,
                   const struct moments (*ledger)[FUNCTION_MEASURES])
{
    *spending = (struct spending){0};
    find_orphans(spending, dataset, noise, ledger);
    if (spending->orphan_count == 0)
        return;

    AUTO_FREE float *heaviest = xcalloc(spending->orphan_count, sizeof(*heaviest));
    AUTO_FREE bool *is_item = xcalloc(dataset->function_count, sizeof(*is_item));

    spending->orphan_of = xcalloc(dataset->function_count, sizeof(struct orphan *));
    for (size_t i = 0; i < spending->orphan_count; i++)
        spending->orphan_of[spending->orphans[i].function] = &spending->orphans[i];
    spending->subtrees = xcalloc(tree->count, sizeof(*spending->subtrees));
    ledger_pool(tree, noise->scale, (struct filter){0}, spending->subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        if (orphan_at(spending, tree, tree->nodes[node].parent))
            is_item[tree->nodes[node].function] = true;
        if (spending->subtrees[node].side[0] > 0 || spending->subtrees[node].side[1] > 0)
            charge(spending, tree, node, NO_FUNCTION, spending->subtrees[node]);
    }
    calltree_accumulate(tree, spending->subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        if (orphan_at(spending, tree, node))
            anchor(spending, tree, node, heaviest);
        else if (is_item[frame.function])
            charge(spending, tree, frame.parent, frame.function, spending->subtrees[node]);
    }
}

void spending_release(struct spending *spending)
{
    for (size_t i = 0; i < spending->orphan_count; i++) {
        free(spending->orphans[i].items);
        free(spending->orphans[i].anchors);
    }
    free(spending->orphans);
    free(spending->orphan_of);
    free(spending->subtrees);
    free(spending->costs);
    intern_release(&spending->keys);
}

struct costs *spending_find(const struct spending *spending, uint32_t spender, uint32_t item)
{
    const uint32_t key[] = {spender, item};
    uint32_t at = intern_find(&spending->keys, key, sizeof(key));

    return at == INTERN_ABSENT ? NULL : &spending->costs[at];
}
