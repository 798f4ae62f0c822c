/*
 * What the functions that only one side has spend their cost on, and what all others spend on the
 * same things: the evidence for a move. One-sided callees count as part of their caller.
 */
#pragma once

#include "stats/noise.h"
#include "util/intern.h"

/* A function that the other side lacks, or nearly. */
struct orphan {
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

struct spending {
    struct orphan *orphans; /* the most expensive first */
    size_t orphan_count;
    struct orphan **orphan_of;   /* by function, or NULL */
    struct node_costs *subtrees; /* by node */
    struct intern_table keys;
    struct costs *costs;
    size_t capacity;
};

/* Does little work, and leaves the rest empty, if there are no orphans. */
void spending_init(struct spending *spending, const struct dataset *dataset,
                   const struct calltree *tree, const struct noise *noise,
                   const struct moments (*ledger)[FUNCTION_MEASURES]);
void spending_release(struct spending *spending);

/* What `spender` spends on `item`, or NULL for nothing. */
struct costs *spending_find(const struct spending *spending, uint32_t spender, uint32_t item);
