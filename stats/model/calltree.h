/*
 * A dataset's stacks as the tests see them: kernel and unnamed frames are charged to their named
 * caller, and moves are undone. Node 0 is the root, and parents come before their children. A set
 * of stacks is a byte for each node, which says whether the stacks that end there belong to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stats/model/comparison.h"

#define NO_NODE UINT32_MAX

struct costs {
    double side[SIDE_COUNT];
};

typedef struct costs function_costs[FUNCTION_MEASURES];

/* Half the size, for arrays with an element for each node. */
struct node_costs {
    float side[SIDE_COUNT];
};

/* What becomes of a function's frames. */
struct rewrite {
    uint32_t function; /* the one that they count as, or NO_FUNCTION to dissolve them */
    uint32_t graft;    /* the stack that takes what they dissolve into; NO_NODE: their caller */
};

struct calltree {
    struct dataset_node *nodes; /* the root's function is NO_FUNCTION */
    uint32_t count;
    bool *is_outermost; /* no caller is the same function */
    uint32_t *of_stack; /* the node of each of the dataset's stacks */
    size_t function_count;
};

/* Each is NULL, or has an element for each function. */
struct calltree_rules {
    const struct rewrite *rewrites;
    const uint32_t *cut_callers; /* the stack in place of a cut root above it, or NO_NODE */
    const bool *is_folded;       /* charged to the nearest caller that is not, if it has one */
};

void calltree_init(struct calltree *tree, const struct dataset *dataset,
                   struct calltree_rules rules);
void calltree_release(struct calltree *tree);

bool stack_is_cut_root(const struct dataset *dataset, uint32_t stack);

/* Fills `set` with the stacks that make up the subject's cost. */
void calltree_select(const struct calltree *tree, struct subject subject, bool *set);
/* Turns each node's own cost into that of its whole subtree. */
void calltree_accumulate(const struct calltree *tree, struct node_costs *costs);
/* Each function's cost, by measure, from nodes' own costs, which are accumulated on the way. */
void calltree_sum(const struct calltree *tree, struct node_costs *costs,
                  struct costs (*sums)[FUNCTION_MEASURES]);

static inline void costs_add(struct costs *sum, struct node_costs more)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        sum->side[side] += more.side[side];
}

static inline void node_costs_add(struct node_costs *sum, struct node_costs more)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        sum->side[side] += more.side[side];
}

static inline struct costs costs_without(struct costs whole, struct costs part)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        whole.side[side] = MAX_OF(whole.side[side] - part.side[side], 0);
    return whole;
}

/* The candidate's over the baseline's, or 1 unless both have some. */
static inline double costs_ratio(struct costs mean)
{
    return mean.side[SIDE_BASELINE] > 0 && mean.side[SIDE_CANDIDATE] > 0
               ? mean.side[SIDE_CANDIDATE] / mean.side[SIDE_BASELINE]
               : 1;
}

static inline double costs_sum(struct costs costs)
{
    return costs.side[SIDE_BASELINE] + costs.side[SIDE_CANDIDATE];
}

static inline double costs_larger(struct costs costs)
{
    return MAX_OF(costs.side[SIDE_BASELINE], costs.side[SIDE_CANDIDATE]);
}
