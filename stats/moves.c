#include "stats/moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/spending.h"
#include "util/alloc.h"

/* How much of a function's cost must turn up in its caller, or in a mere neighbour. */
static const double FOUND_IN_CALLER = 0.5;
static const double FOUND_IN_NEIGHBOUR = 0.6;
/* Unpaired, the same code costs more or less on the other side anyway. */
static const double UNPAIRED_LENIENCY = 0.6;
/* A neighbour that lost far more than a new function costs has just become faster. */
static const double MOST_NEIGHBOUR_LOSS = 1.5;
static const double NEIGHBOUR_ERRORS = 2;
static const double LEAST_LIKENESS = 0.4;
enum { NEIGHBOUR_DISTANCE = 4 };

struct matcher {
    struct moves *moves;
    const struct dataset *dataset;
    const struct calltree *tree;
    const struct noise *noise;
    double leniency;
    struct spending spending;
};

static void record(struct matcher *matcher, struct orphan *orphan, struct rewrite rewrite,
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
        if (moves->rewrites[function].function == orphan->function)
            moves->rewrites[function] = rewrite;
    orphan->is_matched = true;
    *ARRAY_PUSH(moves->items, moves->count, moves->capacity) = move;
}

/* What `spender` spends on `item` beyond what it does on the orphan's side. */
static double gain_of(const struct matcher *matcher, const struct orphan *orphan, uint32_t spender,
                      uint32_t item)
{
    const struct costs *costs = spending_find(&matcher->spending, spender, item);

    return costs ? costs->side[!orphan->side] - costs->side[orphan->side] : 0;
}

struct overlap {
    double found; /* of the orphan's cost */
    double gain;  /* of the heirs, on the same items */
    struct costs costs;
};

