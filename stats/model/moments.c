#include "stats/model/moments.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* Scatter below this part of the squared mean is rounding error. */
static const double ROUNDING = 1e-13;

/* One replicate touches few of the tree's nodes, so only those are visited. */
struct sweep {
    const struct calltree *tree;
    uint32_t *visit_of; /* by node: 0, or where it is in `visits` */
    struct visit {
        uint32_t node;
        uint32_t parent; /* in `visits`, and earlier */
        double cost;
    } * visits;
    size_t count, capacity;
};

static bool passes(struct sample_filter filter, uint32_t node, uint32_t label)
{
    return (!filter.label || filter.label == label) && !(filter.excluded && filter.excluded[node]);
}

static uint32_t visit(struct sweep *sweep, uint32_t leaf)
{
    const struct dataset_node *nodes = sweep->tree->nodes;
    uint32_t fresh = 0, node = leaf;

    for (; node && !sweep->visit_of[node]; node = nodes[node].parent)
        fresh++;
    if (sweep->count + fresh > sweep->capacity)
        sweep->visits = array_reserve(sweep->visits, &sweep->capacity, sweep->count + fresh,
                                      sizeof(*sweep->visits));

    uint32_t known = sweep->visit_of[node], first = (uint32_t)sweep->count;

    sweep->count += fresh;
    for (node = leaf; fresh-- > 0; node = nodes[node].parent) {
        sweep->visits[first + fresh] = (struct visit){node, fresh ? first + fresh - 1 : known};
        sweep->visit_of[node] = first + fresh;
    }
    return sweep->visit_of[leaf];
}

static void sweep_replicate(struct sweep *sweep, const struct scaled_replicate *scaled,
                            struct sample_filter filter, enum side side,
                            struct costs (*sums)[FUNCTION_MEASURES])
{
    const struct calltree *tree = sweep->tree;

    sweep->count = 1;
    for (size_t i = 0; i < scaled->replicate->cost_count; i++) {
        const struct dataset_cost *cost = &scaled->replicate->costs[i];
        uint32_t node = tree->of_stack[cost->stack];

        if (node == 0 || !passes(filter, node, cost->label))
            continue;

        uint32_t at = visit(sweep, node);

        sweep->visits[at].cost += cost->value * scaled->factor;
        sums[tree->nodes[node].function][MEASURE_SELF].side[side] += cost->value * scaled->factor;
    }
    for (size_t at = sweep->count - 1; at > 0; at--) {
        struct visit done = sweep->visits[at];

        sweep->visits[done.parent].cost += done.cost;
        sweep->visit_of[done.node] = 0;
        if (tree->is_outermost[done.node])
            sums[tree->nodes[done.node].function][MEASURE_INCLUSIVE].side[side] += done.cost;
    }
}

static size_t count_rounds(const struct scale *scale)
{
    return MAX_OF(scale->sides[SIDE_BASELINE].count, scale->sides[SIDE_CANDIDATE].count);
}

static struct costs weights_of(const struct scale *scale, size_t round)
{
    struct costs weights = {0};

    for (int side = 0; side < SIDE_COUNT; side++)
        if (round < scale->sides[side].count)
            weights.side[side] = scale->sides[side].replicates[round].weight;
    return weights;
}

/* Until moments_finish(), the members hold plain sums. */
static void moments_add(struct moments *moments, struct costs costs, struct costs weights)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        moments->mean.side[side] += weights.side[side] * costs.side[side];
        moments->squares.side[side] += weights.side[side] * costs.side[side] * costs.side[side];
    }
    moments->products +=
        weights.side[SIDE_BASELINE] * costs.side[SIDE_BASELINE] * costs.side[SIDE_CANDIDATE];
}

static void moments_finish(struct moments *moments, const struct scale *scale)
{
    double *means = moments->mean.side;

    moments->products -=
        means[SIDE_BASELINE] * means[SIDE_CANDIDATE] / scale->sides[SIDE_BASELINE].weight;
    for (int side = 0; side < SIDE_COUNT; side++) {
        double central = means[side] * means[side] / scale->sides[side].weight;
        double squares = moments->squares.side[side] - central;

        moments->squares.side[side] = squares > ROUNDING * central ? squares : 0;
        means[side] = MAX_OF(means[side] / scale->sides[side].weight, 0);
        if (moments->squares.side[side] == 0 || !scale->is_paired)
            moments->products = 0;
    }
}

