#include "stats/test/calls.h"

#include <math.h>
#include <stdlib.h>

#include "stats/model/tuning.h"
#include "util/text.h"

const char *const call_change_names[] = {"repeated", "slower",  "unrecorded",
                                         "added",    "removed", NULL};

struct route {
    const struct call_counts *counts;
    uint32_t number;
    const struct counted_request **requests;
    size_t request_count;
    struct call_usage *usages; /* by statement; totals until they are known to be needed */
    double latency_ns;         /* the base's, in production */
    struct arena arena;
};

/* One value for each of the route's requests. */
struct series {
    double *calls[SIDE_COUNT];
    double *duration_ns[SIDE_COUNT];
};

struct votes {
    size_t by_side[SIDE_COUNT];
};

static int compare_numbers(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;

    return (left > right) - (left < right);
}

/* Of the values whose `where` is above 0, or of all if that is NULL. 0 if there are none. */
static double quantile_where(const double *values, const double *where, size_t count, double q)
{
    AUTO_FREE double *kept = xcalloc(count + 1, sizeof(*kept));
    size_t kept_count = 0;

    for (size_t i = 0; i < count; i++)
        if (!where || where[i] > 0)
            kept[kept_count++] = values[i];
    qsort(kept, kept_count, sizeof(*kept), compare_numbers);
    return kept[(size_t)(q * (double)kept_count)];
}

static bool passes_sign_test(struct votes votes, enum side side)
{
    double all = (double)(votes.by_side[SIDE_BASELINE] + votes.by_side[SIDE_CANDIDATE]);
    double chance = 0;

    for (size_t against = 0; against <= votes.by_side[1 - side]; against++)
        chance += exp(lgamma(all + 1) - lgamma((double)against + 1) -
                      lgamma(all - (double)against + 1) - all * M_LN2);
    return chance <= SIGN_TEST_LEVEL;
}

static bool is_background(const struct counted_statement *statement)
{
    return statement->idle_calls[SIDE_BASELINE] + statement->idle_calls[SIDE_CANDIDATE] > 0;
}

/* Less `margin` times the calls that the idle service makes in as much time. */
static double own_calls(const struct call_counts *counts, const struct served_request *request,
                        const struct statement_calls *calls, enum side side, double margin)
{
    double idle_calls = counts->statements[calls->statement].idle_calls[side];

    if (idle_calls == 0)
        return calls->count;
    return fmax(0,
                calls->count - round(margin * idle_calls * request->period_ns / counts->idle_ns));
}

static struct series series_new(struct route *route)
{
    struct series series;

    for (int side = 0; side < SIDE_COUNT; side++) {
        series.calls[side] = arena_alloc(&route->arena, route->request_count, sizeof(double));
        series.duration_ns[side] = arena_alloc(&route->arena, route->request_count, sizeof(double));
    }
    return series;
}

/* Fills in the calls of `statements`, by side, and those of their whole dependency. */
static void extract(const struct route *route, const uint32_t statements[SIDE_COUNT], double margin,
                    struct series *own, struct series *whole)
{
    const struct call_counts *counts = route->counts;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        uint32_t dependency = counts->statements[statements[side]].dependency;

        for (size_t i = 0; i < route->request_count; i++) {
            const struct served_request *request = &route->requests[i]->sides[side];

            own->calls[side][i] = own->duration_ns[side][i] = 0;
            whole->calls[side][i] = whole->duration_ns[side][i] = 0;
            for (size_t j = 0; j < request->call_count; j++) {
                const struct statement_calls *calls = &request->calls[j];
                const struct counted_statement *statement = &counts->statements[calls->statement];
                bool is_own = calls->statement == statements[side];

                if (statement->dependency != dependency || (!is_own && is_background(statement)))
                    continue;
                whole->calls[side][i] += own_calls(counts, request, calls, side, margin);
                whole->duration_ns[side][i] += calls->duration_ns;
                if (is_own) {
                    own->calls[side][i] = own_calls(counts, request, calls, side, margin);
                    own->duration_ns[side][i] = calls->duration_ns;
                }
            }
        }
    }
}

