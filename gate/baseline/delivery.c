#include "gate/baseline/delivery.h"

#include <string.h>

#include "profile/format/format.h"
#include "util/clock.h"

/* Nothing is sampled meanwhile. */
#define RESENDING_TIME_NS (5 * NS_PER_SECOND)

static bool try_store(struct delivery *delivery, const char *service,
                      const struct commit_id *commit, const struct profile_list *profiles)
{
    struct store_place place = *delivery->place;
    struct error *failure = &delivery->failure;
    struct store *store = NULL;

    if (delivery->is_store_down || strlist_has(&delivery->refused_services, service))
        return false;
    place.service = service;

    bool is_stored = store_open(&store, &place, failure) == 0 &&
                     store_put(store, commit, profiles, failure) == 0;

    for (size_t i = 0; store && i < store_warnings(store)->count; i++)
        strlist_addf_once(&delivery->warnings, "%s", store_warnings(store)->items[i]);
    store_free(store);
    if (!is_stored) {
        delivery->is_store_down =
            failure->kind == ERROR_UNREACHABLE || failure->kind == ERROR_INTERRUPTED;
        strlist_add(&delivery->refused_services, service);
    }
    return is_stored;
}

int delivery_put(struct delivery *delivery, const char *service, const struct commit_id *commit,
                 const struct profile_list *profiles, bool *is_stored, struct error *err)
{
    struct error problem;

    *is_stored = try_store(delivery, service, commit, profiles);
    for (size_t i = 0; !*is_stored && i < profiles->count; i++) {
        struct profile *profile = profiles->items[i];

        profile->origin.service = arena_strdup(&profile->arena, service);
        profile->origin.commit = arena_strdup(&profile->arena, commit->hex);
        if (!delivery->spool || spool_add(delivery->spool, profile, &problem) < 0) {
            if (delivery->spool)
                strlist_addf_once(&delivery->warnings, "%s", problem.message);
            *err = delivery->failure;
            return -1;
        }
        delivery->counts.spooled++;
    }
    return 0;
}

static void resend_file(struct delivery *delivery, const char *path)
{
    struct profile_list profiles = {0};
    struct profile *profile = NULL;
    struct commit_id commit;
    struct error problem;

    for (size_t i = 0; i < delivery->refused_services.count; i++)
        if (spool_file_is_of(path, delivery->refused_services.items[i]))
            return;
    if (profile_load(&profile, path, &problem) < 0 && problem.kind == ERROR_INTERRUPTED)
        return;
    if (profile)
        profile_list_add(&profiles, profile);
    if (!profile || !profile->origin.service || !profile->origin.commit ||
        !commit_id_parse(&commit, profile->origin.commit, strlen(profile->origin.commit))) {
        strlist_addf(&delivery->warnings, "'%s' was damaged, and is dropped", path);
        spool_remove(delivery->spool, path);
        delivery->counts.dropped++;
    } else if (try_store(delivery, profile->origin.service, &commit, &profiles)) {
        spool_remove(delivery->spool, path);
        delivery->counts.resent++;
    } else {
        strlist_addf_once(&delivery->warnings, "%s", delivery->failure.message);
    }
    profile_list_release(&profiles);
}

void delivery_resend(struct delivery *delivery)
{
    int64_t deadline_ns = clock_now_ns() + RESENDING_TIME_NS;
    AUTO_STRLIST paths = {0};
    struct error ignored;

    if (delivery->spool) {
        delivery->counts.dropped += spool_take_dropped(delivery->spool);
        if (spool_count(delivery->spool) && !delivery->is_store_down)
            spool_list(delivery->spool, &paths);
    }
    /* A store may refuse old profiles for good, as Pyroscope does. They must not hold up the rest.
     */
    for (size_t i = paths.count; i > 0 && !delivery->is_store_down; i--) {
        if (clock_now_ns() > deadline_ns || interrupt_check(&ignored) < 0)
            break;
        resend_file(delivery, paths.items[i - 1]);
    }
    delivery->is_store_down = false;
    strlist_release(&delivery->refused_services);
}

void delivery_release(struct delivery *delivery)
{
    spool_free(delivery->spool);
    strlist_release(&delivery->warnings);
    strlist_release(&delivery->refused_services);
    *delivery = (struct delivery){0};
}
