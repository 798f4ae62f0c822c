#include "stats/decide/policy.h"

#include <math.h>

#include "stats/model/ranking.h"
#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "util/alloc.h"
#include "util/text.h"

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
                           .route_tolerance = 0.05,
                           .resolution = by_design[design].resolution};
}

const struct limit *policy_find_accept(const struct model *model, uint32_t function)
{
    const struct policy *policy = model->input->policy;
    const struct limit *best = NULL;

    for (size_t i = 0; i < policy->accept_count; i++) {
        const struct limit *accept = &policy->accepts[i];
        bool matches =
            function == NO_FUNCTION
                ? !accept->pattern
                : limit_find(accept, 1, model->dataset->functions[function].name) != NULL;

        if (matches && (!best || accept->limit > best->limit))
            best = accept;
    }
    return best;
}

/* A trailer speaks of the whole service, even where the profiles are of one route. */
static double service_scale(const struct model *model)
{
    return model->input->route_share > 0 ? 1 / model->input->route_share : 1;
}

/*
 * A limit that was copied from one run must hold in the next, so only a clear excess breaks it. A
 * new function has no cost of its own, so its limit is a part of the service's.
 */
static bool allow(const struct decider *decider, double limit, struct estimate estimate)
{
    struct comparison *comparison = decider->comparison;
    bool is_new = estimate.baseline <= 0;
    double service = comparison->cost[SIDE_BASELINE] * service_scale(decider->model);
    double cost = limit * (is_new ? service : estimate.baseline);

    if (is_new ? estimate.rise_low > cost : estimate.low > limit)
        return false;
    comparison->allowed += fmax(estimate_rise(estimate), fmin(cost, estimate.rise_high));
    return true;
}

static void note_use(const struct decider *decider, const struct limit *accept)
{
    decider->comparison->accept_used[accept - decider->model->input->policy->accepts] = true;
}

/* A pattern that happens to match a caller must not excuse one callee that rose far more. */
static bool lies_in_one_callee(const struct rise *rise)
{
    residual_slice(rise->residual, rise->subject);
    for (size_t function = 0; function < rise->model->tree.function_count; function++) {
        struct shift part =
            family_shift(rise->family, rise->residual->slice[function][MEASURE_INCLUSIVE]);

        if (part.to - part.from >= HALF_OF_RISE * rise_size(rise) &&
            part.from < NEGLIGIBLE_PART * rise->shift.from)
            return true;
    }
    return false;
}

static void allow_function(struct decider *decider, uint32_t function)
{
    const struct model *model = decider->model;
    const struct policy *policy = model->input->policy;
    const char *name = model->dataset->functions[function].name;
    const struct limit *accept = policy_find_accept(model, function);
    const struct limit *tolerance = limit_find(policy->tolerances, policy->tolerance_count, name);
    struct rise self =
        rise_of(&decider->family, &decider->residual, (struct subject){function, MEASURE_SELF});
    struct rise whole = rise_of(&decider->family, &decider->residual,
                                (struct subject){function, MEASURE_INCLUSIVE});
    struct rise rise = rise_size(&self) >= MOST_OF_RISE * rise_size(&whole) ? self : whole;

    if (rise_size(&rise) <= family_threshold(rise.family, rise.subject, rise.shift.from) ||
        (!(accept && text_equal(accept->pattern, name)) && lies_in_one_callee(&rise)))
        return;

    struct excused_rise excused = {
        rise.subject,
        estimate_function(model, rise.subject,
                          &decider->residual.by_function[function][rise.subject.measure]),
        NAN};

    if (!tolerance || !(excused.estimate.change <= tolerance->limit) ||
        !allow(decider, tolerance->limit, excused.estimate)) {
        if (!accept)
            return;
        note_use(decider, accept);
        if (!allow(decider, accept->limit, excused.estimate))
            return;
        excused.accept = accept;
    }
    *ARRAY_PUSH(decider->excused, decider->excused_count, decider->excused_capacity) = excused;
    residual_exclude(&decider->residual, rise.subject);
}

/*
 * Some samplers give the kernel's time no callers, and ptrace's own stops add to it. So the allowed
 * cost may bring as much of it as the rest of the service does.
 */
static void allow_kernel_without_callers(const struct decider *decider)
{
    const struct model *model = decider->model;
    struct comparison *comparison = decider->comparison;
    double before = 0, after = 0;

    for (uint32_t function = 0; function < model->tree.function_count; function++) {
        struct costs own = decider->residual.by_function[function][MEASURE_SELF].mean;

        if (model->dataset->functions[function].kind == FUNCTION_KERNEL) {
            before += own.side[SIDE_BASELINE];
            after += own.side[SIDE_CANDIDATE];
        }
    }

    double rest = model->noise.service.side[SIDE_BASELINE] - before;

    if (after > before && rest > 0)
        comparison->allowed += fmin(after - before, comparison->allowed * before / rest);
}

void policy_allow_functions(struct decider *decider)
{
    const struct model *model = decider->model;
    AUTO_FREE struct ranked *order = xcalloc(model->tree.function_count, sizeof(*order));
    size_t count = 0;

    for (uint32_t function = 0; function < model->tree.function_count; function++)
        if (model_has_limit(model, function))
            order[count++] = (struct ranked){
                costs_larger(model->by_function[function][MEASURE_INCLUSIVE].mean), function};
    /* Callees come before their callers, which are then judged on the rest of their work. */
    for (size_t i = keep_largest(order, count, count, 0); i-- > 0;)
        allow_function(decider, order[i].number);
    allow_kernel_without_callers(decider);
}

bool policy_allow_total(struct decider *decider)
{
    struct comparison *comparison = decider->comparison;
    const struct limit *accept = policy_find_accept(decider->model, NO_FUNCTION);
    struct moments total = model_total(decider->model, NULL);
    double allowed = comparison->allowed;

    if (!accept || test_total_alone(&decider->family, &total, allowed) >= 1)
        return false;
    note_use(decider, accept);

    /* The total holds the rises that were allowed in functions too. */
    double limit = accept->limit * service_scale(decider->model) +
                   (comparison->total.baseline > 0 ? allowed / comparison->total.baseline : 0);

    if (!allow(decider, limit, comparison->total))
        return false;
    comparison->allowed = fmax(comparison->allowed - allowed, allowed);
    *ARRAY_PUSH(decider->excused, decider->excused_count, decider->excused_capacity) =
        (struct excused_rise){SERVICE, comparison->total, NAN, accept};
    return true;
}
