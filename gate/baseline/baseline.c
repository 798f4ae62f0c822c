#include "gate/baseline/baseline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/file_name.h"
#include "gate/baseline/store.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

struct baseline_search {
    const struct baseline_query *query;
    struct store *store;
    const char *folder;
    struct baseline *baseline;
    struct strlist stored;     /* the commits that the store lists */
    struct intern_table tried; /* those of them that had nothing to use */
};

static int open_store(struct store **store, const struct baseline_query *query, struct error *err)
{
    struct store_place place = {query->settings, query->service, query->config_folder, query->repo};

    return store_open(store, &place, err);
}

static int save(struct baseline_search *search, const struct stored_profile *profile,
                struct error *err)
{
    struct baseline *baseline = search->baseline;
    AUTO_FREE char *path = xasprintf("%s/" BASELINE_FILE_PREFIX "%04zu-%s.pb.gz", search->folder,
                                     baseline->replicates.count + 1, profile->types);
    AUTO_BUFFER content = {0};

    if (interrupt_check(err) < 0)
        return -1;
    if (store_get(search->store, baseline->commit.hex, profile, &content, err) < 0) {
        if (err->kind != ERROR_NOT_FOUND)
            return -1;
        /* A window without samples needs no warning. */
        if (!store_can_query(search->store))
            strlist_addf(&baseline->warnings, "a stored profile was left out: %s", err->message);
        return 0;
    }
    if (folder_make(search->folder, err) < 0 ||
        file_write(path, content.data, content.length, err) < 0) {
        err->kind = ERROR_FAILED;
        return -1;
    }
    strlist_add(&baseline->replicates, path);
    baseline->newest_ns = MAX_OF(baseline->newest_ns, profile->end_ns);
    return 0;
}

/* The first of its types, in the order that puts CPU profiles first in the folder. */
static size_t group_of(const struct stored_profile *profile)
{
    size_t group = 0;

    while (!stored_profile_has_type(profile, stored_types[group]))
        group++;
    return group;
}

static int save_group(struct baseline_search *search, const struct stored_list *list, size_t group,
                      struct error *err)
{
    int64_t most = search->query->settings->most_profiles;
    int64_t seen = 0;

    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_orphan && group_of(&list->items[i]) == group && ++seen <= most &&
            save(search, &list->items[i], err) < 0)
            return -1;
    if (seen > most)
        strlist_addf(&search->baseline->warnings,
                     "only the newest %" PRId64 " of %" PRId64
                     " stored profiles are used; see baseline_most_profiles",
                     most, seen);
    return 0;
}

static bool may_be_stored(struct baseline_search *search, const char *commit)
{
    for (size_t i = 0; i < search->stored.count; i++)
        if (text_starts_with(commit, search->stored.items[i]))
            return intern_find_text(&search->tried, commit) == INTERN_ABSENT;
    return false;
}

/* The search has succeeded if the baseline has replicates afterwards. */
static int try_commit(struct baseline_search *search, const char *commit, struct error *err)
{
    AUTO_STORED_LIST list = {0};

    if (!may_be_stored(search, commit))
        return 0;
    intern_add_text(&search->tried, commit);
    commit_id_parse(&search->baseline->commit, commit, strlen(commit));
    if (store_list(search->store, commit, search->query->type, &list, err) < 0)
        return -1;
    for (size_t group = 0; group == 0 || stored_types[group - 1]; group++)
        if (save_group(search, &list, group, err) < 0)
            return -1;
    return 0;
}

static bool is_found(const struct baseline_search *search)
{
    return search->baseline->replicates.count > 0;
}

/* A shallow clone is deepened only while the store has commits that the walk has not reached. */
static int try_ancestors(struct baseline_search *search, struct error *err)
{
    const struct baseline_query *query = search->query;
    size_t limit = (size_t)query->settings->search_depth + 1;
    struct commit_id present;

    /* A commit that cannot be fetched has no known ancestors. */
    if (limit == 1 || search->stored.count == 0 ||
        repo_resolve(query->repo, query->commit.hex, &present, err) < 0)
        return interrupt_check(err);
    for (int round = 0; search->tried.count < search->stored.count; round++) {
        AUTO_STRLIST ancestors = {0};

        if (repo_walk(query->repo, NULL, &query->commit, limit, &ancestors, err) < 0)
            return -1;
        for (size_t i = 0; i < ancestors.count && !is_found(search); i++)
            if (try_commit(search, ancestors.items[i], err) < 0)
                return -1;
        if (is_found(search) || ancestors.count == limit || round == DEEPEN_ROUNDS ||
            !repo_is_cut_at(query->repo, &ancestors))
            break;
        if (repo_deepen(query->repo, round, err) < 0)
            return error_wrap(err, "cannot look for an ancestor's baseline");
    }
    return 0;
}

static int64_t count_behind(struct repo *repo, const struct commit_id *deployed,
                            const struct commit_id *asked)
{
    AUTO_STRLIST between = {0};
    struct commit_id base;
    struct error ignored;

    if (text_equal(deployed->hex, asked->hex))
        return 0;
    if (!repo || repo_merge_base(repo, deployed, asked, &base, &ignored) < 0 ||
        repo_walk(repo, deployed, asked, 0, &between, &ignored) < 0)
        return -1;
    return text_equal(base.hex, asked->hex) ? -1 : (int64_t)MAX_OF(between.count, 1);
}

