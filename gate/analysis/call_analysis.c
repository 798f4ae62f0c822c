#include "gate/analysis/call_analysis.h"

#include <math.h>
#include <string.h>

#include "profile/measure.h"
#include "stats/test/calls.h"
#include "util/units.h"

/* These bound the size of a result. The recording has all the calls. */
enum { MOST_FINDINGS = 100, MOST_LISTED_CALLS = 500 };

static struct result_calls describe_usage(const struct call_counts *counts,
                                          const struct call_usage *usage, struct arena *arena)
{
    const struct counted_statement *statement = &counts->statements[usage->statement];
    struct result_calls calls = {
        .dependency = arena_strdup(arena, counts->dependencies[statement->dependency].name),
        .route = arena_strdup(arena, counts->routes.items[usage->route]),
        .statement = arena_strdup(arena, statement->text),
    };

    for (int side = 0; side < SIDE_COUNT; side++) {
        calls.calls[side] = round(usage->calls[side] * 1000) / 1000;
        calls.rows[side] = round(usage->rows[side] * 1000) / 1000;
        calls.bytes[side] = round(usage->bytes[side]);
        calls.duration_ns[side] = round(usage->duration_ns[side]);
    }
    return calls;
}

static struct call_details *describe_details(const struct call_counts *counts,
                                             const struct call_finding *found, struct arena *arena)
{
    bool has_replaced = found->replaced.statement != NO_STATEMENT;
    struct call_details *details = arena_alloc(arena, 1, sizeof(*details));

    details->usage = describe_usage(counts, &found->usage, arena);
    if (has_replaced)
        details->replaced = describe_usage(counts, &found->replaced, arena);
    details->cost_ns = round(found->cost_ns);
    details->route_ns = round(found->route_ns);
    details->latency_ns = counts->statements[found->usage.statement].latency_ns;
    for (enum side side = 0; side < SIDE_COUNT && found->change == CALLS_SLOWER; side++) {
        const struct strlist *plan =
            &counts->statements[call_finding_statement(found, side)].plans[side];

        details->plans[side] = arena_alloc(arena, plan->count, sizeof(const char *));
        details->plan_lengths[side] = plan->count;
        for (size_t i = 0; i < plan->count; i++)
            details->plans[side][i] = arena_strdup(arena, plan->items[i]);
    }
    return details;
}

static const char *reason_for(const struct call_finding *found, double tolerance,
                              struct arena *arena)
{
    if (found->change == CALLS_UNRECORDED)
        return found->fails ? "the recording has no such call, so the stub answered 200 and {}, "
                              "and nothing went to the real host; if the call is intended, record "
                              "it too"
                            : "the recording lacks this call, which the stub answered with 200 and "
                              "{}; record it too";
    if (found->fails || found->change == CALLS_REMOVED)
        return NULL;
    return arena_printf(arena, "the route's calls together stay within its tolerance of %s",
                        units_percent(tolerance).text);
}

static struct result_finding describe_call_finding(const struct call_counts *counts,
                                                   const struct call_finding *found,
                                                   double tolerance, struct arena *arena)
{
    enum finding_kind kind = found->fails                     ? FINDING_REGRESSION
                             : found->change == CALLS_REMOVED ? FINDING_IMPROVEMENT
                                                              : FINDING_SUSPECT;
    struct result_finding finding =
        result_finding_new(kind, "calls", call_change_names[found->change]);
    const struct call_details *details = describe_details(counts, found, arena);
    bool is_slower = found->change == CALLS_SLOWER;
    const double *amounts = is_slower ? details->usage.duration_ns : details->usage.calls;

    finding.calls = details;
    finding.route = details->usage.route;
    finding.unit = is_slower ? UNIT_NANOSECONDS : "count";
    finding.per = "request";
    finding.reason = reason_for(found, tolerance, arena);
    finding.estimate.baseline = is_slower && details->replaced.statement
                                    ? details->replaced.duration_ns[SIDE_BASELINE]
                                    : amounts[SIDE_BASELINE];
    finding.estimate.candidate = amounts[SIDE_CANDIDATE];
    if (finding.estimate.baseline > 0)
        finding.estimate.change = finding.estimate.candidate / finding.estimate.baseline - 1;
    return finding;
}

static double mean_cpu_ns(const struct call_counts *counts, size_t dependency, int side)
{
    double sum = 0;

    for (size_t i = 0; i < counts->request_count; i++)
        sum += counts->requests[i].sides[side].cpu_ns[dependency];
    return round(sum / fmax(1, (double)counts->request_count));
}

static void describe_dependencies(const struct call_counts *counts,
                                  const struct call_comparison *comparison, struct result *result)
{
    struct arena *arena = &result->arena;
    size_t most = MIN_OF(comparison->usage_count, (size_t)MOST_LISTED_CALLS);

    result->dependency_count = counts->dependency_count;
    result->dependencies =
        arena_alloc(arena, counts->dependency_count, sizeof(*result->dependencies));
    for (size_t i = 0; i < counts->dependency_count; i++) {
        const struct counted_dependency *counted = &counts->dependencies[i];
        struct result_dependency *dependency = &result->dependencies[i];

        dependency->name = arena_strdup(arena, counted->name);
        dependency->kind = arena_strdup(arena, counted->kind);
        dependency->calls = arena_alloc(arena, most, sizeof(*dependency->calls));
        for (int side = 0; side < SIDE_COUNT; side++)
            dependency->cpu_ns[side] = mean_cpu_ns(counts, i, side);
        for (size_t k = 0; k < comparison->usage_count && dependency->call_count < most; k++)
            if (counts->statements[comparison->usages[k].statement].dependency == i)
                dependency->calls[dependency->call_count++] =
                    describe_usage(counts, &comparison->usages[k], arena);
    }
}

void analyze_calls(const struct call_counts *counts, double latency_tolerance,
                   struct result *result)
{
    struct call_comparison comparison;

    calls_compare(counts, latency_tolerance, &comparison);
    result_add_condition(result, comparison.decision);
    for (size_t i = 0; i < comparison.finding_count && i < MOST_FINDINGS; i++)
        result_add_finding(result, describe_call_finding(counts, &comparison.findings[i],
                                                         latency_tolerance, &result->arena));
    for (size_t i = 0; i < counts->routes.count; i++) {
        if (comparison.route_requests[i] < CALLS_LEAST_REQUESTS)
            result_add_unmeasured(
                result, (struct unmeasured){"calls", counts->routes.items[i],
                                            "too few of its requests were answered alike in the "
                                            "time for counting; a larger budget gives more"});
    }
    describe_dependencies(counts, &comparison, result);
    call_comparison_release(&comparison);
}
