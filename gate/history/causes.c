#include "gate/history/causes.h"

#include <stdlib.h>

#include "gate/history/episode.h"
#include "gate/history/timeline_load.h"
#include "profile/load/dataset_load.h"
#include "stats/change_point/sides.h"
#include "stats/compare.h"
#include "util/log.h"

enum { SIDE_PROFILES = 48 };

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

static int compare_sides(struct cause_list *causes, const struct episode *episode,
                         const struct policy *policy, struct error *err)
{
    /* The changes are significant already; this only says which of them is the cause. */
    struct comparison_input input = {.design = DESIGN_INDEPENDENT,
                                     .dataset = episode->dataset,
                                     .policy = policy,
                                     .alarm_rate = SUSPECT_RATE,
                                     .wants_overview = true};
    struct comparison comparison;
    size_t first = causes->count;
    int status = compare_dataset(&input, &comparison, err);

    if (status == 0) {
        json_auto_t *flame = flame_json(episode->dataset, &comparison);

        episode_add_causes(episode, &comparison, causes);
        for (size_t i = first; i < causes->count; i++)
            causes->items[i].flame = json_incref(flame);
    }
    comparison_release(&comparison);
    return status;
}

static int explain(struct cause_list *causes, struct episode *episode, struct timeline *timeline,
                   const struct change_points *all, const struct policy *policy, struct error *err)
{
    size_t numbers[SIDE_COUNT][SIDE_PROFILES];
    struct entry_list sides[SIDE_COUNT];
    struct dataset *dataset = NULL;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        sides[side] = timeline_pick(timeline, change_side(all, episode->changes[0], side),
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

    int status = compare_sides(causes, episode, policy, err);

    dataset_free(dataset);
    return status;
}

static int compare_clearest_first(const void *a, const void *b)
{
    const struct change_point *first = *(const struct change_point *const *)a;
    const struct change_point *second = *(const struct change_point *const *)b;
    double difference = fabs(second->place.size) / second->place.error -
                        fabs(first->place.size) / first->place.error;

    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (first > second) - (first < second);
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
    qsort(left, count, sizeof(void *), compare_clearest_first);
    while (count > 0) {
        struct episode episode = {together, .table = table};
        const struct change_point *clearest = left[0];
        size_t kept = 0;

        log_progress("Looking for the causes of %zu changes", count);
        for (size_t i = 0; i < count; i++) {
            if (changes_coincide(clearest, left[i]))
                together[episode.count++] = left[i];
            else
                left[kept++] = left[i];
        }
        count = kept;
        if (explain(causes, &episode, timeline, changes, policy, err) < 0)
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
