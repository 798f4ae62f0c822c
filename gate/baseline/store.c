#include "gate/baseline/store.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/backend.h"
#include "gate/baseline/file_name.h"
#include "gate/baseline/series_store.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/secret.h"
#include "util/text.h"

/* Profilers that count from boot give times before this one, which is in 2010. */
#define EARLIEST_REAL_TIME_NS (40 * 365 * NS_PER_DAY)

static const struct store_backend *const backends[] = {
    &git_backend, &s3_backend, &http_backend, &pyroscope_backend, &parca_backend, &folder_backend,
};

void stored_list_release(struct stored_list *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct stored_list){0};
}

bool stored_profile_has_type(const struct stored_profile *profile, const char *type)
{
    return !type || strstr(profile->types, type);
}

/* A prefix that ends in a letter is a whole location. */
static bool has_prefix(const char *location, const char *prefix)
{
    return strpbrk(prefix, "+:") ? text_starts_with(location, prefix)
                                 : text_equal(location, prefix);
}

static int find_backend(const struct store_backend **found, const char *location, struct error *err)
{
    AUTO_STRLIST known = {0};

    for (size_t i = 0; i < ARRAY_LEN(backends); i++) {
        for (const char *const *prefix = backends[i]->prefixes; *prefix; prefix++) {
            strlist_add(&known, *prefix);
            if (has_prefix(location, *prefix)) {
                *found = backends[i];
                return 0;
            }
        }
    }
    if (*location && !strstr(location, "://") && !text_matches("git@*:*", location)) {
        *found = &folder_backend;
        return 0;
    }

    AUTO_FREE char *joined = strlist_join(&known, ", ");

    error_set(err, "'%s' is not a kind of store", location);
    return error_hint(err, "a store is a folder's path, none, or one of: %s", joined);
}

int store_check_location(const char *location, struct error *err)
{
    const struct store_backend *backend = NULL;

    return find_backend(&backend, location, err);
}

char *store_location_from_here(const char *location)
{
    const struct store_backend *backend = NULL;
    struct error ignored;

    if (find_backend(&backend, location, &ignored) < 0 || backend != &folder_backend ||
        strstr(location, "://") || text_equal(location, "none") || text_starts_with(location, "~/"))
        return xstrdup(location);

    AUTO_FREE char *here = path_absolute(".");

    return path_join(here, location);
}

int store_open(struct store **out, const struct store_place *place, struct error *err)
{
    const char *location = place->settings->store;
    const struct store_backend *backend = NULL;
    AUTO_BUFFER label = {0};

    if (text_equal(location, "none"))
        return error_set_kind(err, ERROR_NOT_FOUND, "the store is set to 'none'");
    if (find_backend(&backend, location, err) < 0)
        return -1;

    struct store *store = xcalloc(1, sizeof(*store));

    secret_add_redacted(&label, location);
    store->backend = backend;
    store->place = *place;
    store->access = &place->settings->access;
    store->label = buffer_detach(&label);
    store->service_key = file_name_service_key(place->service);
    if (backend->open(store, location, err) < 0) {
        error_wrap(err, "cannot use the store '%s'", store->label);
        store_free(store);
        return -1;
    }
    *out = store;
    return 0;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    if (store->backend->close)
        store->backend->close(store);
    series_store_free(store->series_store);
    strlist_release(&store->warnings);
    free(store->label);
    free(store->service_key);
    free(store->root);
    free(store);
}

const char *store_label(const struct store *store)
{
    return store->label;
}

struct strlist *store_warnings(struct store *store)
{
    return &store->warnings;
}

/* A store's own 404 must not pass for "it has no baseline". */
static int fail_to(const struct store *store, const char *attempt, struct error *err)
{
    if (err->kind == ERROR_NOT_FOUND)
        err->kind = ERROR_FAILED;
    return error_wrap(err, "cannot %s the store '%s'", attempt, store->label);
}

int store_check_complete(const struct store *store, struct error *err)
{
    if (!store->is_incomplete)
        return 0;
    *err = store->outage;
    return fail_to(store, "read", err);
}

static void stamp(struct profile *profile, const char *service, const struct commit_id *commit)
{
    int64_t now_ns = clock_wall_ns();

    profile->origin.service = arena_strdup(&profile->arena, service);
    profile->origin.commit = arena_strdup(&profile->arena, commit->hex);
    profile->origin.source = "production";
    if (profile->start_ns < EARLIEST_REAL_TIME_NS || profile->start_ns > now_ns + NS_PER_DAY)
        profile->start_ns = now_ns;
}

