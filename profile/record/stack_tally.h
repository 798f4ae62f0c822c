/*
 * Counts raw stacks while a window lasts, and names them at its end. Stacks share their callers
 * in a tree, so memory follows the paths that the code can take and not the time recorded.
 */
#pragma once

#include "profile/profile.h"
#include "profile/record/symbols/namer.h"

struct stack_tally;

struct tally_terms {
    const char *type; /* of the nanoseconds, beside samples/count */
    int64_t period_ns;
    double scale; /* from the weights to nanoseconds */
    /* Whether to leave out the stack of that number. May be NULL. */
    bool (*excludes)(void *context, uint32_t number, const struct profile *profile,
                     struct named_stack stack);
    void *context;
};

struct stack_tally *stack_tally_new(void);
void stack_tally_free(struct stack_tally *tally);

/* The number by which a stack can be counted, again and again. */
uint32_t stack_tally_find(struct stack_tally *tally, const struct raw_stack *stack, bool in_kernel);
void stack_tally_add(struct stack_tally *tally, const struct raw_stack *stack, bool in_kernel,
                     double weight);
void stack_tally_repeat(struct stack_tally *tally, uint32_t stack, double weight);
/* The caller owns the result. It counts the cut stacks, and warns if they are many. */
struct profile *stack_tally_to_profile(const struct stack_tally *tally, const struct code_map *code,
                                       const struct tally_terms *terms);
