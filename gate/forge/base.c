/* Which commit a CI run's change is measured against. */
#include "gate/forge/ci.h"
#include "gate/forge/forge.h"
#include "util/text.h"

/*
 * The event's commit can be hours behind its branch. If the change has merged the branch since,
 * the old commit would charge it with other people's work.
 */
static void advance_along_branch(struct repo *repo, const struct commit_id *candidate,
                                 const char *branch, struct commit_id *base)
{
    struct commit_id tip;
    struct commit_id newer;
    struct commit_id common;
    struct error ignored;

    if (repo_resolve_local(repo, branch, &tip, &ignored) == 0 &&
        repo_merge_base(repo, candidate, &tip, &newer, &ignored) == 0 &&
        !text_equal(newer.hex, candidate->hex) &&
        repo_merge_base(repo, base, &newer, &common, &ignored) == 0 &&
        text_equal(common.hex, base->hex))
        *base = newer;
}

static int find_by_target(const struct ci_run *run, struct repo *repo,
                          const struct commit_id *candidate, struct commit_id *base,
                          struct error *err)
{
    AUTO_FREE char *branch = run->target_branch ? xasprintf("origin/%s", run->target_branch) : NULL;
    struct commit_id target;

    if (!run->target && !branch)
        return error_set_kind(err, ERROR_NOT_FOUND, "the CI event names no base");
    if (repo_resolve(repo, run->target ? run->target : branch, &target, err) < 0 ||
        repo_merge_base(repo, candidate, &target, base, err) < 0) {
        /* After a force push the old tip may be gone; a pull request's target must be there. */
        if (err->kind != ERROR_INTERRUPTED)
            err->kind = run->pull_request ? ERROR_FAILED : ERROR_NOT_FOUND;
        return error_wrap(err, "cannot find the base that the CI event names");
    }
    if (run->target && branch)
        advance_along_branch(repo, candidate, branch, base);
    return 0;
}

/* The head of a change can be a merge too, of the target into it. */
static bool is_test_merge(const struct ci_run *run, const struct commit_id *candidate,
                          const struct strlist *parents)
{
    if (parents->count != 2)
        return false;
    if (text_equal(parents->items[1], run->head))
        return true;
    return text_equal(candidate->hex, run->checked_out) &&
           (!run->target || !text_equal(candidate->hex, run->head));
}

static int resolve_exactly(struct repo *repo, const char *revision, struct commit_id *base,
                           struct error *err)
{
    if (repo_resolve(repo, revision, base, err) == 0)
        return 0;
    if (err->kind == ERROR_NOT_FOUND)
        err->kind = ERROR_FAILED; /* The caller must not fall back to another base. */
    return error_wrap(err, "cannot find the base that the CI event names");
}

/* ERROR_NOT_FOUND outside CI, or where the event names no base. */
static int find_by_event(struct repo *repo, const struct commit_id *candidate,
                         struct commit_id *base, struct error *err)
{
    AUTO_CI_RUN run = {0};
    AUTO_STRLIST parents = {0};

    if (ci_run_detect(&run, err) < 0)
        return -1;
    if (run.base_rule == BASE_PRIVILEGED) {
        error_set(err, "a %s job has the repository's secrets, so it must not run a change",
                  run.event);
        return error_hint(err, "measure on pull_request, and publish here with 'profduel post'");
    }
    if (repo_parents(repo, candidate, &parents, err) < 0)
        return -1;

    bool is_checked_out = text_equal(candidate->hex, run.checked_out);

    if (run.base_rule == BASE_IS_TARGET && is_checked_out && run.target)
        return resolve_exactly(repo, run.target, base, err);
    if ((run.base_rule == BASE_FIRST_PARENT && is_checked_out && parents.count) ||
        (run.base_rule == BASE_IF_MERGED && is_test_merge(&run, candidate, &parents)))
        return resolve_exactly(repo, parents.items[0], base, err);
    return find_by_target(&run, repo, candidate, base, err);
}

int forge_find_base(struct repo *repo, const struct commit_id *candidate, struct commit_id *base,
                    struct error *err)
{
    AUTO_FREE char *branch = NULL;
    struct commit_id tip;

    if (find_by_event(repo, candidate, base, err) == 0)
        return 0;
    if (err->kind != ERROR_NOT_FOUND || repo_default_branch(repo, &branch, err) < 0 ||
        repo_resolve(repo, branch, &tip, err) < 0)
        return -1;
    return repo_merge_base(repo, &tip, candidate, base, err);
}
