#include "gate/baseline/series_store.h"

#include <stdlib.h>
#include <string.h>

#include "gate/baseline/file_name.h"
#include "gate/baseline/series_query.h"
#include "profile/format/format.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

/* Clients upload every 10 to 15 s, and a window holds whole uploads. */
#define SHORTEST_WINDOW_NS NS_PER_MINUTE

struct series_store {
    struct strlist type_ids;
    struct label_ranges deployments; /* by the value of the commit label */
    struct strlist commits;          /* for each of them: an id, the start of one, or "" */
    struct strlist tag_names;
    struct strlist tag_commits;
    bool knows_tags;
};

void series_store_free(struct series_store *series_store)
{
    if (!series_store)
        return;
    strlist_release(&series_store->type_ids);
    label_ranges_release(&series_store->deployments);
    strlist_release(&series_store->commits);
    strlist_release(&series_store->tag_names);
    strlist_release(&series_store->tag_commits);
    free(series_store);
}

static const char *service_label(const struct store *store)
{
    const char *named = store->access->service_label;

    return named ? named : store->backend->series->service_label;
}

static const char *commit_label(const struct store *store)
{
    const char *named = store->access->commit_label;

    return named ? named : store->backend->series->commit_label;
}

static char *service_selector(const struct store *store)
{
    if (store->access->selector)
        return selector_whole(store->access->selector);
    return selector_with(NULL, service_label(store), store->place.service);
}

/*
 * Gives the query the id under which its selector has that type, or NULL. A server lists the ids
 * of all its services together, so each is tried. The id is kept in `ranked` or in the settings.
 */
static int choose_type(struct store *store, const struct strlist *type_ids, const char *type,
                       struct strlist *ranked, struct series_query *query, struct error *err)
{
    const struct strlist *named = &store->access->profile_types;

    for (size_t i = 0; i + 1 < named->count; i += 2) {
        if (text_equal(named->items[i], type)) {
            query->type_id = named->items[i + 1];
            return 0;
        }
    }
    series_rank_types(type_ids, type, ranked);
    for (size_t i = 0; i < ranked->count; i++) {
        AUTO_LABEL_RANGES found = {0};

        query->type_id = ranked->items[i];
        /* The caller's own query tries the last one. */
        if (i + 1 == ranked->count)
            return 0;
        if (series_query_find(store, query, commit_label(store), &found, err) < 0)
            return -1;
        if (found.count)
            return 0;
    }
    query->type_id = NULL;
    return 0;
}

static const char *commit_of_tag(struct store *store, const char *name)
{
    struct series_store *series_store = store->series_store;
    struct error ignored;

    if (!series_store->knows_tags && store->place.repo)
        repo_tags(store->place.repo, &series_store->tag_names, &series_store->tag_commits,
                  &ignored);
    series_store->knows_tags = true;
    for (size_t i = 0; i < series_store->tag_names.count; i++)
        if (text_equal(series_store->tag_names.items[i], name))
            return series_store->tag_commits.items[i];
    return NULL;
}

/* Applications put an id, a short id, a tag or a branch into the label. */
static char *commit_of_label(struct store *store, const char *value)
{
    const char *tag = text_after(value, "refs/tags/");
    struct commit_id commit;
    struct error ignored;

    if (!*value)
        return xstrdup("");
    if (commit_id_parse(&commit, value, strlen(value)))
        return xstrdup(commit.hex);

    const char *tagged = commit_of_tag(store, tag ? tag : value);
    bool is_resolved = !tagged && store->place.repo && !text_starts_with(value, "HEAD") &&
                       repo_resolve_local(store->place.repo, value, &commit, &ignored) == 0;

    if (tagged)
        return xstrdup(tagged);
    if (commit_id_is_abbreviation(value))
        return xstrdup(is_resolved ? commit.hex : value);
    strlist_addf_once(&store->warnings,
                      is_resolved ? "the label %s=\"%s\" names no fixed commit, and is taken for "
                                    "where it points now"
                                  : "the label %s=\"%s\" names no commit or tag of this repository",
                      commit_label(store), value);
    return xstrdup(is_resolved ? commit.hex : "");
}

