#include "stats/decide/equivalence.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "util/text.h"
#include "util/units.h"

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

static struct decision underpowered(const char *reason, double more_data)
{
    static const double tenths = 10;

    return (struct decision){DECISION_UNDERPOWERED, reason,
                             more_data <= MOST_MORE_DATA
                                 ? ceil(fmax(more_data, LEAST_MORE_DATA) * tenths) / tenths
                                 : NAN};
}

static struct decision cleared(void)
{
    return (struct decision){DECISION_CLEARED, .more_data = NAN};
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

static double miss_rate(const struct model *model)
{
    return model->input->miss_rate > 0 ? model->input->miss_rate : NOMINAL_P;
}

static struct decision bound_total(const struct decider *decider, double limit)
{
    const struct model *model = decider->model;
    struct comparison *comparison = decider->comparison;
    struct moments moments = model_total(model, NULL);
    struct estimate total = estimate_total(model, &moments, miss_rate(model));
    double rise = estimate_rise(total);
    double high = total.baseline > 0 ? total.high * total.baseline : total.rise_high;
    struct bound bound = {rise - comparison->allowed - decider->exempt_cost -
                              load_rise(model, SERVICE) * total.baseline,
                          high - rise,
                          model->totals.is_paired ? 0 : 2 * model->total_spread * total.baseline};

    if (bound.rise + bound.margin <= limit)
        return cleared();
    return underpowered(arena_printf(&comparison->arena,
                                     "the data cannot rule out that the total rose by %s",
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
                          uncertainty_margin_at(uncertainty, miss_rate(model)), 2 * sqrt(fixed)};
}

static struct decision bound_functions(const struct decider *decider, double limit)
{
    const struct model *model = decider->model;
    struct comparison *comparison = decider->comparison;
    /* A function that was never sampled may still have three samples' worth. */
    double unseen = 3 / scale_samples(model->scale, SIDE_CANDIDATE, 1);
    double more_data = unseen > limit ? unseen / limit : 0, highest = limit;
    const char *name = "a function";

    for (uint32_t function = 0; function < model->tree.function_count; function++) {
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            const double *mean = decider->residual.by_function[function][measure].mean.side;

            /* A function with most of the service sets the level, and cannot be held against it. */
            if (mean[SIDE_CANDIDATE] < limit / 4 || decider->is_exempt[function] ||
                (measure == MEASURE_INCLUSIVE &&
                 mean[SIDE_BASELINE] > MOST_OF_SERVICE * comparison->cost[SIDE_BASELINE]))
                continue;

            struct bound bound = bound_of(&decider->residual, (struct subject){function, measure});
            double high = bound.rise + bound.margin;

            if (high <= fmax(limit, model->input->policy->tolerance * mean[SIDE_BASELINE]))
                continue;
            more_data = fmax(more_data, data_to_settle(bound, limit));
            if (high > highest) {
                highest = high;
                name = model->dataset->functions[function].name;
            }
        }
    }
    if (more_data == 0 && highest <= limit)
        return cleared();
    return underpowered(arena_printf(&comparison->arena,
                                     "the data cannot rule out that %s rose by %s of the total",
                                     name, units_percent(comparison->resolution).text),
                        more_data);
}

/* The size factor takes most of the cost to be unchanged, so most of it cannot seem to fall. */
static bool most_cost_fell(const struct model *model)
{
    double fallen = 0;

    for (size_t function = 0; function < model->tree.function_count; function++) {
        const struct moments *self = &model->by_function[function][MEASURE_SELF];
        const double *mean = self->mean.side;

        if (mean[SIDE_CANDIDATE] < EQUIVALENCE_PART * mean[SIDE_BASELINE])
            fallen += mean[SIDE_BASELINE];
    }
    return fallen > MOST_OF_SERVICE * model->noise.service.side[SIDE_BASELINE];
}

static struct decision bound_shares(const struct decider *decider, double limit)
{
    const struct model *model = decider->model;

    if ((model->type->is_cpu && costs_larger(model->unnamed) > MOST_OF_SERVICE) ||
        model_names_differ(model))
        return underpowered("too many frames have no name; record with symbols", NAN);
    if (model->cut.side[SIDE_CANDIDATE] > MOST_OF_SERVICE)
        return underpowered("most of the candidate's stacks are cut short", NAN);

    struct decision decision = bound_functions(decider, limit);

    if (decision.kind == DECISION_CLEARED && most_cost_fell(model))
        return underpowered("either most of the service got faster or the rest got slower, and "
                            "only request counts or the paired design could tell which",
                            NAN);
    return decision;
}

static bool clears_each(const struct decider *decider,
                        bool (*is_such)(const struct model *, uint32_t))
{
    const struct model *model = decider->model;
    const struct policy *policy = model->input->policy;
    double floor = CLEARED_FLOORS * policy->floor * decider->comparison->cost[SIDE_BASELINE];

    for (uint32_t function = 0; function < model->tree.function_count; function++) {
        if (!is_such(model, function) || decider->is_exempt[function])
            continue;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            struct bound bound = bound_of(&decider->residual, (struct subject){function, measure});
            double cost = decider->residual.by_function[function][measure].mean.side[SIDE_BASELINE];

            if (bound.rise + bound.margin >
                fmax(floor, CLEARED_TOLERANCES * policy->tolerance * cost))
                return false;
        }
    }
    return true;
}

static bool is_retested(const struct model *model, uint32_t function)
{
    return strlist_has(model->input->only, model->dataset->functions[function].name);
}

static bool may_be_edited(const struct model *model, uint32_t function)
{
    return !model->input->has_edits || model_is_edited(model, function);
}

struct decision equivalence_test(const struct decider *decider)
{
    const struct model *model = decider->model;
    struct comparison *comparison = decider->comparison;
    size_t pairs = model->totals.sides[SIDE_BASELINE].count;
    double limit =
        fmax(comparison->resolution * comparison->cost[SIDE_BASELINE], model_least_rise(model));

    if (model_shares_few_functions(model))
        return underpowered("the two sides share too few functions to be compared", NAN);
    if (model->totals.is_paired && !model->totals.is_exact && pairs < LEAST_PAIRS)
        return underpowered(
            arena_printf(
                &comparison->arena,
                "%zu pair%s of processes cannot show how much processes differ; a pass needs %d",
                pairs, text_plural(pairs), LEAST_PAIRS),
            (double)LEAST_PAIRS / (double)pairs);
    /* A rise that fresh rounds merely fail to find again is not refuted. */
    if (model->input->only && !clears_each(decider, is_retested))
        return underpowered("fresh rounds neither confirm a suspect nor rule it out", NAN);
    if (!comparison->has_total)
        return bound_shares(decider, limit);

    struct decision decision = bound_total(decider, limit);

    /* What unequal load may add to the total, or take off it, could hide a function's rise. */
    if (decision.kind == DECISION_CLEARED &&
        fabs(model_load_allowance(model, SERVICE)) > comparison->resolution)
        return bound_functions(decider, limit);
    return decision;
}

bool equivalence_clears_edits(const struct decider *decider)
{
    return clears_each(decider, may_be_edited);
}
