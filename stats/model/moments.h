/* Every function's mean cost and its scatter between replicates, from one pass over the samples. */
#pragma once

#include "stats/model/calltree.h"
#include "stats/model/normalize.h"

/* Weighted by replicate. */
struct moments {
    struct costs mean;
    struct costs squares; /* summed, about the mean */
    double products;      /* of pairs, likewise */
};

/* Which samples count. A zeroed filter takes all. */
struct sample_filter {
    const bool *excluded; /* a set of stacks, or NULL */
    uint32_t label;       /* 0: any */
};

/* Fills an element for each function. Takes memory for no more than one pair of replicates. */
void moments_of_functions(const struct calltree *tree, const struct scale *scale,
                          struct sample_filter filter,
                          struct moments (*by_function)[FUNCTION_MEASURES]);
/* The cost of a set of stacks (NULL: all). `rounds` is NULL, or takes each replicate's. */
struct moments moments_of_set(const struct calltree *tree, const struct scale *scale,
                              struct sample_filter filter, const bool *set, double *const *rounds);
/* Adds each stack's mean cost to `costs`: at the stack's node, or without a tree at its number. */
void pool_costs(const struct calltree *tree, const struct scale *scale, struct sample_filter filter,
                struct node_costs *costs);
/* As if the candidate's costs had been multiplied. */
void moments_scale_candidate(struct moments *moments, double factor);
