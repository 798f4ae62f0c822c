/* Commits and their ancestry. libgit2 before 1.7 loses its way in a shallow clone. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gate/git/internal.h"
#include "gate/git/program.h"
#include "gate/git/remote.h"
#include "util/file.h"
#include "util/text.h"

static const char *const deepen_options[DEEPEN_ROUNDS] = {"--deepen=32", "--deepen=256",
                                                          "--deepen=2048", "--unshallow"};

void repo_shallow_roots(const struct repo *repo, struct strlist *roots)
{
    AUTO_FREE char *path = path_join(repo->common_folder, "shallow");
    AUTO_BUFFER text = {0};
    struct error ignored;

    if (file_read(path, &text, &ignored) < 0)
        return;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            strlist_add(roots, line);
}

bool repo_is_shallow(const struct repo *repo)
{
    AUTO_STRLIST roots = {0};

    repo_shallow_roots(repo, &roots);
    return roots.count > 0;
}

bool repo_is_cut_at(const struct repo *repo, const struct strlist *commits)
{
    AUTO_STRLIST roots = {0};

    repo_shallow_roots(repo, &roots);
    for (size_t i = 0; i < roots.count; i++)
        if (strlist_has(commits, roots.items[i]))
            return true;
    return false;
}

/* It asks for the cut-off commits, which the remote has even when HEAD is a local commit. */
int repo_deepen(struct repo *repo, int round, struct error *err)
{
    struct remote remote = {.name = repo_remote(repo)};
    const char *option = deepen_options[MIN_OF(round, DEEPEN_ROUNDS - 1)];
    AUTO_STRLIST roots = {0};
    AUTO_STRLIST branches = {0};

    repo_shallow_roots(repo, &roots);
    strlist_add(&branches, "HEAD");
    if (!remote.name) {
        error_set(err, "it has no remote");
    } else if (remote_fetch(repo, &remote, option, &roots, err) == 0 ||
               (err->kind == ERROR_FAILED &&
                remote_fetch(repo, &remote, option, &branches, err) == 0)) {
        repo_open_library(repo);
        return 0;
    }
    error_wrap(err, "cannot fetch more history into this shallow clone");
    return error_hint(err, "run 'git fetch --unshallow' first, or check out with 'fetch-depth: 0' "
                           "(GitHub, Gitea) or 'GIT_DEPTH: 0' (GitLab)");
}

static bool library_knows_history(const struct repo *repo)
{
    return repo->library && !repo_is_shallow(repo);
}

static int walk_with_library(struct repo *repo, const struct commit_id *base,
                             const struct commit_id *head, size_t limit, struct strlist *commits,
                             struct error *err)
{
    git_revwalk *walk = NULL;
    git_oid oid = commit_id_to_oid(head);
    int code = git_revwalk_new(&walk, repo->library);

    if (code == 0) {
        git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME);
        code = git_revwalk_push(walk, &oid);
    }
    if (code == 0 && base) {
        oid = commit_id_to_oid(base);
        code = git_revwalk_hide(walk, &oid);
    }
    for (size_t taken = 0; code == 0 && (!limit || taken < limit); taken++)
        if ((code = git_revwalk_next(&oid, walk)) == 0)
            strlist_add(commits, commit_id_from_oid(&oid).hex);
    git_revwalk_free(walk);
    return code == 0 || code == GIT_ITEROVER ? 0 : library_error(err, "cannot read the history");
}

int repo_walk(struct repo *repo, const struct commit_id *base, const struct commit_id *head,
              size_t limit, struct strlist *commits, struct error *err)
{
    AUTO_STRLIST operands = {0};
    struct git_call call = {.words = GIT_WORDS("rev-list", "--date-order"), .operands = &operands};

    if (library_knows_history(repo))
        return walk_with_library(repo, base, head, limit, commits, err);
    if (limit)
        strlist_addf(&operands, "--max-count=%zu", limit);
    strlist_add(&operands, head->hex);
    if (base)
        strlist_addf(&operands, "^%s", base->hex);
    strlist_add(&operands, "--");
    return repo_run_lines(repo, &call, commits, err);
}

int repo_parents(struct repo *repo, const struct commit_id *commit, struct strlist *parents,
                 struct error *err)
{
    AUTO_BUFFER text = {0};

    if (repo_read_object(repo, "commit", commit, &text, err) < 0)
        return -1;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line;)
        if (text_starts_with(line, "parent "))
            strlist_add(parents, text_after(line, "parent "));
    return 0;
}

