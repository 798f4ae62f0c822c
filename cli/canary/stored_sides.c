/* A canary check's sides from a store: by labels from Pyroscope or Parca, or by commit from any. */
#include <stdlib.h>

#include "cli/canary/sides.h"
#include "profile/format/format.h"
#include "util/clock.h"
#include "util/text.h"

#define COMMIT_PREFIX "commit:"
/* Enough to be the replicates where a side has too few instances. */
#define WINDOWS_A_QUERY 6

bool sides_is_selector(const char *target)
{
    return *target == '{' || text_starts_with(target, COMMIT_PREFIX);
}

static int query_labels(struct store *store, const struct stored_side *side, const char *type,
                        struct profile_list *profiles, struct error *err)
{
    struct store_query query = {.selector = side->selector,
                                .type = type,
                                .start_ns = side->start_ns,
                                .end_ns = side->end_ns,
                                .windows = WINDOWS_A_QUERY,
                                .by_instance = true};

    if (store_can_query(store))
        return store_query(store, &query, profiles, err);
    error_set(err, "the store '%s' has no labels", store_label(store));
    return error_hint(err, "name the side as " COMMIT_PREFIX "REV, or a Pyroscope or Parca server "
                           "with --store");
}

static int load_stored(struct store *store, const char *commit, const struct stored_profile *stored,
                       struct profile_list *profiles, struct error *err)
{
    AUTO_BUFFER bytes = {0};
    struct profile *profile;

    if (interrupt_check(err) < 0 || store_get(store, commit, stored, &bytes, err) < 0 ||
        profile_parse(&profile, bytes.data, bytes.length, err) < 0)
        return -1;
    if (!profile->origin.instance)
        profile->origin.instance = arena_strdup(&profile->arena, stored->instance);
    profile_list_add(profiles, profile);
    return 0;
}

static int list_commit(struct store_session *session, const struct stored_side *side,
                       const char *type, struct profile_list *profiles, struct error *err)
{
    AUTO_STORED_LIST list = {0};
    struct commit_id commit;

    if (store_session_commit(session, text_after(side->selector, COMMIT_PREFIX), &commit, err) <
            0 ||
        store_list(session->store, commit.hex, type, &list, err) < 0)
        return -1;

    size_t most = (size_t)session->config->baseline.most_profiles;

    for (size_t i = 0; i < list.count && profiles->count < most; i++) {
        const struct stored_profile *stored = &list.items[i];

        if (stored->is_orphan || stored->start_ns < side->start_ns ||
            stored->end_ns > side->end_ns ||
            load_stored(session->store, commit.hex, stored, profiles, err) == 0)
            continue;
        if (err->kind != ERROR_NOT_FOUND)
            return -1;
        strlist_add(store_warnings(session->store), err->message);
    }
    if (profiles->count)
        return 0;
    error_set(err, "'%s' has no %s profiles of it%s", store_label(session->store), type,
              list.count ? " from that time" : "");
    return error_hint(err, "'profduel baseline list' shows what it has");
}

static size_t count_instances(const struct profile_list *profiles)
{
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < profiles->count; i++)
        if (profiles->items[i]->origin.instance)
            strlist_addf_once(&names, "%s", profiles->items[i]->origin.instance);
    return names.count;
}

static int compare_starts(const void *a, const void *b)
{
    int64_t first = (*(struct profile *const *)a)->start_ns;
    int64_t second = (*(struct profile *const *)b)->start_ns;

    return (first > second) - (first < second);
}

static int fetch_measurement(struct sides *sides, size_t measurement, struct store_session *session,
                             const struct stored_side *stored, struct profile_list *profiles,
                             struct error *err)
{
    const char *type = sides->measurements[measurement].type;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        int status = *stored[side].selector == '{'
                         ? query_labels(session->store, &stored[side], type, &profiles[side], err)
                         : list_commit(session, &stored[side], type, &profiles[side], err);

        if (status < 0)
            return error_wrap(err, "no %s side from %s", canary_side_names[side],
                              stored[side].selector);
        qsort(profiles[side].items, profiles[side].count, sizeof(struct profile *), compare_starts);
    }
    sides_choose_replicates(sides, MIN_OF(count_instances(&profiles[SIDE_BASELINE]),
                                          count_instances(&profiles[SIDE_CANDIDATE])));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < profiles[side].count; i++)
            if (sides_add(sides, measurement, side, profiles[side].items[i], err) < 0)
                return -1;
    return 0;
}

int sides_fetch(struct sides *sides, struct store_session *session,
                const struct stored_side stored[SIDE_COUNT], struct error *err)
{
    int status = 0;

    for (size_t i = 0; i < sides->measurement_count && status == 0; i++) {
        struct profile_list profiles[SIDE_COUNT] = {0};

        status = fetch_measurement(sides, i, session, stored, profiles, err);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            profile_list_release(&profiles[side]);
    }
    strlist_add_all(&sides->warnings, store_warnings(session->store));
    strlist_release(store_warnings(session->store));
    return status;
}
