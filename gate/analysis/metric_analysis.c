#include "gate/analysis/metric_analysis.h"

#include "gate/analysis/describe.h"
#include "profile/measure_type.h"
#include "util/text.h"

static void add_metric(struct result *result, const struct metric *metric,
                       const struct metric_result *tested)
{
    *ARRAY_PUSH(result->metrics, result->metric_count, result->metric_capacity) =
        (struct result_metric){
            .type = arena_strdup(&result->arena, metric->type),
            .unit = arena_strdup(&result->arena, metric->unit),
            .measure = arena_strdup(&result->arena, metric->measure),
            .route = arena_strdup(&result->arena, metric->route),
            .share = metric->share,
            .estimate = tested->estimate,
            .is_significant = tested->is_significant,
        };
}

static struct result_finding finding_of(const struct metric *metric,
                                        const struct metric_result *tested, struct arena *arena)
{
    const struct measure_type *type = measure_type_find(metric->type, NULL);
    struct result_finding finding =
        result_finding_new(tested->is_regression ? FINDING_REGRESSION : FINDING_SUSPECT,
                           arena_strdup(arena, metric->type), arena_strdup(arena, metric->measure));

    finding.route = arena_strdup(arena, metric->route);
    finding.unit = arena_strdup(arena, metric->unit);
    finding.per = type->is_by_route ? "request" : type->whole > 0 ? "second" : "process";
    finding.estimate = tested->estimate;
    finding.q = tested->q;
    finding.is_confirmable = tested->is_suspect;
    if (tested->is_suspect)
        finding.reason = "not certain; more rounds would tell";
    else if (tested->other_routes)
        finding.reason = arena_printf(arena, "%zu %sroutes got slower too", tested->other_routes,
                                      metric->route ? "other " : "");
    for (int side = 0; side < SIDE_COUNT; side++) {
        finding.round_count[side] = metric->count[side];
        finding.rounds[side] =
            arena_copy(arena, metric->values[side], metric->count[side] * sizeof(double));
    }
    return finding;
}

static bool is_same_route(const struct metric *a, const struct metric *b)
{
    return text_equal(a->type, b->type) && text_equal(a->route, b->route);
}

/* Which of the fresh metrics were suspects. The caller frees the array. */
static bool *select_suspects(const struct metrics_input *first, const struct metric_result *tested,
                             const struct metrics_input *fresh)
{
    bool *selected = xcalloc(fresh->count, sizeof(*selected));

    for (size_t i = 0; i < first->count; i++)
        for (size_t k = 0; tested[i].is_suspect && k < fresh->count; k++)
            selected[k] |= is_same_route(&first->metrics[i], &fresh->metrics[k]) &&
                           text_equal(first->metrics[i].measure, fresh->metrics[k].measure);
    return selected;
}

/* False if the fresh rounds' own finding replaces it. */
static bool settle_suspect(struct result_finding *finding, const struct metric *metric,
                           const struct metrics_input *fresh, const struct metric_result *again)
{
    for (size_t k = 0; k < fresh->count; k++) {
        if (!fresh->only[k] || !again[k].is_known || !is_same_route(metric, &fresh->metrics[k]))
            continue;
        if (again[k].is_regression)
            return false;
        finding->is_confirmable = false;
        finding->reason = UNCONFIRMED_REASON;
    }
    return true;
}

static void add_confirmed(struct result *result, const struct metrics_input *fresh,
                          const struct metric_result *again)
{
    for (size_t k = 0; k < fresh->count; k++) {
        if (again[k].is_reported && again[k].is_regression) {
            struct result_finding finding =
                finding_of(&fresh->metrics[k], &again[k], &result->arena);

            finding.reason = CONFIRMED_REASON;
            result_add_finding(result, finding);
        }
    }
}

/* A reviewer must see what a trailer let through. */
static void add_if_accepted(struct result *result, const struct metric *metric,
                            const struct metric_result *tested)
{
    if (!(metric->allowed > 0) || !tested->is_significant || tested->is_regression ||
        tested->is_suspect || tested->estimate.change <= 0)
        return;

    struct result_finding finding = finding_of(metric, tested, &result->arena);

    finding.kind = FINDING_ACCEPTED;
    result_add_finding(result, finding);
}

void analyze_metrics(const struct metrics_input *first, const struct metrics_input *fresh,
                     struct result *result)
{
    AUTO_FREE struct metric_result *tested = xcalloc(first->count, sizeof(*tested));
    AUTO_FREE struct metric_result *again = xcalloc(fresh->count, sizeof(*again));
    struct metrics_outcome outcome = metrics_test(first, tested);
    AUTO_FREE bool *suspects = select_suspects(first, tested, fresh);
    struct metrics_input retest = *fresh;

    retest.only = suspects;
    if (outcome.has_regression)
        retest.count = 0;
    outcome.has_regression |= metrics_test(&retest, again).has_regression;
    result->metric_evidence = (struct evidence){
        .decision.kind = outcome.has_regression ? DECISION_REGRESSED : DECISION_CLEARED,
        .has_large_rise = outcome.has_large_rise,
        .may_stop = !outcome.may_be_rising,
        .has_suspects = outcome.has_suspects && retest.count == 0,
    };
    for (size_t i = 0; i < first->count; i++) {
        if (tested[i].is_known)
            add_metric(result, &first->metrics[i], &tested[i]);
        add_if_accepted(result, &first->metrics[i], &tested[i]);
        if (!tested[i].is_reported)
            continue;

        struct result_finding finding = finding_of(&first->metrics[i], &tested[i], &result->arena);

        if (settle_suspect(&finding, &first->metrics[i], &retest, again))
            result_add_finding(result, finding);
    }
    add_confirmed(result, &retest, again);
}
