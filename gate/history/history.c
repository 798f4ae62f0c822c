#include "gate/history/history.h"

#include <stdlib.h>
#include <time.h>

#include "gate/history/commit_ranking.h"
#include "gate/history/example_traces.h"
#include "gate/history/request_rates.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define HISTORY_SCHEMA 1
/* A rate explains a change if it leaves less than this part of it. */
#define UNEXPLAINED_PART 0.35
/* Reading commits and traces takes time, so only the largest regressions get them. */
enum { MOST_INVESTIGATED = 20 };

struct history {
    const struct history_query *query;
    struct timeline timeline;
    struct share_table table;
    struct request_rates rates;
    struct change_points changes;
    struct change_points traffic; /* in the rates */
    struct cause_list causes;
    double *fleet_costs; /* by entry */
};

static json_t *time_json(int64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct tm parts;
    char text[sizeof("2026-03-01T12:00:00Z")];

    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
    return json_string(text);
}

static void put_point(json_t *object, const struct timeline *timeline, size_t point)
{
    const struct timeline_entry *entry = timeline_point_start(timeline, point);

    json_put_text(object, "commit", entry->commit);
    json_object_set_new(object, "time", time_json(entry->stored.start_ns));
}

static bool measures_cpu_time(const struct history *history)
{
    return text_equal(history->timeline.selection.type, "cpu") &&
           text_equal(history->timeline.unit, UNIT_NANOSECONDS);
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

static double ratio_across(const struct history *history, const double *values,
                           const struct change_point *change)
{
    return request_rate_mean(values, &history->timeline,
                             change_side(&history->changes, change, SIDE_CANDIDATE)) /
           request_rate_mean(values, &history->timeline,
                             change_side(&history->changes, change, SIDE_BASELINE));
}

/* The function's share of the windows on one side as they are, with no adjustment. */
static double plain_share(const struct history *history, const struct change_point *change,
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
                share_unpack(history->table.series[change->series].shares[i]);
        total += timeline->windows.items[i].load;
    }
    return cost / total;
}

static size_t busiest_route(const struct history *history)
{
    struct point_range all = {0, history->timeline.windows.point_count};
    const struct request_rate *rates = history->rates.items;
    size_t busiest = history->rates.count - 1;

    for (size_t r = 1; r < history->rates.count; r++)
        if (request_rate_mean(rates[r].values, &history->timeline, all) >
            request_rate_mean(rates[busiest].values, &history->timeline, all))
            busiest = r;
    return busiest;
}

/*
 * Among many rates one fits by chance, so it must have changed then itself. When another did, the
 * busiest route's cost may have stayed as it was and only become a larger share.
 */
static bool may_explain(const struct history *history, const struct change_point *change,
                        size_t rate)
{
    for (size_t i = 0; i < history->traffic.count; i++)
        if (changes_coincide(change, &history->traffic.items[i]) &&
            (history->traffic.items[i].series == rate || rate == busiest_route(history)))
            return true;
    return false;
}

/* Whether the function's cost a second moved with one of the rates, so that it is only asked for
 * more. */
static bool explain_by_traffic(const struct history *history, const struct change_point *change,
                               json_t *entry)
{
    const struct request_rates *rates = &history->rates;
    const struct request_rate *best = NULL;

    if (rates->count == 0)
        return false;

    double fleet = ratio_across(history, history->fleet_costs, change);
    double all = ratio_across(history, rates->items[0].values, change);
    double share =
        plain_share(history, change, SIDE_CANDIDATE) / plain_share(history, change, SIDE_BASELINE);
    double cost = share * (isnan(fleet) ? all : fleet);
    double least = UNEXPLAINED_PART * fabs(change->place.size);

    for (size_t r = 0; r < rates->count; r++) {
        double rate = ratio_across(history, rates->items[r].values, change);

        if (fabs(log(cost / rate)) < least && may_explain(history, change, r)) {
            least = fabs(log(cost / rate));
            best = &rates->items[r];
        }
    }

    const struct request_rate *shown = best ? best : &rates->items[0];
    double rate = ratio_across(history, shown->values, change);
    json_t *traffic = json_ensure_object(entry, "traffic");

    json_put_text(traffic, "series", shown->name);
    json_put_number(traffic, "change", rate - 1);
    json_put_number(traffic, "per_request_change", cost / rate - 1);
    return best != NULL;
}

static double cores_of(const struct history *history, const struct change_point *change)
{
    double fleet = request_rate_mean(history->fleet_costs, &history->timeline,
                                     change_side(&history->changes, change, SIDE_CANDIDATE));
    enum side side = change->after > change->before ? SIDE_CANDIDATE : SIDE_BASELINE;

    if (!measures_cpu_time(history))
        return NAN;
    return fleet / (double)NS_PER_SECOND * plain_share(history, change, side) *
           (change->after - change->before) / fmax(change->after, change->before);
}

