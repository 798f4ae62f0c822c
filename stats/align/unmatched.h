/*
 * What the functions that only one side has spend their cost on, and what all others spend on the
 * same things: the evidence for a move. One-sided callees count as part of their caller.
 */
#pragma once

#include "stats/model/variance.h"
#include "util/intern.h"

/* A function that the other side lacks, or nearly. */
struct unmatched_function {
    uint32_t function;
    enum side side;
    double cost;
    uint32_t anchor_node; /* the nearest two-sided caller, on its most expensive path */
    unsigned depth;       /* below that caller */
    uint32_t *items;      /* what it spends on: callees, and NO_FUNCTION for its own code */
    size_t item_count, item_capacity;
    uint32_t *anchors; /* the functions of all such callers; NO_FUNCTION is the root */
    size_t anchor_count, anchor_capacity;
    bool is_matched;
};

struct callee_costs {
    struct unmatched_function *unmatched; /* the most expensive first */
    size_t lone_count;
    struct unmatched_function **lone_of; /* by function, or NULL */
    struct node_costs *subtrees;         /* by node */
    struct intern_table keys;
    struct costs *costs;
    size_t capacity;
};

/* Does little work, and leaves the rest empty, if there are no unmatched. */
void callee_costs_init(struct callee_costs *callee_costs, const struct dataset *dataset,
                       const struct calltree *tree, const struct noise *noise,
                       const struct moments (*by_function)[FUNCTION_MEASURES]);
void callee_costs_release(struct callee_costs *callee_costs);

/* What `spender` spends on `item`, or NULL for nothing. */
struct costs *callee_costs_find(const struct callee_costs *callee_costs, uint32_t spender,
                                uint32_t item);
