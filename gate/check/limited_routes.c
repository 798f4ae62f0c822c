#include "gate/check/limited_routes.h"

#include "gate/analysis/accept.h"
#include "replay/load/request_list.h"
#include "replay/route_windows.h"
#include "stats/model/tuning.h"
#include "util/log.h"

enum { LIMITED_ROUNDS = 10, BUDGET_DIVISOR = 3 };

static void add_medians(struct manifest *manifest, size_t round, enum side side, json_t *routes,
                        const struct request_list *profiled)
{
    const char *route = NULL;
    json_t *numbers = NULL;

    json_object_foreach (routes, route, numbers)
        if (intern_find_text(&profiled->routes, route) == INTERN_ABSENT)
            manifest_add_value(manifest,
                               (struct round_value){round, side, route, "median_ns",
                                                    json_get_number(numbers, "median_ns")});
    manifest->round_count = MAX_OF(manifest->round_count, round + 1);
}

static void plan_routes(struct route_windows *windows, const struct request_list *list,
                        const struct request_list *profiled)
{
    *windows = (struct route_windows){.share = SEVERAL_ROUTES_TIME_SHARE};
    for (uint32_t route = 0; route < list->routes.count; route++)
        if (intern_find_text(&profiled->routes, request_list_route_name(list, route)) ==
            INTERN_ABSENT)
            route_windows_add(windows, list, route);
}

static void add_cpu(struct manifest *manifest, size_t round, const struct route_window *window,
                    const struct workload *workload)
{
    const char *route = request_list_route_name(workload->request_list, window->requests.route);

    if (!route_window_is_usable(window, workload))
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        manifest_add_value(manifest, (struct round_value){round, side, route, "cpu_ns",
                                                          route_window_cpu_ns(window, side)});
}

static int run_rounds(struct experiment *experiment, const struct workload *workload,
                      struct error *err)
{
    struct round_spec spec;
    struct budget budget;
    int status = 0;

    experiment_plan(experiment, measure_type_find("cpu", NULL),
                    experiment_budget_ns(experiment) / BUDGET_DIVISOR, &spec, &budget);
    budget.most_rounds = LIMITED_ROUNDS;
    /* The requests that warmed up the whole mix may take far longer on these routes alone. */
    budget.warmup.is_known &= experiment->check->policy->config->check.warmup_requests > 0;
    experiment->context.workload = workload;
    for (size_t round = 0; round < LIMITED_ROUNDS && status == 0; round++) {
        struct round_result results[SIDE_COUNT] = {0};
        struct route_windows routes;

        log_progress("Measuring the routes that have a limit: round %zu", round + 1);
        plan_routes(&routes, workload->request_list, experiment->workload.request_list);
        spec.routes = &routes;
        status = round_run(&spec, &budget, results, err);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            add_medians(&experiment->check->recording.manifest, round, side, results[side].routes,
                        experiment->workload.request_list);
            round_result_release(&results[side]);
        }
        for (size_t i = 0; i < routes.count && status == 0; i++)
            add_cpu(&experiment->check->recording.manifest, round, &routes.items[i], workload);
        route_windows_release(&routes);
    }
    experiment->context.workload = &experiment->workload;
    return status;
}

static int measure_without(struct experiment *experiment, struct strlist *omitted,
                           struct error *err)
{
    const struct request_list *profiled = experiment->workload.request_list;
    struct workload workload;
    int status = experiment_load_workload(experiment, omitted, &workload, err);
    bool has_limited = status == 0 && workload.request_list->count > profiled->count;

    if (status == 0 && !has_limited)
        strlist_add(&experiment->check->warnings,
                    "a 'Profduel-Accept' trailer sets a limit for a route that is not replayed; "
                    "check the spelling");
    /* After writes, a route may need what the others have stored. */
    if (has_limited && !experiment->spec.has_state) {
        for (uint32_t route = 0; route < profiled->routes.count; route++)
            strlist_add(omitted, request_list_route_name(profiled, route));
        workload_release(&workload);
        status = experiment_load_workload(experiment, omitted, &workload, err);
    }
    if (has_limited && status == 0)
        status = run_rounds(experiment, &workload, err);
    workload_release(&workload);
    return status;
}

int limited_routes_measure(struct experiment *experiment, struct error *err)
{
    struct check *check = experiment->check;
    AUTO_STRLIST warned_of_later = {0};
    AUTO_STRLIST unlimited = {0};
    struct accepts accepts =
        accepts_parse(&check->accepts, &check->recording.manifest.arena, &warned_of_later);

    for (size_t i = 0; i < accepts.route_count; i++)
        if (accepts.routes[i].limit == 0)
            strlist_add(&unlimited, accepts.routes[i].pattern);
    if (unlimited.count == accepts.route_count || !experiment->workload.request_list ||
        experiment->design == DESIGN_ACROSS || check->options->calibrate)
        return 0;
    return measure_without(experiment, &unlimited, err);
}