static void add_up_usages(struct route *route)
{
    double share = 1 / (double)route->request_count;

    for (uint32_t i = 0; i < route->counts->statement_count; i++)
        route->usages[i] = (struct call_usage){.route = route->number, .statement = i};
    for (size_t i = 0; i < route->request_count; i++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const struct served_request *request = &route->requests[i]->sides[side];

            for (size_t j = 0; j < request->call_count; j++) {
                const struct statement_calls *calls = &request->calls[j];
                struct call_usage *usage = &route->usages[calls->statement];

                usage->calls[side] += calls->count;
                usage->rows[side] += calls->rows * share;
                usage->bytes[side] += calls->bytes * share;
            }
        }
    }
}

/* Turns a usage's total of calls into calls and time for each request. */
static void finish_usage(const struct route *route, struct call_usage *usage,
                         const struct series *own)
{
    size_t count = route->request_count;

    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t callers = 0;

        usage->calls[side] /= (double)count;
        if (is_background(&route->counts->statements[usage->statement]))
            usage->calls[side] = quantile_where(own->calls[side], NULL, count, 0.5);
        for (size_t i = 0; i < count; i++)
            callers += own->calls[side][i] > 0;
        if (usage->calls[side] > 0)
            usage->duration_ns[side] =
                quantile_where(own->duration_ns[side], own->calls[side], count, TIME_QUANTILE) *
                (double)callers / (double)count;
    }
}

static bool is_used(const struct call_usage *usage)
{
    return usage->calls[SIDE_BASELINE] + usage->calls[SIDE_CANDIDATE] > 0;
}

static void describe_route(struct route *route, struct series *own, struct series *whole,
                           struct call_comparison *comparison)
{
    for (size_t i = 0; i < route->request_count; i++)
        own->duration_ns[SIDE_BASELINE][i] = route->requests[i]->sides[SIDE_BASELINE].latency_ns;
    route->latency_ns =
        quantile_where(own->duration_ns[SIDE_BASELINE], NULL, route->request_count, TIME_QUANTILE);
    add_up_usages(route);
    for (uint32_t i = 0; i < route->counts->statement_count; i++) {
        struct call_usage *usage = &route->usages[i];

        if (!is_used(usage))
            continue;
        extract(route, (uint32_t[]){i, i}, 1, own, whole);
        finish_usage(route, usage, own);
        route->latency_ns += usage->calls[SIDE_BASELINE] * route->counts->statements[i].latency_ns;
        if (is_used(usage))
            *ARRAY_PUSH(comparison->usages, comparison->usage_count, comparison->usage_capacity) =
                *usage;
    }
}

static bool is_only_on(const struct call_usage *usage, enum side side)
{
    return usage->calls[side] > 0 && usage->calls[1 - side] == 0;
}

/* The lower, the likelier it is that `gone` was edited into `added`. */
static double edit_distance(const struct route *route, uint32_t gone, uint32_t added)
{
    const struct counted_statement *before = &route->counts->statements[gone];
    const struct counted_statement *after = &route->counts->statements[added];
    double ratio =
        route->usages[gone].calls[SIDE_BASELINE] / route->usages[added].calls[SIDE_CANDIDATE];

    if (before->dependency != after->dependency || !before->least_repeats != !after->least_repeats)
        return INFINITY;
    return 1 - fmin(ratio, 1 / ratio) + !text_equal(before->subject, after->subject);
}

/*
 * A new column changes a statement's text, and must not make an old N+1 look new. So each statement
 * that only the candidate has is paired with one that only the base has, the likeliest first.
 */