static bool find_merge_base(struct repo *repo, const struct commit_id *a, const struct commit_id *b,
                            struct commit_id *base)
{
    git_oid first = commit_id_to_oid(a);
    git_oid second = commit_id_to_oid(b);
    git_oid found;
    struct error ignored;

    if (!library_knows_history(repo))
        return repo_run_id(repo,
                           &(struct git_call){.words = GIT_WORDS("merge-base", a->hex, b->hex)},
                           base, &ignored) == 0;
    if (git_merge_base(&found, repo->library, &first, &second) < 0)
        return false;
    *base = commit_id_from_oid(&found);
    return true;
}

static bool is_parent(struct repo *repo, const struct commit_id *parent,
                      const struct commit_id *child)
{
    AUTO_STRLIST parents = {0};
    struct error ignored;

    return repo_parents(repo, child, &parents, &ignored) == 0 && strlist_has(&parents, parent->hex);
}

/* A range that runs back to the very first commit has missed the base's history, which is cut. */
static bool range_is_cut(struct repo *repo, const struct commit_id *base,
                         const struct commit_id *head)
{
    AUTO_STRLIST commits = {0};
    AUTO_STRLIST parents = {0};
    struct commit_id oldest;
    struct error ignored;

    if (!repo_is_shallow(repo) || repo_walk(repo, base, head, 0, &commits, &ignored) < 0 ||
        commits.count == 0)
        return false;

    const char *last = commits.items[commits.count - 1];

    return repo_is_cut_at(repo, &commits) ||
           (commit_id_parse(&oldest, last, strlen(last)) &&
            repo_parents(repo, &oldest, &parents, &ignored) == 0 && parents.count == 0);
}

int repo_merge_base(struct repo *repo, const struct commit_id *a, const struct commit_id *b,
                    struct commit_id *base, struct error *err)
{
    bool a_is_parent = is_parent(repo, a, b);

    if (a_is_parent || is_parent(repo, b, a)) {
        *base = a_is_parent ? *a : *b;
        return 0;
    }
    for (int round = 0;; round++) {
        struct commit_id found;
        bool is_found = find_merge_base(repo, a, b, &found);
        bool is_last = round == DEEPEN_ROUNDS || !repo_is_shallow(repo);
        /* Behind a cut there may be a nearer one. */
        bool is_sure =
            is_found && (text_equal(found.hex, a->hex) || text_equal(found.hex, b->hex) ||
                         !(range_is_cut(repo, &found, a) || range_is_cut(repo, &found, b)));

        if (!is_sure && !is_last && repo_deepen(repo, round, err) == 0)
            continue;
        if (is_found) {
            *base = found;
            return 0;
        }
        if (is_last)
            error_set_kind(err, ERROR_NOT_FOUND, "their histories never meet");
        return error_wrap(err, "cannot find the merge base of %.*s and %.*s", SHORT_ID_LENGTH,
                          a->hex, SHORT_ID_LENGTH, b->hex);
    }
}

/* Anywhere in the message, since a squash merge leaves trailers in its middle. */
static void add_trailers(char *commit, const char *key, struct strlist *values)
{
    size_t length = strlen(key);

    for (char *rest = strstr(commit, "\n\n"), *line; (line = strsep(&rest, "\n"));) {
        if (strncasecmp(line, key, length) != 0)
            continue;

        char *colon = line + length + strspn(line + length, " \t");

        if (*colon == ':')
            strlist_add(values, text_trim(colon + 1));
    }
}

/* Without a way to deepen, the commits that are present must do. */
int repo_trailers(struct repo *repo, const struct commit_id *base, const struct commit_id *head,
                  const char *key, struct strlist *values, struct error *err)
{
    AUTO_STRLIST commits = {0};
    AUTO_STRLIST parents = {0};

    if (repo_parents(repo, head, &parents, err) < 0)
        return -1;

    bool is_one_commit = parents.count == 1 && text_equal(parents.items[0], base->hex);

    for (int round = 0; !is_one_commit && round < DEEPEN_ROUNDS && range_is_cut(repo, base, head);
         round++)
        if (repo_deepen(repo, round, err) < 0)
            break;
    if (repo_walk(repo, base, head, 0, &commits, err) < 0)
        return -1;
    for (size_t i = commits.count; i-- > 0;) {
        AUTO_BUFFER text = {0};
        struct commit_id commit = {0};

        commit_id_parse(&commit, commits.items[i], strlen(commits.items[i]));
        if (repo_read_object(repo, "commit", &commit, &text, err) < 0)
            return -1;
        add_trailers(text.data, key, values);
    }
    return 0;
}
