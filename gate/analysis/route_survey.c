#include "gate/analysis/route_survey.h"

#include <math.h>

#include "gate/analysis/function_facts.h"
#include "profile/load/dataset_load.h"
#include "profile/measure.h"
#include "stats/model/calltree.h"
#include "stats/model/tuning.h"
#include "util/text.h"

enum { MOST_PAYING_ROUTES = 20 };

size_t route_list_find(const struct route_list *list, const char *name)
{
    size_t i = 0;

    while (i < list->count && !text_equal(list->items[i].name, name))
        i++;
    return i;
}

int route_survey_load(struct route_survey *survey, const struct route_list *routes,
                      const struct strlist profiles[SIDE_COUNT], const struct selection *selection,
                      struct error *err)
{
    *survey = (struct route_survey){routes};
    for (int side = 0; side < SIDE_COUNT; side++)
        if (profiles[side].count != routes->count)
            return error_set(err, "%zu routes were profiled, but %zu profiles are there",
                             routes->count, profiles[side].count);
    return dataset_load(&survey->dataset, profiles, selection, err);
}

void route_survey_release(struct route_survey *survey)
{
    dataset_free(survey->dataset);
}

/* By route, for each of its requests, with callees. NULL is the whole route. The caller frees it.
 */
static struct costs *costs_by_route(const struct route_survey *survey, const char *function)
{
    const struct dataset *dataset = survey->dataset;
    struct costs *costs = xcalloc(survey->routes->count, sizeof(*costs));
    AUTO_FREE bool *is_named = xcalloc(dataset->function_count, sizeof(*is_named));
    AUTO_FREE bool *has_it = xcalloc(dataset->stack_count, sizeof(*has_it));

    for (size_t i = 0; i < dataset->function_count; i++)
        is_named[i] = text_equal(dataset->functions[i].name, function);
    has_it[0] = !function;
    for (size_t i = 1; i < dataset->stack_count; i++)
        has_it[i] = has_it[dataset->nodes[i].parent] || is_named[dataset->nodes[i].function];
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t route = 0; route < survey->routes->count; route++) {
            const struct replicate *profile = &dataset->replicates[side][route];

            for (size_t i = 0; i < profile->cost_count && profile->requests > 0; i++)
                if (has_it[profile->costs[i].stack])
                    costs[route].side[side] += profile->costs[i].value / profile->requests;
        }
    }
    return costs;
}

/* Weighed back to the capture's mix, and so for each request of the service. */
static double service_cost(const struct route_survey *survey, const struct costs *costs,
                           enum side side)
{
    double sum = 0;

    for (size_t route = 0; route < survey->routes->count; route++)
        sum += survey->routes->items[route].share * costs[route].side[side];
    return sum;
}

/*
 * A function speaks for a route by how much of the route it is, and by how much of its own cost
 * comes from there. One that costs every request alike, as middleware does, is left to the mix.
 */
static void score_function(const struct route_survey *survey, const char *function,
                           const struct costs *totals, double least_share, struct ranked *order)
{
    AUTO_FREE struct costs *costs = costs_by_route(survey, function);
    double everywhere = service_cost(survey, costs, SIDE_CANDIDATE);

    for (size_t route = 0; route < survey->routes->count; route++) {
        double cost = costs[route].side[SIDE_CANDIDATE];
        double share = cost / totals[route].side[SIDE_CANDIDATE];

        if (share >= least_share && cost > ROUTE_SPECIFIC_FACTOR * everywhere)
            order[route].value = fmax(
                order[route].value, share * survey->routes->items[route].share * cost / everywhere);
    }
}

size_t route_survey_rank(const struct route_survey *survey, const struct change_record *change,
                         double route_tolerance, struct ranked *order)
{
    const struct dataset *dataset = survey->dataset;
    AUTO_FREE struct function_facts *facts = function_facts_of(change, dataset);
    AUTO_FREE struct costs *totals = costs_by_route(survey, NULL);
    double service = service_cost(survey, totals, SIDE_BASELINE);
    size_t count = survey->routes->count;

    for (uint32_t route = 0; route < count; route++)
        order[route] = (struct ranked){0, route};
    /* Half of the tolerance leaves room for the counting noise of a rough profile. */
    for (size_t i = 0; i < dataset->function_count; i++)
        if (facts[i].edit >= EDIT_DECLARATIONS)
            score_function(survey, dataset->functions[i].name, totals, route_tolerance / 2, order);
    for (size_t route = 0; route < count; route++) {
        double cost = survey->routes->items[route].share * totals[route].side[SIDE_BASELINE];

        if (cost > RARE_ROUTE_SHARE * service)
            order[route].value = 0;
        else if (order[route].value > 0)
            order[route].value += fmax(costs_ratio(totals[route]) - 1, 0);
    }
    return keep_largest(order, count, count, 0);
}

/* One short window in one pair of processes shows no scatter, and so gives no interval. */
static struct estimate rough_estimate(struct costs cost)
{
    return (struct estimate){cost.side[SIDE_BASELINE],
                             cost.side[SIDE_CANDIDATE],
                             costs_ratio(cost) - 1,
                             NAN,
                             NAN,
                             NAN,
                             NAN};
}

