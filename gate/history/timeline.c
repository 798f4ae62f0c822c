#include "gate/history/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/file_name.h"
#include "gate/git/program.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

enum {
    MOST_PROFILES = 50000,
    /* A deploy that lasts for more than one such part of the history is cut into points. */
    TIME_PARTS = 24,
    /* A host that serves fewer deploys cannot be told from them. */
    LEAST_HOST_DEPLOYS = 2,
    /* With fewer, a function with a twentieth of the cost varies by a fifth from counting alone. */
    FEW_SAMPLES = 500,
};
/* Profiles that were stored one after the other, without a time of their own, stay one point. */
#define SHORTEST_POINT_NS NS_PER_MINUTE

/* A type that stores do not name in their listing, such as alloc_objects, may be in any file. */
static const char *listed_type(const char *type)
{
    for (const char *const *known = stored_types; *known; known++)
        if (text_starts_with(type, *known))
            return *known;
    return NULL;
}

static int list_commit(struct timeline *timeline, const char *commit, int64_t since_ns,
                       struct error *err)
{
    struct arena *arena = &timeline->arena;
    AUTO_STORED_LIST list = {0};

    if (interrupt_check(err) < 0 ||
        store_list(timeline->store, commit, listed_type(timeline->selection.type), &list, err) < 0)
        return -1;
    commit = arena_strdup(arena, commit);
    for (size_t i = 0; i < list.count; i++) {
        struct stored_profile stored = list.items[i];

        if (stored.is_orphan || stored.end_ns < since_ns)
            continue;
        stored.name = arena_strdup(arena, stored.name);
        stored.instance = arena_strdup(arena, stored.instance);
        stored.types = stored.batch = "";
        *ARRAY_PUSH(timeline->entries, timeline->count, timeline->capacity) =
            (struct timeline_entry){stored, commit};
    }
    if (timeline->count <= MOST_PROFILES)
        return 0;
    error_set(err, "the store has more than %s such profiles", units_count(MOST_PROFILES).text);
    return error_hint(err, "read a shorter time with --since");
}

static int compare_entries(const void *a, const void *b)
{
    const struct timeline_entry *first = a;
    const struct timeline_entry *second = b;

    if (first->deploy != second->deploy)
        return first->deploy < second->deploy ? -1 : 1;
    if (first->stored.start_ns != second->stored.start_ns)
        return first->stored.start_ns < second->stored.start_ns ? -1 : 1;
    if (first->order != second->order)
        return first->order < second->order ? -1 : 1;

    int by_commit = strcmp(first->commit, second->commit);

    return by_commit ? by_commit : strcmp(first->stored.name, second->stored.name);
}

static void sort_entries(struct timeline *timeline)
{
    qsort(timeline->entries, timeline->count, sizeof(*timeline->entries), compare_entries);
}

/* Stores know times to the second, and a script that fills one puts several commits in a second. */
static void break_ties(struct timeline *timeline, struct repo *repo)
{
    struct timeline_entry *entries = timeline->entries;
    AUTO_STRLIST tied = {0};
    AUTO_STRLIST ancestors = {0};
    struct intern_table order = {0};
    struct error ignored;
    struct git_call call = {
        GIT_WORDS("rev-list", "--topo-order", "--reverse", "--ignore-missing", "-n", "100000"),
        &tied};

    for (size_t i = 1; i < timeline->count; i++) {
        if (entries[i].stored.start_ns == entries[i - 1].stored.start_ns &&
            entries[i].commit != entries[i - 1].commit) {
            strlist_addf_once(&tied, "%s", entries[i - 1].commit);
            strlist_addf_once(&tied, "%s", entries[i].commit);
        }
    }
    if (tied.count == 0 || !repo || repo_run_lines(repo, &call, &ancestors, &ignored) < 0)
        return;
    for (size_t i = 0; i < ancestors.count; i++)
        intern_add_text(&order, ancestors.items[i]);
    for (size_t i = 0; i < timeline->count; i++)
        entries[i].order = intern_find_text(&order, entries[i].commit);
    intern_release(&order);
    sort_entries(timeline);
}

