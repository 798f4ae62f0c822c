#include "stats/test/hypothesis.h"

#include <math.h>
#include <stdlib.h>

#include "profile/identity/origin.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/text.h"

/*
 * Causes are likeliest in the edited files, so their big functions get up to half of the rate. In
 * their small ones, the extra power would only find the changes of layout that any edit brings.
 */
static const double MOST_EDITED_FACTOR = 10, LEAST_FAVOURED_SHARE = 0.04;

/*
 * The less alike the sides, the more a small function would have to rise, and a rise of several
 * times over needs little weight. Chains of callers repeat much the same inclusive test.
 */
static const struct weighting {
    double power; /* of a function's share */
    double inclusive;
} PAIRED = {0.5, 0.6}, UNPAIRED = {1.5, 0.3}, CROSS_ENVIRONMENT = {2, 0.3};

const struct limit *limit_find(const struct limit *limits, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (limits[i].pattern && text_matches(limits[i].pattern, name))
            return &limits[i];
    return NULL;
}

double family_least_rise(const struct model *model)
{
    bool has_unit =
        model->totals.basis == (model->type->is_level ? BASIS_REPLICATE : BASIS_REQUEST);

    return has_unit ? model->type->least_rise : 0;
}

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
    return fmax(input->policy->floor * service, family_least_rise(model));
}

static bool is_wanted(const struct model *model, const char *name)
{
    return !model->input->only || strlist_has(model->input->only, name);
}

struct subject family_tested_as(const struct model *model, struct subject subject)
{
    const struct moments *moments = model->by_function[subject.function];

    if (costs_larger(moments[MEASURE_INCLUSIVE].mean) <=
        SAME_COST * costs_larger(moments[MEASURE_SELF].mean))
        subject.measure = MEASURE_SELF;
    return subject;
}

/* Expensive functions get more of the false-alarm rate, and those that cannot count get none. */
static double weight_of(const struct model *model, struct subject subject)
{
    const struct moments *moments = model->by_function[subject.function];
    const struct dataset_function *function = &model->dataset->functions[subject.function];
    double cost = costs_larger(moments[subject.measure].mean);

    if (function->kind != FUNCTION_NAMED || cost <= floor_of(model, subject) ||
        !is_wanted(model, function->name) || model_shares_few_functions(model))
        return 0;

    double share = cost / costs_larger(model->noise.service);
    const struct weighting *weighting = model->totals.is_paired       ? &PAIRED
                                        : model->is_cross_environment ? &CROSS_ENVIRONMENT
                                                                      : &UNPAIRED;
    double weight = pow(fmin(share / FULL_WEIGHT_SHARE, 1), weighting->power);

    if (subject.measure == MEASURE_SELF)
        return weight;
    if (family_tested_as(model, subject).measure == MEASURE_SELF)
        return 0;
    return weight * weighting->inclusive * fmax(1 - share, FULL_WEIGHT_SHARE);
}

static bool is_favoured(const struct model *model, uint32_t number)
{
    return costs_larger(model->by_function[number][MEASURE_INCLUSIVE].mean) >=
               LEAST_FAVOURED_SHARE * costs_larger(model->noise.service) &&
           model->input->facts[number].edit != EDIT_NONE;
}