static int find_deployments(struct store *store, struct error *err)
{
    struct series_store *series_store = store->series_store;
    int64_t now_ns = clock_wall_ns();
    AUTO_FREE char *selector = service_selector(store);
    struct series_query query = {
        .selector = selector,
        .range = {MAX_OF(now_ns - store->access->lookback_ns, NS_PER_DAY), now_ns}};

    if (series_query_list_types(store, query.range, &series_store->type_ids, err) < 0)
        return -1;
    for (const char *const *type = stored_types; *type && !series_store->deployments.count;
         type++) {
        AUTO_STRLIST ranked = {0};

        if (choose_type(store, &series_store->type_ids, *type, &ranked, &query, err) < 0)
            return -1;
        if (query.type_id && series_query_find(store, &query, commit_label(store),
                                               &series_store->deployments, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < series_store->deployments.count; i++)
        strlist_take(&series_store->commits,
                     commit_of_label(store, series_store->deployments.items[i].value));
    if (series_store->deployments.count == 0)
        strlist_addf(
            &store->warnings,
            "nothing matches %s in the last %s; see 'selector' and 'lookback' under 'store'",
            selector, units_duration((double)store->access->lookback_ns).text);
    else if (series_store->deployments.count == 1 && !*series_store->deployments.items[0].value)
        strlist_addf(&store->warnings,
                     "the profiles of %s have no label '%s'; see 'commit_label' under 'store'",
                     selector, commit_label(store));
    return 0;
}

static int load(struct store *store, struct error *err)
{
    if (store->series_store)
        return 0;
    store->series_store = xcalloc(1, sizeof(*store->series_store));
    if (find_deployments(store, err) == 0)
        return 0;
    series_store_free(store->series_store);
    store->series_store = NULL;
    return -1;
}

int series_store_list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    if (load(store, err) < 0)
        return -1;
    for (size_t i = 0; i < store->series_store->commits.count; i++)
        if (*store->series_store->commits.items[i])
            strlist_addf_once(commits, "%s", store->series_store->commits.items[i]);
    return 0;
}

static char *instance_selector(const struct store *store, const char *selector,
                               const struct label_ranges *instances, size_t index)
{
    if (instances->count == 1 && !*instances->items[0].value)
        return xstrdup(selector);
    return selector_with(selector, store->access->instance_label, instances->items[index].value);
}

static size_t windows_for(const struct store *store, struct time_range range, size_t instances)
{
    int64_t length_ns = range.end_ns - range.start_ns;
    int64_t wanted = (store->access->windows - 1) / (int64_t)instances + 1;
    int64_t fewest = (length_ns - 1) / store->backend->series->longest_range_ns + 1;

    return (size_t)MAX_OF(MIN_OF(wanted, length_ns / SHORTEST_WINDOW_NS), fewest);
}

/* A window's name is its type id and selector. */
static int list_windows(struct store *store, const struct label_range *deployment, const char *type,
                        struct stored_list *list, struct error *err)
{
    AUTO_FREE char *service = service_selector(store);
    AUTO_FREE char *selector = selector_with(service, commit_label(store), deployment->value);
    struct series_query query = {NULL, selector, deployment->range};
    AUTO_STRLIST ranked = {0};
    AUTO_LABEL_RANGES exact = {0};
    AUTO_LABEL_RANGES instances = {0};

    if (choose_type(store, &store->series_store->type_ids, type, &ranked, &query, err) < 0)
        return -1;
    if (!query.type_id)
        return 0;
    /* The coarse search gives the end only roughly, so a short span could lie after it. */
    query.range.start_ns = MAX_OF(query.range.start_ns, query.range.end_ns - NS_PER_HOUR);
    if (series_query_find(store, &query, commit_label(store), &exact, err) < 0)
        return -1;
    query.range.end_ns = exact.count ? exact.items[0].range.end_ns : query.range.end_ns;
    query.range.start_ns =
        MAX_OF(deployment->range.start_ns, query.range.end_ns - store->access->span_ns);
    if (series_query_find(store, &query, store->access->instance_label, &instances, err) < 0)
        return -1;
    for (size_t i = 0; i < instances.count; i++) {
        AUTO_FREE char *name = instance_selector(store, selector, &instances, i);
        size_t count = windows_for(store, instances.items[i].range, instances.count);

        for (size_t w = 0; w < count; w++) {
            struct time_range window = time_range_part(instances.items[i].range, w, count);

            *ARRAY_PUSH(list->items, list->count, list->capacity) = (struct stored_profile){
                .name = arena_printf(&list->arena, "%s%s", query.type_id, name),
                .types = type,
                .instance = arena_strdup(&list->arena, instances.items[i].value),
                .batch = "",
                .start_ns = window.start_ns,
                .end_ns = window.end_ns,
                .size = -1};
        }
    }
    return 0;
}

/* Agents scrape goroutines by default, and few want them among their baselines. */
static bool is_asked_for(const char *type, const char *wanted)
{
    return wanted ? text_equal(type, wanted) : !text_equal(type, "goroutine");
}

int series_store_list(struct store *store, const char *commit, const char *type,
                      struct stored_list *list, struct error *err)
{
    if (load(store, err) < 0)
        return -1;

    const struct series_store *series_store = store->series_store;

    for (size_t i = 0; i < series_store->commits.count; i++) {
        if (!*series_store->commits.items[i] ||
            !text_starts_with(commit, series_store->commits.items[i]))
            continue;
        for (const char *const *each = stored_types; *each; each++)
            if (is_asked_for(*each, type) &&
                list_windows(store, &series_store->deployments.items[i], *each, list, err) < 0)
                return -1;
    }
    return 0;
}

int series_store_get(struct store *store, const char *commit, const struct stored_profile *window,
                     struct buffer *out, struct error *err)
{
    const char *selector = window->name + strcspn(window->name, "{");
    AUTO_FREE char *type_id = xstrndup(window->name, (size_t)(selector - window->name));
    struct series_query query = {type_id, selector, {window->start_ns, window->end_ns}};
    struct profile *profile = NULL;

    if (series_query_fetch(store, &query, &store->series_store->type_ids, &profile, err) < 0)
        return -1;
    profile->origin.commit = commit;
    profile->origin.instance = *window->instance ? window->instance : NULL;
    profile_encode_pprof(profile, out);
    profile_free(profile);
    return 0;
}

int series_store_put(struct store *store, const struct profile_list *profiles, struct error *err)
{
    for (size_t i = 0; i < profiles->count; i++) {
        const struct profile_origin *origin = &profiles->items[i]->origin;
        const char *const pairs[][2] = {{service_label(store), origin->service},
                                        {commit_label(store), origin->commit},
                                        {store->access->instance_label, origin->instance}};
        AUTO_STRLIST labels = {0};

        for (size_t p = 0; p < ARRAY_LEN(pairs); p++) {
            if (pairs[p][1] && *pairs[p][1]) {
                strlist_add(&labels, pairs[p][0]);
                strlist_add(&labels, pairs[p][1]);
            }
        }
        if (store->backend->series->push(store, profiles->items[i], &labels, err) < 0)
            return i ? error_wrap(err, "only %zu of %zu profiles arrived", i, profiles->count) : -1;
    }
    return 0;
}

static int fetch_windows(struct store *store, const struct series_query *whole, size_t count,
                         const struct strlist *type_ids, const char *instance,
                         struct profile_list *profiles, struct error *err)
{
    for (size_t w = 0; w < count; w++) {
        struct series_query query = {whole->type_id, whole->selector,
                                     time_range_part(whole->range, w, count)};
        struct profile *profile = NULL;

        if (series_query_fetch(store, &query, type_ids, &profile, err) == 0) {
            profile->origin.instance = *instance ? arena_strdup(&profile->arena, instance) : NULL;
            profile_list_add(profiles, profile);
        } else if (err->kind != ERROR_NOT_FOUND) {
            return -1;
        }
    }
    return 0;
}

int series_store_query(struct store *store, const struct store_query *query,
                       struct profile_list *profiles, struct error *err)
{
    AUTO_FREE char *selector =
        query->selector ? selector_whole(query->selector) : service_selector(store);
    struct series_query whole = {NULL, selector, {query->start_ns, query->end_ns}};
    const char *type = query->type ? query->type : "cpu";
    size_t before = profiles->count;
    AUTO_STRLIST type_ids = {0};
    AUTO_STRLIST ranked = {0};
    AUTO_LABEL_RANGES instances = {0};

    if (query->start_ns <= 0 || query->end_ns <= query->start_ns)
        return error_set(err, "the time to ask for is empty");
    if (series_query_list_types(store, whole.range, &type_ids, err) < 0 ||
        choose_type(store, &type_ids, type, &ranked, &whole, err) < 0)
        return -1;
    if (whole.type_id && !query->by_instance)
        label_ranges_add(&instances, "", whole.range);
    else if (whole.type_id &&
             series_query_find(store, &whole, store->access->instance_label, &instances, err) < 0)
        return -1;
    for (size_t i = 0; i < instances.count; i++) {
        AUTO_FREE char *narrowed = instance_selector(store, selector, &instances, i);

        whole.selector = narrowed;
        if (fetch_windows(store, &whole, MAX_OF(query->windows, 1), &type_ids,
                          instances.items[i].value, profiles, err) < 0)
            return -1;
    }
    if (profiles->count > before)
        return 0;
    error_set_kind(err, ERROR_NOT_FOUND, "'%s' has no %s samples for %s in that time", store->label,
                   type, selector);
    return error_hint(err, "check the selector's labels, and how long the server keeps profiles");
}
