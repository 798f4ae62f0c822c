#include "stats/align/tail_calls.h"

#include "stats/model/tuning.h"
#include "util/alloc.h"

static bool is_only_on(struct node_costs costs, int side)
{
    return costs.side[!side] < ABSENT_PART * costs.side[side];
}

/* Whether only the other side makes the same call, at a like cost, from one frame further out. */
static bool has_counterpart(const struct dataset *dataset, const struct node_costs *costs,
                            size_t stack, int side)
{
    struct dataset_node call = dataset->nodes[stack];

    for (size_t other = 1; other < dataset->stack_count; other++)
        if (dataset->nodes[other].function == call.function &&
            dataset->nodes[other].parent == dataset->nodes[call.parent].parent)
            return is_only_on(costs[other], !side) &&
                   2 * costs[other].side[!side] > costs[stack].side[side] &&
                   2 * costs[stack].side[side] > costs[other].side[!side];
    return false;
}

void tail_calls_unfold(struct model *model)
{
    const struct dataset *dataset = model->dataset;
    AUTO_FREE struct node_costs *costs = xcalloc(dataset->stack_count, sizeof(*costs));

    pool_costs(NULL, &model->totals, (struct sample_filter){0}, costs);
    for (size_t stack = dataset->stack_count; stack-- > 1;)
        node_costs_add(&costs[dataset->nodes[stack].parent], costs[stack]);
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        struct dataset_node call = dataset->nodes[stack];

        if (!call.parent || !model->is_folded[call.function] ||
            !model_is_edited(model, dataset->nodes[call.parent].function))
            continue;
        /* A caller that only one side has is left to the search for moves. */
        for (int side = 0; side < SIDE_COUNT; side++)
            if (costs[stack].side[side] > model->input->policy->floor / 2 * costs[0].side[side] &&
                is_only_on(costs[stack], side) && !is_only_on(costs[call.parent], side) &&
                has_counterpart(dataset, costs, stack, side))
                model->is_folded[call.function] = false;
    }
}