void family_init(struct test_family *family, const struct model *model, enum direction direction)
{
    size_t count = model->dataset->function_count;
    double share = model->input->alarm_rate / FALSE_ALARM_RATE;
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
    family->edited_factor =
        edited > 0 ? CLAMP((weights - edited) / edited, 1, MOST_EDITED_FACTOR) : 1;
    weights += (family->edited_factor - 1) * edited;
    if (model_has_total(model) && is_wanted(model, ""))
        family->total_share = weights > 0 ? TOTAL_SHARE * share : share;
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
    double least = family->model->type->is_growth ? family_least_rise(family->model) : 0;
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

/* Spreads are those of log ratios; `product`, of the two costs, turns their squares into cost. */
static struct uncertainty with_spread(const struct model *model, struct subject subject,
                                      struct uncertainty noise, double product)
{
    double own = model_own_spread(model, subject);
    double measured = (pow(model->spread, 2) + pow(model->level_error, 2)) * product;
    double least = pow(model->least_spread, 2) * product;

    /* The floors were measured on profiles that had some noise of their own. */
    least -= fmin(noise.variance, least) / 2;

    return uncertainty_add(noise, fmax(measured, least) + own * own * product);
}

static struct uncertainty uncertainty_at(const struct test_family *family, struct subject subject,
                                         const struct moments *moments, double from, double to)
{
    return with_spread(family->model, subject, noise_moderated(&family->model->noise, moments, 1),
                       from * to);
}

struct uncertainty family_uncertainty(const struct test_family *family,
                                      const struct moments *moments)
{
    struct shift shift = family_shift(family, moments->mean);

    return uncertainty_at(family, SERVICE, moments, shift.from, shift.to);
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

        outcome.q =
            fmin(p / share, family->model->type->is_growth && p <= LIKELY_LEAK ? SUSPECT_RATE : 1);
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

static struct uncertainty total_uncertainty(const struct model *model,
                                            const struct moments *moments, double ratio)
{
    const double *mean = moments->mean.side;

    return uncertainty_add(noise_of_total(&model->totals, moments, ratio),
                           pow(model->total_spread, 2) * ratio * mean[SIDE_BASELINE] *
                               mean[SIDE_CANDIDATE]);
}

static double total_threshold(const struct model *model)
{
    double tolerance = fmax(model->input->policy->total_tolerance, model->type->least_tolerance);

    return fmax(tolerance * model->noise.service.side[SIDE_BASELINE], family_least_rise(model));
}

struct test_result test_total(const struct test_family *family, const struct moments *moments,
                              double allowed)
{
    const struct model *model = family->model;
    const double *mean = moments->mean.side;
    double by_load = fmax((double)family->direction * model_load_allowance(model, SERVICE), 0);
    double excess = (double)family->direction * (mean[SIDE_CANDIDATE] - mean[SIDE_BASELINE]) -
                    allowed - by_load * mean[SIDE_BASELINE];
    double threshold = total_threshold(model);

    if (excess <= threshold || family->total_share == 0)
        return (struct test_result){.q = 1};

    double p = uncertainty_p(total_uncertainty(model, moments, 1), excess - threshold / 2);

    return (struct test_result){.q = fmin(p / family->total_share, 1)};
}

static double ratio_of(struct costs mean)
{
    return mean.side[SIDE_BASELINE] > 0 && mean.side[SIDE_CANDIDATE] > 0
               ? mean.side[SIDE_CANDIDATE] / mean.side[SIDE_BASELINE]
               : 1;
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
        double ratio = fmax(ratio_of(total->mean), 1);
        struct uncertainty uncertainty = total_uncertainty(model, total, ratio);

        uncertainty.variance /= ratio * ratio;
        return detectable_in(uncertainty, family->total_share, total_threshold(model));
    }

    /* Without a total: in a function with a tenth of the service, once that has doubled. */
    double cost = FULL_WEIGHT_SHARE * model->noise.service.side[SIDE_BASELINE];
    struct uncertainty uncertainty = {
        noise_expected(&model->noise, (struct costs){{cost, 2 * cost}}, 1), model->noise.trend_df};

    if (family->share == 0)
        return NAN;
    return detectable_in(with_spread(model, SERVICE, uncertainty, 2 * cost * cost), family->share,
                         family_threshold(family, SERVICE, cost));
}

/* `of_ratio` is the uncertainty of the candidate's cost less the observed multiple of the
 * baseline's. */
static struct estimate estimate_from(struct costs mean, struct uncertainty of_rise,
                                     struct uncertainty of_ratio)
{
    double baseline = mean.side[SIDE_BASELINE], rise = mean.side[SIDE_CANDIDATE] - baseline;
    double margin = uncertainty_margin(of_rise);
    struct estimate estimate = {baseline, mean.side[SIDE_CANDIDATE],      NAN,          NAN,
                                NAN,      fmax(rise - margin, -baseline), rise + margin};

    if (baseline > 0) {
        margin = uncertainty_margin(of_ratio);
        estimate.change = rise / baseline;
        estimate.low = -1;
        estimate.high = margin / baseline - 1;
    }
    if (baseline > 0 && estimate.candidate > 0) {
        /* A ratio's interval is even about it on a log scale. This factor is near exp(relative
         * margin). */
        double factor = exp(2 * asinh(margin / estimate.candidate / 2));

        estimate.low = estimate.candidate / baseline / factor - 1;
        estimate.high = estimate.candidate / baseline * factor - 1;
    }
    return estimate;
}

struct estimate estimate_function(const struct model *model, struct subject subject,
                                  const struct moments *moments)
{
    const double *mean = moments->mean.side;
    double ratio = ratio_of(moments->mean);
    double product = mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];

    return estimate_from(
        moments->mean,
        with_spread(model, subject, noise_moderated(&model->noise, moments, 1), product),
        with_spread(model, subject, noise_moderated(&model->noise, moments, ratio),
                    ratio * product));
}

struct estimate estimate_total(const struct model *model, const struct moments *moments)
{
    return estimate_from(moments->mean, total_uncertainty(model, moments, 1),
                         total_uncertainty(model, moments, ratio_of(moments->mean)));
}

struct estimate estimate_rebased(struct estimate estimate, double baseline)
{
    double rise = estimate.candidate - estimate.baseline;
    double scale = baseline > 0 ? 1 / baseline : NAN;

    return (struct estimate){baseline,
                             baseline + rise,
                             rise * scale,
                             estimate.rise_low * scale,
                             estimate.rise_high * scale,
                             estimate.rise_low,
                             estimate.rise_high};
}
