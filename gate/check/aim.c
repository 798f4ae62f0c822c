#include "gate/check/aim.h"

#include <math.h>

#include "gate/analysis/policy.h"
#include "stats/model/tuning.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"

/* Of the budget. Without edits, the survey serves only to say which routes pay. */
enum { SURVEY_DIVISOR = 6, SURVEY_WITHOUT_EDITS_DIVISOR = 20 };
/* A route whose fewest requests take more of the budget than this cannot be in every round. */
enum { SLOWEST_ROUTE_DIVISOR = 20 };
#define SHORTEST_SURVEY_NS NS_PER_SECOND
#define COUNTING_NS (2 * NS_PER_SECOND)

static const struct request_list *list_of(const struct experiment *experiment)
{
    return experiment->workload.request_list;
}

/* Whole rounds are too noisy for shorter windows still, and a drift budget is the service's. */
static bool may_aim(const struct experiment *experiment, const struct pass *pass)
{
    return pass->type->is_cpu && list_of(experiment) && list_of(experiment)->routes.count > 1 &&
           experiment->design == DESIGN_PAIRED && !experiment->spec.is_exclusive &&
           !experiment->check->options->calibrate && !experiment->check->options->is_of_drift;
}

static bool has_edits(const struct experiment *experiment)
{
    return experiment->check->change && experiment->check->change->file_count > 0;
}

static const char *name_of(const struct experiment *experiment, const struct route_window *window)
{
    return request_list_route_name(list_of(experiment), window->requests.route);
}

/* Rounded, so that run.json holds it exactly. */
static double request_share(const struct request_list *list, uint32_t route)
{
    const double billion = 1e9;
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++)
        count += list->entries[i].route == route;
    return round(billion * (double)count / (double)list->count) / billion;
}

/* The commonest come first, in case time runs out, but writes last, since they change the state. */
static void plan_survey(const struct experiment *experiment, int64_t budget_ns,
                        struct route_windows *windows)
{
    const struct request_list *list = list_of(experiment);
    AUTO_FREE struct ranked *order = xcalloc(list->routes.count, sizeof(*order));

    for (size_t i = 0; i < list->count; i++) {
        const struct request_list_entry *entry = &list->entries[i];

        order[entry->route].number = entry->route;
        order[entry->route].value += method_only_reads(entry->method) ? 1 : 1 / (double)list->count;
    }

    size_t count = keep_largest(order, list->routes.count, SIZE_MAX, 0);

    for (size_t i = 0; i < count; i++)
        route_windows_add(windows, list, order[i].number);
    windows->limit_ns =
        MAX_OF(budget_ns / (has_edits(experiment) ? SURVEY_DIVISOR : SURVEY_WITHOUT_EDITS_DIVISOR),
               SHORTEST_SURVEY_NS);
}

static void add_aimed(const struct experiment *experiment, const struct route_list *aimed,
                      const bool *is_settled, struct route_windows *windows)
{
    for (size_t i = 0; i < aimed->count; i++)
        if (!is_settled || !is_settled[i])
            route_windows_add(windows, list_of(experiment),
                              intern_find_text(&list_of(experiment)->routes, aimed->items[i].name));
}

void aim_plan_round(const struct experiment *experiment, const struct pass *pass,
                    struct route_windows *windows)
{
    if (!may_aim(experiment, pass))
        return;
    if (pass->is_main && pass->budget.rounds_done == 0) {
        plan_survey(experiment, pass->budget.budget_ns, windows);
        return;
    }
    add_aimed(experiment, &pass->recording->manifest.aimed, pass->is_route_settled, windows);
    if (windows->count == 0)
        return;
    windows->share = pass->is_for_routes  ? RETESTED_ROUTES_TIME_SHARE
                     : windows->count > 1 ? SEVERAL_ROUTES_TIME_SHARE
                                          : ONE_ROUTE_TIME_SHARE;
}

static int add_profiles(const struct recording *recording, const char *folder, size_t number,
                        const struct route_window *window, struct error *err)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (recording_add_round(recording, folder, side, number,
                                window->results[side].windows.items, 1, err) < 0)
            return -1;
    return 0;
}

