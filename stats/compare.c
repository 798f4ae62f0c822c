
#include <math.h>
#include <stdlib.h>

#include "stats/attribute/finding_detail.h"
#include "stats/attribute/search.h"
#include "stats/compare.h"
#include "stats/decide/equivalence.h"

enum { MOST_MOVES_LISTED = 20 };
static const double LISTED_MOVE_SHARE = 0.002, LISTED_MOVE_SAMPLES = 12;

const char *const design_names[] = {"paired", "independent", "across", NULL};
const char *const verdict_names[] = {"pass", "regression", "inconclusive", NULL};
const char *const cost_measure_names[] = {"self", "inclusive", "total", NULL};
const char *const finding_kind_names[] = {"regression",  "accepted", "suspect",
                                          "improvement", "moved",    NULL};

struct policy policy_default(enum design design)
{
    static const struct {
        double floor, resolution;
    } by_design[] = {
        [DESIGN_PAIRED] = {0.002, 0.02},
        [DESIGN_INDEPENDENT] = {0.002, 0.05},
        [DESIGN_ACROSS] = {0.02, 0.10},
    };

    return (struct policy){.tolerance = 0.03,
                           .floor = by_design[design].floor,
                           .total_tolerance = 0.01,
                           .latency_tolerance = 0.10,
                           .resolution = by_design[design].resolution};
}

static const char *name_basis(const struct model *model)
{
    if (model->totals.basis == BASIS_REPLICATE)
        return model->type->is_level ? "process" : "round";
    return model->totals.basis == BASIS_REQUEST ? "request" : "share";
}

static void summarize(const struct search *search, struct comparison *comparison)
{
    const struct model *model = search->residual.model;
    struct moments total = model_total(model, NULL);
    double service = total.mean.side[SIDE_BASELINE];

    comparison->per = name_basis(model);
    comparison->has_total = model_has_total(model);
    comparison->total = estimate_total(model, &total);
    comparison->detectable =
        service > 0 ? family_detectable(&search->family, &total) / service : NAN;
    comparison->detectable += fabs(model_load_allowance(model, SERVICE));
    comparison->resolution =
        fmax(model->input->policy->resolution, 2 * model->type->least_tolerance);
    if (service > 0)
        comparison->resolution = fmax(comparison->resolution, family_least_rise(model) / service);
    for (int side = 0; side < SIDE_COUNT; side++) {
        comparison->cost[side] = total.mean.side[side];
        comparison->replicates[side] = model->totals.sides[side].count;
        for (size_t i = 0; i < comparison->replicates[side]; i++)
            comparison->samples[side] += model->totals.sides[side].replicates[i].replicate->samples;
    }
}

static void list_moves(const struct model *model, struct comparison *comparison)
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
        comparison_add(comparison,
                       (struct finding){
                           .kind = FINDING_MOVED,
                           .subject = {move->to, MEASURE_INCLUSIVE},
                           .estimate = estimate_function(
                               model, (struct subject){move->to, MEASURE_INCLUSIVE}, &moments),
                           .q = NAN,
                           .moved_from = move->from,
                           .reason = move->reason,
                           .facts = model->input->facts[move->to],
                       });
    }
}

static double importance(const struct finding *finding)
{
    const struct estimate *estimate = &finding->estimate;

    return finding->kind == FINDING_MOVED ? estimate->candidate
                                          : fabs(estimate->candidate - estimate->baseline);
}

static int by_importance(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    int x_is_whole = x->subject.function == NO_FUNCTION,
        y_is_whole = y->subject.function == NO_FUNCTION;

    if (x->kind != y->kind)
        return (int)x->kind - (int)y->kind;
    if (x_is_whole != y_is_whole)
        return x_is_whole - y_is_whole;
    return (importance(x) < importance(y)) - (importance(x) > importance(y));
}

static void find_rises(const struct model *model, struct comparison *comparison)
{
    struct search search;

    search_init(&search, model, RISE, comparison);
    summarize(&search, comparison);
    search_accepted(&search);
    search_causes(&search);
    search_labels(&search);
    search_service(&search);
    if (search.causes)
        comparison->decision.kind = DECISION_REGRESSED;
    else
        doubt_weigh(&search.residual, comparison);
    search_suspects(&search);
    search_release(&search);
}

static void find_falls(const struct model *model, struct comparison *comparison)
{
    struct search search;

    search_init(&search, model, FALL, comparison);
    search_causes(&search);
    search_service(&search);
    search_release(&search);
}

int compare_dataset(const struct comparison_input *input, struct comparison *comparison,
                    struct error *err)
{
    struct model model;

    *comparison = (struct comparison){.decision.more_data = NAN};
    comparison->accept_used =
        arena_alloc(&comparison->arena, input->policy->accept_count, sizeof(bool));
    if (model_init(&model, input, &comparison->warnings, err) < 0) {
        model_release(&model);
        return -1;
    }
    doubt_warn(&model, &comparison->warnings);
    find_rises(&model, comparison);
    find_falls(&model, comparison);
    list_moves(&model, comparison);
    if (comparison->finding_count)
        qsort(comparison->findings, comparison->finding_count, sizeof(struct finding),
              by_importance);
    for (size_t i = 0; i < comparison->finding_count; i++) {
        uint32_t function = comparison->findings[i].subject.function;

        comparison->may_stop |=
            comparison->findings[i].kind == FINDING_REGRESSION && function != NO_FUNCTION;
        if (comparison->findings[i].wants_confirming)
            strlist_add(&comparison->suspects,
                        function == NO_FUNCTION ? "" : input->dataset->functions[function].name);
    }
    if (input->wants_overview) {
        evidence_list_functions(&model, comparison);
        evidence_draw_flame(&model, comparison);
    }
    model_release(&model);
    return 0;
}

void comparison_release(struct comparison *comparison)
{
    free(comparison->findings);
    strlist_release(&comparison->suspects);
    strlist_release(&comparison->warnings);
    arena_release(&comparison->arena);
    *comparison = (struct comparison){0};
}
