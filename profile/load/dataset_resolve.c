#include "profile/load/dataset_resolve.h"

#include <math.h>
#include <stdlib.h>

#include "profile/function_pattern.h"
#include "profile/identity/inlining.h"
#include "profile/identity/match.h"
#include "profile/identity/renames.h"
#include "profile/identity/role.h"
#include "profile/identity/scopes.h"
#include "util/text.h"

/* What a function does to the stacks through it, and so the flags of a stack. */
enum { IS_FOCUSED = 1, IS_DROPPED = 2, HAS_ENDED = 4 };

struct dataset_resolver {
    struct dataset *dataset;
    struct raw_dataset *raw;
    uint32_t *function_of_symbol;
    bool *is_hidden;        /* by symbol */
    enum frame_role *roles; /* by function */
    uint8_t *effects;       /* by function */
    uint32_t *new_nodes;    /* by raw node */
    uint8_t *states;        /* by raw node */
};

static void apply_renames(struct parsed_name *names, size_t count, const struct strlist *rules,
                          struct dataset *dataset, struct arena *scratch)
{
    for (size_t i = 0; i + 1 < rules->count; i += 2) {
        bool was_used = false;

        for (size_t s = 0; s < count; s++) {
            const char *name = function_pattern_rename(rules->items[i], rules->items[i + 1],
                                                       names[s].name, scratch);

            /* Without its details it joins every function of the new name. */
            if (name)
                names[s] = (struct parsed_name){.name = name, .file = ""};
            was_used |= name != NULL;
        }
        if (!was_used)
            strlist_addf_once(&dataset->warnings, "no function matches the rename rule '%s'",
                              rules->items[i]);
    }
}

/* A profile that has the kernel as one frame compares only with others that do. */
static void collapse_kernel_frames(struct parsed_name *names, size_t count)
{
    bool has_plain_kernel = false;

    for (size_t s = 0; s < count; s++)
        has_plain_kernel |= names[s].kind == FUNCTION_KERNEL;
    for (size_t s = 0; has_plain_kernel && s < count; s++)
        if (names[s].is_in_kernel && frame_role(names[s].name, FAMILY_CPU) != ROLE_IDLE)
            names[s] = (struct parsed_name){
                .name = PROFILE_KERNEL_FRAME, .file = "", .kind = FUNCTION_KERNEL};
}

/*
 * Pyroscope puts "other" for the small subtrees that it cuts. Unlike a program's function of that
 * name, it has no file and no callees.
 */
static void mark_store_cuts(const struct raw_dataset *raw, struct parsed_name *names)
{
    const struct dataset_node *nodes = raw->tree.nodes;
    AUTO_FREE bool *has_callees = xcalloc(raw->symbols.count, sizeof(*has_callees));

    for (size_t n = 1; n < raw->tree.count; n++)
        if (nodes[n].parent != 0)
            has_callees[nodes[nodes[n].parent].function] = true;
    for (size_t s = 0; s < raw->symbols.count; s++)
        if (!has_callees[s] && !*names[s].file && text_equal(names[s].name, "other"))
            names[s].kind = FUNCTION_CUT;
}

static void hide_one_sided_inlining(struct dataset_resolver *resolver,
                                    const struct matching *matching)
{
    const struct symbol_table *symbols = &resolver->raw->symbols;

    resolver->is_hidden = xcalloc(symbols->count, sizeof(bool));
    if (!inlining_is_one_sided(symbols, matching))
        return;
    for (size_t s = 0; s < symbols->count; s++)
        resolver->is_hidden[s] = symbols->items[s].is_inlined;
    strlist_add(&resolver->dataset->warnings,
                "only one side shows inlined functions, so their cost counts as their callers'");
}

static void follow_renames(struct dataset_resolver *resolver, struct matching *matching,
                           struct arena *arena)
{
    const struct raw_dataset *raw = resolver->raw;
    const struct raw_replicate *end = raw->replicates + raw->replicate_count;
    double totals[SIDE_COUNT] = {0};

