/*
 * A private checkout is a repository of its own that borrows the user's objects, so it is in no
 * worktree list. Its files are written by the user's repository, through a separate index: that
 * way a partial clone fetches what it lacks, and filters such as Git LFS apply.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "gate/git/internal.h"
#include "gate/git/program.h"
#include "gate/git/submodule.h"
#include "util/clock.h"
#include "util/file.h"

#define LOCK_POLL_NS (50 * NS_PER_MS)
#define CHECKOUT_TIMEOUT_NS NS_PER_HOUR
/* Holds the commit being written, so that the files of a killed attempt can be found again. */
#define UNFINISHED "profduel-unfinished"

struct checkout {
    struct repo *source;
    const char *folder;
    const char *git_folder;
};

static int write_own(const struct checkout *checkout, const char *name, const char *text,
                     struct error *err)
{
    AUTO_FREE char *path = path_join(checkout->git_folder, name);

    return file_write(path, text, strlen(text), err);
}

static void remove_own(const struct checkout *checkout, const char *name)
{
    AUTO_FREE char *path = path_join(checkout->git_folder, name);

    unlink(path);
}

static int share_history(const struct checkout *checkout, struct error *err)
{
    AUTO_FREE char *objects = xasprintf("%s/objects\n", checkout->source->common_folder);
    AUTO_NAMED_IDS tags = {0};
    AUTO_STRLIST roots = {0};
    AUTO_BUFFER refs = {0};
    AUTO_BUFFER shallow = {0};

    if (repo_lay_out(checkout->git_folder, checkout->source->is_sha256, false, err) < 0 ||
        write_own(checkout, "objects/info/alternates", objects, err) < 0 ||
        repo_list_refs(checkout->source, "refs/tags/", &tags, err) < 0)
        return -1;
    for (size_t i = 0; i < tags.count; i++)
        buffer_printf(&refs, "%s %s\n", tags.items[i].id.hex, tags.items[i].name);
    repo_shallow_roots(checkout->source, &roots);
    for (size_t i = 0; i < roots.count; i++)
        buffer_printf(&shallow, "%s\n", roots.items[i]);
    if (roots.count == 0)
        remove_own(checkout, "shallow");
    else if (write_own(checkout, "shallow", shallow.data, err) < 0)
        return -1;
    return write_own(checkout, "packed-refs", buffer_text(&refs), err);
}

/* Git leaves alone each file that is as the index remembers it and the commit wants it. */
static int write_files(const struct checkout *checkout, const char *commit, struct error *err)
{
    AUTO_STRLIST environment = {0};
    struct git_call call = {
        .words = GIT_WORDS("-c", "core.sparseCheckout=false", "-c", "index.sparse=false", "-c",
                           "core.splitIndex=false", "-c", "core.untrackedCache=false", "-c",
                           "core.ignoreStat=false", "read-tree", "--reset", "-u", commit),
        .environment = &environment,
        .work_tree = checkout->folder,
        .timeout_ns = CHECKOUT_TIMEOUT_NS};
    struct git_call refresh = call;
    struct error ignored;

    strlist_addf(&environment, "GIT_INDEX_FILE=%s/index", checkout->git_folder);
    remove_own(checkout, "index.lock");
    /* A restored cache has new inodes, and without this every file would be written again. */
    refresh.words = GIT_WORDS("-c", "core.splitIndex=false", "-c", "index.sparse=false",
                              "update-index", "-q", "--ignore-submodules", "--refresh");
    if (repo_run(checkout->source, &refresh, NULL, &ignored) < 0 &&
        ignored.kind != ERROR_INTERRUPTED)
        remove_own(checkout, "index");
    return repo_run(checkout->source, &call, NULL, err);
}

static void finish_killed_attempt(const struct checkout *checkout)
{
    AUTO_FREE char *path = path_join(checkout->git_folder, UNFINISHED);
    AUTO_BUFFER text = {0};
    struct commit_id commit;
    struct error ignored;

    if (file_read(path, &text, &ignored) == 0 &&
        commit_id_parse(&commit, buffer_text(&text), text.length))
        write_files(checkout, commit.hex, &ignored);
}

static int update(const struct checkout *checkout, const struct commit_id *commit,
                  struct error *err)
{
    AUTO_FREE char *head = xasprintf("%s\n", commit->hex);

    if (share_history(checkout, err) < 0)
        return -1;
    finish_killed_attempt(checkout);
    if (interrupt_check(err) < 0 || write_own(checkout, UNFINISHED, commit->hex, err) < 0 ||
        write_files(checkout, commit->hex, err) < 0 || write_own(checkout, "HEAD", head, err) < 0)
        return -1;
    remove_own(checkout, UNFINISHED);
    return submodules_check_out(checkout->source, commit, checkout->folder, err);
}

static int lock_folder(const char *folder, struct error *err)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "cannot open '%s'", folder);
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (clock_sleep(LOCK_POLL_NS, err) < 0) {
            close(fd);
            return -1;
        }
    }
    return fd;
}

int repo_checkout(struct repo *repo, const struct commit_id *commit, const char *folder,
                  struct error *err)
{
    if (folder_make(folder, err) < 0)
        return -1;

    AUTO_FREE char *absolute = path_absolute(folder);
    AUTO_FREE char *git_folder = path_join(absolute, ".git");
    struct checkout checkout = {repo, absolute, git_folder};

    if (strcmp(absolute, repo->top) == 0)
        return error_set(err, "'%s' is the working tree, not a private folder", folder);

    int lock = folder_make(git_folder, err) < 0 ? -1 : lock_folder(git_folder, err);
    int status = lock < 0 ? -1 : update(&checkout, commit, err);

    if (lock >= 0)
        close(lock);
    if (status < 0)
        return error_wrap(err, "cannot check out %.*s", SHORT_ID_LENGTH, commit->hex);
    return 0;
}

static bool is_lfs_pointer(const char *path)
{
    static const char start[] = "version https://git-lfs";
    char head[sizeof(start) - 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_pointer = fd >= 0 && read(fd, head, sizeof(head)) == (ssize_t)sizeof(head) &&
                      memcmp(head, start, sizeof(head)) == 0;

    if (fd >= 0)
        close(fd);
    return is_pointer;
}

char *repo_find_lfs_mismatch(struct repo *repo, const char *folder, const char *other_folder)
{
    struct git_call call = {.words = GIT_WORDS("ls-files", "-z", "--", ":(attr:filter=lfs)")};
    AUTO_STRLIST names = {0};
    struct error ignored;

    repo_run_lines(repo, &call, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(folder, names.items[i]);
        AUTO_FREE char *other = path_join(other_folder, names.items[i]);

        if (file_exists(path) && file_exists(other) &&
            is_lfs_pointer(path) != is_lfs_pointer(other))
            return xstrdup(names.items[i]);
    }
    return NULL;
}
