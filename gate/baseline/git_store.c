/*
 * One ref for each deployed commit, refs/profduel/SERVICE/COMMIT. A put goes into this clone and
 * then to its remote; a listing joins the two. What is fetched stays out of the clone.
 */
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/file_name.h"
#include "gate/baseline/git_refs.h"
#include "util/scratch.h"
#include "util/secret.h"
#include "util/text.h"

enum { LOCAL, REMOTE, GIT_REFS_COUNT };

struct git_store {
    struct git_refs shelves[GIT_REFS_COUNT];
    struct remote remote;
    struct scratch *scratch; /* for the repository behind a git+URL */
    struct named_ids blobs;  /* of the commit that was listed last */
    bool is_fresh;
};

static int open_remote(struct store *store, const char *url, struct error *err)
{
    struct git_store *git = store->state;
    const char *token = secret_from_environment(store->access->token_env);
    const char *password = secret_from_environment(store->access->password_env);

    git->remote.user = store->access->user ? store->access->user : "x-access-token";
    git->remote.password = store->access->user && password ? password : token;
    git->remote.timeout_ns = store->access->timeout_ns;
    git->shelves[REMOTE].remote = &git->remote;
    if (!url)
        return repo_open_overlay(&git->shelves[REMOTE].repo, store->place.repo, err);
    if (scratch_new(&git->scratch, err) < 0)
        return -1;
    return repo_open_bare(&git->shelves[REMOTE].repo, scratch_path(git->scratch), false, err);
}

static int open_git(struct store *store, const char *location, struct error *err)
{
    struct git_store *git = store->state = xcalloc(1, sizeof(*git));
    const char *url = text_after(location, "git+");
    const char *named = store->access->remote;

    store->root = xasprintf("refs/profduel/%s/", store->service_key);
    git->shelves[LOCAL].prefix = git->shelves[REMOTE].prefix = store->root;
    if (url) {
        git->remote.name = url;
    } else if (store->place.repo) {
        git->shelves[LOCAL].repo = store->place.repo;
        git->remote.name = named ? named : repo_remote(store->place.repo);
    } else {
        error_set(err, "this folder is not in a git repository");
        return error_hint(err, "run it in a clone, or name a store with --store: git+URL, a "
                               "folder, s3://BUCKET or https://HOST/PATH");
    }
    if (!git->remote.name || text_equal(git->remote.name, "none"))
        return 0;
    return open_remote(store, url, err);
}

static void close_git(struct store *store)
{
    struct git_store *git = store->state;

    for (size_t i = 0; i < GIT_REFS_COUNT; i++)
        named_ids_release(&git->shelves[i].refs);
    named_ids_release(&git->blobs);
    repo_free(git->shelves[REMOTE].repo);
    scratch_free(git->scratch);
    free(git);
}

static int explain_remote_failure(const struct store *store, struct error *err)
{
    if (err->kind == ERROR_DENIED)
        return error_hint(err,
                          "give git credentials for the remote: its own, an SSH key, or a token in "
                          "$%s; to put or prune they must allow pushing",
                          store->access->token_env);
    return -1;
}

/* Without its remote, a clone that has baselines of its own still answers. */
static int refresh(struct store *store, struct error *err)
{
    struct git_store *git = store->state;

    if (git->is_fresh)
        return 0;
    if (git->shelves[LOCAL].repo && git_refs_refresh(&git->shelves[LOCAL], err) < 0)
        return -1;
    store->is_incomplete =
        git->shelves[REMOTE].repo && git_refs_refresh(&git->shelves[REMOTE], err) < 0;
    if (store->is_incomplete) {
        explain_remote_failure(store, err);
        if (git->shelves[LOCAL].refs.count == 0 || err->kind == ERROR_INTERRUPTED)
            return -1;
        store->outage = *err;
        strlist_addf_once(&store->warnings,
                          "only this clone's own baselines were looked at, since its remote could "
                          "not be asked: %s",
                          err->message);
    }
    git->is_fresh = true;
    return 0;
}

