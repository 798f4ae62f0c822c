/* Finding and opening a repository. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "gate/git/objects.h"
#include "gate/git/program.h"
#include "util/file.h"
#include "util/text.h"

bool commit_id_parse(struct commit_id *commit, const char *text, size_t length)
{
    if ((length != SHA1_HEX_LENGTH && length != SHA256_HEX_LENGTH) ||
        strspn(text, "0123456789abcdefABCDEF") < length)
        return false;
    *commit = (struct commit_id){0};
    for (size_t i = 0; i < length; i++)
        commit->hex[i] = (char)tolower((unsigned char)text[i]);
    return true;
}

struct commit_id commit_id_from_oid(const git_oid *oid)
{
    struct commit_id commit = {0};

    git_oid_tostr(commit.hex, sizeof(commit.hex), oid);
    return commit;
}

git_oid commit_id_to_oid(const struct commit_id *commit)
{
    git_oid oid = {0};

    git_oid_fromstr(&oid, commit->hex);
    return oid;
}

int library_error(struct error *err, const char *attempt)
{
    const git_error *last = git_error_last();

    return error_set(err, "%s: %s", attempt, last ? last->message : "libgit2 gave no reason");
}

/* The path that a one-line file in `folder` gives after `prefix`, or NULL. */
static char *read_pointer(const char *folder, const char *name, const char *prefix)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (file_read(path, &text, &ignored) < 0 || text.length == 0)
        return NULL;

    const char *target = text_after(text_trim(text.data), prefix);
    AUTO_FREE char *joined = target ? path_join(folder, target) : NULL;

    return joined ? path_absolute(joined) : NULL;
}

static bool holds(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);

    return file_exists(path);
}

char *repo_git_folder_of(const char *top)
{
    AUTO_FREE char *entry = path_join(top, ".git");
    AUTO_FREE char *folder =
        folder_exists(entry) ? path_absolute(entry) : read_pointer(top, ".git", "gitdir: ");

    return folder && holds(folder, "HEAD") ? xstrdup(folder) : NULL;
}

static void close_library(struct repo *repo)
{
    git_odb_free(repo->objects);
    git_repository_free(repo->library);
    repo->objects = NULL;
    repo->library = NULL;
}

/* With a git folder that lies elsewhere, libgit2 can only guess at the working tree. */
static bool agrees_on_top(const struct repo *repo)
{
    const char *guess = git_repository_workdir(repo->library);
    AUTO_FREE char *top = guess ? path_absolute(guess) : NULL;

    return repo->is_bare || text_equal(top, repo->top);
}

void repo_open_library(struct repo *repo)
{
    close_library(repo);
#if LIBGIT2_VER_MAJOR > 1 || LIBGIT2_VER_MINOR >= 5
    /* None of these changes how objects and refs are read. */
    const char *extensions[] = {"worktreeconfig", "partialclone", "relativeworktrees"};

    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, ARRAY_LEN(extensions));
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
#endif
    if (git_repository_open_ext(&repo->library, repo->git_folder, GIT_REPOSITORY_OPEN_NO_SEARCH,
                                NULL) < 0 ||
        !agrees_on_top(repo) || git_repository_odb(&repo->objects, repo->library) < 0)
        close_library(repo);
}

struct repo *repo_new(const char *git_folder, const char *top)
{
    struct repo *repo = xcalloc(1, sizeof(*repo));
    char *common = read_pointer(git_folder, "commondir", "");

    git_libgit2_init();
    repo->is_bare = !top;
    repo->top = path_absolute(top ? top : git_folder);
    repo->git_folder = path_absolute(git_folder);
    repo->common_folder = common ? common : xstrdup(repo->git_folder);
    repo->state_folder = path_join(repo->common_folder, "profduel");
    repo_open_library(repo);

    AUTO_FREE char *format = repo_config(repo, "extensions.objectformat");

    repo->is_sha256 = text_equal(format, "sha256");
    return repo;
}

static struct repo *open_at(const char *folder)
{
    AUTO_FREE char *git_folder = repo_git_folder_of(folder);

    if (git_folder)
        return repo_new(git_folder, folder);
    if (holds(folder, "HEAD") && holds(folder, "objects") && holds(folder, "refs") &&
        !text_equal(path_name(folder), ".git"))
        return repo_new(folder, NULL);
    return NULL;
}

