#include "gate/history/history.h"

#include "gate/history/state.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "util/units.h"

double history_plain_share(const struct history *history, const struct change_point *change,
                           enum side side)
{
    const struct timeline *timeline = &history->timeline;
    struct point_range points = change_side(&history->changes, change, side);
    double cost = 0;
    double total = 0;

    if (change->series == SERVICE_SERIES)
        return 1;
    for (size_t i = timeline->points[points.first].first; i < timeline->points[points.end - 1].end;
         i++) {
        cost += timeline->windows.items[i].load *
                share_unpack(history->table.series.items[change->series].shares[i]);
        total += timeline->windows.items[i].load;
    }
    return cost / total;
}

/* A job that looks only for new regressions would pass for ever once nothing is stored any more. */
static void warn_if_stale(struct timeline *timeline, int64_t new_since_ns)
{
    int64_t newest_ns = 0;

    for (size_t i = 0; i < timeline->count; i++)
        newest_ns = MAX_OF(newest_ns, timeline->entries[i].stored.start_ns);
    if (newest_ns < new_since_ns)
        strlist_addf(&timeline->warnings,
                     "the newest profile is %s old, so no regression can be new; is 'profduel "
                     "baseline collect' still running?",
                     units_duration((double)(clock_wall_ns() - newest_ns)).text);
}

/* A heap or a number of goroutines is a level, which no number of requests divides. */
static double *find_request_costs(struct history *history)
{
    const struct timeline *timeline = &history->timeline;
    const char *type = timeline->selection.type;
    double *costs = arena_alloc(&history->timeline.arena, timeline->count, sizeof(double));

    if (!text_equal(type, "cpu") && !text_starts_with(type, "alloc") &&
        !text_equal(type, "waiting"))
        return NULL;
    /* A profile counts all its requests, and not those of the label. */
    if (timeline->selection.where.count && !history->rates.count)
        return NULL;
    for (size_t i = 0; i < timeline->count; i++) {
        costs[i] = history->rates.count
                       ? history->fleet_costs[i] / history->rates.items[0].values[i]
                       : timeline->entries[i].total / timeline->entries[i].requests;
        if (isfinite(costs[i]))
            continue;
        if (history->rates.count)
            strlist_add(&history->timeline.warnings,
                        "some profiles have no length or no request rate, so the whole service's "
                        "cost for a request is not followed");
        return NULL;
    }
    return costs;
}

static int analyse(struct history *history, struct error *err)
{
    const struct history_query *query = history->query;
    struct timeline *timeline = &history->timeline;
    struct policy policy = policy_default(DESIGN_INDEPENDENT);

    if (timeline_list(timeline, query->repo, query->since_ns, err) < 0 ||
        share_table_read(&history->table, timeline, query->floor, err) < 0)
        return -1;
    timeline_divide(timeline);
    warn_if_stale(timeline, query->new_since_ns);
    history->fleet_costs = arena_alloc(&timeline->arena, timeline->count, sizeof(double));
    for (size_t i = 0; i < timeline->count; i++)
        history->fleet_costs[i] = timeline_fleet_cost(timeline, i);
    if (query->prometheus_url && request_rates_fetch(&history->rates, query->prometheus_url,
                                                     query->rate_query, timeline, err) < 0)
        return -1;

    struct change_point_input input = {&timeline->windows,   history->table.series,
                                       history->table.parts, find_request_costs(history),
                                       query->tolerance,     query->floor};

    log_progress("Looking for changes in %zu profiles", timeline->count);
    change_points_find(&input, &history->changes);
    history_find_traffic_changes(history);
    /* A change at the very floor must not fall under it in the fewer profiles that are compared. */
    policy.tolerance = query->tolerance / 2;
    policy.floor = query->floor / 2;
    return causes_find(&history->causes, timeline, &history->table, &history->changes, &policy,
                       err);
}

int history_find(const struct history_query *query, json_t **out, struct error *err)
{
    struct history history = {query, {query->store, query->selection}};
    json_t *document = json_object();
    int status = analyse(&history, err) < 0 ? -1 : history_describe(&history, document, err);

    if (status == 0)
        *out = document;
    else
        json_decref(document);
    causes_release(&history.causes);
    change_points_release(&history.changes);
    change_points_release(&history.traffic);
    arena_release(&history.rates.arena);
    share_table_release(&history.table);
    timeline_release(&history.timeline);
    return status;
}