/* A step that may lie at a deploy is put there, since that is when code changes. */
static size_t first_point(const struct timeline *timeline, struct level_change place)
{
    size_t best = place.first;

    for (size_t p = place.earliest; p <= place.latest && place.kind == CHANGE_STEP; p++)
        if (timeline->points[p].starts_deploy &&
            (!timeline->points[best].starts_deploy ||
             labs((long)p - (long)place.first) < labs((long)best - (long)place.first)))
            best = p;
    return best;
}

static void put_bisect_command(const struct history *history, const struct cause *cause,
                               const char *good, const char *bad, json_t *entry)
{
    const char *const flags[][2] = {
        {" --good ", good},
        {" --bad ", bad},
        {" --function ", cause->function.name},
        {" --config ", history->query->config_path},
    };
    AUTO_BUFFER command = {0};

    buffer_add_text(&command, "profduel bisect");
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        if (flags[i][1]) {
            buffer_add_text(&command, flags[i][0]);
            text_add_shell_word(&command, flags[i][1]);
        }
    }
    json_put_text(entry, "bisect", command.data);
}

static int investigate(struct history *history, const struct cause *cause, json_t *entry,
                       struct error *err)
{
    const struct history_query *query = history->query;
    const char *good = json_get_text(entry, "good");
    const char *bad = json_get_text(entry, "bad");
    size_t count = 0;

    if (query->trace_url &&
        example_traces_find(json_ensure_array(entry, "traces"), &history->timeline, cause,
                            query->trace_url, err) < 0)
        return -1;
    if (!text_equal(json_get_text(entry, "cause"), "code"))
        return 0;
    put_bisect_command(history, cause, good, bad, entry);
    if (!query->repo)
        return 0;
    log_progress("Reading the commits up to %.*s", SHORT_ID_LENGTH, bad);
    if (commits_rank(json_ensure_array(entry, "commits"), &count, query->repo, good, bad, cause,
                     err) == 0)
        json_put_number(entry, "commit_count", (double)count);
    else
        strlist_addf_once(&history->timeline.warnings,
                          "the commits of a deploy are not ranked, which takes a clone with their "
                          "history: %s",
                          err->message);
    return interrupt_check(err);
}

static json_t *numbers_json(const double *values, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_from_number(round(values[i] * 1e6) / 1e6));
    return list;
}

static json_t *change_json(const struct history *history, const struct cause *cause)
{
    const struct timeline *timeline = &history->timeline;
    const struct change_point *change = cause->change;
    struct level_change place = change->place;
    size_t first = first_point(timeline, place);
    const struct timeline_entry *good = timeline_point_start(timeline, place.earliest - 1);
    const struct timeline_entry *bad =
        timeline_point_start(timeline, place.kind == CHANGE_DRIFT ? place.to - 1 : place.latest);
    bool has_function = cause->function.name != NULL;
    json_t *entry = json_pack("{ss}", "kind", place.kind == CHANGE_STEP ? "step" : "drift");

    json_put_text(entry, "function", cause->function.name);
    json_put_text(entry, "file",
                  has_function && *cause->function.file ? cause->function.file : NULL);
    json_put_text(
        entry, "measure",
        cost_measure_names[has_function ? change->series % FUNCTION_MEASURES : MEASURE_TOTAL]);
    put_point(entry, timeline, first);
    json_put_number(entry, "change", change->change);
    json_put_number(entry, "low", change->low);
    json_put_number(entry, "high", change->high);
    json_put_number(entry, "before", change->before);
    json_put_number(entry, "after", change->after);
    json_put_number(entry, "cores", cores_of(history, change));

    bool is_traffic = explain_by_traffic(history, change, entry);
    bool is_regression = change->after > change->before && !is_traffic && !change->is_undone;

    json_put_text(entry, "cause",
                  is_traffic                    ? "traffic"
                  : good->deploy != bad->deploy ? "code"
                                                : "unknown");
    json_put_flag(entry, "undone", change->is_undone);
    json_put_flag(entry, "regression", is_regression);
    /* A drift is new for as long as it goes on. */
    json_put_flag(entry, "new",
                  is_regression && timeline_point_start(
                                       timeline, place.kind == CHANGE_DRIFT ? place.to - 1 : first)
                                           ->stored.start_ns >= history->query->new_since_ns);
    json_put_text(entry, "good", good->commit);
    json_put_text(entry, "bad", bad->commit);
    json_put_number(entry, "point", (double)first);
    json_object_set_new(entry, "series",
                        numbers_json(change->means, timeline->windows.point_count));
    json_object_set_new(entry, "fitted",
                        numbers_json(change->fitted, timeline->windows.point_count));
    if (history->query->wants_flames && cause->flame)
        json_object_set(entry, "flame", cause->flame);
    return entry;
}