    for (const struct raw_replicate *each = raw->replicates; each < end; each++)
        for (size_t i = 0; i < each->replicate->cost_count; i++)
            totals[each->side] += fabs(each->replicate->costs[i].value);
    if (totals[SIDE_BASELINE] == 0 || totals[SIDE_CANDIDATE] == 0)
        return;

    AUTO_FREE float *shares = xcalloc(raw->tree.count, sizeof(*shares));

    for (const struct raw_replicate *each = raw->replicates; each < end; each++) {
        const struct dataset_cost *costs = each->replicate->costs;

        for (size_t i = 0; i < each->replicate->cost_count; i++)
            shares[costs[i].stack] += (float)(fabs(costs[i].value) / totals[each->side]);
    }
    renames_apply(matching, &raw->symbols, &raw->tree, shares, arena, &resolver->dataset->warnings);
}

static void identify_functions(struct dataset_resolver *resolver, const struct selection *selection,
                               struct arena *arena)
{
    const struct symbol_table *symbols = &resolver->raw->symbols;
    AUTO_FREE struct parsed_name *names = xcalloc(symbols->count, sizeof(*names));
    struct arena scratch = {0};

    for (size_t s = 0; s < symbols->count; s++)
        names[s] = selection->is_raw ? name_verbatim(&symbols->items[s].raw)
                                     : name_parse(&symbols->items[s].raw, &scratch);
    collapse_kernel_frames(names, symbols->count);
    mark_store_cuts(resolver->raw, names);
    scopes_complete(symbols, names);
    apply_renames(names, symbols->count, &selection->renames, resolver->dataset, &scratch);

    struct matching matching = match_symbols(symbols, names, arena);

    if (!selection->is_raw)
        follow_renames(resolver, &matching, arena);
    resolver->dataset->functions = matching.functions;
    resolver->dataset->function_count = matching.function_count;
    resolver->function_of_symbol = matching.function_of_symbol;
    hide_one_sided_inlining(resolver, &matching);
    arena_release(&scratch);
}

static void mark_patterns(struct dataset_resolver *resolver, const struct strlist *patterns,
                          uint8_t effect, const char *flag)
{
    struct dataset *dataset = resolver->dataset;
    AUTO_FREE bool *matches = xcalloc(dataset->function_count, sizeof(bool));

    for (size_t i = 0; i < patterns->count; i++)
        if (!function_pattern_mark(patterns->items[i], dataset->functions, dataset->function_count,
                                   matches))
            strlist_addf_once(&dataset->warnings, "no function matches %s '%s'", flag,
                              patterns->items[i]);
    for (size_t f = 0; f < dataset->function_count; f++)
        if (matches[f])
            resolver->effects[f] |= effect;
}

static void assign_roles(struct dataset_resolver *resolver, const struct selection *selection)
{
    const struct dataset *dataset = resolver->dataset;

    resolver->roles = xcalloc(dataset->function_count, sizeof(*resolver->roles));
    resolver->effects = xcalloc(dataset->function_count, sizeof(*resolver->effects));
    for (size_t f = 0; f < dataset->function_count && !selection->is_raw; f++) {
        resolver->roles[f] = frame_role(dataset->functions[f].name, resolver->raw->family);
        if (resolver->roles[f] == ROLE_IDLE)
            resolver->effects[f] = IS_DROPPED;
        else if (resolver->roles[f] == ROLE_TOOL)
            resolver->effects[f] = HAS_ENDED;
    }
    mark_patterns(resolver, &selection->focus, IS_FOCUSED, "--focus");
    mark_patterns(resolver, &selection->ignore, IS_DROPPED, "--ignore");
}

/* Folded perf output starts each stack with the process's name, which other profilers lack. */
static void find_process_names(struct dataset_resolver *resolver)
{
    const struct dataset_node *nodes = resolver->raw->tree.nodes;

    for (size_t n = 1; n < resolver->raw->tree.count; n++) {
        uint32_t caller = nodes[n].parent;

        if (resolver->roles[resolver->function_of_symbol[nodes[n].function]] != ROLE_THREAD_ENTRY ||
            nodes[nodes[caller].parent].parent != 0)
            continue;
        for (; caller != 0; caller = nodes[caller].parent) {
            uint32_t function = resolver->function_of_symbol[nodes[caller].function];

            if (resolver->roles[function] == ROLE_PROGRAM &&
                resolver->dataset->functions[function].kind == FUNCTION_NAMED)
                resolver->roles[function] = ROLE_ROOT_LABEL;
        }
    }
}

