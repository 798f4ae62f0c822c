/*
 * Counts raw stacks while a window lasts, and names them at its end. Stacks share their callers
 * in a tree, so memory follows the paths that the code can take and not the time recorded.
 */
#pragma once

#include "profile/profile.h"
#include "record/stack/namer.h"

struct stack_counts;

struct counts_terms {
    const char *type; /* of the nanoseconds, beside samples/count */
    int64_t period_ns;
    double scale; /* from the weights to nanoseconds */
    /* Whether to leave out the stack of that number. May be NULL. */
    bool (*excludes)(void *context, uint32_t number, const struct profile *profile,
                     struct named_stack stack);
    void *context;
};

struct stack_counts *stack_counts_new(void);
void stack_counts_free(struct stack_counts *counts);

/* The number by which a stack can be counted, again and again. */
uint32_t stack_counts_find(struct stack_counts *counts, const struct raw_stack *stack,
                           bool in_kernel);
void stack_counts_add(struct stack_counts *counts, const struct raw_stack *stack, bool in_kernel,
                      double weight);
void stack_counts_repeat(struct stack_counts *counts, uint32_t stack, double weight);
/* `weight` is that of all the samples together. */
void stack_counts_add_samples(struct stack_counts *counts, uint32_t stack, double samples,
                              double weight);
/* The caller owns the result. It counts the cut stacks, and warns if they are many. */
struct profile *stack_counts_to_profile(const struct stack_counts *counts,
                                        const struct code_map *code,
                                        const struct counts_terms *terms);