static int list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    struct git_store *git = store->state;

    if (refresh(store, err) < 0)
        return -1;
    for (const struct git_refs *git_refs = git->shelves; git_refs < git->shelves + GIT_REFS_COUNT;
         git_refs++)
        for (size_t i = 0; i < git_refs->refs.count; i++)
            if (text_starts_with(git_refs->refs.items[i].name, store->root))
                strlist_add(commits, text_after(git_refs->refs.items[i].name, store->root));
    return 0;
}

static int prefetch(struct store *store, const struct strlist *commits, struct error *err)
{
    struct git_store *git = store->state;

    return refresh(store, err) < 0 ? -1 : git_refs_fetch(&git->shelves[REMOTE], commits, err);
}

/* The remote's repository sees the clone's objects too. */
static struct repo *reader_of(const struct git_store *git)
{
    return git->shelves[git->shelves[REMOTE].repo ? REMOTE : LOCAL].repo;
}

static int read_trees(struct store *store, const char *commit, struct error *err)
{
    struct git_store *git = store->state;

    named_ids_release(&git->blobs);
    if (refresh(store, err) < 0)
        return -1;
    for (size_t i = 0; i < GIT_REFS_COUNT; i++)
        if (git_refs_read(&git->shelves[i], commit, &git->blobs, err) < 0)
            return -1;
    return 0;
}

static int list_files(struct store *store, const char *commit, struct stored_list *list,
                      struct error *err)
{
    struct git_store *git = store->state;

    if (read_trees(store, commit, err) < 0)
        return -1;
    for (size_t i = 0; i < git->blobs.count; i++)
        stored_list_add_file(list, git->blobs.items[i].name,
                             repo_blob_size(reader_of(git), &git->blobs.items[i].id),
                             &store->warnings);
    return 0;
}

static int read_file(struct store *store, const char *commit, const char *name, struct buffer *out,
                     struct error *err)
{
    struct git_store *git = store->state;

    if (!named_ids_find(&git->blobs, name) && read_trees(store, commit, err) < 0)
        return -1;

    const struct commit_id *blob = named_ids_find(&git->blobs, name);

    if (!blob)
        return error_set_kind(err, ERROR_NOT_FOUND, "'%s' is gone", name);
    return repo_read_object(reader_of(git), "blob", blob, out, err);
}

static int apply(struct store *store, const char *commit, const struct git_refs_edit *edit,
                 struct error *err)
{
    struct git_store *git = store->state;
    struct git_refs *local = &git->shelves[LOCAL];
    struct git_refs *remote = &git->shelves[REMOTE];

    git->is_fresh = false;
    if (local->repo && git_refs_apply(local, commit, edit, err) < 0)
        return -1;
    if (!remote->repo || git_refs_apply(remote, commit, edit, err) == 0)
        return 0;
    if (local->repo && edit->added) {
        error_wrap(err, "the profiles are in this clone, but did not reach '%s'", git->remote.name);
        error_hint(err, "the remote must take pushes to refs/profduel/*; to keep baselines in "
                        "this clone only, set 'remote: none' under 'store'");
    }
    return explain_remote_failure(store, err);
}

static int write_files(struct store *store, const char *commit, const struct store_file *files,
                       size_t count, struct error *err)
{
    return apply(store, commit, &(struct git_refs_edit){.added = files, .added_count = count}, err);
}

static int remove_files(struct store *store, const char *commit, const struct strlist *names,
                        struct error *err)
{
    return apply(store, commit, &(struct git_refs_edit){.removed = names}, err);
}

const struct store_backend git_backend = {
    .prefixes = (const char *const[]){"git", "git+", NULL},
    .open = open_git,
    .close = close_git,
    .files = &(const struct file_operations){.list_commits = list_commits,
                                             .prefetch = prefetch,
                                             .list = list_files,
                                             .read = read_file,
                                             .write = write_files,
                                             .remove = remove_files},
};