void moments_of_functions(const struct calltree *tree, const struct scale *scale,
                          struct sample_filter filter,
                          struct moments (*by_function)[FUNCTION_MEASURES])
{
    struct costs(*sums)[FUNCTION_MEASURES] = xcalloc(tree->function_count, sizeof(*sums));
    struct sweep sweep = {tree, xcalloc(tree->count, sizeof(*sweep.visit_of))};

    *ARRAY_PUSH(sweep.visits, sweep.count, sweep.capacity) = (struct visit){0};
    memset(by_function, 0, tree->function_count * sizeof(*by_function));
    for (size_t round = 0; round < count_rounds(scale); round++) {
        struct costs weights = weights_of(scale, round);

        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (round < scale->sides[side].count)
                sweep_replicate(&sweep, &scale->sides[side].replicates[round], filter, side, sums);
        for (size_t function = 0; function < tree->function_count; function++) {
            const double *whole = sums[function][MEASURE_INCLUSIVE].side;

            if (whole[SIDE_BASELINE] == 0 && whole[SIDE_CANDIDATE] == 0)
                continue;
            for (int measure = 0; measure < FUNCTION_MEASURES; measure++)
                moments_add(&by_function[function][measure], sums[function][measure], weights);
        }
        memset(sums, 0, tree->function_count * sizeof(*sums));
    }
    for (size_t function = 0; function < tree->function_count; function++)
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++)
            moments_finish(&by_function[function][measure], scale);
    free(sweep.visits);
    free(sweep.visit_of);
    free(sums);
}

static double sum_set(const struct calltree *tree, const struct replicate *replicate,
                      struct sample_filter filter, const bool *set)
{
    double sum = 0;

    if (!set && !filter.excluded && !filter.label)
        return replicate->total;
    for (size_t i = 0; i < replicate->cost_count; i++) {
        uint32_t node = tree->of_stack[replicate->costs[i].stack];

        if ((!set || set[node]) && passes(filter, node, replicate->costs[i].label))
            sum += replicate->costs[i].value;
    }
    return sum;
}

struct moments moments_of_set(const struct calltree *tree, const struct scale *scale,
                              struct sample_filter filter, const bool *set, double *const *rounds)
{
    struct moments moments = {0};

    for (size_t round = 0; round < count_rounds(scale); round++) {
        struct costs costs = {0};

        for (int side = 0; side < SIDE_COUNT; side++) {
            if (round >= scale->sides[side].count)
                continue;

            const struct scaled_replicate *scaled = &scale->sides[side].replicates[round];

            costs.side[side] = sum_set(tree, scaled->replicate, filter, set) * scaled->factor;
            if (rounds)
                rounds[side][round] = costs.side[side];
        }
        moments_add(&moments, costs, weights_of(scale, round));
    }
    moments_finish(&moments, scale);
    return moments;
}

void pool_costs(const struct calltree *tree, const struct scale *scale, struct sample_filter filter,
                struct node_costs *costs)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t round = 0; round < scale->sides[side].count; round++) {
            const struct scaled_replicate *scaled = &scale->sides[side].replicates[round];
            double factor = scaled->factor * scaled->weight / scale->sides[side].weight;

            for (size_t i = 0; i < scaled->replicate->cost_count; i++) {
                const struct dataset_cost *cost = &scaled->replicate->costs[i];
                uint32_t node = tree ? tree->of_stack[cost->stack] : cost->stack;

                if (passes(filter, node, cost->label))
                    costs[node].side[side] += (float)(cost->value * factor);
            }
        }
    }
}

void moments_scale_candidate(struct moments *moments, double factor)
{
    moments->mean.side[SIDE_CANDIDATE] *= factor;
    moments->squares.side[SIDE_CANDIDATE] *= factor * factor;
    moments->products *= factor;
}
