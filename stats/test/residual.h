/* The samples that no finding has explained yet, and the sums over them that attribution needs. */
#pragma once

#include "stats/align/model.h"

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
/* The same for the stacks that are in `set` already. */
void residual_slice_set(struct residual *residual);
/* Of a set of stacks, or with NULL of all. */
struct moments residual_measure(const struct residual *residual, const bool *set);
/* The subject's, without a pass over the samples unless it is the total. */
struct costs residual_costs(const struct residual *residual, struct subject subject);
