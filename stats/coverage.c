#include "stats/coverage.h"

#include <stdlib.h>

#include "stats/align/model.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

static int by_falling_share(const void *a, const void *b)
{
    const struct gap *x = a, *y = b;

    return (x->share < y->share) - (x->share > y->share);
}

/* From the stacks as they are, so that a function which the replay's sampler misnames keeps its
 * share. */
static void measure_shares(struct coverage *coverage, const struct model *model)
{
    size_t count = model->dataset->function_count;
    AUTO_FREE bool *is_folded = xcalloc(count, sizeof(*is_folded));
    struct calltree tree;

    for (uint32_t function = 0; function < count && model->input->facts; function++)
        is_folded[function] = model_is_library(model, function);
    calltree_init(&tree, model->dataset, (struct calltree_rules){.is_folded = is_folded});

    AUTO_FREE struct node_costs *costs = xcalloc(tree.count, sizeof(*costs));
    AUTO_FREE struct costs(*sums)[FUNCTION_MEASURES] = xcalloc(count, sizeof(*sums));

    pool_costs(&tree, &model->totals, (struct sample_filter){0}, costs);
    calltree_sum(&tree, costs, sums);
    coverage->shares = xcalloc(count, sizeof(*coverage->shares));
    for (size_t function = 0; function < count; function++)
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++)
            coverage->shares[function][measure] = sums[function][measure].side[SIDE_BASELINE];
    calltree_release(&tree);
}

static bool is_missed(const struct model *model, uint32_t function)
{
    const double *mean = model->by_function[function][MEASURE_INCLUSIVE].mean.side;

    return model->dataset->functions[function].kind == FUNCTION_NAMED &&
           mean[SIDE_CANDIDATE] < ABSENT_PART * mean[SIDE_BASELINE] &&
           scale_samples(model->scale, SIDE_CANDIDATE, mean[SIDE_BASELINE]) >= GAP_FEWEST_SAMPLES;
}

static size_t list_gaps(const double *shares, size_t count, struct gap **gaps)
{
    size_t found = 0;

    *gaps = xcalloc(count, sizeof(**gaps));
    for (uint32_t function = 0; function < count; function++)
        if (shares[function] >= GAP_LEAST_SHARE)
            (*gaps)[found++] = (struct gap){function, shares[function]};
    qsort(*gaps, found, sizeof(**gaps), by_falling_share);
    return found;
}

static void find_gaps(struct coverage *coverage, const struct model *model)
{
    const struct calltree *tree = &model->tree;
    AUTO_FREE struct node_costs *subtrees = xcalloc(tree->count, sizeof(*subtrees));
    AUTO_FREE bool *is_in_gap = xcalloc(tree->count, sizeof(*is_in_gap));
    AUTO_FREE double *outermost = xcalloc(tree->function_count, sizeof(*outermost));
    AUTO_FREE double *missed = xcalloc(tree->function_count, sizeof(*missed));

    for (uint32_t function = 0; function < tree->function_count; function++)
        if (is_missed(model, function))
            missed[function] =
                model->by_function[function][MEASURE_INCLUSIVE].mean.side[SIDE_BASELINE];
    pool_costs(tree, &model->totals, (struct sample_filter){0}, subtrees);
    calltree_accumulate(tree, subtrees);
    coverage->covered = 1;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        is_in_gap[node] = is_in_gap[frame.parent] || missed[frame.function] > 0;
        if (is_in_gap[node] && !is_in_gap[frame.parent]) {
            outermost[frame.function] += subtrees[node].side[SIDE_BASELINE];
            coverage->covered -= subtrees[node].side[SIDE_BASELINE];
        }
    }
    coverage->covered = MAX_OF(coverage->covered, 0);
    coverage->gap_count = list_gaps(outermost, tree->function_count, &coverage->gaps);
    coverage->unreplayed_count = list_gaps(missed, tree->function_count, &coverage->unreplayed);
}

int coverage_measure(struct coverage *coverage, const struct dataset *dataset,
                     const struct function_facts *facts, struct error *err)
{
    struct policy policy = policy_default(DESIGN_ACROSS);
    struct comparison_input input = {.design = DESIGN_ACROSS,
                                     .dataset = dataset,
                                     .policy = &policy,
                                     .facts = facts,
                                     .is_same_code = true};
    AUTO_STRLIST warnings = {0};
    struct model model;
    int status = model_init(&model, &input, &warnings, err);

    *coverage = (struct coverage){0};
    if (status == 0) {
        measure_shares(coverage, &model);
        find_gaps(coverage, &model);
    }
    model_release(&model);
    return status;
}

void coverage_release(struct coverage *coverage)
{
    free(coverage->shares);
    free(coverage->gaps);
    free(coverage->unreplayed);
}
