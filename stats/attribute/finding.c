#include "stats/attribute/finding.h"

#include <math.h>
#include <stdlib.h>

#include "stats/model/ranking.h"
#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "util/alloc.h"
#include "util/text.h"

/* What is listed. */
enum { MOST_CALLEES = 5, MOST_LABEL_COSTS = 8, MOST_MOVES_LISTED = 20 };
static const double NOTABLE_PART = 0.05, LISTED_MOVE_SHARE = 0.002, LISTED_MOVE_SAMPLES = 12;

static void add_path(const struct test_family *family, const struct residual *residual,
                     struct finding *finding, struct arena *arena)
{
    const struct dataset_node *nodes = residual->model->tree.nodes;
    uint32_t last = residual_main_node(residual, family, finding->subject.function);
    size_t length = 0;

    for (uint32_t node = last; node; node = nodes[node].parent)
        length++;

    uint32_t *path = arena_alloc(arena, length, sizeof(*path));

    finding->path = path;
    finding->path_length = length;
    for (uint32_t node = last; node; node = nodes[node].parent)
        path[--length] = nodes[node].function;
}

static void add_callees(const struct test_family *family, const struct residual *residual,
                        struct finding *finding, struct arena *arena)
{
    size_t count = residual->model->tree.function_count;
    AUTO_FREE struct ranked *rises = xcalloc(count, sizeof(*rises));
    AUTO_FREE struct costs *leaves = residual_leaf_costs(residual);
    double whole = fabs(finding->estimate.candidate - finding->estimate.baseline);

    for (uint32_t function = 0; function < count; function++) {
        const double *cost = leaves[function].side;

        rises[function] = (struct ranked){
            (double)family->direction * (cost[SIDE_CANDIDATE] - cost[SIDE_BASELINE]), function};
    }
    finding->callee_count = keep_largest(rises, count, MOST_CALLEES, NOTABLE_PART * whole);
    if (finding->subject.measure == MEASURE_SELF && finding->callee_count == 1 &&
        rises->number == finding->subject.function)
        finding->callee_count = 0;

    struct callee *callees = arena_alloc(arena, finding->callee_count, sizeof(*callees));

    for (size_t i = 0; i < finding->callee_count; i++)
        callees[i] = (struct callee){rises[i].number, (double)family->direction * rises[i].value,
                                     residual->model->facts[rises[i].number].origin};
    finding->callees = callees;
}

static void add_label_costs(const struct test_family *family, const struct residual *residual,
                            const struct scale *scale, struct finding *finding, struct arena *arena)
{
    const struct model *model = residual->model;
    struct estimate estimates[MOST_LABELS];
    struct ranked rises[MOST_LABELS];

    for (uint32_t i = 0; i < model->label_count; i++) {
        struct sample_filter filter = {residual->filter.excluded, model->labels[i]};
        struct moments moments = moments_of_set(&model->tree, scale, filter, residual->set, NULL);

        estimates[i] = estimate_function(model, finding->subject, &moments);
        rises[i] = (struct ranked){
            family->direction == RISE ? estimates[i].rise_low : -estimates[i].rise_high, i};
    }
    finding->label_cost_count = keep_largest(rises, model->label_count, MOST_LABEL_COSTS, 0);

    struct label_cost *label_costs =
        arena_alloc(arena, finding->label_cost_count, sizeof(*label_costs));

    for (size_t i = 0; i < finding->label_cost_count; i++)
        label_costs[i] =
            (struct label_cost){model->labels[rises[i].number], estimates[rises[i].number]};
    finding->label_costs = label_costs;
}

static void add_evidence(const struct test_family *family, struct residual *residual,
                         struct finding *finding, struct arena *arena)
{
    const struct model *model = residual->model;
    bool is_total = finding->subject.measure == MEASURE_TOTAL;
    const struct scale *scale = is_total && !finding->label ? &model->totals : model->scale;
    double *rounds[SIDE_COUNT];

    residual_slice(residual, finding->subject);
    if (!is_total)
        add_path(family, residual, finding, arena);
    add_callees(family, residual, finding, arena);
    if (!finding->label)
        add_label_costs(family, residual, scale, finding, arena);
    for (int side = 0; side < SIDE_COUNT; side++)
        finding->rounds[side] = rounds[side] =
            arena_alloc(arena, scale->sides[side].count, sizeof(double));
    moments_of_set(&model->tree, scale, residual->filter, residual->set, rounds);
}

struct finding finding_describe(const struct test_family *family, struct residual *residual,
                                enum finding_kind kind, struct subject subject, struct arena *arena)
{
    const struct model *model = residual->model;
    struct finding finding = {kind, subject, residual->filter.label, .q = NAN,
                              .moved_from = NO_FUNCTION};

    if (subject.function != NO_FUNCTION) {
        finding.facts = model->facts[subject.function];
        finding.estimate = estimate_function(
            model, subject, &residual->by_function[subject.function][subject.measure]);
    } else if (finding.label) {
        struct moments moments = residual_measure(residual, NULL);

        finding.estimate = estimate_function(model, subject, &moments);
    } else {
        struct moments moments = model_total(model, NULL);

        finding.estimate = estimate_total(model, &moments, NOMINAL_P);
    }
    add_evidence(family, residual, &finding, arena);
    return finding;
}

