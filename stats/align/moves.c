#include "stats/align/moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/align/unmatched.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

struct matcher {
    struct moves *moves;
    const struct dataset *dataset;
    const struct calltree *tree;
    const struct noise *noise;
    double leniency;
    struct callee_costs callee_costs;
};

static void record(struct matcher *matcher, struct unmatched_function *lone, struct rewrite rewrite,
                   struct move move)
{
    struct moves *moves = matcher->moves;
    uint32_t count = (uint32_t)matcher->dataset->function_count;

    if (!moves->rewrites) {
        moves->rewrites = xcalloc(count, sizeof(*moves->rewrites));
        for (uint32_t function = 0; function < count; function++)
            moves->rewrites[function] = (struct rewrite){function, NO_NODE};
    }
    for (uint32_t function = 0; function < count; function++)
        if (moves->rewrites[function].function == lone->function)
            moves->rewrites[function] = rewrite;
    lone->is_matched = true;
    *ARRAY_PUSH(moves->items, moves->count, moves->capacity) = move;
}

/* What `spender` spends on `item` beyond what it does on the lone's side. */
static double gain_of(const struct matcher *matcher, const struct unmatched_function *lone,
                      uint32_t spender, uint32_t item)
{
    const struct costs *costs = callee_costs_find(&matcher->callee_costs, spender, item);

    return costs ? costs->side[!lone->side] - costs->side[lone->side] : 0;
}

struct overlap {
    double found; /* of the lone's cost */
    double gain;  /* of the successors, on the same items */
    struct costs costs;
};

/* With `claims`, what is found is taken, so that no other lone can find it too. */
static struct overlap overlap_with(struct matcher *matcher, const struct unmatched_function *lone,
                                   const uint32_t *successors, size_t successor_count, bool claims)
{
    struct overlap overlap = {0};

    for (size_t i = 0; i < lone->item_count; i++) {
        double missing = -gain_of(matcher, lone, lone->function, lone->items[i]);

        for (size_t h = 0; h < successor_count; h++) {
            struct costs *costs =
                callee_costs_find(&matcher->callee_costs, successors[h], lone->items[i]);

            if (!costs)
                continue;

            double gain = costs->side[!lone->side] - costs->side[lone->side];
            double found = fmax(fmin(gain, missing), 0);

            missing -= found;
            overlap.found += found;
            overlap.gain += gain;
            for (int side = 0; side < SIDE_COUNT; side++)
                overlap.costs.side[side] += costs->side[side];
            if (claims)
                costs->side[!lone->side] -= found;
        }
    }
    return overlap;
}

/* The part of the shorter name that starts or ends the other too. */
static double name_likeness(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), shorter = MIN_OF(a_length, b_length);
    size_t front = 0, back = 0;

    while (front < shorter && a[front] == b[front])
        front++;
    while (front + back < shorter && a[a_length - 1 - back] == b[b_length - 1 - back])
        back++;
    return (double)(front + back) / (double)MAX_OF(shorter, 1);
}

/* How many calls lie between a node and the nearest common caller with `other`, on both ways. */
static unsigned distance(const struct calltree *tree, uint32_t node, uint32_t other)
{
    for (unsigned up = 0; up <= 1; up++, other = tree->nodes[other].parent) {
        uint32_t at = node;

        for (unsigned down = 0; down < NEIGHBOUR_DISTANCE; down++, at = tree->nodes[at].parent)
            if (tree->nodes[at].function == tree->nodes[other].function)
                return up + down;
    }
    return UINT32_MAX;
}

static uint32_t stack_of(const struct calltree *tree, uint32_t node)
{
    uint32_t stack = 0;

    while (tree->of_stack[stack] != node)
        stack++;
    return stack;
}

static bool share_caller(const struct matcher *matcher, const struct unmatched_function *old,
                         const struct unmatched_function *new)
{
    for (size_t i = 0; i < old->anchor_count; i++)
        if (old->anchors[i] == matcher->tree->nodes[new->anchor_node].function)
            return true;
    return false;
}