static int fail_not_found(const struct baseline_search *search, const struct commit_id *commit,
                          struct error *err)
{
    const struct baseline_query *query = search->query;
    const struct strlist *warnings = &search->baseline->warnings;
    const struct strlist *of_store = store_warnings(search->store);
    const struct strlist *reasons = warnings->count ? warnings : of_store;
    AUTO_BUFFER text = {0};

    if (store_check_complete(search->store, err) < 0)
        return -1;
    buffer_printf(&text, "the store '%s' has no %s%sprofiles of service '%s'",
                  store_label(search->store), query->type ? query->type : "",
                  query->type ? " " : "", query->service);
    if (query->settings->ref)
        buffer_printf(&text, " for '%s' (%.*s)", query->settings->ref, SHORT_ID_LENGTH,
                      commit->hex);
    else if (search->stored.count)
        buffer_printf(&text, " for %.*s%s", SHORT_ID_LENGTH, commit->hex,
                      query->repo && query->settings->search_depth ? " or its ancestors" : "");
    if (reasons->count)
        buffer_printf(&text, " (%s)", reasons->items[0]);
    error_set_kind(err, ERROR_NOT_FOUND, "%s", text.data);
    return error_hint(err, "'profduel baseline list' shows what it has; 'baseline put' and "
                           "'baseline collect' store a deployed commit's profiles");
}

static int resolve_named(const struct baseline_query *query, struct commit_id *commit,
                         struct error *err)
{
    const char *ref = query->settings->ref;

    if (commit_id_parse(commit, ref, strlen(ref)))
        return 0;
    if (!query->repo)
        error_set(err, "this folder is not in a git repository");
    else if (repo_resolve(query->repo, ref, commit, err) == 0)
        return 0;
    if (err->kind == ERROR_NOT_FOUND)
        err->kind = ERROR_FAILED;
    return error_wrap(err, "cannot tell which commit the baseline_ref '%s' is", ref);
}

static int find(struct baseline_search *search, struct error *err)
{
    const struct baseline_query *query = search->query;
    struct commit_id commit = query->commit;

    if ((query->settings->ref && resolve_named(query, &commit, err) < 0) ||
        store_list_commits(search->store, &search->stored, err) < 0 ||
        try_commit(search, commit.hex, err) < 0)
        return -1;
    if (!is_found(search) && !query->settings->ref && query->repo && try_ancestors(search, err) < 0)
        return -1;
    return is_found(search) ? 0 : fail_not_found(search, &commit, err);
}

static void describe(struct baseline_search *search)
{
    const struct baseline_query *query = search->query;
    struct baseline *baseline = search->baseline;
    int64_t age_ns = clock_wall_ns() - baseline->newest_ns;

    baseline->behind = count_behind(query->repo, &baseline->commit, &query->commit);
    strlist_add_all(&baseline->warnings, store_warnings(search->store));
    if (query->settings->warn_age_ns && age_ns > query->settings->warn_age_ns)
        strlist_addf(&baseline->warnings,
                     "the production baseline is %s old, and traffic may have changed since; "
                     "collect a new one",
                     units_duration((double)age_ns).text);
}

int baseline_fetch(struct baseline *baseline, const struct baseline_query *query,
                   const char *folder, struct error *err)
{
    struct baseline_search search = {.query = query, .folder = folder, .baseline = baseline};

    *baseline = (struct baseline){0};
    if (open_store(&search.store, query, err) < 0)
        return -1;
    snprintf(baseline->store, sizeof(baseline->store), "%s", store_label(search.store));

    int status = find(&search, err);

    if (status == 0) {
        describe(&search);
    } else {
        for (size_t i = 0; i < baseline->replicates.count; i++)
            remove(baseline->replicates.items[i]);
        baseline_release(baseline);
    }
    strlist_release(&search.stored);
    intern_release(&search.tried);
    store_free(search.store);
    return status;
}

void baseline_release(struct baseline *baseline)
{
    strlist_release(&baseline->replicates);
    strlist_release(&baseline->warnings);
}

int baseline_probe(const struct baseline_query *query, struct buffer *summary, struct error *err)
{
    struct store *store = NULL;
    AUTO_STRLIST commits = {0};

    if (open_store(&store, query, err) < 0)
        return -1;

    int status =
        store_list_commits(store, &commits, err) < 0 ? -1 : store_check_complete(store, err);

    if (status == 0 && commits.count == 0) {
        error_set_kind(err, ERROR_NOT_FOUND, "the store '%s' answers, but has no baseline of '%s'",
                       store_label(store), query->service);
        status = error_hint(err, "store one with 'profduel baseline put' or 'baseline collect'");
    } else if (status == 0) {
        buffer_printf(summary, "'%s' has baselines of %zu commit%s of '%s'", store_label(store),
                      commits.count, text_plural(commits.count), query->service);
    }
    store_free(store);
    return status;
}
