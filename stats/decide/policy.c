#include "stats/decide/policy.h"

#include <math.h>

#include "stats/test/hypothesis.h"
#include "util/units.h"

/*
 * A limit that was copied from one run must hold in the next, so only a clear excess breaks it. A
 * new function has no cost of its own, so its limit is a part of the service's.
 */
static bool allow(struct comparison *comparison, const struct limit *allowance,
                  struct estimate estimate)
{
    bool is_new = estimate.baseline <= 0;
    double limit =
        allowance->limit * (is_new ? comparison->cost[SIDE_BASELINE] : estimate.baseline);

    if (is_new ? limit > 0 && estimate.rise_low > limit : estimate.low > allowance->limit)
        return false;
    comparison->allowed += fmax(estimate_rise(estimate), fmin(limit, estimate.rise_high));
    return true;
}

const struct limit *ruling_find_accept(const struct model *model, uint32_t function)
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

void ruling_accept(const struct model *model, struct comparison *comparison,
                   const struct limit *accept, struct finding *finding)
{
    struct limit widened = *accept;

    /* The total holds the rises that were allowed in functions too. */
    if (!accept->pattern && finding->estimate.baseline > 0)
        widened.limit += comparison->allowed / finding->estimate.baseline;
    comparison->accept_used[accept - model->input->policy->accepts] = true;
    if (allow(comparison, &widened, finding->estimate)) {
        finding->kind = FINDING_ACCEPTED;
        finding->reason = accept->reason;
        finding->wants_confirming = false;
    } else {
        finding->reason = arena_printf(&comparison->arena, "more than the accepted +%s",
                                       units_percent(accept->limit).text);
    }
}

/* Whether the change edits the function, the one that calls it, or one where its cost lands. */
static bool is_near_change(const struct model *model, const struct finding *finding)
{
    for (size_t i = 0; i < finding->callee_count; i++)
        if (model_is_edited(model, finding->callees[i].function))
            return true;
    return finding->facts.edit == EDIT_FUNCTION ||
           (finding->path_length > 1 &&
            model_is_edited(model, finding->path[finding->path_length - 2]));
}

bool ruling_on_function(const struct model *model, struct comparison *comparison,
                        struct finding *finding)
{
    const struct comparison_input *input = model->input;
    const struct limit *accept = ruling_find_accept(model, finding->subject.function);
    const struct limit *tolerance =
        limit_find(input->policy->tolerances, input->policy->tolerance_count,
                   model->dataset->functions[finding->subject.function].name);

    if (tolerance && finding->estimate.change <= tolerance->limit &&
        allow(comparison, tolerance, finding->estimate))
        return false;
    if (accept)
        ruling_accept(model, comparison, accept, finding);
    if (finding->kind == FINDING_REGRESSION && input->design == DESIGN_ACROSS && input->has_edits &&
        !is_near_change(model, finding)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason =
            "the change does not touch it; traffic mix or environment could explain it";
    }
    return true;
}

void ruling_on_total(const struct model *model, struct comparison *comparison,
                     struct finding *finding)
{
    const struct limit *accept = ruling_find_accept(model, NO_FUNCTION);

    if (accept)
        ruling_accept(model, comparison, accept, finding);
}