/*
 * Two commits' windows interleave during a rollout or a canary. A commit is deployed anew only
 * where another has come and gone for good since its last window, which is a rollback.
 */
static void number_deploys(struct timeline *timeline)
{
    struct timeline_entry *entries = timeline->entries;
    struct intern_table commits = {0};
    AUTO_FREE struct {
        size_t first, last, latest, deploy;
    } *runs = xcalloc(timeline->count, sizeof(*runs));
    size_t newest_gone = 0; /* the first entry of the newest commit that has ended */
    size_t deploys = 0;

    for (size_t i = timeline->count; i-- > 0;) {
        size_t number = intern_add_text(&commits, entries[i].commit);

        runs[number].first = i;
        runs[number].last = MAX_OF(runs[number].last, i);
    }
    for (size_t i = 0; i < timeline->count; i++) {
        size_t number = intern_find_text(&commits, entries[i].commit);

        if (i == runs[number].first || newest_gone > runs[number].latest)
            runs[number].deploy = deploys++;
        runs[number].latest = i;
        entries[i].deploy = runs[number].deploy;
        if (i == runs[number].last)
            newest_gone = MAX_OF(newest_gone, runs[number].first);
    }
    intern_release(&commits);
    sort_entries(timeline);
}

int timeline_list(struct timeline *timeline, struct repo *repo, int64_t since_ns, struct error *err)
{
    AUTO_STRLIST commits = {0};

    if (store_list_commits(timeline->store, &commits, err) < 0 ||
        store_check_complete(timeline->store, err) < 0 ||
        store_prefetch(timeline->store, &commits, err) < 0)
        return -1;
    for (size_t i = 0; i < commits.count; i++)
        if (list_commit(timeline, commits.items[i], since_ns, err) < 0)
            return -1;
    if (timeline->count == 0) {
        error_set(err, "the store '%s' has no %s profiles of this service%s",
                  store_label(timeline->store), timeline->selection.type,
                  since_ns ? " from that time" : "");
        return error_hint(err, "'profduel baseline list' shows what it has; 'baseline put' and "
                               "'baseline collect' store a deployed commit's profiles");
    }
    sort_entries(timeline);
    break_ties(timeline, repo);
    number_deploys(timeline);
    return 0;
}

static double count_instances(const struct timeline *timeline, struct timeline_point point)
{
    double recorded_ns = 0;
    double covered_ns = 0;
    int64_t reached_ns = 0;

    for (size_t i = point.first; i < point.end; i++) {
        const struct timeline_entry *entry = &timeline->entries[i];
        int64_t end_ns = entry->stored.start_ns + MIN_OF(entry->duration_ns, NS_PER_DAY);

        recorded_ns += (double)(end_ns - entry->stored.start_ns);
        covered_ns += (double)MAX_OF(end_ns - MAX_OF(reached_ns, entry->stored.start_ns), 0);
        reached_ns = MAX_OF(reached_ns, end_ns);
    }
    return covered_ns > 0 ? recorded_ns / covered_ns : 1;
}

static void find_points(struct timeline *timeline)
{
    const struct timeline_entry *entries = timeline->entries;
    int64_t span_ns = entries[timeline->count - 1].stored.start_ns - entries[0].stored.start_ns;
    int64_t length_ns = MAX_OF(span_ns / TIME_PARTS, SHORTEST_POINT_NS);
    size_t count = 0;

    timeline->points = arena_alloc(&timeline->arena, timeline->count, sizeof(*timeline->points));
    for (size_t first = 0, end = 0; first < timeline->count; first = end) {
        while (end < timeline->count && entries[end].deploy == entries[first].deploy &&
               entries[end].stored.start_ns - entries[first].stored.start_ns < length_ns)
            timeline->windows.items[end++].point = (uint32_t)count;

        struct timeline_point point = {
            first, end, first == 0 || entries[first].deploy != entries[first - 1].deploy};

        point.instances = count_instances(timeline, point);
        timeline->deploy_count += point.starts_deploy;
        timeline->points[count++] = point;
    }
    timeline->windows.point_count = count;
}

