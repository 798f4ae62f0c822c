#include "stats/ruling.h"

#include <math.h>

#include "stats/trial.h"
#include "util/units.h"

/*
 * A limit that was copied from one run must hold in the next, so only a clear excess breaks it. A
 * new function has no cost of its own, so its limit is a part of the service's.
 */
static bool allow(struct judgement *judgement, const struct allowance *allowance,
                  struct estimate estimate)
{
    bool is_new = estimate.baseline <= 0;
    double limit = allowance->limit * (is_new ? judgement->cost[SIDE_BASELINE] : estimate.baseline);

    if (is_new ? limit > 0 && estimate.rise_low > limit : estimate.low > allowance->limit)
        return false;
    judgement->allowed += fmax(estimate_rise(estimate), fmin(limit, estimate.rise_high));
    return true;
}

const struct allowance *ruling_find_accept(const struct study *study, uint32_t function)
{
    const struct policy *policy = study->question->policy;
    const struct allowance *best = NULL;

    for (size_t i = 0; i < policy->accept_count; i++) {
        const struct allowance *accept = &policy->accepts[i];
        bool matches =
            function == NO_FUNCTION
                ? !accept->pattern
                : allowance_find(accept, 1, study->dataset->functions[function].name) != NULL;

        if (matches && (!best || accept->limit > best->limit))
            best = accept;
    }
    return best;
}

void ruling_accept(const struct study *study, struct judgement *judgement,
                   const struct allowance *accept, struct finding *finding)
{
    struct allowance widened = *accept;

    /* The total holds the rises that were allowed in functions too. */
    if (!accept->pattern && finding->estimate.baseline > 0)
        widened.limit += judgement->allowed / finding->estimate.baseline;
    judgement->accept_used[accept - study->question->policy->accepts] = true;
    if (allow(judgement, &widened, finding->estimate)) {
        finding->kind = FINDING_ACCEPTED;
        finding->reason = accept->reason;
        finding->wants_confirming = false;
    } else {
        finding->reason = arena_printf(&judgement->arena, "more than the accepted +%s",
                                       units_percent(accept->limit).text);
    }
}

/* Whether the change edits the function, the one that calls it, or one where its cost lands. */
static bool is_near_change(const struct study *study, const struct finding *finding)
{
    for (size_t i = 0; i < finding->callee_count; i++)
        if (study_is_touched(study, finding->callees[i].function))
            return true;
    return finding->is_touched ||
           (finding->path_length > 1 &&
            study_is_touched(study, finding->path[finding->path_length - 2]));
}

bool ruling_on_function(const struct study *study, struct judgement *judgement,
                        struct finding *finding)
{
    const struct question *question = study->question;
    const struct allowance *accept = ruling_find_accept(study, finding->subject.function);
    const struct allowance *tolerance =
        allowance_find(question->policy->tolerances, question->policy->tolerance_count,
                       study->dataset->functions[finding->subject.function].name);

    if (tolerance && finding->estimate.change <= tolerance->limit &&
        allow(judgement, tolerance, finding->estimate))
        return false;
    if (accept)
        ruling_accept(study, judgement, accept, finding);
    if (finding->kind == FINDING_REGRESSION && question->design == DESIGN_ACROSS &&
        question->touches && !is_near_change(study, finding)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason =
            "the change does not touch it; traffic mix or environment could explain it";
    }
    return true;
}

void ruling_on_total(const struct study *study, struct judgement *judgement,
                     struct finding *finding)
{
    const struct allowance *accept = ruling_find_accept(study, NO_FUNCTION);

    if (accept)
        ruling_accept(study, judgement, accept, finding);
}
