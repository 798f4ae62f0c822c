#include "stats/evidence.h"

#include <math.h>
#include <stdlib.h>

#include "stats/blame.h"
#include "util/alloc.h"

enum { MOST_CALLEES = 5, MOST_PAYERS = 8, MOST_ROWS = 300, MOST_FLAME_NODES = 5000 };
static const double NOTABLE_PART = 0.05;

struct ranked {
    double value;
    uint32_t number;
};

static int by_falling_value(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;

    return x->value != y->value ? (x->value < y->value) - (x->value > y->value)
                                : (x->number > y->number) - (x->number < y->number);
}

/* Sorts, and gives how many of the first `most` are above `least`. */
static size_t keep_largest(struct ranked *items, size_t count, size_t most, double least)
{
    size_t kept = 0;

    qsort(items, count, sizeof(*items), by_falling_value);
    while (kept < MIN_OF(count, most) && items[kept].value > least)
        kept++;
    return kept;
}

static void add_path(const struct trial *trial, const struct view *view, struct finding *finding,
                     struct arena *arena)
{
    const struct dataset_node *nodes = view->study->tree.nodes;
    uint32_t last = blame_main_node(trial, view, finding->subject.function);
    size_t length = 0;

    for (uint32_t node = last; node; node = nodes[node].parent)
        length++;

    uint32_t *path = arena_alloc(arena, length, sizeof(*path));

    finding->path = path;
    finding->path_length = length;
    for (uint32_t node = last; node; node = nodes[node].parent)
        path[--length] = nodes[node].function;
}

static void add_callees(const struct trial *trial, const struct view *view, struct finding *finding,
                        struct arena *arena)
{
    size_t count = view->study->tree.function_count;
    AUTO_FREE struct ranked *rises = xcalloc(count, sizeof(*rises));
    double whole = fabs(finding->estimate.candidate - finding->estimate.baseline);

    for (uint32_t function = 0; function < count; function++) {
        const double *cost = view->slice[function][MEASURE_SELF].side;

        rises[function] = (struct ranked){
            (double)trial->direction * (cost[SIDE_CANDIDATE] - cost[SIDE_BASELINE]), function};
    }
    finding->callee_count = keep_largest(rises, count, MOST_CALLEES, NOTABLE_PART * whole);

    struct callee *callees = arena_alloc(arena, finding->callee_count, sizeof(*callees));

    for (size_t i = 0; i < finding->callee_count; i++)
        callees[i] = (struct callee){rises[i].number, (double)trial->direction * rises[i].value};
    finding->callees = callees;
}

static void add_payers(const struct trial *trial, const struct view *view,
                       const struct scale *scale, struct finding *finding, struct arena *arena)
{
    const struct study *study = view->study;
    struct estimate estimates[MOST_LABELS];
    struct ranked rises[MOST_LABELS];

    for (uint32_t i = 0; i < study->label_count; i++) {
        struct filter filter = {view->filter.excluded, study->labels[i]};
        struct moments moments = ledger_measure_set(&study->tree, scale, filter, view->set, NULL);

        estimates[i] = estimate_function(study, finding->subject, &moments);
        rises[i] = (struct ranked){
            trial->direction == RISE ? estimates[i].rise_low : -estimates[i].rise_high, i};
    }
    finding->payer_count = keep_largest(rises, study->label_count, MOST_PAYERS, 0);

    struct payer *payers = arena_alloc(arena, finding->payer_count, sizeof(*payers));

    for (size_t i = 0; i < finding->payer_count; i++)
        payers[i] = (struct payer){study->labels[rises[i].number], estimates[rises[i].number]};
    finding->payers = payers;
}

void evidence_gather(const struct trial *trial, struct view *view, struct finding *finding,
                     struct arena *arena)
{
    const struct study *study = view->study;
    bool is_total = finding->subject.measure == MEASURE_TOTAL;
    const struct scale *scale = is_total && !finding->label ? &study->totals : study->scale;
    double *rounds[SIDE_COUNT];

