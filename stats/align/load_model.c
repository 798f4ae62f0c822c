#include "stats/align/load_model.h"

#include "profile/identity/origin.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

struct cost_parts {
    const struct dataset *dataset;
    const struct calltree *tree;
    struct node_costs *by_stack;
    double *parts; /* by stack: how much of its cost the next sum takes */
};

/* Returns the service's sum. */
static struct costs sum_parts(const struct cost_parts *sums_of, function_costs *sums)
{
    const struct calltree *tree = sums_of->tree;
    AUTO_FREE struct node_costs *costs = xcalloc(tree->count, sizeof(*costs));
    struct costs service = {0};

    for (size_t stack = 1; stack < sums_of->dataset->stack_count; stack++)
        for (int side = 0; side < SIDE_COUNT; side++)
            costs[tree->of_stack[stack]].side[side] +=
                (float)sums_of->parts[stack] * sums_of->by_stack[stack].side[side];
    calltree_sum(tree, costs, sums);
    costs_add(&service, costs[0]);
    return service;
}

static void take_kernel(const struct cost_parts *sums_of)
{
    const struct dataset *dataset = sums_of->dataset;

    for (size_t stack = 1; stack < dataset->stack_count; stack++)
        sums_of->parts[stack] =
            dataset->functions[dataset->nodes[stack].function].kind == FUNCTION_KERNEL;
}

static void take_load(const struct cost_parts *sums_of, const function_costs *wholes,
                      double service)
{
    const struct dataset *dataset = sums_of->dataset;
    AUTO_FREE double *coldness = xcalloc(dataset->function_count, sizeof(*coldness));
    AUTO_FREE bool *schedules = xcalloc(dataset->function_count, sizeof(*schedules));
    AUTO_FREE bool *is_scheduling = xcalloc(dataset->stack_count, sizeof(*is_scheduling));

    for (size_t i = 0; i < dataset->function_count; i++) {
        const struct dataset_function *function = &dataset->functions[i];
        bool may_loop = function->kind == FUNCTION_NAMED && !function_is_system_call(function);
        double share = may_loop ? wholes[i][MEASURE_SELF].side[SIDE_BASELINE] / service : 0;

        coldness[i] = 1 / (1 + share / HALF_WARM_SHARE);
        schedules[i] = function_is_scheduler(function);
    }
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        struct dataset_node frame = dataset->nodes[stack];

        is_scheduling[stack] = is_scheduling[frame.parent] || schedules[frame.function];
        sums_of->parts[stack] = is_scheduling[stack] ? 1 : coldness[frame.function];
    }
}

static double part_of(struct costs part, struct costs whole)
{
    return costs_larger(whole) > 0 ? costs_larger(part) / costs_larger(whole) : 0;
}

struct exposure exposure_measure(const struct dataset *dataset, const struct calltree *tree,
                                 const struct scale *scale,
                                 struct exposure (*exposures)[FUNCTION_MEASURES])
{
    size_t count = dataset->function_count;
    AUTO_FREE struct node_costs *by_stack = xcalloc(dataset->stack_count, sizeof(*by_stack));
    AUTO_FREE double *parts = xcalloc(dataset->stack_count, sizeof(*parts));
    AUTO_FREE function_costs *wholes = xcalloc(count, sizeof(*wholes));
    AUTO_FREE function_costs *in_kernel = xcalloc(count, sizeof(*in_kernel));
    AUTO_FREE function_costs *by_load = xcalloc(count, sizeof(*by_load));
    struct cost_parts sums_of = {dataset, tree, by_stack, parts};
    struct exposure service;

    pool_costs(NULL, scale, (struct sample_filter){0}, by_stack);
    for (size_t stack = 1; stack < dataset->stack_count; stack++)
        parts[stack] = 1;

    struct costs total = sum_parts(&sums_of, wholes);

    take_kernel(&sums_of);
    service.kernel = part_of(sum_parts(&sums_of, in_kernel), total);
    take_load(&sums_of, wholes, costs_larger(total));
    service.load = part_of(sum_parts(&sums_of, by_load), total);
    for (size_t function = 0; function < count; function++)
        for (int i = 0; i < FUNCTION_MEASURES; i++)
            exposures[function][i] =
                (struct exposure){part_of(in_kernel[function][i], wholes[function][i]),
                                  part_of(by_load[function][i], wholes[function][i])};
    return service;
}
