#include "profile/format/callgrind_stacks.h"

#include <math.h>
#include <stdlib.h>

/* Paths multiply at every level, so none is split into shares smaller than either of these. */
#define LEAST_SHARE_OF_TOTAL 1e-5
#define LEAST_SHARE_OF_FUNCTION 1e-3

#define NONE UINT32_MAX

enum visit { UNVISITED, ON_PATH, FINISHED };

/* Each list is threaded through an array of `next` numbers, and ends in NONE. */
struct callgrind_node {
    uint32_t first_position;
    uint32_t first_outgoing;
    uint32_t first_incoming; /* without calls that close a cycle */
    uint32_t reached_from;   /* in the search for cycles */
    enum visit visit;
    bool is_called;
    double own_cost;
};

struct callgrind_walk {
    const struct callgrind_graph *graph;
    struct callgrind_node *nodes; /* by function */
    uint32_t *next_position, *next_outgoing, *next_incoming;
    int (*take)(void *state, const struct callgrind_stack *stack, struct error *err);
    void *state;

    /* Of the function whose cost is being shared out. */
    uint32_t function;
    double least_share;
    double share_given;
    struct callgrind_stack stack;
};

static double link_nodes(struct callgrind_walk *walk)
{
    const struct callgrind_graph *graph = walk->graph;
    double total = 0;

    for (size_t f = 0; f < graph->functions.count; f++)
        walk->nodes[f] = (struct callgrind_node){NONE, NONE, NONE, NONE};
    for (uint32_t p = 0; p < graph->positions.count; p++) {
        struct callgrind_node *node = &walk->nodes[callgrind_position(graph, p)->function];

        walk->next_position[p] = node->first_position;
        node->first_position = p;
        node->own_cost += graph->costs[p * graph->events.count];
        total += graph->costs[p * graph->events.count];
    }
    for (uint32_t c = 0; c < graph->calls.count; c++) {
        const struct callgrind_call *call = callgrind_call(graph, c);
        uint32_t caller = callgrind_position(graph, call->position)->function;

        walk->next_outgoing[c] = walk->nodes[caller].first_outgoing;
        walk->nodes[caller].first_outgoing = c;
        walk->nodes[call->callee].is_called |= call->callee != caller;
    }
    return total;
}

/* A depth-first search, which uses up the lists of outgoing calls and makes those of incoming. */
static void keep_acyclic_calls(struct callgrind_walk *walk, uint32_t root)
{
    for (uint32_t at = root; at != NONE && walk->nodes[at].visit != FINISHED;) {
        struct callgrind_node *node = &walk->nodes[at];
        uint32_t call = node->first_outgoing;

        node->visit = call == NONE ? FINISHED : ON_PATH;
        if (call == NONE) {
            at = node->reached_from;
            continue;
        }
        node->first_outgoing = walk->next_outgoing[call];

        uint32_t number = callgrind_call(walk->graph, call)->callee;
        struct callgrind_node *callee = &walk->nodes[number];

        if (callee->visit == ON_PATH)
            continue;
        walk->next_incoming[call] = callee->first_incoming;
        callee->first_incoming = call;
        if (callee->visit == UNVISITED) {
            callee->reached_from = at;
            at = number;
        }
    }
}

/* Rounding the running sum gives whole numbers that add up to each position's cost. */
static int give_share(struct callgrind_walk *walk, double share, struct error *err)
{
    const struct callgrind_graph *graph = walk->graph;
    double before = walk->share_given;

    walk->share_given += share;
    for (uint32_t p = walk->nodes[walk->function].first_position; p != NONE;
         p = walk->next_position[p]) {
        bool has_cost = false;

        for (size_t e = 0; e < graph->events.count; e++) {
            double cost = graph->costs[p * graph->events.count + e];

            walk->stack.costs[e] = round(cost * walk->share_given) - round(cost * before);
            has_cost |= walk->stack.costs[e] > 0;
        }
        walk->stack.positions[0] = p;
        if (has_cost && walk->take(walk->state, &walk->stack, err) < 0)
            return -1;
    }
    return 0;
}

static double weight_of(const struct callgrind_walk *walk, uint32_t call)
{
    return MAX_OF(walk->graph->call_costs[call], 1);
}

static int climb(struct callgrind_walk *walk, uint32_t function, size_t depth, double share,
                 struct error *err);

static int climb_through(struct callgrind_walk *walk, uint32_t call, size_t depth, double share,
                         struct error *err)
{
    uint32_t position = callgrind_call(walk->graph, call)->position;

    walk->stack.positions[depth] = position;
    return climb(walk, callgrind_position(walk->graph, position)->function, depth + 1, share, err);
}

static int climb(struct callgrind_walk *walk, uint32_t function, size_t depth, double share,
                 struct error *err)
{
    uint32_t first = walk->nodes[function].first_incoming;
    uint32_t heaviest = first;
    double total = 0;
    double pending = 0;

    if (first == NONE || depth == CALLGRIND_DEEPEST_STACK) {
        walk->stack.depth = depth;
        walk->stack.is_cut = first != NONE;
        return give_share(walk, share, err);
    }
    for (uint32_t call = first; call != NONE; call = walk->next_incoming[call]) {
        total += weight_of(walk, call);
        if (weight_of(walk, call) > weight_of(walk, heaviest))
            heaviest = call;
    }
    /* Small shares gather until they are enough, so no caller is off by more than the least. */
    for (uint32_t call = first; call != NONE; call = walk->next_incoming[call]) {
        pending += call == heaviest ? 0 : share * weight_of(walk, call) / total;
        if (pending < walk->least_share)
            continue;
        if (climb_through(walk, call, depth, pending, err) < 0)
            return -1;
        pending = 0;
    }
    return climb_through(walk, heaviest, depth, pending + share * weight_of(walk, heaviest) / total,
                         err);
}

int callgrind_each_stack(const struct callgrind_graph *graph,
                         int (*take)(void *state, const struct callgrind_stack *stack,
                                     struct error *err),
                         void *state, struct error *err)
{
    uint32_t count = (uint32_t)graph->functions.count;
    AUTO_FREE struct callgrind_node *nodes = xcalloc(count, sizeof(*nodes));
    AUTO_FREE uint32_t *next_position = xcalloc(graph->positions.count, sizeof(uint32_t));
    AUTO_FREE uint32_t *next_outgoing = xcalloc(graph->calls.count, sizeof(uint32_t));
    AUTO_FREE uint32_t *next_incoming = xcalloc(graph->calls.count, sizeof(uint32_t));
    struct callgrind_walk walk = {graph,         nodes, next_position, next_outgoing,
                                  next_incoming, take,  state};
    double total = link_nodes(&walk);

    for (uint32_t f = 0; f < count; f++)
        if (!nodes[f].is_called)
            keep_acyclic_calls(&walk, f);
    for (uint32_t f = 0; f < count; f++)
        keep_acyclic_calls(&walk, f);
    for (uint32_t f = 0; f < count; f++) {
        walk.function = f;
        walk.share_given = 0;
        walk.least_share = MAX_OF(LEAST_SHARE_OF_TOTAL * total / MAX_OF(nodes[f].own_cost, 1),
                                  LEAST_SHARE_OF_FUNCTION);
        if (nodes[f].first_position != NONE && climb(&walk, f, 1, 1, err) < 0)
            return -1;
    }
    return 0;
}
