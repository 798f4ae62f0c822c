/* Gives each side a built tree: the working tree, one that is named, or a private checkout in the
 * cache. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/check/stale_build.h"
#include "gate/check/state.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

#define LOCK_POLL_NS (200 * NS_PER_MS)

/* What a build depends on besides its commit and its command. */
static const char *const toolchain_variables[] = {
    "CC",      "CXX",       "CFLAGS",  "CXXFLAGS",  "CPPFLAGS",
    "LDFLAGS", "RUSTFLAGS", "GOFLAGS", "JAVA_HOME", "NODE_ENV",
};

static const char *const toolchain_programs[] = {"cc",    "c++",   "clang", "go",
                                                 "rustc", "javac", "node"};

static int open_cache(struct check *check, const char *root, struct error *err)
{
    const char *config_path = check->config_path ? check->config_path : CONFIG_FILE_NAME;
    AUTO_FREE char *absolute = path_absolute(root);

    free(check->cache);
    check->cache =
        xasprintf("%s/check-%.8s", absolute, digest_sha256(config_path, strlen(config_path)).hex);

    AUTO_FREE char *lock_path = path_join(check->cache, "lock");

    if (folder_make(check->cache, err) < 0)
        return -1;
    check->cache_lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return check->cache_lock < 0 ? error_errno(err, "cannot open '%s'", lock_path) : 0;
}

static int choose_cache(struct check *check, struct error *err)
{
    const char *named = check->options->cache ? check->options->cache : getenv("PROFDUEL_CACHE");

    if (named && *named)
        return open_cache(check, named, err);
    if (check->repo && open_cache(check, repo_state_folder(check->repo), err) == 0)
        return 0;
    if (check->repo)
        log_warn("the base's build will not be kept (%s); --cache names another place",
                 err->message);
    return open_cache(check, scratch_path(check->scratch), err);
}

int check_lock_cache(struct check *check, struct error *err)
{
    if (choose_cache(check, err) < 0)
        return -1;
    for (bool has_waited = false; flock(check->cache_lock, LOCK_EX | LOCK_NB) < 0;
         has_waited = true) {
        if (errno != EWOULDBLOCK)
            return error_errno(err, "cannot lock '%s'", check->cache);
        if (!has_waited)
            log_note("Waiting for another check of this service to finish");
        if (clock_sleep(LOCK_POLL_NS, err) < 0)
            return -1;
    }
    return 0;
}

void check_unlock_cache(struct check *check)
{
    if (check->cache_lock >= 0)
        close(check->cache_lock);
    check->cache_lock = -1;
}

static bool has_private_checkout(const struct check *check, enum side side)
{
    const struct side_options *options = &check->options->sides[side];

    if (options->built_folder || !check->sides[side].commit.hex[0])
        return false;
    return side == SIDE_BASELINE || options->revision;
}

/*
 * Beside a private checkout: `recipe` says how its untracked files were made, and `built` which
 * commit they were last made from, successfully.
 */
static char *checkout_path(const struct check *check, enum side side, const char *suffix)
{
    return xasprintf("%s/%s%s", check->cache, side_names[check->swaps_checkouts ? !side : side],
                     suffix);
}

static bool stamp_says(const struct check *check, enum side side, const char *suffix,
                       const char *text)
{
    AUTO_FREE char *path = checkout_path(check, side, suffix);
    AUTO_BUFFER stamp = {0};
    struct error ignored;

    return file_read(path, &stamp, &ignored) == 0 && text_equal(buffer_text(&stamp), text);
}

static int write_stamp(const struct check *check, enum side side, const char *suffix,
                       const char *text, struct error *err)
{
    AUTO_FREE char *path = checkout_path(check, side, suffix);

    return file_write(path, text, strlen(text), err);
}

static struct digest digest_recipe(const struct check *check, enum side side)
{
    const char *build = check_config(check, side)->check.build;
    AUTO_BUFFER recipe = {0};