static void pair_edited_statements(const struct route *route, uint32_t *partners)
{
    uint32_t count = (uint32_t)route->counts->statement_count;
    static const double limits[] = {1e-9, 1, 2};

    for (uint32_t i = 0; i < count; i++)
        partners[i] = i;
    for (size_t pass = 0; pass < ARRAY_LEN(limits); pass++) {
        for (uint32_t added = 0; added < count; added++) {
            double least = limits[pass];
            uint32_t best = added;

            if (partners[added] != added || !is_only_on(&route->usages[added], SIDE_CANDIDATE))
                continue;
            for (uint32_t gone = 0; gone < count; gone++) {
                if (partners[gone] == gone && is_only_on(&route->usages[gone], SIDE_BASELINE) &&
                    edit_distance(route, gone, added) < least) {
                    least = edit_distance(route, gone, added);
                    best = gone;
                }
            }
            partners[added] = best;
            partners[best] = added;
        }
    }
}

/* Calls that only took the place of others to the same dependency are no rise. */
static double rise_on(const struct series *own, const struct series *whole, size_t i,
                      enum side side)
{
    return fmin(own->calls[side][i] - own->calls[1 - side][i],
                whole->calls[side][i] - whole->calls[1 - side][i]);
}

static bool find_count_change(const struct route *route, const struct counted_statement *statement,
                              const struct series *own, const struct series *whole,
                              enum call_change *change)
{
    struct votes rises = {0};
    struct votes repeats = {0};

    for (size_t i = 0; i < route->request_count; i++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            double rise = rise_on(own, whole, i, side);
            double calls = own->calls[side][i];

            rises.by_side[side] += rise >= 1;
            repeats.by_side[side] +=
                statement->least_repeats && calls >= statement->least_repeats &&
                (rise >= 2 || (rise >= 1 && calls == 2 && !is_background(statement)));
        }
    }
    *change = passes_sign_test(repeats, SIDE_CANDIDATE) ? CALLS_REPEATED
              : passes_sign_test(rises, SIDE_CANDIDATE) ? CALLS_ADDED
                                                        : CALLS_REMOVED;
    if (is_background(statement))
        return *change == CALLS_REPEATED &&
               (double)repeats.by_side[SIDE_CANDIDATE] >=
                   BACKGROUND_LEAST_SHARE * (double)route->request_count;
    return *change != CALLS_REMOVED || passes_sign_test(rises, SIDE_BASELINE);
}

/* The mean over the requests whose `where` is above 0. NaN for a server that runs elsewhere. */
static double cpu_rise_ns(const struct route *route, uint32_t dependency, const double *where)
{
    double sum = 0;
    double count = 0;

    for (size_t i = 0; i < route->request_count; i++) {
        const struct served_request *sides = route->requests[i]->sides;

        if (where[i] > 0) {
            sum +=
                sides[SIDE_CANDIDATE].cpu_ns[dependency] - sides[SIDE_BASELINE].cpu_ns[dependency];
            count++;
        }
    }
    return sum / fmax(count, 1);
}

/* A pair votes where one side's call took under half the time of the candidate's fastest tenth. */
static bool is_slower(const struct route *route, uint32_t dependency, const struct series *own,
                      const struct series *whole)
{
    size_t count = route->request_count;
    AUTO_FREE double *both = xcalloc(count, sizeof(*both));
    double own_ns[SIDE_COUNT];
    double whole_ns[SIDE_COUNT];
    struct votes votes = {0};

    for (size_t i = 0; i < count; i++)
        both[i] = own->calls[SIDE_BASELINE][i] * own->calls[SIDE_CANDIDATE][i];
    for (int side = 0; side < SIDE_COUNT; side++) {
        own_ns[side] = quantile_where(own->duration_ns[side], both, count, TIME_QUANTILE);
        whole_ns[side] = quantile_where(whole->duration_ns[side], both, count, TIME_QUANTILE);
    }

    double fast_ns = own_ns[SIDE_CANDIDATE] / SLOWER_FACTOR;
    double rise_ns = own_ns[SIDE_CANDIDATE] - own_ns[SIDE_BASELINE];

    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            votes.by_side[side] += both[i] > 0 && own->duration_ns[side][i] >= fast_ns &&
                                   own->duration_ns[1 - side][i] < fast_ns;
    if (own_ns[SIDE_BASELINE] >= fast_ns || rise_ns < SLOWER_LEAST_NS)
        return false;
    if (rise_ns < LONGEST_CORE_WAIT_NS &&
        cpu_rise_ns(route, dependency, both) < LEAST_CPU_SHARE_OF_RISE * rise_ns)
        return false;
    /* One join may be slower than any of the queries that it replaces, and still save time. */
    return whole_ns[SIDE_CANDIDATE] - whole_ns[SIDE_BASELINE] >= rise_ns / 2 &&
           passes_sign_test(votes, SIDE_CANDIDATE);
}

