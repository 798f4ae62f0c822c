#include "stats/test/hypothesis.h"

#include <math.h>
#include <stdlib.h>

#include "stats/model/tuning.h"
#include "stats/test/soak.h"
#include "util/alloc.h"

/* The chance that what only fluctuates grows in nearly every step of a soak. */
static const double STEADY_BY_CHANCE = 0.01;

static const struct weighting {
    double power, inclusive;
} PAIRED = {PAIRED_WEIGHT_POWER, PAIRED_INCLUSIVE_WEIGHT},
  UNPAIRED = {UNPAIRED_WEIGHT_POWER, UNPAIRED_INCLUSIVE_WEIGHT},
  CROSS_ENVIRONMENT = {CROSS_ENVIRONMENT_WEIGHT_POWER, UNPAIRED_INCLUSIVE_WEIGHT};

static double floor_of(const struct model *model, struct subject subject)
{
    const struct comparison_input *input = model->input;
    double service = model->noise.service.side[SIDE_BASELINE];

    /* Where production leans on a function more than the replay does, a smaller rise matters. */
    if (input->production_shares && subject.function != NO_FUNCTION) {
        double share = input->production_shares[subject.function][subject.measure];
        double cost =
            model->by_function[subject.function][subject.measure].mean.side[SIDE_BASELINE];

        if (share > 0 && cost > 0)
            service = fmin(service, cost / share);
    }
    return fmax(input->policy->floor * service, model_least_rise(model));
}

static bool is_wanted(const struct model *model, const char *name)
{
    return !model->input->only || strlist_has(model->input->only, name);
}

/* A route's other code is left to the mixed rounds, where its part of the service decides. */
static bool may_count(const struct model *model, uint32_t function)
{
    return model->input->route_share == 0 || model->facts[function].edit >= EDIT_DECLARATIONS;
}

/*
 * Expensive functions get more of the false-alarm rate, and those that cannot count get none. The
 * weights follow the sum of both sides, which is independent of the difference that is tested.
 */
static double weight_of(const struct model *model, struct subject subject)
{
    const struct moments *moments = model->by_function[subject.function];
    const struct dataset_function *function = &model->dataset->functions[subject.function];
    double cost = costs_sum(moments[subject.measure].mean);

    if (function->kind != FUNCTION_NAMED || cost <= floor_of(model, subject) ||
        !is_wanted(model, function->name) || !may_count(model, subject.function) ||
        model_shares_few_functions(model))
        return 0;

    double share = cost / costs_sum(model->noise.service);
    const struct weighting *weighting = model->totals.is_paired       ? &PAIRED
                                        : model->is_cross_environment ? &CROSS_ENVIRONMENT
                                                                      : &UNPAIRED;
    double weight = pow(fmin(share / FULL_WEIGHT_SHARE, 1), weighting->power);

    if (subject.measure == MEASURE_SELF)
        return weight;
    if (model_tested_as(model, subject).measure == MEASURE_SELF)
        return 0;
    return weight * weighting->inclusive * fmax(1 - share, FULL_WEIGHT_SHARE);
}

/* Causes are likeliest in the edited functions, so together they get half of the rate or more. */
static bool is_favoured(const struct model *model, uint32_t function)
{
    return model->facts[function].edit >= (model->input->has_edits ? EDIT_FUNCTION : EDIT_FILE);
}

void family_init(struct test_family *family, const struct model *model, enum direction direction)
{
    size_t count = model->dataset->function_count;
    /* A leak has two chances to fail, in short lives and in a soak, and each gets half. */
    double share = model->input->alarm_rate / FALSE_ALARM_RATE / (model->type->is_growth ? 2 : 1);
    double weights = 0, edited = 0;

    *family = (struct test_family){model, direction, .drift = 1,
                                   .tolerances = xcalloc(count, sizeof(*family->tolerances))};
    for (uint32_t function = 0; function < count; function++) {
        double weight = 0;

        family->tolerances[function] = NAN;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++)
            weight += weight_of(model, (struct subject){function, measure});
        weights += weight;
        if (weight > 0 && is_favoured(model, function))
            edited += weight;
    }
    family->edited_factor = edited > 0 ? fmax((weights - edited) / edited, 1) : 1;
    weights += (family->edited_factor - 1) * edited;
    if (model->input->route_share > 0) {
        struct moments total = model_total(model, NULL);

        /* Cost that only moves within a route is no rise. Both tests must reject, so this is free.
         */
        family->least_q = test_total_alone(family, &total, 0);
    } else if (model_has_total(model) && is_wanted(model, "")) {
        family->total_share = weights > 0 ? TOTAL_SHARE * share : share;
    }
    /* The labels take as much again, and each label's own cost counts as one more function. */
    if (weights > 0)
        family->share =
            (share - family->total_share) / (model->label_count ? 2 * weights + 1 : weights);
}

void family_release(struct test_family *family)
{
    free(family->tolerances);
}

struct shift family_shift(const struct test_family *family, struct costs costs)
{
    enum side from = family->direction == RISE ? SIDE_BASELINE : SIDE_CANDIDATE;

    return (struct shift){costs.side[from] * family->drift, costs.side[!from]};
}

double family_score(const struct test_family *family, struct costs costs)
{
    struct shift shift = family_shift(family, costs);
    double least = family->model->type->is_growth ? model_least_rise(family->model) : 0;
    double variance = noise_expected(&family->model->noise, costs, 1) + least * least +
                      pow(family->model->spread, 2) * shift.from * shift.to;

    return variance > 0 ? (shift.to - shift.from) / sqrt(variance) : 0;
}

/* A wider tolerance is applied once the cause is known, or its callers would take the attribution.
 */