/*
 * Functions in the same place need only cost about the same; elsewhere that counts for half. Names
 * count for more where costs are less to be trusted.
 */
static double likeness(struct matcher *matcher, const struct unmatched_function *old,
                       const struct unmatched_function *new)
{
    const struct dataset_function *functions = matcher->dataset->functions;
    bool has_same_caller = share_caller(matcher, old, new);

    if (!has_same_caller &&
        distance(matcher->tree, new->anchor_node, old->anchor_node) > NEIGHBOUR_DISTANCE)
        return 0;

    double found = overlap_with(matcher, old, &new->function, 1, false).found;

    if (found < FOUND_IN_CALLER * fmin(old->cost, new->cost))
        return 0;
    return found / fmax(old->cost, new->cost) /
               (has_same_caller && old->depth == new->depth ? 1 : 2) +
           name_likeness(functions[old->function].name, functions[new->function].name) / 2 /
               matcher->leniency;
}

struct match {
    double likeness;
    struct unmatched_function *old, *new;
};

static int by_falling_likeness(const void *a, const void *b)
{
    const struct match *x = a, *y = b;

    return (x->likeness < y->likeness) - (x->likeness > y->likeness);
}

static void match_renames(struct matcher *matcher)
{
    struct unmatched_function *first = matcher->callee_costs.unmatched,
                              *end = first + matcher->callee_costs.lone_count;
    AUTO_FREE struct match *matches = NULL;
    size_t count = 0, capacity = 0;

    for (struct unmatched_function *old = first; old < end; old++) {
        for (struct unmatched_function *new = first; old->side == SIDE_BASELINE &&new < end;
             new ++) {
            double score = new->side == SIDE_CANDIDATE ? likeness(matcher, old, new) : 0;

            if (score >= matcher->leniency * LEAST_LIKENESS)
                *ARRAY_PUSH(matches, count, capacity) = (struct match){score, old, new};
        }
    }
    if (count)
        qsort(matches, count, sizeof(*matches), by_falling_likeness);
    for (size_t i = 0; i < count; i++) {
        struct unmatched_function *old = matches[i].old, *new = matches[i].new;

        if (old->is_matched || new->is_matched)
            continue;
        bool is_elsewhere = old->depth == 1 && new->depth == 1 && !share_caller(matcher, old, new);

        new->is_matched = true;
        record(
            matcher, old,
            (struct rewrite){new->function,
                             is_elsewhere ? stack_of(matcher->tree, new->anchor_node) : NO_NODE},
            (struct move){
                old->function, new->function, new->function, {{old->cost, new->cost}}, "renamed"});
    }
}

static void dissolve(struct matcher *matcher, struct unmatched_function *lone, uint32_t successor,
                     uint32_t graft, double found)
{
    bool is_new = lone->side == SIDE_CANDIDATE;
    struct move move = {
        .from = is_new ? successor : lone->function,
        .to = is_new ? lone->function : successor,
        .successor = successor,
        .reason = is_new ? "extracted" : "inlined",
    };

    move.costs.side[lone->side] = lone->cost;
    move.costs.side[!lone->side] = found;
    record(matcher, lone, (struct rewrite){NO_FUNCTION, graft}, move);
}

static void match_callers(struct matcher *matcher)
{
    struct unmatched_function *first = matcher->callee_costs.unmatched,
                              *end = first + matcher->callee_costs.lone_count;

    for (struct unmatched_function *lone = first; lone < end; lone++) {
        if (lone->depth != 1)
            continue;
        if (overlap_with(matcher, lone, lone->anchors, lone->anchor_count, false).found <
            FOUND_IN_CALLER * lone->cost)
            continue;
        dissolve(matcher, lone, matcher->tree->nodes[lone->anchor_node].function, NO_NODE,
                 overlap_with(matcher, lone, lone->anchors, lone->anchor_count, true).found);
    }
}

