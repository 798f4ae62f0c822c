/* From a user's or a CI system's name for a commit to the commit, and to its files. */
#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "gate/git/program.h"
#include "gate/git/remote.h"
#include "util/text.h"

enum { SHORTEST_ABBREVIATION = 7 };

static bool parse_revision(struct repo *repo, const char *revision, struct commit_id *commit)
{
    AUTO_FREE char *spec = xasprintf("%s^{commit}", revision);
    git_object *object = NULL;
    struct commit_id whole;
    struct error ignored;

    if (commit_id_parse(&whole, revision, strlen(revision)) && !repo_has_commit(repo, &whole))
        return false;
    if (repo->library && git_revparse_single(&object, repo->library, spec) == 0) {
        *commit = commit_id_from_oid(git_object_id(object));
        git_object_free(object);
        return true;
    }

    struct git_call call = {.words = GIT_WORDS("rev-parse", "--verify", "--quiet", spec)};

    return repo_run_id(repo, &call, commit, &ignored) == 0;
}

int repo_resolve_local(struct repo *repo, const char *revision, struct commit_id *commit,
                       struct error *err)
{
    const char *remote = repo_remote(repo);
    /* CI checks out no local branches, so "main" is only there as "origin/main". */
    AUTO_FREE char *tracking = remote ? xasprintf("refs/remotes/%s/%s", remote, revision) : NULL;

    if (!*revision || *revision == '-')
        return error_set(err, "'%s' is not a revision", revision);
    if (parse_revision(repo, revision, commit) ||
        (tracking && !text_starts_with(revision, "HEAD") && parse_revision(repo, tracking, commit)))
        return 0;
    return error_set_kind(err, ERROR_NOT_FOUND, "this repository has no commit '%s'", revision);
}

static int fetch_commit(struct repo *repo, const struct remote *remote, const char *wanted,
                        struct error *err)
{
    AUTO_STRLIST list = {0};

    strlist_add(&list, wanted);
    return remote_fetch(repo, remote, repo_is_shallow(repo) ? "--depth=1" : NULL, &list, err);
}

static const char *without_remote(const char *name, const char *remote)
{
    const char *tracking = text_after(name, "refs/remotes/");
    const char *rest = text_after(tracking ? tracking : name, remote);

    return rest && *rest == '/' ? rest + 1 : name;
}

/* Fetches the tag, branch or other ref of that name. */
static int fetch_name(struct repo *repo, const struct remote *remote, const char *name,
                      struct commit_id *commit, struct error *err)
{
    static const char *const prefixes[] = {"", "refs/", "refs/tags/", "refs/heads/"};
    const char *bare = without_remote(name, remote->name);
    AUTO_NAMED_IDS refs = {0};

    if (remote_list_refs(repo, remote, GIT_WORDS(bare), &refs, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        AUTO_FREE char *ref = xasprintf("%s%s", prefixes[i], bare);
        const struct commit_id *id = named_ids_find(&refs, ref);

        if (!id)
            continue;
        if (!repo_has_commit(repo, id) && fetch_commit(repo, remote, id->hex, err) < 0 &&
            fetch_commit(repo, remote, ref, err) < 0)
            return -1;
        return repo_resolve_local(repo, id->hex, commit, err);
    }
    return error_set_kind(err, ERROR_NOT_FOUND, "'%s' has no such branch or tag", remote->name);
}

static int deepen_until_found(struct repo *repo, const char *revision, struct commit_id *commit,
                              struct error *err)
{
    for (int round = 0; repo_resolve_local(repo, revision, commit, err) < 0; round++)
        if (round == DEEPEN_ROUNDS || !repo_is_shallow(repo) || repo_deepen(repo, round, err) < 0)
            return -1;
    return 0;
}

bool commit_id_is_abbreviation(const char *name)
{
    return strlen(name) >= SHORTEST_ABBREVIATION && !name[strspn(name, "0123456789abcdef")];
}

/* A revision is a name and then steps back from it, as in "origin/main~2". */
static int fetch_revision(struct repo *repo, const char *revision, struct commit_id *commit,
                          struct error *err)
{
    struct remote remote = {.name = repo_remote(repo)};
    const char *steps = revision + strcspn(revision, "~^");
    AUTO_FREE char *name = xstrndup(revision, (size_t)(steps - revision));
    struct commit_id start;
    int status = repo_resolve_local(repo, name, &start, err);

    if (status < 0 && commit_id_parse(&start, name, strlen(name)))
        status = fetch_commit(repo, &remote, name, err);
    else if (status < 0)
        status = fetch_name(repo, &remote, name, &start, err);
    /* Servers hand out no abbreviated id, and old ones no id at all. */
    if (status < 0 && commit_id_is_abbreviation(name) && repo_is_shallow(repo) &&
        (err->kind == ERROR_FAILED || err->kind == ERROR_NOT_FOUND))
        return deepen_until_found(repo, revision, commit, err);
    if (status < 0)
        return -1;