/* With `claims`, what is found is taken, so that no other orphan can find it too. */
static struct overlap overlap_with(struct matcher *matcher, const struct orphan *orphan,
                                   const uint32_t *heirs, size_t heir_count, bool claims)
{
    struct overlap overlap = {0};

    for (size_t i = 0; i < orphan->item_count; i++) {
        double missing = -gain_of(matcher, orphan, orphan->function, orphan->items[i]);

        for (size_t h = 0; h < heir_count; h++) {
            struct costs *costs = spending_find(&matcher->spending, heirs[h], orphan->items[i]);

            if (!costs)
                continue;

            double gain = costs->side[!orphan->side] - costs->side[orphan->side];
            double found = fmax(fmin(gain, missing), 0);

            missing -= found;
            overlap.found += found;
            overlap.gain += gain;
            for (int side = 0; side < SIDE_COUNT; side++)
                overlap.costs.side[side] += costs->side[side];
            if (claims)
                costs->side[!orphan->side] -= found;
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

static bool share_caller(const struct matcher *matcher, const struct orphan *old,
                         const struct orphan *new)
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
static double likeness(struct matcher *matcher, const struct orphan *old, const struct orphan *new)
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

struct couple {
    double likeness;
    struct orphan *old, *new;
};

static int by_falling_likeness(const void *a, const void *b)
{
    const struct couple *x = a, *y = b;

    return (x->likeness < y->likeness) - (x->likeness > y->likeness);
}

static void match_renames(struct matcher *matcher)
{
    struct orphan *first = matcher->spending.orphans, *end = first + matcher->spending.orphan_count;
    AUTO_FREE struct couple *couples = NULL;
    size_t count = 0, capacity = 0;

    for (struct orphan *old = first; old < end; old++) {
        for (struct orphan *new = first; old->side == SIDE_BASELINE &&new < end; new ++) {
            double score = new->side == SIDE_CANDIDATE ? likeness(matcher, old, new) : 0;

            if (score >= matcher->leniency * LEAST_LIKENESS)
                *ARRAY_PUSH(couples, count, capacity) = (struct couple){score, old, new};
        }
    }
    if (count)
        qsort(couples, count, sizeof(*couples), by_falling_likeness);
    for (size_t i = 0; i < count; i++) {
        struct orphan *old = couples[i].old, *new = couples[i].new;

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

static void dissolve(struct matcher *matcher, struct orphan *orphan, uint32_t heir, uint32_t graft,
                     double found)
{
    bool is_new = orphan->side == SIDE_CANDIDATE;
    struct move move = {
        .from = is_new ? heir : orphan->function,
        .to = is_new ? orphan->function : heir,
        .heir = heir,
        .reason = is_new ? "extracted" : "inlined",
    };

    move.costs.side[orphan->side] = orphan->cost;
    move.costs.side[!orphan->side] = found;
    record(matcher, orphan, (struct rewrite){NO_FUNCTION, graft}, move);
}

static void match_callers(struct matcher *matcher)
{
    struct orphan *first = matcher->spending.orphans, *end = first + matcher->spending.orphan_count;

    for (struct orphan *orphan = first; orphan < end; orphan++) {
        if (orphan->depth != 1)
            continue;
        if (overlap_with(matcher, orphan, orphan->anchors, orphan->anchor_count, false).found <
            FOUND_IN_CALLER * orphan->cost)
            continue;
        dissolve(matcher, orphan, matcher->tree->nodes[orphan->anchor_node].function, NO_NODE,
                 overlap_with(matcher, orphan, orphan->anchors, orphan->anchor_count, true).found);
    }
}

static bool was_renamed(const struct moves *moves, uint32_t function)
{
    for (size_t i = 0; i < moves->count; i++)
        if (moves->items[i].to == function && moves->items[i].heir == function)
            return true;
    return false;
}

static bool could_inherit(const struct matcher *matcher, const struct orphan *orphan, uint32_t heir,
                          struct overlap overlap)
{
    if (orphan->side == SIDE_CANDIDATE &&
        overlap.gain * matcher->leniency > MOST_NEIGHBOUR_LOSS * orphan->cost &&
        !was_renamed(matcher->moves, heir))
        return false;
    return overlap.found >= matcher->leniency * FOUND_IN_NEIGHBOUR * orphan->cost &&
           overlap.gain >=
               NEIGHBOUR_ERRORS * sqrt(noise_expected(matcher->noise, overlap.costs, 1));
}

/*
 * A tail call hides its caller, so inlined code can turn up some calls away from where it was. The
 * heir is chosen by the orphan's own items, since its other callees only add noise; the whole
 * subtree decides between its call paths.
 */
static void match_neighbour(struct matcher *matcher, struct orphan *orphan)
{
    const struct calltree *tree = matcher->tree;
    uint32_t best = 0;
    double least_mismatch = INFINITY, least_path_mismatch = INFINITY;

    for (uint32_t node = 1; node < tree->count; node++) {
        const float *costs = matcher->spending.subtrees[node].side;
        uint32_t heir = tree->nodes[node].function;

        if (costs[!orphan->side] < matcher->leniency * FOUND_IN_CALLER * orphan->cost ||
            matcher->spending.orphan_of[heir] ||
            matcher->dataset->functions[heir].kind != FUNCTION_NAMED ||
            distance(tree, node, orphan->anchor_node) > NEIGHBOUR_DISTANCE)
            continue;

        struct overlap overlap = overlap_with(matcher, orphan, &heir, 1, false);
        double gain = costs[!orphan->side] - costs[orphan->side];
        double mismatch = fabs(overlap.gain - orphan->cost);
        double path_mismatch = fabs(gain - orphan->cost);

        if (gain > 0 && could_inherit(matcher, orphan, heir, overlap) &&
            (mismatch < least_mismatch ||
             (mismatch == least_mismatch && path_mismatch < least_path_mismatch))) {
            best = node;
            least_mismatch = mismatch;
            least_path_mismatch = path_mismatch;
        }
    }
    if (best)
        dissolve(matcher, orphan, tree->nodes[best].function, stack_of(tree, best),
                 overlap_with(matcher, orphan, &tree->nodes[best].function, 1, true).found);
}

static void match_neighbours(struct matcher *matcher)
{
    enum { MOST_SEARCHES = 30 };

    for (size_t i = 0; i < MIN_OF(matcher->spending.orphan_count, MOST_SEARCHES); i++)
        if (matcher->spending.orphans[i].depth == 1)
            match_neighbour(matcher, &matcher->spending.orphans[i]);
}

bool moves_find(struct moves *moves, const struct question *question, const struct calltree *tree,
                const struct noise *noise, const struct moments (*ledger)[FUNCTION_MEASURES])
{
    /* From the surest to the loosest. Each match changes the evidence for the next kind. */
    static void (*const matchers[])(struct matcher *) = {match_renames, match_callers,
                                                         match_neighbours};
    struct matcher matcher = {moves, question->dataset, tree, noise,
                              noise->scale->is_paired ? 1 : UNPAIRED_LENIENCY};
    size_t known = moves->count;

    spending_init(&matcher.spending, question->dataset, tree, noise, ledger);
    for (size_t i = 0; i < ARRAY_LEN(matchers) && moves->count == known; i++)
        if (matcher.spending.orphan_count &&
            (!question->is_same_code || matchers[i] == match_callers))
            matchers[i](&matcher);
    spending_release(&matcher.spending);
    return moves->count > known;
}

void moves_release(struct moves *moves)
{
    free(moves->items);
    free(moves->rewrites);
}
