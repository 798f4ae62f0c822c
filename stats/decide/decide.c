#include "stats/decide/decide.h"

#include <math.h>
#include <stdlib.h>

#include "stats/decide/equivalence.h"
#include "stats/decide/policy.h"
#include "stats/decide/unedited.h"
#include "stats/model/ranking.h"
#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "util/alloc.h"

/* What to ask for where a doubt gives no figure of its own. */
static const double TWICE_THE_DATA = 2;

static const char *name_basis(const struct model *model)
{
    if (model->totals.basis == BASIS_REPLICATE)
        return model->type->is_level ? "process" : "round";
    return model->totals.basis == BASIS_REQUEST ? "request" : "share";
}

static void summarize(const struct decider *decider)
{
    const struct model *model = decider->model;
    struct comparison *comparison = decider->comparison;
    struct moments total = model_total(model, NULL);
    double service = total.mean.side[SIDE_BASELINE];

    comparison->per = name_basis(model);
    comparison->has_total = model_has_total(model);
    comparison->total = estimate_total(model, &total, NOMINAL_P);
    comparison->detectable =
        service > 0 ? family_detectable(&decider->family, &total) / service : NAN;
    comparison->detectable += fabs(model_load_allowance(model, SERVICE));
    comparison->resolution =
        fmax(model->input->policy->resolution, 2 * model->type->least_tolerance);
    if (service > 0)
        comparison->resolution = fmax(comparison->resolution, model_least_rise(model) / service);
    for (int side = 0; side < SIDE_COUNT; side++) {
        comparison->cost[side] = total.mean.side[side];
        comparison->replicates[side] = model->totals.sides[side].count;
        for (size_t i = 0; i < comparison->replicates[side]; i++)
            comparison->samples[side] += model->totals.sides[side].replicates[i].replicate->samples;
    }
}

static bool has_failed(const struct decider *decider)
{
    return decider->comparison->decision.kind == DECISION_REGRESSED;
}

static void fail(struct decider *decider, struct subject subject, double q)
{
    decider->comparison->decision = (struct decision){DECISION_REGRESSED, .more_data = NAN};
    decider->failure = subject;
    decider->failure_label = decider->residual.filter.label;
    decider->failure_q = q;
}

static const char *name_of(const struct decider *decider, struct subject subject)
{
    return subject.function == NO_FUNCTION
               ? ""
               : decider->model->dataset->functions[subject.function].name;
}

static void doubt(struct decider *decider, struct subject subject, const char *why, bool needs_data)
{
    struct comparison *comparison = decider->comparison;

    if (comparison->decision.kind < DECISION_DOUBTFUL)
        comparison->decision = (struct decision){
            DECISION_DOUBTFUL,
            arena_printf(&comparison->arena, "%s rose, but %s",
                         subject.function == NO_FUNCTION ? "the total" : name_of(decider, subject),
                         why),
            needs_data ? TWICE_THE_DATA : NAN};
}

static void suspect(struct decider *decider, struct subject subject)
{
    strlist_addf_once(&decider->comparison->suspects, "%s", name_of(decider, subject));
}

static struct estimate estimate_of(const struct decider *decider, struct subject subject)
{
    if (subject.measure == MEASURE_TOTAL)
        return decider->comparison->total;
    return estimate_function(decider->model, subject,
                             &decider->residual.by_function[subject.function][subject.measure]);
}

static void set_aside(struct decider *decider, const struct rise *rise, double q,
                      struct assessment assessment)
{
    *ARRAY_PUSH(decider->excused, decider->excused_count, decider->excused_capacity) =
        (struct excused_rise){rise->subject, estimate_of(decider, rise->subject), q,
                              .assessment = assessment};
    /* One that is only plausible has made the decision doubtful, and must not fail the total. */
    if (assessment.exemption->is_off_total)
        decider->exempt_cost += rise_size(rise);
    if (rise->subject.measure != MEASURE_TOTAL)
        residual_exclude(&decider->residual, rise->subject);
}

static void decide_significant(struct decider *decider, const struct rise *rise, double q)
{
    struct assessment assessment = exemptions_assess(rise);
    const struct exemption *exemption = assessment.exemption;

    decider->comparison->wants_counts |=
        (assessment.support != PROVEN && unedited_may_be_placement(rise)) ||
        (exemption && exemption->needs_counts && !decider->model->input->counts);
    if (!exemption) {
        fail(decider, rise->subject, q);
        return;
    }
    if (assessment.support == PLAUSIBLE) {
        doubt(decider, rise->subject, exemption->doubt, exemption->needs_rounds);
        if (exemption->needs_rounds)
            suspect(decider, rise->subject);
    } else if (rise->subject.function != NO_FUNCTION) {
        decider->is_exempt[rise->subject.function] = true;
    }
    if (exemption->is_set_aside && !decider->residual.filter.label)
        set_aside(decider, rise, q, assessment);
}

/* Fresh rounds are worth their time only for a rise that would fail if it were certain. */
static void decide_uncertain(struct decider *decider, const struct rise *rise)
{
    const struct model *model = decider->model;

    if (decider->residual.filter.label || model->input->soak || exemptions_assess(rise).exemption)
        return;
    suspect(decider, rise->subject);
    if (model->type->is_growth &&
        estimate_of(decider, rise->subject).rise_low > model->type->least_rise)
        doubt(decider, rise->subject, "a leak is only likely, and not certain", true);
}

static double q_of(const struct decider *decider, struct subject subject)
{
    return test_function(&decider->family, subject,
                         &decider->residual.by_function[subject.function][subject.measure])
        .q;
}

