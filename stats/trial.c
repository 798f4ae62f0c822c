#include "stats/trial.h"

#include <math.h>
#include <stdlib.h>

#include "stats/library.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/text.h"

static const double TOTAL_SHARE = 0.3;
/* Tests of functions above this share of the service all weigh the same. */
static const double FULL_WEIGHT_SHARE = 0.1;
/*
 * Causes are likeliest in the edited files, so their big functions get up to half of the rate. In
 * their small ones, the extra power would only find the changes of layout that any edit brings.
 */
static const double MOST_EDITED_FACTOR = 10, LEAST_FAVOURED_SHARE = 0.04;
/* A function whose callees add less than this is tested once. */
static const double SAME_COST = 1.02;
/* A leak rests on few samples and does great harm, so from this p-value down it is a suspect. */
static const double LIKELY_LEAK = 0.003;

/*
 * The less alike the sides, the more a small function would have to rise, and a rise of several
 * times over needs little weight. Chains of callers repeat much the same inclusive test.
 */
static const struct weighting {
    double power; /* of a function's share */
    double inclusive;
} PAIRED = {0.5, 0.6}, UNPAIRED = {1.5, 0.3}, FOREIGN = {2, 0.3};

const struct allowance *allowance_find(const struct allowance *allowances, size_t count,
                                       const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (allowances[i].pattern && text_matches(allowances[i].pattern, name))
            return &allowances[i];
    return NULL;
}

double trial_least_rise(const struct study *study)
{
    bool has_unit =
        study->totals.basis == (study->traits->is_level ? BASIS_REPLICATE : BASIS_REQUEST);

    return has_unit ? study->traits->least_rise : 0;
}

static double floor_of(const struct study *study, struct subject subject)
{
    const struct question *question = study->question;
    double service = study->noise.service.side[SIDE_BASELINE];

    /* Where production leans on a function more than the replay does, a smaller rise matters. */
    if (question->production_shares && subject.function != NO_FUNCTION) {
        double share = question->production_shares[subject.function][subject.measure];
        double cost = study->ledger[subject.function][subject.measure].mean.side[SIDE_BASELINE];

        if (share > 0 && cost > 0)
            service = fmin(service, cost / share);
    }
    return fmax(question->policy->floor * service, trial_least_rise(study));
}

static bool is_wanted(const struct study *study, const char *name)
{
    return !study->question->only || strlist_has(study->question->only, name);
}

struct subject trial_tested_as(const struct study *study, struct subject subject)
{
    const struct moments *moments = study->ledger[subject.function];

    if (costs_larger(moments[MEASURE_INCLUSIVE].mean) <=
        SAME_COST * costs_larger(moments[MEASURE_SELF].mean))
        subject.measure = MEASURE_SELF;
    return subject;
}

/* Expensive functions get more of the false-alarm rate, and those that cannot count get none. */
static double weight_of(const struct study *study, struct subject subject)
{
    const struct moments *moments = study->ledger[subject.function];
    const struct dataset_function *function = &study->dataset->functions[subject.function];
    double cost = costs_larger(moments[subject.measure].mean);

    if (function->kind != FUNCTION_NAMED || cost <= floor_of(study, subject) ||
        !is_wanted(study, function->name) || study_is_of_strangers(study))
        return 0;

    double share = cost / costs_larger(study->noise.service);
    const struct weighting *weighting = study->totals.is_paired ? &PAIRED
                                        : study->is_foreign     ? &FOREIGN
                                                                : &UNPAIRED;
    double weight = pow(fmin(share / FULL_WEIGHT_SHARE, 1), weighting->power);

    if (subject.measure == MEASURE_SELF)
        return weight;
    if (trial_tested_as(study, subject).measure == MEASURE_SELF)
        return 0;
    return weight * weighting->inclusive * fmax(1 - share, FULL_WEIGHT_SHARE);
}

static bool is_favoured(const struct study *study, uint32_t number)
{
    const struct dataset_function *function = &study->dataset->functions[number];
    const struct strlist *names = study->question->edited_names;

    return names &&
           costs_larger(study->ledger[number][MEASURE_INCLUSIVE].mean) >=
               LEAST_FAVOURED_SHARE * costs_larger(study->noise.service) &&
           strlist_has(names, path_name(function->file)) && !function_is_library(function);
}

