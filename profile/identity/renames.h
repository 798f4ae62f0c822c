/*
 * Functions whose names change without any change to them: those of a renamed package or class, and
 * closures that the compiler numbers in source order. A baseline function is paired with at most
 * one of the candidate's, so no cost is lost, and a rise still shows under the new name.
 */
#pragma once

#include "profile/call_tree.h"
#include "profile/identity/match.h"

/* Callees are hashed into a few buckets, which is enough to tell sibling closures apart. */
#define RENAMES_CALLEE_BUCKETS 8

/* What one side spends in a function, in shares of that side's total. */
struct function_cost {
    bool is_present;
    float total;
    float by_callee[RENAMES_CALLEE_BUCKETS]; /* the first is its own code */
};

struct renames {
    struct matching *matching;
    struct function_cost (*costs)[SIDE_COUNT]; /* by function */
    uint32_t *successors;                      /* by function: what its baseline cost counts as */
    struct arena *arena;
    struct strlist *warnings;
};

/*
 * Gives the baseline's symbols their successors' functions. `tree` names symbols, and `shares` has
 * each node's own cost as a share of its side. The matching may gain functions.
 */
void renames_apply(struct matching *matching, const struct symbol_table *symbols,
                   const struct call_tree *tree, const float *shares, struct arena *arena,
                   struct strlist *warnings);

/* The two searches, which set `successors`. */
void renames_find_scopes(struct renames *renames);
void renames_find_closures(struct renames *renames);
/* Whether the name has a closure's number in it. */
bool renames_is_closure(const char *name);
