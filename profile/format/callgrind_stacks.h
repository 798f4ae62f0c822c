/*
 * Call stacks from a call graph. A function's own cost is shared out among its call sites in
 * proportion to their inclusive costs, and so on upwards, as gprof does. Own costs and the total
 * stay exact. Callers are exact as far as --separate-callers told them apart, and an estimate
 * above that. A call that closes a cycle is left out, which folds recursion.
 */
#pragma once

#include "profile/format/callgrind_graph.h"

enum { CALLGRIND_DEEPEST_STACK = 512 };

struct callgrind_stack {
    uint32_t positions[CALLGRIND_DEEPEST_STACK]; /* the leaf, then the call sites above it */
    size_t depth;
    bool is_cut;
    double costs[READER_MAX_TYPES]; /* whole numbers, by event */
};

/* Stops at the first failure of `take`. */
int callgrind_each_stack(const struct callgrind_graph *graph,
                         int (*take)(void *state, const struct callgrind_stack *stack,
                                     struct error *err),
                         void *state, struct error *err);
