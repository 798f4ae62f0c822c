#include "gate/history/causes.h"

#include <stdlib.h>

#include "profile/identity/origin.h"
#include "profile/load/dataset_load.h"
#include "stats/compare.h"
#include "util/log.h"

enum {
    SIDE_PROFILES = 48,
    SIDE_POINTS = 12, /* further off, other changes would mix in */
    LEAST_SIDE_POINTS = 3,
    MOST_CALLERS = 8,
};

/* The changes of one time, with the profiles before and after it. */
struct episode {
    struct cause_list *causes;
    const struct change_points *all;
    const struct change_point **changes;
    size_t count;
    const struct dataset *dataset;
    uint32_t *numbers; /* in the share table, by function */
    bool *is_named;    /* by function: it and all that it calls are accounted for */
    bool *is_moved;    /* by function: only its own cost is */
    json_t *flame;
};

static struct point_range widest_side(const struct change_point *change, enum side side)
{
    struct level_change place = change->place;
    size_t length = MIN_OF((place.to - place.first) / 4 + 1, SIDE_POINTS);

    if (place.kind == CHANGE_DRIFT)
        return side == SIDE_BASELINE
                   ? (struct point_range){place.first - 1, place.first - 1 + length}
                   : (struct point_range){place.to - length, place.to};
    if (side == SIDE_BASELINE)
        return (struct point_range){place.first - MIN_OF(place.first - place.from, SIDE_POINTS),
                                    place.first};
    return (struct point_range){place.first, MIN_OF(place.to, place.first + SIDE_POINTS)};
}

struct point_range change_side(const struct change_points *all, const struct change_point *change,
                               enum side side)
{
    struct point_range range = widest_side(change, side);

    for (size_t i = 0; i < all->count && change->place.kind == CHANGE_STEP; i++) {
        size_t other = all->items[i].place.first;

        if (all->items[i].place.kind != CHANGE_STEP)
            continue;
        if (side == SIDE_BASELINE && other + LEAST_SIDE_POINTS <= range.end)
            range.first = MAX_OF(range.first, other);
        if (side == SIDE_CANDIDATE && other >= range.first + LEAST_SIDE_POINTS)
            range.end = MIN_OF(range.end, other);
    }
    return range;
}

struct entry_list entries_spread(const struct timeline *timeline, struct point_range points,
                                 size_t *numbers, size_t most)
{
    size_t first = timeline->points[points.first].first;
    size_t all = timeline->points[points.end - 1].end - first;
    struct entry_list list = {numbers, MIN_OF(all, most)};

    for (size_t i = 0; i < list.count; i++)
        numbers[i] = first + i * all / list.count;
    return list;
}

static struct dataset_function copy_function(const struct episode *episode, uint32_t number)
{
    struct dataset_function function = episode->dataset->functions[number];

    function.name = arena_strdup(&episode->causes->arena, function.name);
    function.file = arena_strdup(&episode->causes->arena, function.file);
    function.module = "";
    return function;
}

/* The costliest stack through the function, and which part of its own cost is accounted for. */
static uint32_t find_heaviest(const struct episode *episode, uint32_t function, double *named_part)
{
    const struct dataset *dataset = episode->dataset;
    AUTO_FREE double *costs = xcalloc(dataset->stack_count, sizeof(double));
    double sums[2] = {0};
    uint32_t heaviest = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t r = 0; r < dataset->replicate_count[side]; r++)
            for (size_t i = 0; i < dataset->replicates[side][r].cost_count; i++)
                costs[dataset->replicates[side][r].costs[i].stack] +=
                    dataset->replicates[side][r].costs[i].value;
    for (size_t node = dataset->stack_count; node-- > 1;) {
        bool is_named = false;

        costs[dataset->nodes[node].parent] += costs[node];
        if (dataset->nodes[node].function != function)
            continue;
        for (uint32_t up = (uint32_t)node; up != 0; up = dataset->nodes[up].parent)
            is_named |= episode->is_named[dataset->nodes[up].function];
        sums[is_named] += costs[node];
        if (heaviest == 0 || costs[node] > costs[heaviest])
            heaviest = (uint32_t)node;
    }
    *named_part = sums[true] > 0 ? sums[true] / (sums[true] + sums[false]) : 0;
    return heaviest;
}

