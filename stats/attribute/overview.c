#include "stats/attribute/overview.h"

#include <math.h>

#include "stats/model/ranking.h"
#include "stats/test/estimate.h"
#include "stats/test/hypothesis.h"
#include "util/alloc.h"

enum { MOST_ROWS = 300, MOST_FLAME_NODES = 5000 };

/* Half of the rows go by self cost, or callers would crowd the busy functions out. */
static size_t choose_rows(const struct model *model, struct ranked *order)
{
    size_t count = model->dataset->function_count;
    AUTO_FREE bool *is_busy = xcalloc(count, sizeof(*is_busy));

    for (uint32_t function = 0; function < count; function++)
        order[function] = (struct ranked){
            costs_larger(model->by_function[function][MEASURE_SELF].mean), function};
    for (size_t i = keep_largest(order, count, MOST_ROWS / 2, 0); i-- > 0;)
        is_busy[order[i].number] = true;
    for (uint32_t function = 0; function < count; function++)
        order[function] = (struct ranked){
            is_busy[function] ? INFINITY
                              : costs_larger(model->by_function[function][MEASURE_INCLUSIVE].mean),
            function};

    size_t kept = keep_largest(order, count, MOST_ROWS, 0);

    for (size_t i = 0; i < kept; i++)
        order[i].value = costs_larger(model->by_function[order[i].number][MEASURE_INCLUSIVE].mean);
    return keep_largest(order, kept, kept, 0);
}

static bool is_significant(const struct test_family families[2], struct subject subject)
{
    const struct moments *moments =
        &families->model->by_function[subject.function][subject.measure];

    return fmin(test_function(&families[0], subject, moments).q,
                test_function(&families[1], subject, moments).q) <= FALSE_ALARM_RATE;
}

void overview_list_functions(const struct model *model, struct comparison *comparison)
{
    AUTO_FREE struct ranked *order = xcalloc(model->dataset->function_count, sizeof(*order));
    struct test_family families[2];

    family_init(&families[0], model, RISE);
    family_init(&families[1], model, FALL);
    comparison->function_count = choose_rows(model, order);
    comparison->functions =
        arena_alloc(&comparison->arena, comparison->function_count, sizeof(*comparison->functions));
    for (size_t i = 0; i < comparison->function_count; i++) {
        struct function_row *row = &comparison->functions[i];

        row->function = order[i].number;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            row->estimates[measure] =
                estimate_function(model, (struct subject){row->function, measure},
                                  &model->by_function[row->function][measure]);
            row->is_significant[measure] = is_significant(
                families, model_tested_as(model, (struct subject){row->function, measure}));
        }
    }
    family_release(&families[0]);
    family_release(&families[1]);
}

static float width_of(struct node_costs costs)
{
    return MAX_OF(costs.side[SIDE_BASELINE], costs.side[SIDE_CANDIDATE]);
}

/* A caller is at least as wide as its callee, so what is wider than the result is a tree. */
static double narrowest_width(const struct node_costs *subtrees, size_t count)
{
    static const double invisible = 2e-5;
    double least = invisible * width_of(subtrees[0]);
    AUTO_FREE struct ranked *widths = NULL;
    size_t found = 0, capacity = 0;

    for (uint32_t stack = 1; stack < count; stack++)
        if (width_of(subtrees[stack]) > least)
            *ARRAY_PUSH(widths, found, capacity) =
                (struct ranked){width_of(subtrees[stack]), stack};
    if (found <= MOST_FLAME_NODES)
        return least;
    keep_largest(widths, found, 0, 0);
    return widths[MOST_FLAME_NODES].value;
}

void overview_draw_flame(const struct model *model, struct comparison *comparison)
{
    const struct dataset *dataset = model->dataset;
    struct calltree raw = {.nodes = (struct dataset_node *)dataset->nodes,
                           .count = (uint32_t)MAX_OF(dataset->stack_count, 1)};
    AUTO_FREE struct node_costs *subtrees = xcalloc(raw.count, sizeof(*subtrees));
    AUTO_FREE uint16_t *place = xcalloc(raw.count, sizeof(*place)); /* from 1 */

    pool_costs(NULL, model->scale, (struct sample_filter){0}, subtrees);
    calltree_accumulate(&raw, subtrees);

    double narrowest = narrowest_width(subtrees, raw.count);

    comparison->flame =
        arena_alloc(&comparison->arena, MOST_FLAME_NODES, sizeof(*comparison->flame));
    for (uint32_t stack = 1; stack < raw.count; stack++) {
        uint32_t caller = raw.nodes[stack].parent;

        if (width_of(subtrees[stack]) <= narrowest || (caller && !place[caller]))
            continue;

        struct flame_entry *node = &comparison->flame[comparison->flame_count++];

        place[stack] = (uint16_t)comparison->flame_count;
        *node = (struct flame_entry){place[caller] - 1, raw.nodes[stack].function};
        for (int side = 0; side < SIDE_COUNT; side++) {
            node->self[side] = subtrees[stack].side[side];
            if (caller)
                comparison->flame[node->parent].self[side] =
                    fmax(comparison->flame[node->parent].self[side] - node->self[side], 0);
        }
    }
}
