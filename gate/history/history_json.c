/* A history's findings, as the document that docs/history.md describes. */
#include <stdlib.h>
#include <time.h>

#include "gate/history/commit_ranking.h"
#include "gate/history/example_traces.h"
#include "gate/history/state.h"
#include "profile/measure_type.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define HISTORY_SCHEMA 1
/* Reading commits and traces takes time, so only the largest regressions get them. */
enum { MOST_DETAILED = 20 };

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

static double cores_of(const struct history *history, const struct change_point *change)
{
    double fleet = timeline_mean(&history->timeline, history->fleet_costs,
                                 change_side(&history->changes, change, SIDE_CANDIDATE));
    enum side side = change->after > change->before ? SIDE_CANDIDATE : SIDE_BASELINE;

    if (!measures_cpu_time(history))
        return NAN;
    return fleet / (double)NS_PER_SECOND * history_plain_share(history, change, side) *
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
    const struct timeline *timeline = &history->timeline;
    const struct measure_type *type = measure_type_find(timeline->selection.type, timeline->unit);
    const char *const flags[][2] = {
        {" --good ", good},
        {" --bad ", bad},
        {" --function ", cause->function.name},
        {" --type ", type->is_cpu ? NULL : type->name},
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

static int add_commits_and_traces(struct history *history, const struct cause *cause, json_t *entry,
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

    struct traffic_effect effect = history_traffic_effect(history, change);
    bool is_traffic = effect.explains;
    bool is_regression = change->after > change->before && !is_traffic && !change->is_undone;

    if (effect.series)
        json_object_set_new(entry, "traffic",
                            json_pack("{so so so}", "series", json_from_text(effect.series),
                                      "change", json_from_number(effect.change),
                                      "per_request_change",
                                      json_from_number(effect.per_request_change)));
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
    size_t detailed = 0;

    if (causes->count)
        qsort(causes->items, causes->count, sizeof(*causes->items), compare_largest_rise_first);
    for (size_t i = 0; i < causes->count; i++) {
        json_t *entry = change_json(history, &causes->items[i]);

        json_array_append_new(list, entry);
        if (json_get_flag(entry, "new"))
            json_put_text(document, "verdict", verdict_names[VERDICT_REGRESSION]);
        if (json_get_flag(entry, "regression") && detailed++ < MOST_DETAILED &&
            add_commits_and_traces(history, &causes->items[i], entry, err) < 0)
            return -1;
    }
    return 0;
}

/* The labels as they were given, or NULL. */
static json_t *where_json(const struct strlist *where)
{
    AUTO_BUFFER text = {0};

    for (size_t i = 0; i + 1 < where->count; i += 2)
        buffer_printf(&text, "%s%s=%s", i ? ", " : "", where->items[i], where->items[i + 1]);
    return json_from_text(text.data);
}

int history_describe(struct history *history, json_t *document, struct error *err)
{
    const struct timeline *timeline = &history->timeline;
    /* A change needs two windows on each of its sides. */
    bool has_enough = timeline->windows.point_count >= 2 && timeline->count >= 4;

    json_put_number(document, "schema", HISTORY_SCHEMA);
    json_put_text(document, "verdict",
                  verdict_names[has_enough ? VERDICT_PASS : VERDICT_INCONCLUSIVE]);
    json_put_text(document, "service", history->query->service);
    json_put_text(document, "store", store_label(timeline->store));
    json_put_text(document, "type", timeline->selection.type);
    json_object_set_new(document, "where", where_json(&timeline->selection.where));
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
