/* What the CI system says about this run, and the way back to its pull request. */
#pragma once

#include "gate/forge/settings.h"
#include "gate/git/repo.h"
#include "util/json.h"

/*
 * The commit to compare `candidate` against, by the CI event: a pull request, a merge queue or
 * train, a push. ERROR_NOT_FOUND outside CI, or where the event names none.
 */
int forge_find_base(struct repo *repo, const struct commit_id *candidate, struct commit_id *base,
                    struct error *err);

/* Adds the result's `forge` member (links, pull request, head commit), if this runs in CI. */
void forge_describe(json_t *result);

/*
 * Publishes the result: one comment per service, line annotations, job summary and commit status.
 * Does all that it can, and fails if the comment could not be posted.
 */
int forge_post(const json_t *result, const struct forge_settings *settings, struct error *err);