static void add_cause(struct episode *episode, const struct change_point *change, uint32_t function,
                      const struct finding *finding)
{
    const struct dataset_node *nodes = episode->dataset->nodes;
    struct cause_list *causes = episode->causes;
    size_t callee_count = finding ? finding->callee_count : 0;
    struct dataset_function *callers = arena_alloc(&causes->arena, MOST_CALLERS, sizeof(*callers));
    struct dataset_function *callees = arena_alloc(&causes->arena, callee_count, sizeof(*callees));
    struct cause cause = {change,       copy_function(episode, function), callers, callees, 0,
                          callee_count, json_incref(episode->flame)};
    double named_part;

    for (uint32_t node = nodes[find_heaviest(episode, function, &named_part)].parent;
         node != 0 && cause.caller_count < MOST_CALLERS; node = nodes[node].parent)
        callers[cause.caller_count++] = copy_function(episode, nodes[node].function);
    for (size_t i = 0; i < callee_count; i++)
        callees[i] = copy_function(episode, finding->callees[i].function);
    *ARRAY_PUSH(causes->items, causes->count, causes->capacity) = cause;
}

static const struct change_point *find_change(const struct episode *episode, uint32_t function,
                                              enum cost_measure measure)
{
    size_t series = (size_t)episode->numbers[function] * FUNCTION_MEASURES + measure;

    for (size_t i = 0; i < episode->count; i++)
        if (episode->changes[i]->series == series)
            return episode->changes[i];
    return NULL;
}

/* The two ends of a drift lie far apart, and other changes between them can mislead a comparison.
 */
static bool drifts_in_one_callee(const struct episode *episode, const struct change_point *change)
{
    if (change->place.kind != CHANGE_DRIFT || change->series % FUNCTION_MEASURES == MEASURE_SELF)
        return false;
    for (uint32_t function = 0; function < episode->dataset->function_count; function++) {
        const struct change_point *own = find_change(episode, function, MEASURE_SELF);

        if (own && own->series / FUNCTION_MEASURES != change->series / FUNCTION_MEASURES &&
            !function_looks_like_library(&episode->dataset->functions[function]) &&
            fabs((own->after - own->before) / (change->after - change->before) - 1) < 0.25)
            return true;
    }
    return false;
}

static void take_finding(struct episode *episode, const struct finding *finding)
{
    uint32_t function = finding->subject.function;

    if (function == NO_FUNCTION || episode->is_named[function])
        return;
    if (finding->kind == FINDING_MOVED || finding->exemption) {
        episode->is_moved[function] = true;
        if (finding->moved_from != NO_FUNCTION)
            episode->is_moved[finding->moved_from] = true;
        return;
    }

    /* A check counts a library's cost as its caller's own, which here is an inclusive series. */
    const struct change_point *change = find_change(episode, function, finding->subject.measure);

    if (!change)
        change = find_change(episode, function, MEASURE_INCLUSIVE);
    if (!change || drifts_in_one_callee(episode, change) ||
        (change->after > change->before) !=
            (finding->estimate.candidate > finding->estimate.baseline))
        return;
    add_cause(episode, change, function, finding);
    if (change->series % FUNCTION_MEASURES == MEASURE_INCLUSIVE)
        episode->is_named[function] = true;
    episode->is_moved[function] = true;
}

/* The whole history can show what a few dozen profiles cannot. Own costs never overlap. */
static void take_unexplained(struct episode *episode)
{
    for (uint32_t function = 0; function < episode->dataset->function_count; function++) {
        const struct change_point *change = find_change(episode, function, MEASURE_SELF);
        double named_part = 0;

        if (!change || episode->is_moved[function])
            continue;
        find_heaviest(episode, function, &named_part);
        if (named_part < 0.5)
            add_cause(episode, change, function, NULL);
    }
}

static json_t *flame_json(const struct dataset *dataset, const struct comparison *comparison)
{
    json_t *flame = json_pack("{s[] s[]}", "names", "nodes");
    json_t *names = json_object_get(flame, "names");
    struct intern_table seen = {0};

    for (size_t i = 0; i < comparison->flame_count; i++) {
        struct flame_entry entry = comparison->flame[i];
        const char *name = dataset->functions[entry.function].name;
        uint32_t number = intern_add_text(&seen, name);

        if (number == json_array_size(names))
            json_array_append_new(names, json_from_text(name));
        json_array_append_new(json_object_get(flame, "nodes"),
                              json_pack("[iioo]", entry.parent, (int)number,
                                        json_from_number(entry.self[SIDE_BASELINE]),
                                        json_from_number(entry.self[SIDE_CANDIDATE])));
    }
    intern_release(&seen);
    return flame;
}

