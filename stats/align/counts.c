#include "stats/align/counts.h"

#include <math.h>

#include "stats/model/moments.h"
#include "util/alloc.h"
#include "util/intern.h"

static double added(struct costs costs, struct costs service)
{
    return (costs.side[SIDE_CANDIDATE] - costs.side[SIDE_BASELINE]) / service.side[SIDE_BASELINE];
}

static struct count_change *match_by_name(const struct dataset *counts, const function_costs *sums,
                                          struct costs service, const struct dataset *dataset)
{
    struct count_change *changes = xcalloc(dataset->function_count + 1, sizeof(*changes));
    AUTO_FREE struct count_change *by_name = xcalloc(counts->function_count, sizeof(*by_name));
    struct intern_table names = {0};

    for (size_t i = 0; i < counts->function_count; i++) {
        uint32_t name = intern_add_text(&names, counts->functions[i].name);

        by_name[name].self += added(sums[i][MEASURE_SELF], service);
        by_name[name].inclusive += added(sums[i][MEASURE_INCLUSIVE], service);
    }
    for (size_t i = 0; i < dataset->function_count; i++) {
        uint32_t name = intern_find_text(&names, dataset->functions[i].name);

        changes[i] = name == INTERN_ABSENT ? (struct count_change){NAN, NAN} : by_name[name];
    }
    changes[dataset->function_count] =
        (struct count_change){added(service, service), added(service, service)};
    intern_release(&names);
    return changes;
}

struct count_change *counts_compare(const struct dataset *counts, const struct dataset *dataset)
{
    AUTO_STRLIST warnings = {0};
    struct error unusable;
    struct scale scale;
    struct calltree tree;
    struct count_change *changes = NULL;

    if (scale_init(&scale, DESIGN_PAIRED, counts, &warnings, &unusable) < 0) {
        scale_release(&scale);
        return NULL;
    }
    calltree_init(&tree, counts, (struct calltree_rules){0});

    AUTO_FREE struct node_costs *costs = xcalloc(tree.count, sizeof(*costs));
    AUTO_FREE function_costs *sums = xcalloc(counts->function_count, sizeof(*sums));
    struct costs service =
        moments_of_set(&tree, &scale, (struct sample_filter){0}, NULL, NULL).mean;

    pool_costs(&tree, &scale, (struct sample_filter){0}, costs);
    calltree_sum(&tree, costs, sums);
    if (service.side[SIDE_BASELINE] > 0 && service.side[SIDE_CANDIDATE] > 0)
        changes = match_by_name(counts, sums, service, dataset);
    calltree_release(&tree);
    scale_release(&scale);
    return changes;
}