void trial_init(struct trial *trial, const struct study *study, enum direction direction)
{
    size_t count = study->dataset->function_count;
    double share = study->question->alarm_rate / FALSE_ALARM_RATE;
    double weights = 0, edited = 0;

    *trial = (struct trial){study, direction, .drift = 1,
                            .tolerances = xcalloc(count, sizeof(*trial->tolerances))};
    for (uint32_t function = 0; function < count; function++) {
        double weight = 0;

        trial->tolerances[function] = NAN;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++)
            weight += weight_of(study, (struct subject){function, measure});
        weights += weight;
        if (weight > 0 && is_favoured(study, function))
            edited += weight;
    }
    trial->edited_factor =
        edited > 0 ? CLAMP((weights - edited) / edited, 1, MOST_EDITED_FACTOR) : 1;
    weights += (trial->edited_factor - 1) * edited;
    if (study_has_total(study) && is_wanted(study, ""))
        trial->total_share = weights > 0 ? TOTAL_SHARE * share : share;
    /* The labels take as much again, and each label's own cost counts as one more function. */
    if (weights > 0)
        trial->share =
            (share - trial->total_share) / (study->label_count ? 2 * weights + 1 : weights);
}

void trial_release(struct trial *trial)
{
    free(trial->tolerances);
}

struct shift trial_shift(const struct trial *trial, struct costs costs)
{
    enum side from = trial->direction == RISE ? SIDE_BASELINE : SIDE_CANDIDATE;

    return (struct shift){costs.side[from] * trial->drift, costs.side[!from]};
}

double trial_score(const struct trial *trial, struct costs costs)
{
    struct shift shift = trial_shift(trial, costs);
    double least = trial->study->traits->is_derived ? trial_least_rise(trial->study) : 0;
    double variance = noise_expected(&trial->study->noise, costs, 1) + least * least +
                      pow(trial->study->spread, 2) * shift.from * shift.to;

    return variance > 0 ? (shift.to - shift.from) / sqrt(variance) : 0;
}

/* A wider tolerance is applied once the cause is known, or its callers would take the blame. */
static double tolerance_of(const struct trial *trial, uint32_t function)
{
    const struct study *study = trial->study;
    const struct policy *policy = study->question->policy;
    double usual = fmax(policy->tolerance, study->traits->least_tolerance);

    if (function == NO_FUNCTION)
        return usual;
    if (isnan(trial->tolerances[function])) {
        const struct allowance *own = allowance_find(policy->tolerances, policy->tolerance_count,
                                                     study->dataset->functions[function].name);

        trial->tolerances[function] = own ? fmin(own->limit, usual) : usual;
    }
    return trial->tolerances[function];
}

double trial_threshold(const struct trial *trial, struct subject subject, double from)
{
    return fmax(tolerance_of(trial, subject.function) * from, floor_of(trial->study, subject));
}

/* Spreads are those of log ratios; `product`, of the two costs, turns their squares into cost. */
static struct uncertainty with_spread(const struct study *study, struct subject subject,
                                      struct uncertainty noise, double product)
{
    double own = study_own_spread(study, subject);
    double measured = (pow(study->spread, 2) + pow(study->level_error, 2)) * product;
    double least = pow(study->least_spread, 2) * product;

    /* The floors were measured on profiles that had some noise of their own. */
    least -= fmin(noise.variance, least) / 2;

    return uncertainty_add(noise, fmax(measured, least) + own * own * product);
}

static struct uncertainty uncertainty_at(const struct trial *trial, struct subject subject,
                                         const struct moments *moments, double from, double to)
{
    return with_spread(trial->study, subject, noise_moderated(&trial->study->noise, moments, 1),
                       from * to);
}

struct uncertainty trial_uncertainty(const struct trial *trial, const struct moments *moments)
{
    struct shift shift = trial_shift(trial, moments->mean);

    return uncertainty_at(trial, SERVICE, moments, shift.from, shift.to);
}