static bool keeps_frame(const struct dataset_resolver *resolver, const struct call_tree *tree,
                        uint32_t caller, uint32_t function)
{
    enum frame_role role = resolver->roles[function];

    if (role == ROLE_GLUE || role == ROLE_NATIVE_MARKER || (role == ROLE_ROOT_LABEL && caller == 0))
        return false;
    /* A run of frames without names tells no more than one. */
    return resolver->dataset->functions[function].kind == FUNCTION_NAMED || caller == 0 ||
           tree->nodes[caller].function != function;
}

static bool is_idle_under(const struct dataset_resolver *resolver, const struct call_tree *tree,
                          uint32_t caller, uint32_t function)
{
    if (caller == 0)
        return resolver->roles[function] == ROLE_IDLE_ROOT;
    return resolver->roles[function] == ROLE_NATIVE_MARKER &&
           resolver->roles[tree->nodes[caller].function] == ROLE_BLOCKING_CALL;
}

static void rewrite_tree(struct dataset_resolver *resolver)
{
    const struct call_tree *old = &resolver->raw->tree;
    struct call_tree tree;

    call_tree_init(&tree);
    resolver->new_nodes = xcalloc(old->count, sizeof(*resolver->new_nodes));
    resolver->states = xcalloc(old->count, sizeof(*resolver->states));
    for (size_t n = 1; n < old->count; n++) {
        uint32_t function = resolver->function_of_symbol[old->nodes[n].function];
        uint32_t node = resolver->new_nodes[old->nodes[n].parent];
        uint8_t state = resolver->states[old->nodes[n].parent] | resolver->effects[function];

        if (is_idle_under(resolver, &tree, node, function))
            state |= IS_DROPPED;
        if (!(state & (IS_DROPPED | HAS_ENDED)) && !resolver->is_hidden[old->nodes[n].function] &&
            keeps_frame(resolver, &tree, node, function))
            node = call_tree_child(&tree, node, function);
        resolver->new_nodes[n] = node;
        resolver->states[n] = state;
    }
    call_tree_seal(&tree);
    resolver->dataset->nodes = tree.nodes;
    resolver->dataset->stack_count = tree.count;
}

static void rewrite_costs(const struct dataset_resolver *resolver,
                          const struct raw_replicate *source, bool needs_focus)
{
    struct replicate *replicate = source->replicate;
    size_t kept = 0;

    for (size_t i = 0; i < replicate->cost_count; i++) {
        struct dataset_cost cost = replicate->costs[i];
        uint8_t state = resolver->states[cost.stack];

        if ((state & IS_DROPPED) || (needs_focus && !(state & IS_FOCUSED)))
            continue;
        cost.stack = resolver->new_nodes[cost.stack];
        replicate->costs[kept++] = cost;
        replicate->total += cost.value;
        replicate->samples += source->sample_counts[i];
        if (source->sample_counts[i] == 0)
            replicate->unsampled += cost.value;
    }
    replicate->cost_count = kept;
}

void dataset_resolve(struct dataset *dataset, struct arena *arena, struct raw_dataset *raw,
                     const struct selection *selection)
{
    struct dataset_resolver resolver = {dataset, raw};

    identify_functions(&resolver, selection, arena);
    symbol_table_release(&raw->symbols);
    assign_roles(&resolver, selection);
    find_process_names(&resolver);
    rewrite_tree(&resolver);
    for (size_t r = 0; r < raw->replicate_count; r++)
        rewrite_costs(&resolver, &raw->replicates[r], selection->focus.count > 0);
    free(resolver.function_of_symbol);
    free(resolver.is_hidden);
    free(resolver.roles);
    free(resolver.effects);
    free(resolver.new_nodes);
    free(resolver.states);
}