static void find_hosts(struct timeline *timeline)
{
    struct window_list *windows = &timeline->windows;
    struct intern_table names = {0};
    AUTO_FREE struct {
        size_t deploys, last_deploy;
        uint32_t number;
    } *hosts = xcalloc(timeline->count, sizeof(*hosts));

    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_entry *entry = &timeline->entries[i];
        uint32_t name = intern_add_text(&names, entry->stored.instance);

        if (hosts[name].deploys == 0 || hosts[name].last_deploy != entry->deploy)
            hosts[name].deploys++;
        hosts[name].last_deploy = entry->deploy;
        windows->items[i].host = name;
    }
    for (size_t name = 0; name < names.count; name++)
        hosts[name].number =
            hosts[name].deploys >= LEAST_HOST_DEPLOYS ? (uint32_t)windows->host_count++ : NO_HOST;
    for (size_t i = 0; i < timeline->count; i++)
        windows->items[i].host = hosts[windows->items[i].host].number;
    intern_release(&names);
}

static void warn_of_few_samples(struct timeline *timeline)
{
    double samples = 0;

    for (size_t i = 0; i < timeline->count; i++)
        samples += timeline->entries[i].samples / (double)timeline->windows.point_count;
    if (samples < FEW_SAMPLES)
        strlist_addf(&timeline->warnings,
                     "a deploy has only about %s samples, so only large changes can show; record "
                     "for longer, or set the store's 'sample_rate' if it has lost their counts",
                     units_count(samples).text);
}

void timeline_divide(struct timeline *timeline)
{
    struct window_list *windows = &timeline->windows;
    bool knows_lengths = true;

    windows->count = timeline->count;
    windows->items = arena_alloc(&timeline->arena, timeline->count, sizeof(*windows->items));
    for (size_t i = 0; i < timeline->count; i++)
        knows_lengths &= timeline->entries[i].duration_ns > 0;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_entry *entry = &timeline->entries[i];

        windows->items[i] = (struct window){
            .samples = entry->samples,
            .load = entry->total / (knows_lengths ? clock_seconds(entry->duration_ns) : 1),
            .time_of_day = (double)(entry->stored.start_ns % NS_PER_DAY) / (double)NS_PER_DAY};
    }
    find_points(timeline);
    warn_of_few_samples(timeline);
    find_hosts(timeline);
}

void timeline_release(struct timeline *timeline)
{
    free(timeline->entries);
    strlist_release(&timeline->warnings);
    arena_release(&timeline->arena);
}

const struct timeline_entry *timeline_point_start(const struct timeline *timeline, size_t point)
{
    return &timeline->entries[timeline->points[point].first];
}

double timeline_fleet_cost(const struct timeline *timeline, size_t number)
{
    const struct timeline_entry *entry = &timeline->entries[number];
    double instances = timeline->points[timeline->windows.items[number].point].instances;

    return entry->duration_ns > 0 ? instances * entry->total / clock_seconds(entry->duration_ns)
                                  : NAN;
}

struct entry_list timeline_pick(const struct timeline *timeline, struct point_range points,
                                size_t *numbers, size_t most)
{
    size_t first = timeline->points[points.first].first;
    size_t all = timeline->points[points.end - 1].end - first;
    struct entry_list list = {numbers, MIN_OF(all, most)};

    for (size_t i = 0; i < list.count; i++)
        numbers[i] = first + i * all / list.count;
    return list;
}

double timeline_mean(const struct timeline *timeline, const double *values,
                     struct point_range points)
{
    double sum = 0;
    double count = 0;

    for (size_t i = timeline->points[points.first].first; i < timeline->points[points.end - 1].end;
         i++) {
        sum += isnan(values[i]) ? 0 : values[i];
        count += !isnan(values[i]);
    }
    return count > 0 ? sum / count : NAN;
}