static struct outcome test(const struct trial *trial, struct subject subject,
                           const struct moments *moments, double share)
{
    struct shift shift = trial_shift(trial, moments->mean);
    struct outcome outcome = {.q = 1};

    if (shift.to <= shift.from || share <= 0)
        return outcome;

    double threshold = trial_threshold(trial, subject, shift.from);
    double bar = shift.from + threshold / 2;

    outcome.score = trial_score(trial, moments->mean);
    if (shift.to - shift.from > threshold) {
        struct uncertainty uncertainty = uncertainty_at(trial, subject, moments, bar, shift.to);

        double p = uncertainty_p(uncertainty, shift.to - bar);

        outcome.q = fmin(p / share,
                         trial->study->traits->is_derived && p <= LIKELY_LEAK ? SUSPECT_RATE : 1);
    }
    return outcome;
}

struct outcome trial_function(const struct trial *trial, struct subject subject,
                              const struct moments *moments)
{
    double weight = weight_of(trial->study, subject);

    if (weight > 0 && is_favoured(trial->study, subject.function))
        weight *= trial->edited_factor;
    return test(trial, subject, moments, trial->share * weight);
}

struct outcome trial_label(const struct trial *trial, const struct moments *moments)
{
    return test(trial, SERVICE, moments, trial->share);
}

static struct uncertainty total_uncertainty(const struct study *study,
                                            const struct moments *moments, double ratio)
{
    const double *mean = moments->mean.side;

    return uncertainty_add(noise_of_total(&study->totals, moments, ratio),
                           pow(study->total_spread, 2) * ratio * mean[SIDE_BASELINE] *
                               mean[SIDE_CANDIDATE]);
}

static double total_threshold(const struct study *study)
{
    double tolerance =
        fmax(study->question->policy->total_tolerance, study->traits->least_tolerance);

    return fmax(tolerance * study->noise.service.side[SIDE_BASELINE], trial_least_rise(study));
}

struct outcome trial_total(const struct trial *trial, const struct moments *moments, double allowed)
{
    const struct study *study = trial->study;
    const double *mean = moments->mean.side;
    double by_load = fmax((double)trial->direction * study_load_allowance(study, SERVICE), 0);
    double excess = (double)trial->direction * (mean[SIDE_CANDIDATE] - mean[SIDE_BASELINE]) -
                    allowed - by_load * mean[SIDE_BASELINE];
    double threshold = total_threshold(study);

    if (excess <= threshold || trial->total_share == 0)
        return (struct outcome){.q = 1};

    double p = uncertainty_p(total_uncertainty(study, moments, 1), excess - threshold / 2);

    return (struct outcome){.q = fmin(p / trial->total_share, 1)};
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

double trial_detectable(const struct trial *trial, const struct moments *total)
{
    const struct study *study = trial->study;

    if (trial->total_share > 0) {
        /* The machine's drift stretches a large rise, but would not stretch a small one. */
        double ratio = fmax(ratio_of(total->mean), 1);
        struct uncertainty uncertainty = total_uncertainty(study, total, ratio);

        uncertainty.variance /= ratio * ratio;
        return detectable_in(uncertainty, trial->total_share, total_threshold(study));
    }

    /* Without a total: in a function with a tenth of the service, once that has doubled. */
    double cost = FULL_WEIGHT_SHARE * study->noise.service.side[SIDE_BASELINE];
    struct uncertainty uncertainty = {
        noise_expected(&study->noise, (struct costs){{cost, 2 * cost}}, 1), study->noise.trend_df};

    if (trial->share == 0)
        return NAN;
    return detectable_in(with_spread(study, SERVICE, uncertainty, 2 * cost * cost), trial->share,
                         trial_threshold(trial, SERVICE, cost));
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

struct estimate estimate_function(const struct study *study, struct subject subject,
                                  const struct moments *moments)
{
    const double *mean = moments->mean.side;
    double ratio = ratio_of(moments->mean);
    double product = mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];

    return estimate_from(
        moments->mean,
        with_spread(study, subject, noise_moderated(&study->noise, moments, 1), product),
        with_spread(study, subject, noise_moderated(&study->noise, moments, ratio),
                    ratio * product));
}

struct estimate estimate_total(const struct study *study, const struct moments *moments)
{
    return estimate_from(moments->mean, total_uncertainty(study, moments, 1),
                         total_uncertainty(study, moments, ratio_of(moments->mean)));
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