    view_slice(view, finding->subject);
    if (!is_total)
        add_path(trial, view, finding, arena);
    if (finding->subject.measure != MEASURE_SELF)
        add_callees(trial, view, finding, arena);
    if (!finding->label)
        add_payers(trial, view, scale, finding, arena);
    for (int side = 0; side < SIDE_COUNT; side++)
        finding->rounds[side] = rounds[side] =
            arena_alloc(arena, scale->sides[side].count, sizeof(double));
    ledger_measure_set(&study->tree, scale, view->filter, view->set, rounds);
}

/* Half of the rows go by self cost, or callers would crowd the busy functions out. */
static size_t choose_rows(const struct study *study, struct ranked *order)
{
    size_t count = study->dataset->function_count;
    AUTO_FREE bool *is_busy = xcalloc(count, sizeof(*is_busy));

    for (uint32_t function = 0; function < count; function++)
        order[function] =
            (struct ranked){costs_larger(study->ledger[function][MEASURE_SELF].mean), function};
    for (size_t i = keep_largest(order, count, MOST_ROWS / 2, 0); i-- > 0;)
        is_busy[order[i].number] = true;
    for (uint32_t function = 0; function < count; function++)
        order[function] = (struct ranked){
            is_busy[function] ? INFINITY
                              : costs_larger(study->ledger[function][MEASURE_INCLUSIVE].mean),
            function};

    size_t kept = keep_largest(order, count, MOST_ROWS, 0);

    for (size_t i = 0; i < kept; i++)
        order[i].value = costs_larger(study->ledger[order[i].number][MEASURE_INCLUSIVE].mean);
    return keep_largest(order, kept, kept, 0);
}

static bool is_significant(const struct trial trials[2], struct subject subject)
{
    const struct moments *moments = &trials->study->ledger[subject.function][subject.measure];

    return fmin(trial_function(&trials[0], subject, moments).q,
                trial_function(&trials[1], subject, moments).q) <= FALSE_ALARM_RATE;
}

void evidence_list_functions(const struct study *study, struct judgement *judgement)
{
    AUTO_FREE struct ranked *order = xcalloc(study->dataset->function_count, sizeof(*order));
    struct trial trials[2];

    trial_init(&trials[0], study, RISE);
    trial_init(&trials[1], study, FALL);
    judgement->function_count = choose_rows(study, order);
    judgement->functions =
        arena_alloc(&judgement->arena, judgement->function_count, sizeof(*judgement->functions));
    for (size_t i = 0; i < judgement->function_count; i++) {
        struct function_row *row = &judgement->functions[i];

        row->function = order[i].number;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            row->estimates[measure] =
                estimate_function(study, (struct subject){row->function, measure},
                                  &study->ledger[row->function][measure]);
            row->is_significant[measure] = is_significant(
                trials, trial_tested_as(study, (struct subject){row->function, measure}));
        }
    }
    trial_release(&trials[0]);
    trial_release(&trials[1]);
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

void evidence_draw_flame(const struct study *study, struct judgement *judgement)
{
    const struct dataset *dataset = study->dataset;
    struct calltree raw = {.nodes = (struct dataset_node *)dataset->nodes,
                           .count = (uint32_t)MAX_OF(dataset->stack_count, 1)};
    AUTO_FREE struct node_costs *subtrees = xcalloc(raw.count, sizeof(*subtrees));
    AUTO_FREE uint16_t *place = xcalloc(raw.count, sizeof(*place)); /* from 1 */

    ledger_pool(NULL, study->scale, (struct filter){0}, subtrees);
    calltree_accumulate(&raw, subtrees);

    double narrowest = narrowest_width(subtrees, raw.count);

    judgement->flame = arena_alloc(&judgement->arena, MOST_FLAME_NODES, sizeof(*judgement->flame));
    for (uint32_t stack = 1; stack < raw.count; stack++) {
        uint32_t caller = raw.nodes[stack].parent;

        if (width_of(subtrees[stack]) <= narrowest || (caller && !place[caller]))
            continue;

        struct flame_node *node = &judgement->flame[judgement->flame_count++];

        place[stack] = (uint16_t)judgement->flame_count;
        *node = (struct flame_node){place[caller] - 1, raw.nodes[stack].function};
        for (int side = 0; side < SIDE_COUNT; side++) {
            node->self[side] = subtrees[stack].side[side];
            if (caller)
                judgement->flame[node->parent].self[side] =
                    fmax(judgement->flame[node->parent].self[side] - node->self[side], 0);
        }
    }
}
