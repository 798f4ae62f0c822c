#include "gate/package/package_rise.h"

#include <stdlib.h>

struct stack_state {
    bool holds_function;
    const struct package_update *update; /* the outermost below the last own function */
    uint32_t caller;
    double rise; /* of the stack itself, for each request */
};

static void add_rises(struct stack_state *stacks, const struct dataset *dataset, enum side side)
{
    double requests = 0;

    for (size_t r = 0; r < dataset->replicate_count[side]; r++)
        requests += MAX_OF(dataset->replicates[side][r].requests, 1);
    for (size_t r = 0; r < dataset->replicate_count[side]; r++) {
        const struct replicate *replicate = &dataset->replicates[side][r];

        for (size_t i = 0; i < replicate->cost_count; i++)
            stacks[replicate->costs[i].stack].rise +=
                (side == SIDE_BASELINE ? -1 : 1) * replicate->costs[i].value / requests;
    }
}

static struct stack_state *describe_stacks(const struct package_updates *updates,
                                           const struct dataset *dataset,
                                           const struct function_facts *facts, uint32_t function)
{
    struct stack_state *stacks = xcalloc(dataset->stack_count, sizeof(*stacks));
    AUTO_FREE struct stack_state *leaves = xcalloc(dataset->function_count, sizeof(*leaves));

    for (size_t f = 0; f < dataset->function_count; f++)
        leaves[f].update = package_updates_find(updates, &dataset->functions[f]);
    stacks[0] = (struct stack_state){function == NO_FUNCTION, .caller = NO_FUNCTION};
    for (size_t s = 1; s < dataset->stack_count; s++) {
        uint32_t leaf = dataset->nodes[s].function;
        struct stack_state *stack = &stacks[s];

        *stack = stacks[dataset->nodes[s].parent];
        stack->holds_function |= leaf == function;
        if (facts[leaf].origin == ORIGIN_OWN)
            *stack = (struct stack_state){stack->holds_function, .caller = leaf};
        else if (!stack->update)
            stack->update = leaves[leaf].update;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_rises(stacks, dataset, side);
    return stacks;
}

static size_t find_largest(const double *values, size_t count)
{
    size_t largest = 0;

    for (size_t i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

struct package_rise package_rise_find(const struct package_updates *updates,
                                      const struct dataset *dataset,
                                      const struct function_facts *facts, uint32_t function)
{
    if (!updates->count || !dataset->function_count)
        return (struct package_rise){NULL, NO_FUNCTION};

    AUTO_FREE struct stack_state *stacks = describe_stacks(updates, dataset, facts, function);
    AUTO_FREE double *by_update = xcalloc(updates->count, sizeof(double));
    AUTO_FREE double *by_caller = xcalloc(dataset->function_count, sizeof(double));
    double rise = 0;

    for (size_t s = 0; s < dataset->stack_count; s++) {
        rise += stacks[s].holds_function ? stacks[s].rise : 0;
        if (stacks[s].holds_function && stacks[s].update)
            by_update[stacks[s].update - updates->items] += stacks[s].rise;
    }

    size_t update = find_largest(by_update, updates->count);

    if (rise <= 0 || by_update[update] < rise / 2)
        return (struct package_rise){NULL, NO_FUNCTION};
    for (size_t s = 0; s < dataset->stack_count; s++)
        if (stacks[s].holds_function && stacks[s].update == &updates->items[update] &&
            stacks[s].caller != NO_FUNCTION)
            by_caller[stacks[s].caller] += stacks[s].rise;

    uint32_t caller = (uint32_t)find_largest(by_caller, dataset->function_count);

    return (struct package_rise){&updates->items[update],
                                 by_caller[caller] > 0 ? caller : NO_FUNCTION};
}
