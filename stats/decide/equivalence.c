#include "stats/decide/equivalence.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "stats/test/hypothesis.h"
#include "util/text.h"
#include "util/units.h"

static const double NOTABLE_CUT = 0.05;
static const double FEW_SAMPLES = 100;
static const double UNEQUAL_LENGTH = 1.5;
/* A rise that is not certain gets certain at about twice its interval. */
static const double MARGINS_TO_PROVE = 2;
static const double LEAST_MORE_DATA = 1.5, MOST_MORE_DATA = 1000;

/* A rise, and the two parts of its interval's margin. */
struct bound {
    double rise;
    double margin; /* in all */
    double fixed;  /* that no amount of data removes */
};

/* The factor of data that shrinks the margin to `room`; infinite if none does. */
static double data_to_fit(struct bound bound, double room)
{
    if (room <= bound.fixed)
        return INFINITY;
    return (pow(bound.margin, 2) - pow(bound.fixed, 2)) / (room * room - pow(bound.fixed, 2));
}

static void give_up(struct comparison *comparison, const char *reason, double more_data)
{
    static const double tenths = 10;

    comparison->decision.kind = DECISION_UNDERPOWERED;
    comparison->decision.reason = reason;
    comparison->decision.more_data = more_data <= MOST_MORE_DATA
                                         ? ceil(fmax(more_data, LEAST_MORE_DATA) * tenths) / tenths
                                         : NAN;
}

/* Enough to rule the limit out or to prove the rise, whichever comes first. */
static double data_to_settle(struct bound bound, double limit)
{
    return fmin(data_to_fit(bound, limit - fmax(bound.rise, 0)),
                data_to_fit(bound, (bound.rise - limit / 4) / MARGINS_TO_PROVE));
}

static double load_rise(const struct model *model, struct subject subject)
{
    return fmax(model_load_allowance(model, subject), 0);
}

static void weigh_total(const struct model *model, struct comparison *comparison, double limit)
{
    struct estimate total = comparison->total;
    double rise = total.candidate - total.baseline;
    double high = total.baseline > 0 ? total.high * total.baseline : total.rise_high;
    struct bound bound = {rise - comparison->allowed - load_rise(model, SERVICE) * total.baseline,
                          high - rise,
                          model->totals.is_paired ? 0 : 2 * model->total_spread * total.baseline};

    if (bound.rise + bound.margin <= limit)
        return;
    give_up(comparison,
            arena_printf(&comparison->arena, "the data cannot rule out that the service rose by %s",
                         units_percent(comparison->resolution).text),
            data_to_settle(bound, limit));
}

static struct bound bound_of(const struct residual *residual, struct subject subject)
{
    const struct model *model = residual->model;
    const struct moments *moments = &residual->by_function[subject.function][subject.measure];
    const double *mean = moments->mean.side;
    /* Callees' differences cancel in their sum. */
    double spread = subject.measure == MEASURE_SELF ? model->spread : 0;
    double fixed = spread * spread * mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];
    struct uncertainty uncertainty =
        uncertainty_add(noise_moderated(&model->noise, moments, 1), fixed);

    return (struct bound){mean[SIDE_CANDIDATE] -
                              mean[SIDE_BASELINE] * (1 + load_rise(model, subject)),
                          uncertainty_margin(uncertainty), 2 * sqrt(fixed)};
}

static bool has_moved(const struct comparison *comparison, uint32_t function)
{
    for (size_t i = 0; i < comparison->finding_count; i++)
        if (comparison->findings[i].kind == FINDING_MOVED &&
            comparison->findings[i].subject.function == function)
            return true;
    return false;
}

static void weigh_functions(const struct residual *residual, struct comparison *comparison,
                            double limit)
{
    const struct model *model = residual->model;
    const struct dataset *dataset = model->dataset;
    /* A function that was never sampled may still have three samples' worth. */
    double unseen = 3 / scale_samples(model->scale, SIDE_CANDIDATE, 1);
    double more_data = unseen > limit ? unseen / limit : 0, highest = limit;
    const char *name = "a function";

    for (uint32_t function = 0; function < dataset->function_count; function++) {
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            const double *mean = residual->by_function[function][measure].mean.side;

            /* A function with most of the service sets the level, and cannot be held against it. */
            if (mean[SIDE_CANDIDATE] < limit / 4 || has_moved(comparison, function) ||
                (measure == MEASURE_INCLUSIVE &&
                 mean[SIDE_BASELINE] > MOST_OF_SERVICE * comparison->cost[SIDE_BASELINE]))
                continue;

            struct bound bound = bound_of(residual, (struct subject){function, measure});
            double high = bound.rise + bound.margin;

            if (high <= fmax(limit, model->input->policy->tolerance * mean[SIDE_BASELINE]))
                continue;
            more_data = fmax(more_data, data_to_settle(bound, limit));
            if (high > highest) {
                highest = high;
                name = dataset->functions[function].name;
            }
        }
    }
    if (more_data > 0 || highest > limit)
        give_up(comparison,
                arena_printf(&comparison->arena,
                             "the data cannot rule out that %s rose by %s of the service", name,
                             units_percent(comparison->resolution).text),
                more_data);
}

static void weigh_suspects(const struct model *model, struct comparison *comparison, double limit)
{
    for (size_t i = 0; i < comparison->finding_count; i++) {
        const struct finding *finding = &comparison->findings[i];

        if (finding->kind == FINDING_SUSPECT && finding->subject.function != NO_FUNCTION &&
            finding->estimate.candidate - finding->estimate.baseline > limit)
            give_up(comparison,
                    arena_printf(&comparison->arena, "%s rose by over %s of the service, but %s",
                                 model->dataset->functions[finding->subject.function].name,
                                 units_percent(comparison->resolution).text, finding->reason),
                    NAN);
    }
}