static void choose_routes(const struct experiment *experiment, struct recording *recording,
                          const struct strlist *too_slow)
{
    const struct policy_settings *settings = &experiment->check->policy->config->policy;
    struct manifest *manifest = &recording->manifest;
    struct policy policy = policy_resolve(settings, DESIGN_PAIRED, &manifest->arena);
    AUTO_FREE char *path = path_join(recording->folder, CHANGE_RECORD_FILE);
    AUTO_FREE struct ranked *order = xcalloc(manifest->surveyed.count, sizeof(*order));
    struct change_record change = {0};
    struct route_survey survey = {0};
    struct error err;
    bool failed = change_record_load(&change, path, &err) < 0 ||
                  recording_load_survey(recording, settings, &survey, &err) < 0;
    size_t count = failed ? 0 : route_survey_rank(&survey, &change, policy.route_tolerance, order);

    for (size_t i = 0; i < count && manifest->aimed.count < MOST_AIMED_ROUTES; i++) {
        struct route_share route = manifest->surveyed.items[order[i].number];

        if (strlist_has(too_slow, route.name))
            continue;
        log_note(
            "Also measuring %s alone, which is a small part of the service and runs edited code",
            route.name);
        manifest_add_route(manifest, &manifest->aimed, route);
    }
    route_survey_release(&survey);
    change_record_release(&change);
    if (failed)
        strlist_addf(&experiment->check->warnings,
                     "cannot tell which routes run the edited code: %s", err.message);
}

static int take_survey(const struct experiment *experiment, struct pass *pass,
                       const struct route_windows *windows, struct error *err)
{
    struct manifest *manifest = &pass->recording->manifest;
    int64_t slowest_ns = MAX_OF(pass->budget.budget_ns / SLOWEST_ROUTE_DIVISOR, NS_PER_SECOND);
    AUTO_STRLIST too_slow = {0};

    for (size_t i = 0; i < windows->count; i++) {
        const struct route_window *window = &windows->items[i];
        const char *name = name_of(experiment, window);

        if (!route_window_is_usable(window, &experiment->workload))
            continue;
        manifest_add_route(
            manifest, &manifest->surveyed,
            (struct route_share){name, request_share(list_of(experiment), window->requests.route)});
        if (window->window_requests == 1 && window->elapsed_ns > slowest_ns)
            strlist_add(&too_slow, name);
        if (add_profiles(pass->recording, RECORDING_SURVEY, manifest->surveyed.count, window, err) <
            0)
            return -1;
    }
    if (manifest->surveyed.count)
        choose_routes(experiment, pass->recording, &too_slow);
    else if (has_edits(experiment))
        strlist_add(&experiment->check->warnings,
                    "no route gave a profile of its own in the time for that, so rare ones are "
                    "judged only as part of the service; a larger budget may help");
    return 0;
}

static int take_aimed(struct experiment *experiment, struct pass *pass,
                      const struct route_window *window, struct error *err)
{
    size_t index = route_list_find(&pass->recording->manifest.aimed, name_of(experiment, window));
    AUTO_FREE char *folder = recording_route_folder(index, pass->type->folder);

    if (!route_window_is_usable(window, &experiment->workload)) {
        /* One that was never played came after a window that failed. */
        pass->is_route_settled[index] = window->elapsed_ns > 0;
        return 0;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++)
        sampled_code_add(experiment->sampled_code, side, window->results[side].windows.items[0]);
    return add_profiles(pass->recording, folder, pass->budget.rounds_done, window, err);
}

int aim_take_round(struct experiment *experiment, struct pass *pass, struct route_windows *windows,
                   struct error *err)
{
    for (size_t i = 0; i < windows->count; i++)
        pass->routes_ns += windows->items[i].elapsed_ns;
    if (windows->limit_ns)
        return take_survey(experiment, pass, windows, err);
    for (size_t i = 0; i < windows->count; i++)
        if (take_aimed(experiment, pass, &windows->items[i], err) < 0)
            return -1;
    return 0;
}

void aim_plan_counts(const struct experiment *experiment, struct route_windows *windows)
{
    add_aimed(experiment, &experiment->check->recording.manifest.aimed, NULL, windows);
    windows->limit_ns = COUNTING_NS * (int64_t)windows->count;
}

int aim_take_counts(struct experiment *experiment, const struct route_windows *windows,
                    struct error *err)
{
    for (size_t i = 0; i < windows->count; i++) {
        AUTO_FREE char *folder = recording_route_folder(i, RECORDING_COUNTS);

        if (route_window_is_usable(&windows->items[i], &experiment->workload) &&
            add_profiles(&experiment->check->recording, folder, 1, &windows->items[i], err) < 0)
            return -1;
    }
    return 0;
}