static bool was_renamed(const struct moves *moves, uint32_t function)
{
    for (size_t i = 0; i < moves->count; i++)
        if (moves->items[i].to == function && moves->items[i].successor == function)
            return true;
    return false;
}

static bool could_inherit(const struct matcher *matcher, const struct unmatched_function *lone,
                          uint32_t successor, struct overlap overlap)
{
    if (lone->side == SIDE_CANDIDATE &&
        overlap.gain * matcher->leniency > MOST_NEIGHBOUR_LOSS * lone->cost &&
        !was_renamed(matcher->moves, successor))
        return false;
    return overlap.found >= matcher->leniency * FOUND_IN_NEIGHBOUR * lone->cost &&
           overlap.gain >=
               NEIGHBOUR_ERRORS * sqrt(noise_expected(matcher->noise, overlap.costs, 1));
}

/*
 * A tail call hides its caller, so inlined code can turn up some calls away from where it was. The
 * successor is chosen by the lone's own items, since its other callees only add noise; the whole
 * subtree decides between its call paths.
 */
static void match_neighbour(struct matcher *matcher, struct unmatched_function *lone)
{
    const struct calltree *tree = matcher->tree;
    uint32_t best = 0;
    double least_mismatch = INFINITY, least_path_mismatch = INFINITY;

    for (uint32_t node = 1; node < tree->count; node++) {
        const float *costs = matcher->callee_costs.subtrees[node].side;
        uint32_t successor = tree->nodes[node].function;

        if (costs[!lone->side] < matcher->leniency * FOUND_IN_CALLER * lone->cost ||
            matcher->callee_costs.lone_of[successor] ||
            matcher->dataset->functions[successor].kind != FUNCTION_NAMED ||
            distance(tree, node, lone->anchor_node) > NEIGHBOUR_DISTANCE)
            continue;

        struct overlap overlap = overlap_with(matcher, lone, &successor, 1, false);
        double gain = costs[!lone->side] - costs[lone->side];
        double mismatch = fabs(overlap.gain - lone->cost);
        double path_mismatch = fabs(gain - lone->cost);

        if (gain > 0 && could_inherit(matcher, lone, successor, overlap) &&
            (mismatch < least_mismatch ||
             (mismatch == least_mismatch && path_mismatch < least_path_mismatch))) {
            best = node;
            least_mismatch = mismatch;
            least_path_mismatch = path_mismatch;
        }
    }
    if (best)
        dissolve(matcher, lone, tree->nodes[best].function, stack_of(tree, best),
                 overlap_with(matcher, lone, &tree->nodes[best].function, 1, true).found);
}

static void match_neighbours(struct matcher *matcher)
{
    enum { MOST_SEARCHES = 30 };

    for (size_t i = 0; i < MIN_OF(matcher->callee_costs.lone_count, MOST_SEARCHES); i++)
        if (matcher->callee_costs.unmatched[i].depth == 1)
            match_neighbour(matcher, &matcher->callee_costs.unmatched[i]);
}

bool moves_find(struct moves *moves, const struct comparison_input *input,
                const struct calltree *tree, const struct noise *noise,
                const struct moments (*by_function)[FUNCTION_MEASURES])
{
    /* From the surest to the loosest. Each match changes the evidence for the next kind. */
    static void (*const matchers[])(struct matcher *) = {match_renames, match_callers,
                                                         match_neighbours};
    struct matcher matcher = {moves, input->dataset, tree, noise,
                              noise->scale->is_paired ? 1 : UNPAIRED_LENIENCY};
    size_t known = moves->count;

    callee_costs_init(&matcher.callee_costs, input->dataset, tree, noise, by_function);
    for (size_t i = 0; i < ARRAY_LEN(matchers) && moves->count == known; i++)
        if (matcher.callee_costs.lone_count &&
            (!input->is_same_code || matchers[i] == match_callers))
            matchers[i](&matcher);
    callee_costs_release(&matcher.callee_costs);
    return moves->count > known;
}

void moves_release(struct moves *moves)
{
    free(moves->items);
    free(moves->rewrites);
}
