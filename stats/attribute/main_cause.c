#include "stats/attribute/main_cause.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

struct function_rise {
    double rise;    /* with its callees */
    uint32_t stack; /* through it, the one that rose most */
    size_t depth;   /* there, from 1 */
    uint32_t seen_in;
};

/* The caller frees the array, which is by stack. */
static double *stack_rises(const struct dataset *dataset)
{
    double *rises = xcalloc(dataset->stack_count, sizeof(*rises));

    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < dataset->replicate_count[side]; i++) {
            const struct replicate *replicate = &dataset->replicates[side][i];
            double factor = (side == SIDE_CANDIDATE ? 1 : -1) /
                            (replicate->requests > 0 ? replicate->requests : 1) /
                            (double)dataset->replicate_count[side];

            for (size_t k = 0; k < replicate->cost_count; k++)
                rises[replicate->costs[k].stack] += factor * replicate->costs[k].value;
        }
    }
    return rises;
}

/* Returns the sum over all stacks. */
static double sum_by_function(const struct dataset *dataset, struct function_rise *sums)
{
    AUTO_FREE double *rises = stack_rises(dataset);
    uint32_t functions[DATASET_MAX_DEPTH];
    double total = 0;

    for (uint32_t stack = 1; stack < dataset->stack_count; stack++) {
        size_t depth = rises[stack] != 0 ? dataset_stack(dataset, stack, functions) : 0;

        total += rises[stack];
        for (size_t i = 0; i < depth; i++) {
            struct function_rise *sum = &sums[functions[i]];

            if (sum->seen_in == stack)
                continue;
            sum->seen_in = stack;
            sum->rise += rises[stack];
            if (!sum->stack || rises[stack] > rises[sum->stack]) {
                sum->stack = stack;
                sum->depth = i + 1;
            }
        }
    }
    return total;
}

static bool is_better(struct function_facts facts, size_t depth, const struct finding *best)
{
    if (best->subject.function == NO_FUNCTION)
        return true;
    if ((facts.edit == EDIT_FUNCTION) != (best->facts.edit == EDIT_FUNCTION))
        return facts.edit == EDIT_FUNCTION;
    return depth > best->path_length;
}

bool main_cause_find(const struct dataset *dataset, const struct function_facts *facts,
                     double known_rise, struct finding *cause, struct arena *arena)
{
    AUTO_FREE struct function_rise *sums = xcalloc(dataset->function_count, sizeof(*sums));
    double total = sum_by_function(dataset, sums);
    uint32_t path[DATASET_MAX_DEPTH];

    *cause =
        (struct finding){.subject = {NO_FUNCTION, MEASURE_INCLUSIVE}, .moved_from = NO_FUNCTION};
    if (!(total > 0 && total >= HALF_OF_RISE * known_rise))
        return false;
    for (uint32_t function = 0; function < dataset->function_count; function++) {
        if (dataset->functions[function].kind != FUNCTION_NAMED ||
            facts[function].origin == ORIGIN_LIBRARY ||
            sums[function].rise < HALF_OF_RISE * fmin(total, known_rise) ||
            !is_better(facts[function], sums[function].depth, cause))
            continue;
        cause->subject.function = function;
        cause->facts = facts[function];
        cause->path_length = sums[function].depth;
    }
    if (cause->subject.function == NO_FUNCTION)
        return false;
    dataset_stack(dataset, sums[cause->subject.function].stack, path);
    cause->path = arena_copy(arena, path, cause->path_length * sizeof(*path));
    return true;
}
