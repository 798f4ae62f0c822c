/* A canary check's sides from running instances. */
#include <stdlib.h>

#include "cli/canary/sides.h"
#include "cli/console.h"
#include "util/clock.h"
#include "util/text.h"

struct recording {
    struct sides *sides;
    struct instance_list instances; /* the stable ones first */
    size_t stable_count;
    size_t window_count;
    size_t window;
    size_t *missed;            /* windows, by instance */
    struct error *last_errors; /* by instance */
    bool has_uncounted;
};

static enum side side_of(const struct recording *recording, size_t instance)
{
    return instance < recording->stable_count ? SIDE_BASELINE : SIDE_CANDIDATE;
}

static int find_side(struct instance_list *list, const struct strlist *targets, enum side side,
                     struct error *err)
{
    if (instance_list_resolve(list, &targets[side], err) < 0)
        return error_wrap(err, "cannot find the %s instances", canary_side_names[side]);
    return list->count ? 0 : error_set(err, "there are no %s instances", canary_side_names[side]);
}

/* Under any name: against itself, an instance would always pass. */
static bool has_instance(const struct instance_list *list, const struct instance *instance)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == instance->pid && text_equal(list->items[i].url, instance->url))
            return true;
    return instance_list_find(list, instance->name) != NULL;
}

static int find_instances(struct recording *recording, const struct strlist *targets,
                          struct error *err)
{
    struct instance_list *all = &recording->instances;
    AUTO_INSTANCE_LIST canaries = {0};

    if (find_side(all, targets, SIDE_BASELINE, err) < 0 ||
        find_side(&canaries, targets, SIDE_CANDIDATE, err) < 0)
        return -1;
    recording->stable_count = all->count;
    for (size_t i = 0; i < canaries.count; i++) {
        if (has_instance(all, &canaries.items[i])) {
            error_set(err, "%s is named as both stable and canary", canaries.items[i].name);
            return error_hint(err, "the stable side's selector must leave the canaries out");
        }
        instance_list_add(all, &canaries.items[i]);
    }
    sides_choose_replicates(recording->sides, MIN_OF(recording->stable_count, canaries.count));
    return 0;
}

static int keep_windows(struct recording *recording, size_t measurement,
                        struct fleet_window *windows, struct error *err)
{
    const struct measurement *into = &recording->sides->measurements[measurement];

    for (size_t i = 0; i < recording->instances.count; i++) {
        struct fleet_window *window = &windows[i];
        bool is_idle =
            window->profile && window->is_counted && window->profile->origin.requests == 0;

        if (is_idle)
            error_record(&window->error, ERROR_NOT_FOUND, "it served no requests");
        if (is_idle || !window->profile) {
            recording->missed[i]++;
            recording->last_errors[i] = window->error;
            continue;
        }
        recording->has_uncounted |= !window->is_counted && !fleet_type_is_snapshot(into->type);
        if (sides_add(recording->sides, measurement, side_of(recording, i), window->profile, err) <
            0)
            return -1;
    }
    return 0;
}

/* Fails at once where no instance of a side can be recorded; an idle one may yet get traffic. */
static int check_progress(const struct recording *recording, size_t measurement, struct error *err)
{
    const struct measurement *into = &recording->sides->measurements[measurement];
    bool may_get_traffic[SIDE_COUNT] = {0};

    for (size_t i = 0; i < recording->instances.count; i++)
        may_get_traffic[side_of(recording, i)] |= recording->window + 1 < recording->window_count &&
                                                  recording->last_errors[i].kind == ERROR_NOT_FOUND;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t first = side == SIDE_BASELINE ? 0 : recording->stable_count;

        if (into->replicates[side].count || may_get_traffic[side])
            continue;
        *err = recording->last_errors[first];
        return error_wrap(err, "no %s instance gave a profile: %s", canary_side_names[side],
                          recording->instances.items[first].name);
    }
    return 0;
}

static void add_warnings(const struct recording *recording)
{
    struct sides *sides = recording->sides;

    for (size_t i = 0; i < recording->instances.count; i++)
        if (recording->missed[i])
            strlist_addf(&sides->warnings, "%s instance %s is left out of %zu of %zu windows: %s",
                         canary_side_names[side_of(recording, i)],
                         recording->instances.items[i].name, recording->missed[i],
                         recording->window_count * sides->measurement_count,
                         recording->last_errors[i].message);
    if (recording->has_uncounted)
        strlist_add(&sides->warnings, "not every instance has a request counter; name one with "
                                      "--metrics and --counter to compare costs per request");
}

static int record_windows(struct recording *recording, struct fleet *fleet, struct error *err)
{
    struct sides *sides = recording->sides;

    for (; recording->window < recording->window_count; recording->window++) {
        for (size_t m = 0; m < sides->measurement_count; m++) {
            const char *type = sides->measurements[m].type;

            console_progress("recording %s on %zu instances: window %zu of %zu", type,
                             recording->instances.count, recording->window + 1,
                             recording->window_count);

            struct fleet_window *windows = fleet_record(fleet, &recording->instances, type);

            if (interrupt_check(err) < 0 || keep_windows(recording, m, windows, err) < 0 ||
                check_progress(recording, m, err) < 0)
                return -1;
        }
    }
    console_end_progress();
    add_warnings(recording);
    return 0;
}

int sides_record(struct sides *sides, const struct strlist targets[SIDE_COUNT],
                 const struct fleet_options *options, int64_t duration_ns, struct error *err)
{
    struct recording recording = {.sides = sides};
    struct fleet *fleet = NULL;
    int status = -1;

    if (find_instances(&recording, targets, err) == 0 && fleet_new(&fleet, options, err) == 0) {
        recording.window_count = (size_t)((duration_ns - 1) / options->window_ns + 1);
        recording.missed = xcalloc(recording.instances.count, sizeof(*recording.missed));
        recording.last_errors = xcalloc(recording.instances.count, sizeof(struct error));
        status = record_windows(&recording, fleet, err);
    }
    fleet_free(fleet);
    free(recording.missed);
    free(recording.last_errors);
    instance_list_release(&recording.instances);
    return status;
}
