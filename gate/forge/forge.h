/*
 * What the CI system says about this run, and the way back to its pull request. All of it is read
 * from the environment of GitHub Actions, Gitea Actions or GitLab CI.
 */
#pragma once

#include "gate/config/forge_settings.h"
#include "gate/git/repo.h"
#include "util/json.h"

/*
 * The commit to compare `candidate` against, by the CI event: a pull request, a merge queue or
 * train, a push. Outside CI, or where the event names none, it is where the candidate forked from
 * the default branch.
 */
int forge_find_base(struct repo *repo, const struct commit_id *candidate, struct commit_id *base,
                    struct error *err);

/*
 * Replaces the result's `forge` member (links, pull request, head commit), if this runs in CI.
 * Links point at `run.candidate`, so fill that first.
 */
void forge_describe(json_t *result);

/*
 * Publishes the result: one comment per service, line annotations, job summary and commit status.
 * Does all that it can, and fails if the comment could not be posted.
 */
int forge_post(const json_t *result, const struct forge_settings *settings, struct error *err);

/* For a run without a result: fails the commit status, and takes back an earlier verdict. */
void forge_post_error(const char *service, const struct forge_settings *settings,
                      const struct error *cause);

/* Tries the token with one call, and appends what it reached. ERROR_NOT_FOUND outside CI. */
int forge_check_token(struct buffer *summary, struct error *err);