static double production_ns(const struct route *route, uint32_t statement, enum side side)
{
    const struct call_usage *usage = &route->usages[statement];

    return usage->duration_ns[side] +
           usage->calls[side] * route->counts->statements[statement].latency_ns;
}

static void add_finding(const struct route *route, enum call_change change, uint32_t before,
                        uint32_t after, struct call_comparison *comparison)
{
    *ARRAY_PUSH(comparison->findings, comparison->finding_count, comparison->finding_capacity) =
        (struct call_finding){
            .change = change,
            .usage = route->usages[after],
            .replaced = before == after ? (struct call_usage){.statement = NO_STATEMENT}
                                        : route->usages[before],
            .cost_ns = production_ns(route, after, SIDE_CANDIDATE) -
                       production_ns(route, before, SIDE_BASELINE),
            .route_ns = route->latency_ns,
        };
}

static void test_statements(struct route *route, struct series *own, struct series *whole,
                            struct call_comparison *comparison)
{
    const struct call_counts *counts = route->counts;
    uint32_t *partners = arena_alloc(&route->arena, counts->statement_count, sizeof(*partners));

    pair_edited_statements(route, partners);
    for (uint32_t i = 0; i < counts->statement_count; i++) {
        const struct counted_statement *statement = &counts->statements[i];
        const struct call_usage *usage = &route->usages[i];
        enum call_change change = CALLS_ADDED;

        if (!is_used(usage) || (partners[i] != i && is_only_on(usage, SIDE_BASELINE)))
            continue;
        extract(route, (uint32_t[]){partners[i], i}, BACKGROUND_MARGIN, own, whole);
        if (find_count_change(route, statement, own, whole, &change))
            add_finding(route, change, partners[i], i, comparison);
        else if (!is_background(statement) && statement->least_repeats &&
                 is_slower(route, statement->dependency, own, whole))
            add_finding(route, CALLS_SLOWER, partners[i], i, comparison);
    }
}

/* Added calls fail together, less what the route saves on others. */
static void apply_tolerance(const struct route *route, double tolerance, struct call_finding *first,
                            const struct call_finding *end)
{
    double net_ns = 0;

    for (const struct call_finding *finding = first; finding < end; finding++)
        if (finding->change == CALLS_ADDED || finding->change == CALLS_REMOVED)
            net_ns += finding->cost_ns;
    for (struct call_finding *finding = first; finding < end; finding++)
        finding->fails =
            finding->change == CALLS_REPEATED ||
            (finding->change == CALLS_SLOWER && finding->cost_ns > tolerance * route->latency_ns) ||
            (finding->change == CALLS_ADDED && net_ns > tolerance * route->latency_ns);
}

/* Its answer was made up, so one call is enough. Where the base makes it too, no change did. */
static void test_unrecorded(const struct route *route, size_t first,
                            struct call_comparison *comparison)
{
    for (uint32_t i = 0; i < route->counts->statement_count; i++) {
        const struct counted_statement *statement = &route->counts->statements[i];
        size_t at = first;

        if (!statement->is_unrecorded[SIDE_CANDIDATE] ||
            route->usages[i].calls[SIDE_CANDIDATE] == 0)
            continue;
        while (at < comparison->finding_count && comparison->findings[at].usage.statement != i)
            at++;
        if (at == comparison->finding_count)
            add_finding(route, CALLS_UNRECORDED, i, i, comparison);
        if (!statement->is_unrecorded[SIDE_BASELINE] && !is_background(statement)) {
            comparison->findings[at].change = CALLS_UNRECORDED;
            comparison->findings[at].fails = true;
        }
    }
}

