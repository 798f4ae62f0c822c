#include "gate/git/submodule.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "gate/git/program.h"
#include "gate/git/remote.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/text.h"

struct submodule {
    const char *path;
    struct commit_id commit;
    const char *name;
};

/* Records of `git config -z` are "KEY\nVALUE". */
static const char *setting_of(const struct strlist *settings, const char *name, const char *key)
{
    AUTO_FREE char *prefix = xasprintf("submodule.%s.%s\n", name, key);

    for (size_t i = 0; i < settings->count; i++)
        if (text_starts_with(settings->items[i], prefix))
            return text_after(settings->items[i], prefix);
    return NULL;
}

static char *name_of(const struct strlist *settings, const char *path)
{
    AUTO_FREE char *suffix = xasprintf(".path\n%s", path);

    for (size_t i = 0; i < settings->count; i++) {
        const char *name = text_after(settings->items[i], "submodule.");

        if (name && text_ends_with(name, suffix) && !strstr(name, ".."))
            return xstrndup(name, strlen(name) - strlen(suffix));
    }
    return NULL;
}

/* "../lib.git" counts from the URL of the repository around it. */
static char *resolve_url(struct repo *repo, const char *url)
{
    if (!text_starts_with(url, "./") && !text_starts_with(url, "../"))
        return xstrdup(url);

    AUTO_FREE char *key = xasprintf("remote.%s.url", repo_remote(repo) ? repo_remote(repo) : "");
    AUTO_FREE char *base = repo_config(repo, key);
    char separator = '/';

    base = base ? base : xstrdup(repo->top);
    if (text_ends_with(base, "/"))
        base[strlen(base) - 1] = '\0';
    for (; text_starts_with(url, "./") || text_starts_with(url, "../");
         url = strchr(url, '/') + 1) {
        char *cut = strrchr(base, '/') ? strrchr(base, '/') : strrchr(base, ':');

        if (url[1] == '.' && cut) {
            separator = *cut;
            *cut = '\0';
        }
    }
    return xasprintf("%s%c%s", base, separator, url);
}

static struct repo *open_local_copy(const struct repo *repo, const struct submodule *module)
{
    const char *const holders[] = {repo->git_folder, repo->common_folder};
    AUTO_FREE char *top = path_join(repo->top, module->path);
    AUTO_FREE char *git_folder = repo_git_folder_of(top);

    if (git_folder)
        return repo_new(git_folder, top);
    for (size_t i = 0; i < ARRAY_LEN(holders); i++) {
        AUTO_FREE char *kept = xasprintf("%s/modules/%s", holders[i], module->name);

        /* Given a working tree, git does not look for the one that its config names. */
        if (folder_exists(kept))
            return repo_new(kept, kept);
    }
    return NULL;
}

static int open_mirror(struct repo **mirror, struct repo *repo, const struct submodule *module,
                       const char *written_url, struct error *err)
{
    AUTO_FREE char *url = resolve_url(repo, written_url);
    AUTO_FREE char *folder = xasprintf("%s/modules/%.16s", repo->state_folder,
                                       digest_sha256(written_url, strlen(written_url)).hex);
    struct remote remote = {.name = url, .is_untrusted = true};
    AUTO_STRLIST commit = {0};
    AUTO_STRLIST branches = {0};

    strlist_add(&commit, module->commit.hex);
    strlist_add(&branches, "+refs/heads/*:refs/heads/*");
    if (repo_open_bare(mirror, folder, strlen(module->commit.hex) == SHA256_HEX_LENGTH, err) < 0)
        return -1;
    if (repo_has_commit(*mirror, &module->commit) ||
        remote_fetch(*mirror, &remote, NULL, &commit, err) == 0)
        return 0;
    return err->kind == ERROR_FAILED ? remote_fetch(*mirror, &remote, NULL, &branches, err) : -1;
}

static int check_out_one(struct repo *repo, const struct submodule *module,
                         const struct strlist *settings, const char *folder, struct error *err)
{
    AUTO_FREE char *target = path_join(folder, module->path);
    AUTO_FREE char *users_folder = path_join(repo->top, module->path);
    const char *url = setting_of(settings, module->name, "url");
    struct repo *source = open_local_copy(repo, module);
    struct commit_id commit = module->commit;
    int status = 0;

    if (source) {
        status = repo_resolve(source, module->commit.hex, &commit, err);
    } else if (!url || text_equal(setting_of(settings, module->name, "update"), "none")) {
        return 0;
    } else if (open_mirror(&source, repo, module, url, err) < 0) {
        repo_free(source);
        return folder_exists(users_folder) && err->kind != ERROR_INTERRUPTED ? 0 : -1;
    }
    if (status == 0)
        status = repo_checkout(source, &commit, target, err);
    repo_free(source);
    return status;
}

int submodules_check_out(struct repo *repo, const struct commit_id *commit, const char *folder,
                         struct error *err)
{
    AUTO_FREE char *list_path = path_join(folder, ".gitmodules");
    struct git_call read_settings = {
        .words = GIT_WORDS("config", "-z", "--no-includes", "--file", list_path, "--list")};
    struct git_call read_tree = {.words =
                                     GIT_WORDS("ls-tree", "-r", "-z", "--full-tree", commit->hex)};
    AUTO_STRLIST settings = {0};
    AUTO_STRLIST entries = {0};

    if (!file_exists(list_path))
        return 0;
    if (repo_run_lines(repo, &read_settings, &settings, err) < 0 ||
        repo_run_lines(repo, &read_tree, &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++) {
        const char *hex = text_after(entries.items[i], "160000 commit ");
        const char *tab = hex ? strchr(hex, '\t') : NULL;
        struct submodule module = {0};

        if (!tab || !commit_id_parse(&module.commit, hex, (size_t)(tab - hex)))
            continue;

        AUTO_FREE char *name = name_of(&settings, tab + 1);

        module.path = tab + 1;
        module.name = name;
        if (name && check_out_one(repo, &module, &settings, folder, err) < 0) {
            error_wrap(err, "submodule '%s'", module.path);
            return error_hint(err, "run 'git submodule update --init --recursive' with the base "
                                   "commit checked out, or name a built tree with --base-dir");
        }
    }
    return 0;
}