    AUTO_FREE char *from_start = xasprintf("%s%s", start.hex, steps);

    return deepen_until_found(repo, from_start, commit, err);
}

int repo_resolve(struct repo *repo, const char *revision, struct commit_id *commit,
                 struct error *err)
{
    if (repo_resolve_local(repo, revision, commit, err) == 0)
        return 0;
    if (err->kind != ERROR_NOT_FOUND)
        return -1;
    if (text_equal(revision, "HEAD"))
        return error_hint(err, "make a first commit");
    if (repo_remote(repo)) {
        if (fetch_revision(repo, revision, commit, err) == 0)
            return 0;
        error_wrap(err, "cannot find '%s' here or fetch it", revision);
    }
    if (repo_is_shallow(repo))
        return error_hint(err,
                          "this clone is shallow: run 'git fetch --unshallow' first, or check out "
                          "with 'fetch-depth: 0' (GitHub, Gitea) or 'GIT_DEPTH: 0' (GitLab)");
    return error_hint(err, "check the name against 'git branch --all' and 'git tag', or fetch it");
}

/* What follows `prefix` in the first line of the command's output, or NULL. */
static char *first_word_after(struct repo *repo, const char *const *words, const char *prefix)
{
    AUTO_BUFFER out = {0};
    struct error ignored;

    if (repo_run(repo, &(struct git_call){.words = words}, &out, &ignored) < 0)
        return NULL;

    const char *rest = text_after(buffer_text(&out), prefix);

    return rest ? xstrndup(rest, strcspn(rest, "\t\n")) : NULL;
}

static char *usual_branch(struct repo *repo, const char *remote)
{
    static const char *const names[] = {"main", "master", "trunk", "develop"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        char *name = remote ? xasprintf("%s/%s", remote, names[i]) : xstrdup(names[i]);
        struct commit_id commit;

        if (parse_revision(repo, name, &commit))
            return name;
        free(name);
    }
    return NULL;
}

int repo_default_branch(struct repo *repo, char **revision, struct error *err)
{
    const char *remote = repo_remote(repo);
    char *found = NULL;

    if (remote) {
        AUTO_FREE char *head = xasprintf("refs/remotes/%s/HEAD", remote);

        found = first_word_after(repo, GIT_WORDS("symbolic-ref", "-q", head), "refs/remotes/");
        found = found ? found : usual_branch(repo, remote);
    }
    found = found ? found : usual_branch(repo, NULL);
    if (!found && remote) {
        AUTO_FREE char *branch = remote_default_branch(repo, &(struct remote){.name = remote});

        found = branch ? xasprintf("%s/%s", remote, branch) : NULL;
    }
    if (!found) {
        error_set_kind(err, ERROR_NOT_FOUND, "cannot tell which branch changes are merged into");
        return error_hint(err, "name the base commit with --base REV");
    }
    *revision = found;
    return 0;
}

int repo_list_files(struct repo *repo, const struct commit_id *commit, struct strlist *paths,
                    struct error *err)
{
    struct git_call call = {
        .words = GIT_WORDS("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit->hex)};

    return repo_run_lines(repo, &call, paths, err);
}

/* An annotated tag is followed by a line for its commit, "NAME^{}". */
static void add_tags(const struct named_ids *refs, struct strlist *names, struct strlist *commits)
{
    for (size_t i = 0; i < refs->count; i++) {
        const char *name = text_after(refs->items[i].name, "refs/tags/");

        if (!name || (i + 1 < refs->count && text_ends_with(refs->items[i + 1].name, "^{}")))
            continue;
        strlist_take(names, xstrndup(name, strcspn(name, "^")));
        strlist_add(commits, refs->items[i].id.hex);
    }
}

int repo_tags(struct repo *repo, struct strlist *names, struct strlist *commits, struct error *err)
{
    struct remote remote = {.name = repo_remote(repo)};
    AUTO_NAMED_IDS own = {0};
    AUTO_NAMED_IDS theirs = {0};
    AUTO_STRLIST lines = {0};
    struct git_call call = {
        .words = GIT_WORDS("for-each-ref",
                           "--format=%(objectname) %(refname)%0a%(*objectname) %(refname)^{}",
                           "refs/tags/")};

    if (repo_run_lines(repo, &call, &lines, err) < 0)
        return -1;
    named_ids_add_lines(&own, &lines);
    add_tags(&own, names, commits);
    if (remote.name && remote_list_refs(repo, &remote, GIT_WORDS("refs/tags/*"), &theirs, err) < 0)
        return -1;
    add_tags(&theirs, names, commits);
    return 0;
}
