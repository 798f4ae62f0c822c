#include "stats/align/unmatched.h"

#include <stdlib.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

enum { MOST_UNMATCHED = 500 };

static int by_falling_cost(const void *a, const void *b)
{
    const struct unmatched_function *x = a, *y = b;

    return x->cost != y->cost ? (x->cost < y->cost) - (x->cost > y->cost)
                              : (x->function > y->function) - (x->function < y->function);
}

static void find_unmatched(struct callee_costs *callee_costs, const struct dataset *dataset,
                           const struct noise *noise,
                           const struct moments (*by_function)[FUNCTION_MEASURES])
{
    size_t capacity = 0;

    for (uint32_t function = 0; function < dataset->function_count; function++) {
        const double *mean = by_function[function][MEASURE_INCLUSIVE].mean.side;
        enum side side = mean[SIDE_CANDIDATE] > mean[SIDE_BASELINE];

        if (dataset->functions[function].kind == FUNCTION_NAMED &&
            mean[!side] < ABSENT_PART * mean[side] &&
            mean[side] >= UNMATCHED_LEAST_SHARE * noise->service.side[side] &&
            scale_samples(noise->scale, SIDE_BASELINE, mean[side]) >= UNMATCHED_FEWEST_SAMPLES &&
            scale_samples(noise->scale, SIDE_CANDIDATE, mean[side]) >= UNMATCHED_FEWEST_SAMPLES)
            *ARRAY_PUSH(callee_costs->unmatched, callee_costs->lone_count, capacity) =
                (struct unmatched_function){.function = function, .side = side, .cost = mean[side]};
    }
    if (callee_costs->lone_count)
        qsort(callee_costs->unmatched, callee_costs->lone_count, sizeof(struct unmatched_function),
              by_falling_cost);
    callee_costs->lone_count = MIN_OF(callee_costs->lone_count, MOST_UNMATCHED);
}

static struct unmatched_function *lone_at(const struct callee_costs *callee_costs,
                                          const struct calltree *tree, uint32_t node)
{
    return node ? callee_costs->lone_of[tree->nodes[node].function] : NULL;
}

static void spend(struct callee_costs *callee_costs, uint32_t spender, uint32_t item,
                  struct node_costs cost)
{
    const uint32_t key[] = {spender, item};
    size_t known = callee_costs->keys.count;
    uint32_t at = intern_add(&callee_costs->keys, key, sizeof(key));
    struct unmatched_function *lone =
        spender == NO_FUNCTION ? NULL : callee_costs->lone_of[spender];

    if (at == known) {
        *ARRAY_PUSH(callee_costs->costs, known, callee_costs->capacity) = (struct costs){0};
        if (lone)
            *ARRAY_PUSH(lone->items, lone->item_count, lone->item_capacity) = item;
    }
    costs_add(&callee_costs->costs[at], cost);
}

/* Charges the function at `node`, or if that is an lone, each lone in the run that it ends. */
static void charge(struct callee_costs *callee_costs, const struct calltree *tree, uint32_t node,
                   uint32_t item, struct node_costs cost)
{
    if (!lone_at(callee_costs, tree, node))
        spend(callee_costs, tree->nodes[node].function, item, cost);
    for (; lone_at(callee_costs, tree, node); node = tree->nodes[node].parent)
        if (tree->is_outermost[node])
            spend(callee_costs, tree->nodes[node].function, item, cost);
}

static void anchor(struct callee_costs *callee_costs, const struct calltree *tree, uint32_t node,
                   float *heaviest)
{
    struct unmatched_function *lone = lone_at(callee_costs, tree, node);
    float cost = callee_costs->subtrees[node].side[lone->side];
    unsigned depth = 0;
    size_t known = 0;

    for (; lone_at(callee_costs, tree, node); node = tree->nodes[node].parent)
        depth++;
    if (cost > heaviest[lone - callee_costs->unmatched]) {
        heaviest[lone - callee_costs->unmatched] = cost;
        lone->anchor_node = node;
        lone->depth = depth;
    }
    while (known < lone->anchor_count && lone->anchors[known] != tree->nodes[node].function)
        known++;
    if (known == lone->anchor_count)
        *ARRAY_PUSH(lone->anchors, lone->anchor_count, lone->anchor_capacity) =
            tree->nodes[node].function;
}

void callee_costs_init(struct callee_costs *callee_costs, const struct dataset *dataset,
                       const struct calltree *tree, const struct noise *noise,
                       const struct moments (*by_function)[FUNCTION_MEASURES])
{
    *callee_costs = (struct callee_costs){0};
    find_unmatched(callee_costs, dataset, noise, by_function);
    if (callee_costs->lone_count == 0)
        return;

    AUTO_FREE float *heaviest = xcalloc(callee_costs->lone_count, sizeof(*heaviest));
    AUTO_FREE bool *is_item = xcalloc(dataset->function_count, sizeof(*is_item));

    callee_costs->lone_of = xcalloc(dataset->function_count, sizeof(struct unmatched_function *));
    for (size_t i = 0; i < callee_costs->lone_count; i++)
        callee_costs->lone_of[callee_costs->unmatched[i].function] = &callee_costs->unmatched[i];
    callee_costs->subtrees = xcalloc(tree->count, sizeof(*callee_costs->subtrees));
    pool_costs(tree, noise->scale, (struct sample_filter){0}, callee_costs->subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        if (lone_at(callee_costs, tree, tree->nodes[node].parent))
            is_item[tree->nodes[node].function] = true;
        if (callee_costs->subtrees[node].side[0] > 0 || callee_costs->subtrees[node].side[1] > 0)
            charge(callee_costs, tree, node, NO_FUNCTION, callee_costs->subtrees[node]);
    }
    calltree_accumulate(tree, callee_costs->subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        if (lone_at(callee_costs, tree, node))
            anchor(callee_costs, tree, node, heaviest);
        else if (is_item[frame.function])
            charge(callee_costs, tree, frame.parent, frame.function, callee_costs->subtrees[node]);
    }
}

void callee_costs_release(struct callee_costs *callee_costs)
{
    for (size_t i = 0; i < callee_costs->lone_count; i++) {
        free(callee_costs->unmatched[i].items);
        free(callee_costs->unmatched[i].anchors);
    }
    free(callee_costs->unmatched);
    free(callee_costs->lone_of);
    free(callee_costs->subtrees);
    free(callee_costs->costs);
    intern_release(&callee_costs->keys);
}

struct costs *callee_costs_find(const struct callee_costs *callee_costs, uint32_t spender,
                                uint32_t item)
{
    const uint32_t key[] = {spender, item};
    uint32_t at = intern_find(&callee_costs->keys, key, sizeof(key));

    return at == INTERN_ABSENT ? NULL : &callee_costs->costs[at];
}
