/* The samples that are not accounted for yet, and sums over parts of them. */
#pragma once

#include "stats/test/hypothesis.h"

struct residual {
    const struct model *model;
    struct sample_filter filter;
    const struct moments (*by_function)[FUNCTION_MEASURES];

    /* These are made when first needed, which in a run without findings is never. */
    struct moments (*own_moments)[FUNCTION_MEASURES];
    bool *excluded;
    struct node_costs *own;      /* of the stacks that end at each node */
    struct node_costs *subtrees; /* of the last slice */
    bool *set;                   /* the last slice's stacks */
    function_costs *slice;       /* each function's cost within them */
    bool is_pooled;
};

void residual_init(struct residual *residual, const struct model *model);
void residual_release(struct residual *residual);
/* Only the samples with that label, or with 0 all again. */
void residual_set_label(struct residual *residual, uint32_t label);
void residual_exclude(struct residual *residual, struct subject subject);

/* Fills `set`, `subtrees` and `slice` for the subject's stacks. */
void residual_slice(struct residual *residual, struct subject subject);
/* Of the last slice: the function's node where the cost rose most, or 0. */
uint32_t residual_main_node(const struct residual *residual, const struct test_family *family,
                            uint32_t function);
/* Of the last slice: the cost in each function's own code, libraries apart. The caller frees it. */
struct costs *residual_leaf_costs(const struct residual *residual);
/* Of the last slice: the cost in the kernel. */
struct costs residual_kernel_costs(const struct residual *residual);

/* The ratio of the typical function's own costs: a median, weighted by cost. At least 1. */
double residual_typical_ratio(const struct residual *residual, enum direction direction);
/* Of a set of stacks, or with NULL of all. */
struct moments residual_measure(const struct residual *residual, const bool *set);
/* The subject's, without a pass over the samples unless it is the total. */
struct costs residual_costs(const struct residual *residual, struct subject subject);