static bool load_blurs_total(const struct model *model, const struct comparison *comparison)
{
    return fabs(model_load_allowance(model, SERVICE)) > comparison->resolution;
}

void doubt_weigh(const struct residual *residual, struct comparison *comparison)
{
    const struct model *model = residual->model;
    size_t pairs = model->totals.sides[SIDE_BASELINE].count;
    double limit =
        fmax(comparison->resolution * comparison->cost[SIDE_BASELINE], family_least_rise(model));

    if (model_shares_few_functions(model)) {
        give_up(comparison, "the two sides share too few functions to be compared", NAN);
    } else if (model->totals.is_paired && pairs < LEAST_PAIRS) {
        give_up(
            comparison,
            arena_printf(
                &comparison->arena,
                "%zu pair%s of processes cannot show how much processes differ; a pass needs %d",
                pairs, text_plural(pairs), LEAST_PAIRS),
            (double)LEAST_PAIRS / (double)pairs);
    } else if (comparison->has_total) {
        weigh_total(model, comparison, limit);
        /* What unequal load may add to the total, or take off it, could hide a function's rise. */
        if (comparison->decision.kind == DECISION_CLEARED && load_blurs_total(model, comparison))
            weigh_functions(residual, comparison, limit);
    } else if ((model->type->is_cpu && costs_larger(model->unnamed) > MOST_OF_SERVICE) ||
               model_names_differ(model)) {
        give_up(comparison, "too many frames have no name; record with symbols", NAN);
    } else if (model->cut.side[SIDE_CANDIDATE] > MOST_OF_SERVICE) {
        give_up(comparison, "most of the candidate's stacks are cut short", NAN);
    } else {
        weigh_functions(residual, comparison, limit);
        weigh_suspects(model, comparison, limit);
    }
}

static void warn_of_frames(const struct model *model, struct strlist *warnings)
{
    const char *type = model->dataset->type;

    if (costs_larger(model->unnamed) > MOST_OF_SERVICE || model_names_differ(model))
        strlist_addf_once(
            warnings,
            "Unnamed frames hold %s of the baseline's %s and %s of the candidate's, and "
            "are charged to their callers. Build with symbols to get better names.",
            units_percent(model->unnamed.side[SIDE_BASELINE]).text, type,
            units_percent(model->unnamed.side[SIDE_CANDIDATE]).text);
    if (costs_larger(model->cut) > NOTABLE_CUT)
        strlist_addf_once(
            warnings,
            "Truncated stacks and 'other' nodes hold %s of the baseline's %s and %s of "
            "the candidate's; a function in there cannot be named.",
            units_percent(model->cut.side[SIDE_BASELINE]).text, type,
            units_percent(model->cut.side[SIDE_CANDIDATE]).text);
}

static void warn_of_durations(const struct scale *scale, struct strlist *warnings)
{
    double lengths[SIDE_COUNT] = {0};

    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < scale->sides[side].count; i++)
            lengths[side] += (double)scale->sides[side].replicates[i].replicate->duration_ns /
                             (double)scale->sides[side].count;
    if (fmin(lengths[0], lengths[1]) > 0 &&
        fmax(lengths[0], lengths[1]) > UNEQUAL_LENGTH * fmin(lengths[0], lengths[1]))
        strlist_addf_once(warnings,
                          "The baseline's profiles last %s and the candidate's %s. Unless each "
                          "pair did the same work, use the independent design.",
                          units_duration(lengths[SIDE_BASELINE]).text,
                          units_duration(lengths[SIDE_CANDIDATE]).text);
}

static void warn_of_load(const struct model *model, struct strlist *warnings)
{
    strlist_addf_once(
        warnings,
        "The candidate had %s of the baseline's load, which makes each request %s, so "
        "a rise of up to %s that is spread thinly cannot be seen. Equal load would "
        "show it.",
        units_percent(scale_load_ratio(&model->totals)).text,
        model->load_gap > 0 ? "dearer" : "cheaper",
        units_percent(fabs(model_load_allowance(model, SERVICE))).text);
}

void doubt_warn(const struct model *model, struct strlist *warnings)
{
    const struct scaled_side *sides = model->totals.sides;
    double samples = fmin(
        scale_samples(model->scale, SIDE_BASELINE, model->noise.service.side[SIDE_BASELINE]),
        scale_samples(model->scale, SIDE_CANDIDATE, model->noise.service.side[SIDE_CANDIDATE]));

    if (model->dataset->has_mixed_units)
        strlist_addf_once(warnings,
                          "Some profiles hold counts and others time, so only shares are compared, "
                          "unpaired, and a slowdown of everything alike is invisible.");
    else if (model->input->design == DESIGN_INDEPENDENT && !model_has_total(model))
        strlist_addf_once(warnings,
                          "Without request counts, a slowdown of everything alike is invisible.");
    if (model_has_total(model) && model->load_gap != 0)
        warn_of_load(model, warnings);
    if (model->input->design == DESIGN_ACROSS)
        strlist_addf_once(warnings,
                          "Across environments, a slowdown of everything alike is invisible.");
    if (sides[SIDE_BASELINE].count == 1 && sides[SIDE_CANDIDATE].count == 1)
        strlist_addf_once(warnings, "One profile a side cannot show how much runs differ, so only "
                                    "large changes count. Five a side would see far more.");
    if (model->type->is_cpu && samples < FEW_SAMPLES)
        strlist_addf_once(warnings, "One side has only about %s %s samples; record for longer.",
                          units_count(round(samples)).text, model->dataset->type);
    if (model->totals.basis == BASIS_REPLICATE && model->type->is_cpu)
        warn_of_durations(&model->totals, warnings);
    if (model->type->is_cpu)
        warn_of_frames(model, warnings);
}