static double tolerance_of(const struct test_family *family, uint32_t function)
{
    const struct model *model = family->model;
    const struct policy *policy = model->input->policy;
    double usual = fmax(policy->tolerance, model->type->least_tolerance);

    if (function == NO_FUNCTION)
        return usual;
    if (isnan(family->tolerances[function])) {
        const struct limit *own = limit_find(policy->tolerances, policy->tolerance_count,
                                             model->dataset->functions[function].name);

        family->tolerances[function] = own ? fmin(own->limit, usual) : usual;
    }
    return family->tolerances[function];
}

double family_threshold(const struct test_family *family, struct subject subject, double from)
{
    return fmax(tolerance_of(family, subject.function) * from, floor_of(family->model, subject));
}

static struct uncertainty uncertainty_at(const struct test_family *family, struct subject subject,
                                         const struct moments *moments, double from, double to)
{
    return model_add_spread(family->model, subject,
                            noise_moderated(&family->model->noise, moments, 1), from * to);
}

double test_rise_beyond(const struct test_family *family, const struct moments *moments,
                        double beyond)
{
    struct shift shift = family_shift(family, moments->mean);

    return uncertainty_p(uncertainty_at(family, SERVICE, moments, shift.from, shift.to),
                         shift.to - shift.from - beyond);
}

/* A steady soak is independent evidence, so its chance multiplies the p-value. */
static double adjust(const struct test_family *family, struct subject subject, double rise,
                     double p, double share)
{
    const struct model *model = family->model;
    double q = p / share;

    if (!model->type->is_growth)
        return fmin(q, 1);
    if (q <= 1 && model->input->soak && family->direction == RISE &&
        soak_trend(model, subject, rise) == TREND_STEADY)
        q *= STEADY_BY_CHANCE;
    return fmin(q, p <= LIKELY_LEAK || q <= 1 ? SUSPECT_RATE : 1);
}

static struct test_result test(const struct test_family *family, struct subject subject,
                               const struct moments *moments, double share)
{
    struct shift shift = family_shift(family, moments->mean);
    struct test_result outcome = {.q = 1};

    if (shift.to <= shift.from || share <= 0)
        return outcome;

    double threshold = family_threshold(family, subject, shift.from);
    double bar = shift.from + threshold / 2;

    outcome.score = family_score(family, moments->mean);
    if (shift.to - shift.from > threshold) {
        struct uncertainty uncertainty = uncertainty_at(family, subject, moments, bar, shift.to);

        double p = uncertainty_p(uncertainty, shift.to - bar);

        outcome.q = fmax(adjust(family, subject, shift.to - shift.from, p, share), family->least_q);
    }
    return outcome;
}

struct test_result test_function(const struct test_family *family, struct subject subject,
                                 const struct moments *moments)
{
    double weight = weight_of(family->model, subject);

    if (weight > 0 && is_favoured(family->model, subject.function))
        weight *= family->edited_factor;
    return test(family, subject, moments, family->share * weight);
}

struct test_result test_label(const struct test_family *family, const struct moments *moments)
{
    return test(family, SERVICE, moments, family->share);
}

static double total_threshold(const struct model *model)
{
    double tolerance = fmax(model->input->policy->total_tolerance, model->type->least_tolerance);

    return fmax(tolerance * model->noise.service.side[SIDE_BASELINE], model_least_rise(model));
}

double test_total_alone(const struct test_family *family, const struct moments *moments,
                        double allowed)
{
    const struct model *model = family->model;
    const double *mean = moments->mean.side;
    double by_load = fmax((double)family->direction * model_load_allowance(model, SERVICE), 0);
    double excess = (double)family->direction * (mean[SIDE_CANDIDATE] - mean[SIDE_BASELINE]) -
                    allowed - by_load * mean[SIDE_BASELINE];
    double threshold = total_threshold(model);

    if (excess <= threshold || !model_has_total(model))
        return 1;
    return uncertainty_p(model_total_uncertainty(model, moments, 1), excess - threshold / 2);
}

struct test_result test_total(const struct test_family *family, const struct moments *moments,
                              double allowed)
{
    struct shift shift = family_shift(family, moments->mean);
    double p = test_total_alone(family, moments, allowed);

    if (p >= 1 || family->total_share == 0)
        return (struct test_result){.q = 1};
    return (struct test_result){
        adjust(family, SERVICE, shift.to - shift.from, p, family->total_share)};
}

static double detectable_in(struct uncertainty uncertainty, double share, double threshold)
{
    share = fmin(share, 1);
    return fmax(threshold,
                threshold / 2 + uncertainty_detectable(uncertainty, share * FALSE_ALARM_RATE));
}

double family_detectable(const struct test_family *family, const struct moments *total)
{
    const struct model *model = family->model;

    if (family->total_share > 0) {
        /* The machine's drift stretches a large rise, but would not stretch a small one. */
        double ratio = fmax(costs_ratio(total->mean), 1);
        struct uncertainty uncertainty = model_total_uncertainty(model, total, ratio);

        uncertainty.variance /= ratio * ratio;
        return detectable_in(uncertainty, family->total_share, total_threshold(model));
    }

    /* Without a total: in a function with a tenth of the service, once that has doubled. */
    double cost = FULL_WEIGHT_SHARE * model->noise.service.side[SIDE_BASELINE];
    struct uncertainty uncertainty = {
        noise_expected(&model->noise, (struct costs){{cost, 2 * cost}}, 1), model->noise.trend_df};

    if (family->share == 0)
        return NAN;
    return detectable_in(model_add_spread(model, SERVICE, uncertainty, 2 * cost * cost),
                         family->share, family_threshold(family, SERVICE, cost));
}