/* A trailer for the total stands in for a library, whose name nobody should have to accept. */
static bool is_left_to_total(const struct rise *rise)
{
    return rise_stands_for_service(rise) ||
           (model_is_library(rise->model, rise->subject.function) &&
            policy_find_accept(rise->model, NO_FUNCTION));
}

static void decide_function(struct decider *decider, struct subject subject)
{
    double q = q_of(decider, subject);
    struct rise rise = rise_of(&decider->family, &decider->residual, subject);

    if (q > SUSPECT_RATE)
        return;
    if (is_left_to_total(&rise))
        decider->service_q = fmin(decider->service_q, q);
    else if (q <= FALSE_ALARM_RATE)
        decide_significant(decider, &rise, q);
    else
        decide_uncertain(decider, &rise);
}

/*
 * Own costs come first, and then callees before their callers, so that a caller is tested without
 * what was set aside beneath it. One failure settles the decision.
 */
static void decide_functions(struct decider *decider)
{
    const struct model *model = decider->model;
    AUTO_FREE struct ranked *order = xcalloc(model->tree.function_count, sizeof(*order));

    for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
        size_t count = 0;

        for (uint32_t function = 0; function < model->tree.function_count; function++)
            if (q_of(decider, (struct subject){function, measure}) <= SUSPECT_RATE)
                order[count++] = (struct ranked){
                    costs_larger(model->by_function[function][measure].mean), function};
        for (size_t i = keep_largest(order, count, count, 0); i-- > 0 && !has_failed(decider);)
            decide_function(decider, (struct subject){order[i].number, measure});
    }
}

/* A rise for one kind of request can drown in the function's cost for all the others. */
static void decide_labels(struct decider *decider)
{
    const struct model *model = decider->model;
    struct test_family whole = decider->family;
    double service_q = decider->service_q;

    if (model->label_count == 0)
        return;
    decider->family.share /= (double)model->label_count;
    for (size_t i = 0; i < model->label_count && !has_failed(decider); i++) {
        residual_set_label(&decider->residual, model->labels[i]);
        decide_functions(decider);

        struct moments moments = residual_measure(&decider->residual, NULL);
        struct rise rise = rise_of(&decider->family, &decider->residual, SERVICE);
        double q = test_label(&decider->family, &moments).q;

        if (!has_failed(decider) && q <= FALSE_ALARM_RATE)
            decide_significant(decider, &rise, q);
    }
    decider->family = whole;
    decider->service_q = service_q;
    residual_set_label(&decider->residual, 0);
}

/* Moved code may have gained cost in many functions, none of which stands out. */
static void take_placement_off_total(struct decider *decider)
{
    struct rise rest = rise_of(&decider->family, &decider->residual, SERVICE);
    struct moments moments = model_total(decider->model, decider->residual.excluded);

    if (rise_size(&rest) <= 0 || estimate_total(decider->model, &moments, NOMINAL_P).rise_low <= 0)
        return;

    double cost = unedited_placement_cost(&rest);

    if (cost > 0) {
        set_aside(decider, &rest, NAN, exemptions_assess(&rest));
        decider->exempt_cost -= rise_size(&rest) - cost;
    }
}

static void decide_total(struct decider *decider)
{
    take_placement_off_total(decider);

    struct moments total = model_total(decider->model, NULL);
    double excused = decider->comparison->allowed + decider->exempt_cost;
    double q = test_total(&decider->family, &total, excused).q;
    struct rise rise = rise_of(&decider->family, &decider->residual, SERVICE);

    /* A function that stands for the service may show its rise with less noise. */
    if (test_total_alone(&decider->family, &total, excused) <= FALSE_ALARM_RATE)
        q = fmin(q, decider->service_q);
    decider->service_q = q;
    if (q <= FALSE_ALARM_RATE)
        decide_significant(decider, &rise, q);
    else if (q <= SUSPECT_RATE)
        decide_uncertain(decider, &rise);
    if (!has_failed(decider) && decider->comparison->decision.kind == DECISION_CLEARED) {
        decider->comparison->decision = equivalence_test(decider);
        decider->comparison->wants_counts |=
            decider->comparison->decision.kind != DECISION_CLEARED &&
            decider->comparison->total.rise_low > 0 && unedited_may_be_placement(&rise);
    }
}

static bool may_stop(const struct decider *decider)
{
    const struct comparison *comparison = decider->comparison;

    /* Of a rise in the whole service, more rounds may yet name the cause. */
    if (has_failed(decider))
        return decider->failure.function != NO_FUNCTION;
    return comparison->decision.kind == DECISION_CLEARED && comparison->suspects.count == 0 &&
           equivalence_clears_edits(decider);
}

void decide(struct decider *decider, const struct model *model, struct comparison *comparison)
{
    *decider = (struct decider){model, comparison,
                                .is_exempt = xcalloc(model->tree.function_count, sizeof(bool)),
                                .service_q = 1};
    family_init(&decider->family, model, RISE);
    residual_init(&decider->residual, model);
    summarize(decider);
    policy_allow_functions(decider);
    /* Where a rise of everything is accepted, a function must rise by more than the rest did. */
    if (policy_allow_total(decider))
        decider->family.drift = residual_typical_ratio(&decider->residual, RISE);
    decide_functions(decider);
    decide_labels(decider);
    if (!has_failed(decider))
        decide_total(decider);
    if (has_failed(decider))
        strlist_release(&comparison->suspects);
    comparison->may_stop = may_stop(decider);
}

void decider_release(struct decider *decider)
{
    family_release(&decider->family);
    residual_release(&decider->residual);
    free(decider->excused);
    free(decider->is_exempt);
}
