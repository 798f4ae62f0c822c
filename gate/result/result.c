#include "gate/result/result.h"

#include <math.h>
#include <stdlib.h>

#include "stats/decide/verdict.h"
#include "util/text.h"

void result_init(struct result *result)
{
    *result = (struct result){.more_data = NAN, .started = NAN};
    result->baseline = (struct baseline_summary){.behind = NAN, .age_seconds = NAN};
    run_summary_init(&result->run);
}

void result_release(struct result *result)
{
    free(result->measures);
    free(result->metrics);
    free(result->conditions);
    free(result->findings);
    free(result->unmeasured);
    strlist_release(&result->warnings);
    run_summary_release(&result->run);
    arena_release(&result->arena);
    *result = (struct result){0};
}

struct result_finding result_finding_new(enum finding_kind kind, const char *type,
                                         const char *measure)
{
    return (struct result_finding){
        .kind = kind,
        .type = type,
        .measure = measure,
        .estimate = {NAN, NAN, NAN, NAN, NAN, NAN, NAN},
        .service_cost = NAN,
        .q = NAN,
    };
}

double result_finding_share(const struct result_finding *finding)
{
    return (finding->estimate.candidate - finding->estimate.baseline) / finding->service_cost;
}

void result_add_finding(struct result *result, struct result_finding finding)
{
    *ARRAY_PUSH(result->findings, result->finding_count, result->finding_capacity) = finding;
}

void result_add_condition(struct result *result, struct decision condition)
{
    condition.reason = arena_strdup(&result->arena, condition.reason);
    *ARRAY_PUSH(result->conditions, result->condition_count, result->condition_capacity) =
        condition;
}

void result_add_unmeasured(struct result *result, struct unmeasured unmeasured)
{
    unmeasured.what = arena_strdup(&result->arena, unmeasured.what);
    unmeasured.name = arena_strdup(&result->arena, unmeasured.name);
    unmeasured.reason = arena_strdup(&result->arena, unmeasured.reason);
    *ARRAY_PUSH(result->unmeasured, result->unmeasured_count, result->unmeasured_capacity) =
        unmeasured;
}

const struct result_measure *result_find_measure(const struct result *result, const char *type)
{
    for (size_t i = 0; i < result->measure_count; i++)
        if (text_equal(result->measures[i].type, type))
            return &result->measures[i];
    return NULL;
}

const struct result_measure *result_find_route(const struct result *result, const char *route)
{
    for (size_t i = 0; i < result->measure_count; i++)
        if (text_equal(result->measures[i].route, route))
            return &result->measures[i];
    return NULL;
}

static struct verdict_reached decide(const struct result *result)
{
    AUTO_FREE struct decision *decisions =
        xcalloc(result->measure_count + 1 + result->condition_count, sizeof(*decisions));
    size_t count = 0;

    for (size_t i = 0; i < result->measure_count; i++)
        decisions[count++] = result->measures[i].evidence.decision;
    decisions[count++] = result->metric_evidence.decision;
    for (size_t i = 0; i < result->condition_count; i++)
        decisions[count++] = result->conditions[i];
    return decide_verdict(decisions, count);
}

/* Within a kind, functions come before the service and its routes. */
static int rank_of(const struct result_finding *finding)
{
    return 2 * (int)finding->kind + !finding->location.function;
}

/* An insertion sort, since findings of equal rank must keep the order of their measures. */
static void sort_findings(struct result_finding *findings, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct result_finding moving = findings[i];
        size_t at = i;

        for (; at > 0 && rank_of(&findings[at - 1]) > rank_of(&moving); at--)
            findings[at] = findings[at - 1];
        findings[at] = moving;
    }
}

void result_conclude(struct result *result)
{
    struct verdict_reached reached = decide(result);

    result->verdict = reached.verdict;
    result->reason = reached.reason;
    result->more_data = reached.more_data;
    for (size_t i = 0; result->verdict != VERDICT_REGRESSION && i < result->finding_count; i++) {
        if (result->findings[i].kind == FINDING_REGRESSION) {
            result->findings[i].kind = FINDING_SUSPECT;
            result->findings[i].reason = result->reason;
        }
    }
    sort_findings(result->findings, result->finding_count);
}