static bool has_clearly_risen(const struct route_survey *survey, size_t route, struct costs cost)
{
    const struct replicate *profile = &survey->dataset->replicates[SIDE_CANDIDATE][route];
    double sample = profile->total / profile->requests / fmax(profile->samples, 1);
    double variance = sample * costs_sum(cost) + 2 * UNSEEN_SCATTER * pow(costs_larger(cost), 2);

    return cost.side[SIDE_CANDIDATE] - cost.side[SIDE_BASELINE] > LIKELY_SCORE * sqrt(variance);
}

static bool has_every_route(const struct route_survey *survey)
{
    const double rounding = 1e-6;
    double share = 0;

    for (size_t route = 0; route < survey->routes->count; route++)
        share += survey->routes->items[route].share;
    return share > 1 - rounding;
}

/*
 * Gives each route's weight in a rise that the mixed rounds measured, and their sum. Where the
 * survey is too rough to show the rise, a function's callers pay as they use it.
 */
static double weigh_routes(const struct route_survey *survey, const struct result_finding *finding,
                           struct ranked *order)
{
    AUTO_FREE struct costs *costs = costs_by_route(survey, finding->location.function);
    const struct route_list *routes = survey->routes;
    double sum = 0;

    for (uint32_t route = 0; route < routes->count; route++) {
        double rise = costs[route].side[SIDE_CANDIDATE] - costs[route].side[SIDE_BASELINE];

        order[route] = (struct ranked){
            has_clearly_risen(survey, route, costs[route]) ? routes->items[route].share * rise : 0,
            route};
        sum += order[route].value;
    }
    if (sum >= MOST_OF_RISE * (finding->estimate.candidate - finding->estimate.baseline))
        return sum;
    sum = service_cost(survey, costs, SIDE_CANDIDATE);
    /* With much of the function's cost missing, those that pay may be among the unsurveyed. */
    if (!finding->location.function ||
        (!has_every_route(survey) && sum < MOST_OF_RISE * finding->estimate.candidate))
        return 0;
    for (size_t route = 0; route < routes->count; route++)
        order[route].value = routes->items[route].share * costs[route].side[SIDE_CANDIDATE];
    return sum;
}

static void add_paying_routes(const struct route_survey *survey, const struct costs *totals,
                              struct result_finding *finding, struct arena *arena)
{
    AUTO_FREE struct ranked *order = xcalloc(survey->routes->count, sizeof(*order));
    double rise = finding->estimate.candidate - finding->estimate.baseline;
    double sum = weigh_routes(survey, finding, order);

    if (!(rise > 0 && sum > 0))
        return;
    finding->route_count = keep_largest(order, survey->routes->count, MOST_PAYING_ROUTES, 0);
    finding->routes = arena_alloc(arena, finding->route_count, sizeof(*finding->routes));
    for (size_t i = 0; i < finding->route_count; i++) {
        const struct route_share *route = &survey->routes->items[order[i].number];
        double part = order[i].value / sum;

        finding->routes[i] = (struct paying_route){arena_strdup(arena, route->name), part,
                                                   part * rise / route->share /
                                                       totals[order[i].number].side[SIDE_BASELINE]};
    }
}

static void add_route_cpu(const struct route_share *route, struct costs cost, struct result *result)
{
    const struct result_measure *aimed = result_find_route(result, route->name);

    *ARRAY_PUSH(result->metrics, result->metric_count, result->metric_capacity) =
        (struct result_metric){
            .type = "route_cpu",
            .unit = UNIT_NANOSECONDS,
            .measure = aimed ? "mean" : "rough",
            .route = arena_strdup(&result->arena, route->name),
            .share = route->share,
            .estimate = aimed ? aimed->total : rough_estimate(cost),
            .is_significant = aimed && aimed->evidence.decision.kind == DECISION_REGRESSED,
        };
}

void route_survey_describe(const struct route_survey *survey, struct result *result)
{
    AUTO_FREE struct costs *totals = costs_by_route(survey, NULL);

    if (!text_equal(survey->dataset->unit, UNIT_NANOSECONDS))
        return;
    for (size_t route = 0; route < survey->routes->count; route++)
        add_route_cpu(&survey->routes->items[route], totals[route], result);
    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        if (finding->kind <= FINDING_SUSPECT && !finding->route &&
            text_equal(finding->type, survey->dataset->type))
            add_paying_routes(survey, totals, finding, &result->arena);
    }
}

void route_survey_list_unaimed(const struct route_survey *survey,
                               const struct change_record *change, double route_tolerance,
                               struct result *result)
{
    AUTO_FREE struct ranked *order = xcalloc(survey->routes->count, sizeof(*order));
    size_t count = route_survey_rank(survey, change, route_tolerance, order);

    for (size_t i = 0; i < count; i++) {
        const char *route = survey->routes->items[order[i].number].name;

        if (!result_find_route(result, route))
            result_add_unmeasured(
                result, (struct unmeasured){UNMEASURED_ROUTE_ALONE, route,
                                            "it runs edited code, but had too few windows of its "
                                            "own, for lack of time or because they failed"});
    }
}
