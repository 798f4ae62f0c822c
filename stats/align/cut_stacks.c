#include "stats/align/cut_stacks.h"

#include "stats/model/moments.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

/* A function's cost on both sides together. */
struct occurrences {
    double at_cut, whole, heaviest;
    uint32_t heaviest_callers;
};

static bool has_cut_root(const struct dataset *dataset)
{
    for (uint32_t stack = 1; stack < dataset->stack_count; stack++)
        if (stack_is_cut_root(dataset, stack))
            return true;
    return false;
}

uint32_t *cut_stacks_find_callers(const struct dataset *dataset, const struct scale *scale)
{
    if (!has_cut_root(dataset))
        return NULL;

    struct calltree raw = {.nodes = dataset->nodes, .count = (uint32_t)dataset->stack_count};
    AUTO_FREE struct node_costs *subtrees = xcalloc(raw.count, sizeof(*subtrees));
    AUTO_FREE bool *is_cut = xcalloc(raw.count, sizeof(*is_cut));
    AUTO_FREE struct occurrences *seen = xcalloc(dataset->function_count, sizeof(*seen));
    uint32_t *callers = xcalloc(dataset->function_count, sizeof(*callers));

    pool_costs(NULL, scale, (struct sample_filter){0}, subtrees);
    calltree_accumulate(&raw, subtrees);
    for (uint32_t stack = 1; stack < raw.count; stack++) {
        struct dataset_node frame = raw.nodes[stack];
        struct occurrences *of = &seen[frame.function];
        double cost = subtrees[stack].side[SIDE_BASELINE] + subtrees[stack].side[SIDE_CANDIDATE];

        is_cut[stack] = is_cut[frame.parent] || stack_is_cut_root(dataset, stack);
        of->at_cut += stack_is_cut_root(dataset, frame.parent) ? cost : 0;
        of->whole += is_cut[stack] ? 0 : cost;
        if (!is_cut[stack] && cost > of->heaviest) {
            of->heaviest = cost;
            of->heaviest_callers = frame.parent;
        }
    }
    for (size_t function = 0; function < dataset->function_count; function++) {
        const struct occurrences *of = &seen[function];
        bool is_certain = of->whole > LEAST_WHOLE_PART * of->at_cut &&
                          of->heaviest >= DOMINANT_PATH_PART * of->whole;

        callers[function] = is_certain ? of->heaviest_callers : NO_NODE;
    }
    return callers;
}