void finding_credit_move(struct finding *finding, const struct model *model, struct arena *arena)
{
    for (size_t m = 0; m < model->moves.count; m++) {
        const struct move *move = &model->moves.items[m];
        const double *costs = move->costs.side;

        if (move->successor != finding->subject.function || move->from == NO_FUNCTION)
            continue;
        if (move->to == move->successor) {
            finding->moved_from = move->from;
        } else if (estimate_rise(finding->estimate) > 0 &&
                   costs[SIDE_CANDIDATE] - costs[SIDE_BASELINE] >=
                       MOST_OF_RISE * estimate_rise(finding->estimate)) {
            uint32_t *path = arena_alloc(arena, finding->path_length + 1, sizeof(*path));

            for (size_t i = 0; i < finding->path_length; i++)
                path[i] = finding->path[i];
            path[finding->path_length++] = move->to;
            finding->path = path;
            finding->moved_from = move->from;
            finding->subject = (struct subject){move->to, MEASURE_INCLUSIVE};
            finding->estimate = estimate_rebased(finding->estimate, costs[SIDE_BASELINE]);
            finding->facts = model->facts[move->to];
            finding->rounds[SIDE_BASELINE] = finding->rounds[SIDE_CANDIDATE] = NULL;
            return;
        }
    }
}

/* The library function in which an unedited function's rise lands most, or NULL. */
static const struct dataset_function *library_behind(const struct model *model,
                                                     const struct finding *finding)
{
    if (finding->kind != FINDING_REGRESSION || finding->subject.function == NO_FUNCTION ||
        !model->input->has_edits || finding->facts.edit == EDIT_FUNCTION ||
        finding->callee_count == 0 || finding->callees->origin != ORIGIN_LIBRARY)
        return NULL;
    return &model->dataset->functions[finding->callees->function];
}

bool finding_merge_into_twin(struct comparison *comparison, const struct model *model,
                             const struct finding *finding)
{
    const struct dataset_function *library = library_behind(model, finding);

    for (size_t i = 0; library && i < comparison->finding_count; i++) {
        struct finding *twin = &comparison->findings[i];
        const struct dataset_function *other = library_behind(model, twin);

        if (other &&
            (other == library || (*other->file && text_equal(other->file, library->file)))) {
            twin->reason = arena_printf(&comparison->arena, "%s%s%s pays for the same library too",
                                        twin->reason ? twin->reason : "", twin->reason ? "; " : "",
                                        model->dataset->functions[finding->subject.function].name);
            return true;
        }
    }
    return false;
}

void finding_add(struct comparison *comparison, struct finding finding)
{
    *ARRAY_PUSH(comparison->findings, comparison->finding_count, comparison->finding_capacity) =
        finding;
}

void findings_add_moves(struct comparison *comparison, const struct model *model)
{
    size_t listed = 0;

    for (size_t i = 0; i < model->moves.count && listed < MOST_MOVES_LISTED; i++) {
        const struct move *move = &model->moves.items[i];
        double smaller = fmin(move->costs.side[SIDE_BASELINE], move->costs.side[SIDE_CANDIDATE]);
        struct moments moments = {move->costs};

        if (move->from == NO_FUNCTION || move->to == NO_FUNCTION ||
            smaller < LISTED_MOVE_SHARE * comparison->cost[SIDE_BASELINE] ||
            scale_samples(model->scale, SIDE_CANDIDATE, smaller) < LISTED_MOVE_SAMPLES)
            continue;
        listed++;
        finding_add(comparison,
                    (struct finding){
                        .kind = FINDING_MOVED,
                        .subject = {move->to, MEASURE_INCLUSIVE},
                        .estimate = estimate_function(
                            model, (struct subject){move->to, MEASURE_INCLUSIVE}, &moments),
                        .q = NAN,
                        .moved_from = move->from,
                        .reason = move->reason,
                        .facts = model->facts[move->to],
                    });
    }
}

static double importance(const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;

    if (finding->kind == FINDING_MOVED)
        return estimate->candidate;
    return fabs(estimate_rise(*estimate)) *
           (finding->facts.edit == EDIT_FUNCTION ? EDITED_IMPORTANCE : 1);
}

static bool names_no_own_function(const struct finding *finding)
{
    return finding->subject.function == NO_FUNCTION || finding->facts.origin == ORIGIN_LIBRARY;
}

static int by_importance(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    int x_is_whole = names_no_own_function(x), y_is_whole = names_no_own_function(y);

    if (x->kind != y->kind)
        return (int)x->kind - (int)y->kind;
    if (x_is_whole != y_is_whole)
        return x_is_whole - y_is_whole;
    return (importance(x) < importance(y)) - (importance(x) > importance(y));
}

void findings_sort(struct comparison *comparison)
{
    if (comparison->finding_count)
        qsort(comparison->findings, comparison->finding_count, sizeof(struct finding),
              by_importance);
}
