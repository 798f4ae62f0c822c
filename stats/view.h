/* The samples that no finding has explained yet, and the sums over them that attribution needs. */
#pragma once

#include "stats/study.h"

struct view {
    const struct study *study;
    struct filter filter;
    const struct moments (*ledger)[FUNCTION_MEASURES];

    /* These are made when first needed, which in a run without findings is never. */
    struct moments (*own_ledger)[FUNCTION_MEASURES];
    bool *excluded;
    struct node_costs *own;      /* of the stacks that end at each node */
    struct node_costs *subtrees; /* of the last slice */
    bool *set;                   /* the last slice's stacks */
    function_costs *slice;       /* each function's cost within them */
    bool is_pooled;
};

void view_init(struct view *view, const struct study *study);
void view_release(struct view *view);
/* Only the samples with that label, or with 0 all again. */
void view_set_label(struct view *view, uint32_t label);
void view_exclude(struct view *view, struct subject subject);

/* Fills `set`, `subtrees` and `slice` for the subject's stacks. */
void view_slice(struct view *view, struct subject subject);
/* The same for the stacks that are in `set` already. */
void view_slice_set(struct view *view);
/* Of a set of stacks, or with NULL of all. */
struct moments view_measure(const struct view *view, const bool *set);
/* The subject's, without a pass over the samples unless it is the total. */
struct costs view_costs(const struct view *view, struct subject subject);
