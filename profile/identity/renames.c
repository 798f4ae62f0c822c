#include "profile/identity/renames.h"

#include <stdlib.h>
#include <string.h>

static void add_costs(struct renames *renames, const struct symbol_table *symbols,
                      const struct call_tree *tree, const float *shares)
{
    const struct matching *matching = renames->matching;
    AUTO_FREE float *subtrees = xcalloc(tree->count, sizeof(*subtrees));
    AUTO_FREE uint8_t *buckets = xcalloc(matching->function_count, sizeof(*buckets));

    /* A closure among the callees may have been renumbered too, so it counts as own code. */
    for (size_t f = 0; f < matching->function_count; f++)
        if (!renames_is_closure(matching->functions[f].name))
            buckets[f] = (uint8_t)(1 + f % (RENAMES_CALLEE_BUCKETS - 1));
    for (size_t n = tree->count; n-- > 1;) {
        struct dataset_node node = tree->nodes[n];
        enum side side = symbols->items[node.function].side;
        uint32_t function = matching->function_of_symbol[node.function];
        struct function_cost *cost = &renames->costs[function][side];

        subtrees[n] += shares[n];
        subtrees[node.parent] += subtrees[n];
        cost->is_present = true;
        cost->total += subtrees[n];
        cost->by_callee[0] += shares[n];
        if (node.parent != 0) {
            uint32_t caller = matching->function_of_symbol[tree->nodes[node.parent].function];

            renames->costs[caller][side].by_callee[buckets[function]] += subtrees[n];
        }
    }
}

void renames_apply(struct matching *matching, const struct symbol_table *symbols,
                   const struct call_tree *tree, const float *shares, struct arena *arena,
                   struct strlist *warnings)
{
    size_t count = matching->function_count;
    struct renames renames = {matching, xcalloc(count, sizeof(*renames.costs)),
                              xcalloc(count, sizeof(*renames.successors)), arena, warnings};

    for (uint32_t f = 0; f < count; f++)
        renames.successors[f] = f;
    add_costs(&renames, symbols, tree, shares);
    renames_find_scopes(&renames);
    renames_find_closures(&renames);
    for (size_t s = 0; s < symbols->count; s++)
        if (symbols->items[s].side == SIDE_BASELINE)
            matching->function_of_symbol[s] = renames.successors[matching->function_of_symbol[s]];
    free(renames.costs);
    free(renames.successors);
}