    buffer_printf(&recipe, "%s\n%s\n", check->cache, build ? build : "");
    for (size_t i = 0; i < ARRAY_LEN(toolchain_variables); i++) {
        const char *value = getenv(toolchain_variables[i]);

        buffer_printf(&recipe, "%s\n", value ? value : "");
    }
    /* A base from the last image's compiler would differ from the candidate by more than the
     * change. */
    for (size_t i = 0; i < ARRAY_LEN(toolchain_programs); i++) {
        AUTO_FREE char *path = path_find_program(toolchain_programs[i]);
        struct stat info;

        if (path && stat(path, &info) == 0)
            buffer_printf(&recipe, "%s %jd\n", toolchain_programs[i], (intmax_t)info.st_size);
    }
    return digest_sha256(recipe.data, recipe.length);
}

/* A build that failed or was killed names no commit, and may have left half a file. */
static enum rebuild choose_rebuild(const struct check *check, enum side side)
{
    AUTO_FREE char *path = checkout_path(check, side, ".built");
    AUTO_BUFFER stamp = {0};
    struct commit_id built;
    struct error ignored;

    if (!check_config(check, side)->check.build)
        return REBUILD_EDITED;
    if (file_read(path, &stamp, &ignored) < 0 ||
        !commit_id_parse(&built, buffer_text(&stamp), stamp.length))
        return REBUILD_ALL;
    return rebuild_between(check->repo, &built, &check->sides[side].commit);
}

/* A new commit keeps the old build's files where that is safe; a new recipe never does. */
static int update_checkout(struct check *check, enum side side, bool afresh, struct error *err)
{
    const struct commit_id *commit = &check->sides[side].commit;
    AUTO_FREE char *tree = checkout_path(check, side, "");
    struct digest recipe = digest_recipe(check, side);
    bool keeps_files =
        !afresh && folder_exists(tree) && stamp_says(check, side, ".recipe", recipe.hex);

    if (keeps_files && stamp_says(check, side, ".built", commit->hex))
        return 0;

    enum rebuild rebuild = keeps_files ? choose_rebuild(check, side) : REBUILD_ALL;

    check->sides[side].has_stale_output = rebuild == REBUILD_TRACKED;
    if (write_stamp(check, side, ".built", "", err) < 0 ||
        (rebuild == REBUILD_ALL && folder_remove(tree, err) < 0))
        return -1;
    if (repo_checkout(check->repo, commit, tree, err) < 0)
        return error_wrap(err, "cannot check out the %s commit", side_names[side]);
    return write_stamp(check, side, ".recipe", recipe.hex, err);
}

static int find_tree(struct check *check, enum side side, struct error *err)
{
    const char *built = check->options->sides[side].built_folder;
    AUTO_FREE char *inside = check_repo_path(check, ".");
    AUTO_FREE char *top = NULL;

    if (built && !folder_exists(built))
        return error_set(err, "--%s-dir: there is no folder '%s'", side_names[side], built);
    if (built)
        top = path_absolute(built);
    else if (has_private_checkout(check, side))
        top = checkout_path(check, side, "");
    else
        top = xstrdup(check->repo ? repo_top(check->repo) : check_config(check, side)->folder);
    if (has_private_checkout(check, side) && update_checkout(check, side, false, err) < 0)
        return -1;

    AUTO_FREE char *folder = path_join(top, inside);

    /* A named tree may be the service's own folder, and not the top of a checkout. */
    check->sides[side].folder = path_absolute(built && !folder_exists(folder) ? top : folder);
    return 0;
}

/* A build that knows its side, such as one that tags an image with it, cannot serve the other. */
static bool swapping_saves_build(const struct check *check)
{
    int saved = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *build = check_config(check, side)->check.build;

        if (build && strstr(build, "PROFDUEL_SIDE"))
            return false;
        saved += stamp_says(check, !side, ".built", check->sides[side].commit.hex) -
                 stamp_says(check, side, ".built", check->sides[side].commit.hex);
    }
    return saved > 0;
}

int check_find_trees(struct check *check, struct error *err)
{
    check->swaps_checkouts = check->options->is_of_history && swapping_saves_build(check);
    return find_tree(check, SIDE_BASELINE, err) < 0 ? -1 : find_tree(check, SIDE_CANDIDATE, err);
}