static bool calls_unrecorded(const struct call_counts *counts, const struct served_request *request)
{
    for (size_t i = 0; i < request->call_count; i++)
        if (counts->statements[request->calls[i].statement].is_unrecorded[SIDE_CANDIDATE])
            return true;
    return false;
}

/* A request that failed on one side only did other work, unless a made-up answer is the cause. */
static void choose_requests(struct route *route)
{
    const struct call_counts *counts = route->counts;

    route->requests =
        arena_alloc(&route->arena, counts->request_count, sizeof(const struct counted_request *));
    for (size_t i = 0; i < counts->request_count; i++) {
        const struct served_request *sides = counts->requests[i].sides;

        if (counts->requests[i].route == route->number &&
            (sides[SIDE_BASELINE].status == sides[SIDE_CANDIDATE].status ||
             calls_unrecorded(counts, &sides[SIDE_CANDIDATE])))
            route->requests[route->request_count++] = &counts->requests[i];
    }
}

static void compare_route(const struct call_counts *counts, uint32_t number, double tolerance,
                          struct call_comparison *comparison)
{
    struct route route = {.counts = counts, .number = number};
    size_t first = comparison->finding_count;

    choose_requests(&route);
    comparison->route_requests[number] = route.request_count;
    if (route.request_count > 0) {
        struct series own = series_new(&route);
        struct series whole = series_new(&route);

        route.usages = arena_alloc(&route.arena, counts->statement_count, sizeof(*route.usages));
        describe_route(&route, &own, &whole, comparison);
        test_statements(&route, &own, &whole, comparison);
        if (comparison->finding_count > first)
            apply_tolerance(&route, tolerance, comparison->findings + first,
                            comparison->findings + comparison->finding_count);
        test_unrecorded(&route, first, comparison);
    }
    arena_release(&route.arena);
}

static int compare_findings(const void *a, const void *b)
{
    const struct call_finding *left = a;
    const struct call_finding *right = b;
    double costs[] = {fabs(right->cost_ns), fabs(left->cost_ns)};

    if (left->fails != right->fails)
        return left->fails ? -1 : 1;
    if (costs[0] != costs[1])
        return compare_numbers(&costs[0], &costs[1]);
    if (left->usage.route != right->usage.route)
        return left->usage.route < right->usage.route ? -1 : 1;
    return (left->usage.statement > right->usage.statement) -
           (left->usage.statement < right->usage.statement);
}

uint32_t call_finding_statement(const struct call_finding *finding, enum side side)
{
    return side == SIDE_BASELINE && finding->replaced.statement != NO_STATEMENT
               ? finding->replaced.statement
               : finding->usage.statement;
}

void calls_compare(const struct call_counts *counts, double tolerance,
                   struct call_comparison *comparison)
{
    *comparison = (struct call_comparison){
        .decision = {.kind = DECISION_CLEARED, .more_data = NAN},
        .route_requests = xcalloc(counts->routes.count + 1, sizeof(size_t)),
    };
    for (uint32_t route = 0; route < counts->routes.count; route++)
        compare_route(counts, route, tolerance, comparison);
    if (comparison->finding_count == 0)
        return;
    qsort(comparison->findings, comparison->finding_count, sizeof(*comparison->findings),
          compare_findings);
    if (comparison->findings[0].fails)
        comparison->decision.kind = DECISION_REGRESSED;
}

void call_comparison_release(struct call_comparison *comparison)
{
    free(comparison->findings);
    free(comparison->usages);
    free(comparison->route_requests);
    *comparison = (struct call_comparison){0};
}