static int compare_sides(struct episode *episode, const struct share_table *table,
                         const struct policy *policy, struct error *err)
{
    const struct dataset *dataset = episode->dataset;
    AUTO_FREE uint32_t *numbers = xcalloc(dataset->function_count, sizeof(*numbers));
    AUTO_FREE bool *marks = xcalloc(2 * dataset->function_count, sizeof(bool));
    /* The changes are significant already; this only says which of them is the cause. */
    struct comparison_input input = {.design = DESIGN_INDEPENDENT,
                                     .dataset = dataset,
                                     .policy = policy,
                                     .alarm_rate = SUSPECT_RATE,
                                     .wants_overview = true};
    struct comparison comparison;
    int status = compare_dataset(&input, &comparison, err);

    for (size_t f = 0; f < dataset->function_count; f++)
        numbers[f] = share_table_find(table, &dataset->functions[f]);
    episode->numbers = numbers;
    episode->is_named = marks;
    episode->is_moved = marks + dataset->function_count;
    if (status == 0) {
        episode->flame = flame_json(dataset, &comparison);
        for (size_t i = 0; i < comparison.finding_count; i++)
            take_finding(episode, &comparison.findings[i]);
        take_unexplained(episode);
        json_decref(episode->flame);
    }
    comparison_release(&comparison);
    return status;
}

static int explain(struct episode *episode, struct timeline *timeline,
                   const struct share_table *table, const struct policy *policy, struct error *err)
{
    size_t numbers[SIDE_COUNT][SIDE_PROFILES];
    struct entry_list sides[SIDE_COUNT];
    struct dataset *dataset = NULL;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        sides[side] = entries_spread(timeline, change_side(episode->all, episode->changes[0], side),
                                     numbers[side], SIDE_PROFILES);
    if (timeline_load(timeline, sides, NULL, &dataset, err) < 0)
        return -1;
    /* Load and hosts differ between the sides, so only shares may be compared. */
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t r = 0; r < dataset->replicate_count[side]; r++) {
            dataset->replicates[side][r].requests = 0;
            dataset->replicates[side][r].duration_ns = 0;
        }
    }
    episode->dataset = dataset;

    int status = compare_sides(episode, table, policy, err);

    dataset_free(dataset);
    return status;
}

static int compare_surest_first(const void *a, const void *b)
{
    const struct change_point *first = *(const struct change_point *const *)a;
    const struct change_point *second = *(const struct change_point *const *)b;
    double difference = fabs(second->place.size) / second->place.error -
                        fabs(first->place.size) / first->place.error;

    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (first > second) - (first < second);
}

/* A callee's drift may be too faint to tell from a step, and a faint step has a wide place. */
bool changes_coincide(const struct change_point *surest, const struct change_point *other)
{
    size_t last = surest->place.kind == CHANGE_DRIFT ? surest->place.to : surest->place.latest;
    size_t other_last = other->place.kind == CHANGE_DRIFT ? other->place.to : other->place.latest;

    if (surest->place.kind == CHANGE_STEP && other->place.kind == CHANGE_DRIFT)
        return false;
    return other->place.earliest <= last && surest->place.earliest <= other_last;
}

int causes_find(struct cause_list *causes, struct timeline *timeline,
                const struct share_table *table, const struct change_points *changes,
                const struct policy *policy, struct error *err)
{
    AUTO_FREE const struct change_point **left = xcalloc(changes->count, sizeof(void *));
    AUTO_FREE const struct change_point **together = xcalloc(changes->count, sizeof(void *));
    size_t count = 0;

    for (size_t i = 0; i < changes->count; i++) {
        if (changes->items[i].series == SERVICE_SERIES)
            *ARRAY_PUSH(causes->items, causes->count, causes->capacity) =
                (struct cause){.change = &changes->items[i]};
        else
            left[count++] = &changes->items[i];
    }
    qsort(left, count, sizeof(void *), compare_surest_first);
    while (count > 0) {
        struct episode episode = {causes, changes, together};
        const struct change_point *surest = left[0];
        size_t kept = 0;

        log_progress("Looking for the causes of %zu changes", count);
        for (size_t i = 0; i < count; i++) {
            if (changes_coincide(surest, left[i]))
                together[episode.count++] = left[i];
            else
                left[kept++] = left[i];
        }
        count = kept;
        if (explain(&episode, timeline, table, policy, err) < 0)
            return -1;
    }
    return 0;
}

void causes_release(struct cause_list *causes)
{
    for (size_t i = 0; i < causes->count; i++)
        json_decref(causes->items[i].flame);
    free(causes->items);
    arena_release(&causes->arena);
}