static int run_build(const struct check *check, enum side side, struct error *err)
{
    AUTO_STRLIST environment = {0};
    struct process_spec spec = {.script = check_config(check, side)->check.build,
                                .folder = check->sides[side].folder,
                                .environment = &environment};

    repo_drop_hook_environment(&environment);
    strlist_addf(&environment, "PROFDUEL_SIDE=%s", side_names[side]);
    return process_run(&spec, 0, NULL, err);
}

/* Builds as if every tracked file under `top` had just been edited. */
static int run_full_build(struct check *check, enum side side, const char *top, struct error *err)
{
    struct touched_files touched = {0};
    struct error touching;

    if (tracked_files_touch(top, &touched, &touching) < 0)
        strlist_addf(&check->warnings, "the %s may keep stale output of an earlier build: %s",
                     side_names[side], touching.message);

    int status = run_build(check, side, err);

    tracked_files_restore(&touched);
    return status;
}

/* The recipe and the state of the working tree; NULL if git cannot tell. The caller frees it. */
static char *describe_working_tree(const struct check *check, enum side side)
{
    struct digest tree;
    struct error ignored;

    if (tree_digest(check->repo, &tree, &ignored) < 0)
        return NULL;
    return xasprintf("%s %s %s", digest_recipe(check, side).hex, tree.hex, repo_top(check->repo));
}

/* Its output is the user's own, so none is removed. `worktree` says how the last build left it. */
static int build_working_tree(struct check *check, enum side side, struct error *err)
{
    log_note("Building the %s, from the working tree", side_names[side]);
    if (!check->repo)
        return run_build(check, side, err);

    AUTO_FREE char *before = describe_working_tree(check, side);
    bool is_current = before && stamp_says(check, side, ".worktree", before);

    if (write_stamp(check, side, ".worktree", "", err) < 0 ||
        (is_current ? run_build(check, side, err)
                    : run_full_build(check, side, repo_top(check->repo), err)) < 0)
        return -1;

    AUTO_FREE char *after = describe_working_tree(check, side);

    return after ? write_stamp(check, side, ".worktree", after, err) : 0;
}

static int build_private(struct check *check, enum side side, struct error *err)
{
    const char *commit = check->sides[side].commit.hex;
    AUTO_FREE char *tree = checkout_path(check, side, "");
    bool is_incremental = stamp_says(check, side, ".used", "yes");

    if (stamp_says(check, side, ".built", commit)) {
        log_note("Using the cached build of the %s, %.*s", side_names[side], SHORT_ID_LENGTH,
                 commit);
        return 0;
    }
    log_note("Building the %s, %.*s", side_names[side], SHORT_ID_LENGTH, commit);
    if (write_stamp(check, side, ".used", "yes", err) < 0)
        return -1;
    if ((check->sides[side].has_stale_output ? run_full_build(check, side, tree, err)
                                             : run_build(check, side, err)) < 0) {
        if (err->kind == ERROR_INTERRUPTED || !is_incremental)
            return -1;
        log_note("That failed on top of an earlier build; trying a clean checkout");
        if (update_checkout(check, side, true, err) < 0 || run_build(check, side, err) < 0)
            return -1;
    }
    return write_stamp(check, side, ".built", commit, err);
}

static int build_side(struct check *check, enum side side, struct error *err)
{
    const struct side_options *options = &check->options->sides[side];
    bool is_private = has_private_checkout(check, side);

    if (options->built_folder || options->url || !check_config(check, side)->check.build)
        return 0;

    int status =
        is_private ? build_private(check, side, err) : build_working_tree(check, side, err);

    check->sides[side].did_not_build = status < 0;
    return status;
}

int check_build(struct check *check, struct error *err)
{
    /* The candidate first: it is the likelier to fail. */
    if (!check->options->calibrate && build_side(check, SIDE_CANDIDATE, err) < 0)
        return error_wrap(err, "the candidate's build failed");
    if (check->options->no_base_build || build_side(check, SIDE_BASELINE, err) == 0)
        return 0;
    error_wrap(err, "the base's build failed");
    if (err->kind == ERROR_INTERRUPTED || err->hint[0])
        return -1;
    return error_hint(err,
                      "it ran in '%s', which has tracked files only; --base-dir takes a tree that "
                      "is already built, and --no-base-build tests against production alone",
                      check->sides[SIDE_BASELINE].folder);
}