/* GIT_DIR comes last: in a hook it names the hook's repository, whatever folder is asked for. */
int repo_open(struct repo **out, const char *folder, struct error *err)
{
    AUTO_FREE char *place = path_absolute(folder);
    const char *named = getenv("GIT_DIR");
    const char *named_top = getenv("GIT_WORK_TREE");
    struct repo *repo = open_at(place);

    for (char *slash; !repo && (slash = strrchr(place, '/'));) {
        *slash = '\0';
        repo = open_at(*place ? place : "/");
    }
    if (!repo && named && named_top && holds(named, "HEAD"))
        repo = repo_new(named, named_top);
    if (!repo)
        return error_set_kind(err, ERROR_NOT_FOUND, "'%s' is not in a git repository", folder);
    *out = repo;
    return 0;
}

void repo_free(struct repo *repo)
{
    if (!repo)
        return;
    close_library(repo);
    git_libgit2_shutdown();
    scratch_free(repo->overlay);
    strlist_release(&repo->remotes);
    free(repo->top);
    free(repo->git_folder);
    free(repo->common_folder);
    free(repo->state_folder);
    free(repo);
}

const char *repo_top(const struct repo *repo)
{
    return repo->top;
}

const char *repo_state_folder(const struct repo *repo)
{
    return repo->state_folder;
}

char *repo_config(struct repo *repo, const char *key)
{
    AUTO_BUFFER out = {0};
    struct error ignored;
    git_config *config = NULL;
    const char *value = NULL;

    if (repo->library && git_repository_config_snapshot(&config, repo->library) == 0) {
        char *copy = git_config_get_string(&value, config, key) == 0 ? xstrdup(value) : NULL;

        git_config_free(config);
        return copy;
    }

    struct git_call call = {.words = GIT_WORDS("config", "-z", "--get", key)};

    return repo_run(repo, &call, &out, &ignored) == 0 ? buffer_detach(&out) : NULL;
}

/* Not git_remote_list(), which leaks in libgit2 1.5. */
const char *repo_remote(struct repo *repo)
{
    AUTO_FREE char *origin = repo->knows_remotes ? NULL : repo_config(repo, "remote.origin.url");
    struct error ignored;

    if (origin)
        strlist_add(&repo->remotes, "origin");
    else if (!repo->knows_remotes)
        repo_run_lines(repo, &(struct git_call){.words = GIT_WORDS("remote")}, &repo->remotes,
                       &ignored);
    repo->knows_remotes = true;
    return repo->remotes.count ? repo->remotes.items[0] : NULL;
}

int repo_lay_out(const char *git_folder, bool is_sha256, bool is_bare, struct error *err)
{
    static const char *const folders[] = {"objects/info", "refs"};
    static const char unborn[] = "ref: refs/heads/main\n";
    AUTO_FREE char *config_path = path_join(git_folder, "config");
    AUTO_FREE char *head_path = path_join(git_folder, "HEAD");
    AUTO_FREE char *config = xasprintf("[core]\n\trepositoryformatversion = %d\n\tbare = %s\n%s",
                                       is_sha256, is_bare ? "true" : "false",
                                       is_sha256 ? "[extensions]\n\tobjectformat = sha256\n" : "");

    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        AUTO_FREE char *path = path_join(git_folder, folders[i]);

        if (folder_make(path, err) < 0)
            return -1;
    }
    if (file_exists(head_path))
        return 0;
    if (file_write(config_path, config, strlen(config), err) < 0)
        return -1;
    return file_write(head_path, unborn, strlen(unborn), err);
}

static int borrow_objects(struct repo *repo, const struct repo *lender, struct error *err)
{
    AUTO_FREE char *info = path_join(scratch_path(repo->overlay), "info");
    AUTO_FREE char *packs = path_join(scratch_path(repo->overlay), "pack");
    AUTO_FREE char *path = path_join(info, "alternates");
    AUTO_FREE char *line = xasprintf("%s/objects\n", lender->common_folder);

    if (folder_make(info, err) < 0 || folder_make(packs, err) < 0 ||
        file_write(path, line, strlen(line), err) < 0)
        return -1;
    git_odb_free(repo->objects);
    repo->objects = NULL;
    if (repo->library && git_odb_open(&repo->objects, scratch_path(repo->overlay)) < 0)
        return library_error(err, "cannot open a folder for git objects");
    return 0;
}

int repo_open_overlay(struct repo **out, const struct repo *original, struct error *err)
{
    struct repo *repo = repo_new(original->git_folder, original->is_bare ? NULL : original->top);

    if (scratch_new(&repo->overlay, err) < 0 || borrow_objects(repo, original, err) < 0) {
        repo_free(repo);
        return -1;
    }
    *out = repo;
    return 0;
}

int repo_open_bare(struct repo **repo, const char *folder, bool is_sha256, struct error *err)
{
    if (repo_lay_out(folder, is_sha256, true, err) < 0)
        return -1;
    *repo = repo_new(folder, NULL);
    return 0;
}
