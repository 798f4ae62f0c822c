#include "stats/judge.h"

#include <math.h>
#include <stdlib.h>

#include "stats/doubt.h"
#include "stats/evidence.h"
#include "stats/search.h"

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

static const char *name_basis(const struct study *study)
{
    if (study->totals.basis == BASIS_REPLICATE)
        return study->traits->is_level ? "process" : "round";
    return study->totals.basis == BASIS_REQUEST ? "request" : "share";
}

static void summarize(const struct search *search, struct judgement *judgement)
{
    const struct study *study = search->view.study;
    struct moments total = study_total(study, NULL);
    double service = total.mean.side[SIDE_BASELINE];

    judgement->per = name_basis(study);
    judgement->has_total = study_has_total(study);
    judgement->total = estimate_total(study, &total);
    judgement->detectable = service > 0 ? trial_detectable(&search->trial, &total) / service : NAN;
    judgement->detectable += fabs(study_load_allowance(study, SERVICE));
    judgement->resolution =
        fmax(study->question->policy->resolution, 2 * study->traits->least_tolerance);
    if (service > 0)
        judgement->resolution = fmax(judgement->resolution, trial_least_rise(study) / service);
    for (int side = 0; side < SIDE_COUNT; side++) {
        judgement->cost[side] = total.mean.side[side];
        judgement->replicates[side] = study->totals.sides[side].count;
        for (size_t i = 0; i < judgement->replicates[side]; i++)
            judgement->samples[side] += study->totals.sides[side].replicates[i].replicate->samples;
    }
}

static void list_moves(const struct study *study, struct judgement *judgement)
{
    size_t listed = 0;

    for (size_t i = 0; i < study->moves.count && listed < MOST_MOVES_LISTED; i++) {
        const struct move *move = &study->moves.items[i];
        double smaller = fmin(move->costs.side[SIDE_BASELINE], move->costs.side[SIDE_CANDIDATE]);
        struct moments moments = {move->costs};

        if (move->from == NO_FUNCTION || move->to == NO_FUNCTION ||
            smaller < LISTED_MOVE_SHARE * judgement->cost[SIDE_BASELINE] ||
            scale_samples(study->scale, SIDE_CANDIDATE, smaller) < LISTED_MOVE_SAMPLES)
            continue;
        listed++;
        judgement_add(judgement,
                      (struct finding){
                          .kind = FINDING_MOVED,
                          .subject = {move->to, MEASURE_INCLUSIVE},
                          .estimate = estimate_function(
                              study, (struct subject){move->to, MEASURE_INCLUSIVE}, &moments),
                          .q = NAN,
                          .moved_from = move->from,
                          .reason = move->reason,
                          .is_touched = study_is_touched(study, move->to),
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

static void find_rises(const struct study *study, struct judgement *judgement)
{
    struct search search;

    search_init(&search, study, RISE, judgement);
    summarize(&search, judgement);
    search_accepted(&search);
    search_causes(&search);
    search_labels(&search);
    search_service(&search);
    if (search.causes)
        judgement->verdict = VERDICT_REGRESSION;
    else
        doubt_weigh(&search.view, judgement);
    search_suspects(&search);
    search_release(&search);
}

static void find_falls(const struct study *study, struct judgement *judgement)
{
    struct search search;

    search_init(&search, study, FALL, judgement);
    search_causes(&search);
    search_service(&search);
    search_release(&search);
}

int judge(const struct question *question, struct judgement *judgement, struct error *err)
{
    struct study study;

    *judgement = (struct judgement){.more_data = NAN};
    judgement->accept_used =
        arena_alloc(&judgement->arena, question->policy->accept_count, sizeof(bool));
    if (study_init(&study, question, &judgement->warnings, err) < 0) {
        study_release(&study);
        return -1;
    }
    doubt_warn(&study, &judgement->warnings);
    find_rises(&study, judgement);
    find_falls(&study, judgement);
    list_moves(&study, judgement);
    if (judgement->finding_count)
        qsort(judgement->findings, judgement->finding_count, sizeof(struct finding), by_importance);
    if (question->wants_overview) {
        evidence_list_functions(&study, judgement);
        evidence_draw_flame(&study, judgement);
    }
    study_release(&study);
    return 0;
}

void judgement_release(struct judgement *judgement)
{
    free(judgement->findings);
    strlist_release(&judgement->warnings);
    arena_release(&judgement->arena);
    *judgement = (struct judgement){0};
}