static int put_files(struct store *store, const char *commit, const struct profile_list *profiles,
                     struct error *err)
{
    struct store_file *files = store_files_new(profiles);
    int status = store->backend->files->write(store, commit, files, profiles->count, err);

    store_files_free(files, profiles->count);
    return status;
}

int store_put(struct store *store, const struct commit_id *commit,
              const struct profile_list *profiles, struct error *err)
{
    if (profiles->count == 0)
        return 0;
    for (size_t i = 0; i < profiles->count; i++)
        stamp(profiles->items[i], store->place.service, commit);
    if ((store->backend->files ? put_files(store, commit->hex, profiles, err)
                               : series_store_put(store, profiles, err)) < 0)
        return fail_to(store, "write to", err);
    return 0;
}

int store_list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    AUTO_STRLIST names = {0};

    if (store->backend->series)
        return series_store_list_commits(store, commits, err) < 0 ? fail_to(store, "read", err) : 0;
    if (store->backend->files->list_commits(store, &names, err) < 0)
        return fail_to(store, "read", err);
    strlist_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        struct commit_id commit;

        if (commit_id_parse(&commit, names.items[i], strlen(names.items[i])) &&
            (i == 0 || !text_equal(names.items[i - 1], names.items[i])))
            strlist_add(commits, names.items[i]);
    }
    return 0;
}

int store_prefetch(struct store *store, const struct strlist *commits, struct error *err)
{
    const struct file_operations *files = store->backend->files;

    if (files && files->prefetch && files->prefetch(store, commits, err) < 0)
        return fail_to(store, "read", err);
    return 0;
}

static int compare_newest_first(const void *a, const void *b)
{
    const struct stored_profile *first = a;
    const struct stored_profile *second = b;

    if (first->end_ns != second->end_ns)
        return first->end_ns < second->end_ns ? 1 : -1;
    return strverscmp(first->name, second->name);
}

static void sort_without_repeats(struct stored_list *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->items, list->count, sizeof(*list->items), compare_newest_first);
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || compare_newest_first(&list->items[kept - 1], &list->items[i]) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

int store_list(struct store *store, const char *commit, const char *type, struct stored_list *list,
               struct error *err)
{
    const struct file_operations *files = store->backend->files;
    size_t kept = 0;

    if ((files ? files->list(store, commit, list, err)
               : series_store_list(store, commit, type, list, err)) < 0)
        return fail_to(store, "read", err);
    sort_without_repeats(list);
    if (files)
        stored_list_mark_orphans(list);
    for (size_t i = 0; i < list->count; i++)
        if (stored_profile_has_type(&list->items[i], type))
            list->items[kept++] = list->items[i];
    list->count = kept;
    return 0;
}

int store_get(struct store *store, const char *commit, const struct stored_profile *profile,
              struct buffer *out, struct error *err)
{
    const struct file_operations *files = store->backend->files;
    AUTO_BUFFER content = {0};

    if ((files ? files->read(store, commit, profile->name, &content, err)
               : series_store_get(store, commit, profile, &content, err)) < 0)
        return err->kind == ERROR_NOT_FOUND ? -1 : fail_to(store, "read", err);
    if (files && !file_name_matches_content(profile->name, buffer_text(&content), content.length))
        return error_set_kind(err, ERROR_NOT_FOUND, "'%s' is damaged: its checksum is wrong",
                              profile->name);
    buffer_add(out, content.data, content.length);
    return 0;
}

int store_delete(struct store *store, const char *commit, const struct strlist *names,
                 struct error *err)
{
    assert(!store_can_query(store));
    /* A local delete waits for nothing, so nothing else would notice a stop signal. */
    if (interrupt_check(err) < 0)
        return -1;
    if (store->backend->files->remove(store, commit, names, err) < 0)
        return fail_to(store, "delete from", err);
    return 0;
}

bool store_can_query(const struct store *store)
{
    return store->backend->series != NULL;
}

int store_query(struct store *store, const struct store_query *query, struct profile_list *profiles,
                struct error *err)
{
    if (!store_can_query(store)) {
        error_set(err, "the store '%s' cannot be asked by label and time", store->label);
        return error_hint(err, "selectors need a pyroscope+https:// or parca+https:// store");
    }
    if (series_store_query(store, query, profiles, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? -1 : fail_to(store, "query", err);
    return 0;
}