static void find_traffic_changes(struct history *history)
{
    const struct timeline *timeline = &history->timeline;
    AUTO_FREE double *values = xcalloc(timeline->count, sizeof(double));

    for (size_t r = 0; r < history->rates.count; r++) {
        const double *known = history->rates.items[r].values;
        size_t source = 0;

        /* A gap in the server's data is no change, so it takes the nearest value before it. */
        while (source + 1 < timeline->count && isnan(known[source]))
            source++;
        for (size_t i = 0; i < timeline->count; i++) {
            source = isnan(known[i]) ? source : i;
            values[i] = isnan(known[source]) ? 0 : known[source];
        }
        change_points_find_plain(&timeline->windows, values, r,
                                 FALSE_ALARM_RATE / (double)history->rates.count,
                                 &history->traffic);
    }
}

static void add_traffic_changes(const struct history *history, json_t *list)
{
    const struct timeline *timeline = &history->timeline;

    for (size_t i = 0; i < history->traffic.count; i++) {
        const struct change_point *change = &history->traffic.items[i];
        json_t *entry =
            json_pack("{ss}", "kind", change->place.kind == CHANGE_STEP ? "step" : "drift");

        json_put_text(entry, "series", history->rates.items[change->series].name);
        put_point(entry, timeline, change->place.first);
        json_put_number(entry, "change", change->change);
        json_array_append_new(list, entry);
    }
}

static int compare_largest_rise_first(const void *a, const void *b)
{
    const struct change_point *first = ((const struct cause *)a)->change;
    const struct change_point *second = ((const struct cause *)b)->change;
    double difference = (second->after - second->before) - (first->after - first->before);

    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (first > second) - (first < second);
}

static int add_changes(struct history *history, json_t *document, struct error *err)
{
    struct cause_list *causes = &history->causes;
    json_t *list = json_ensure_array(document, "changes");
    size_t investigated = 0;

    if (causes->count)
        qsort(causes->items, causes->count, sizeof(*causes->items), compare_largest_rise_first);
    for (size_t i = 0; i < causes->count; i++) {
        json_t *entry = change_json(history, &causes->items[i]);

        json_array_append_new(list, entry);
        if (json_get_flag(entry, "new"))
            json_put_text(document, "verdict", verdict_names[VERDICT_REGRESSION]);
        if (json_get_flag(entry, "regression") && investigated++ < MOST_INVESTIGATED &&
            investigate(history, &causes->items[i], entry, err) < 0)
            return -1;
    }
    return 0;
}

static int describe(struct history *history, json_t *document, struct error *err)
{
    const struct timeline *timeline = &history->timeline;
    /* A change needs two windows on each of its sides. */
    bool has_enough = timeline->windows.point_count >= 2 && timeline->count >= 4;

    json_put_text(document, "verdict",
                  verdict_names[has_enough ? VERDICT_PASS : VERDICT_INCONCLUSIVE]);
    json_put_text(document, "service", history->query->service);
    json_put_text(document, "store", store_label(timeline->store));
    json_put_text(document, "type", timeline->selection.type);
    json_put_number(document, "profiles", (double)timeline->count);
    json_put_number(document, "deploys", (double)timeline->deploy_count);
    if (add_changes(history, document, err) < 0)
        return -1;
    add_traffic_changes(history, json_ensure_array(document, "traffic_changes"));
    for (size_t p = 0; p < timeline->windows.point_count; p++) {
        json_t *point = json_object();

        put_point(point, timeline, p);
        json_put_flag(point, "deploy", timeline->points[p].starts_deploy);
        json_array_append_new(json_ensure_array(document, "points"), point);
    }
    json_object_set_new(document, "warnings", json_from_strlist(&timeline->warnings));
    return 0;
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
    history->fleet_costs = arena_alloc(&timeline->arena, timeline->count, sizeof(double));
    for (size_t i = 0; i < timeline->count; i++)
        history->fleet_costs[i] = timeline_fleet_cost(timeline, i);
    if (query->prometheus_url && request_rates_fetch(&history->rates, query->prometheus_url,
                                                     query->rate_query, timeline, err) < 0)
        return -1;

    struct change_point_input input = {&timeline->windows,   history->table.series,
                                       history->table.count, find_request_costs(history),
                                       query->tolerance,     query->floor};

    log_progress("Looking for changes in %zu profiles", timeline->count);
    change_points_find(&input, &history->changes);
    find_traffic_changes(history);
    /* A change at the very floor must not fall under it in the fewer profiles that are compared. */
    policy.tolerance = query->tolerance / 2;
    policy.floor = query->floor / 2;
    return causes_find(&history->causes, timeline, &history->table, &history->changes, &policy,
                       err);
}

int history_find(const struct history_query *query, json_t **out, struct error *err)
{
    struct history history = {query, {query->store, query->selection}};
    json_t *document = json_pack("{si}", "schema", HISTORY_SCHEMA);
    int status = analyse(&history, err) < 0 ? -1 : describe(&history, document, err);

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
