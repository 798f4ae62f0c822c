/*
 * The user's repository, as CI really checks it out: shallow, partial, sparse, linked, or another
 * owner's. Nothing here touches the index, the branches or a tracked file.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/strlist.h"

struct repo;

struct commit_id {
    char hex[65];
};

/* The repository that holds `folder`; ERROR_NOT_FOUND if none does. */
int repo_open(struct repo **repo, const char *folder, struct error *err);
void repo_free(struct repo *repo);

/* The top of the working tree, absolute and without links. */
const char *repo_top(const struct repo *repo);
/* profduel's own folder inside the git folder that all worktrees share. It may not exist yet. */
const char *repo_state_folder(const struct repo *repo);

/* Any revision. A commit that a shallow clone lacks is fetched, or the hint gives the exact fix. */
int repo_resolve(struct repo *repo, const char *revision, struct commit_id *commit,
                 struct error *err);
/* Deepens a shallow clone if it must. */
int repo_merge_base(struct repo *repo, const struct commit_id *a, const struct commit_id *b,
                    struct commit_id *base, struct error *err);
/* The branch that changes are merged into, such as "origin/main". The caller frees it. */
int repo_default_branch(struct repo *repo, char **revision, struct error *err);
/* Appends the ids of a commit's parents, which need not be present themselves. */
int repo_parents(struct repo *repo, const struct commit_id *commit, struct strlist *parents,
                 struct error *err);
/* Appends the file's bytes at that commit; ERROR_NOT_FOUND if it has no such file. */
int repo_read_file(struct repo *repo, const struct commit_id *commit, const char *path,
                   struct buffer *out, struct error *err);
/* Appends the value of each trailer with that key on the commits in base..head. */
int repo_trailers(struct repo *repo, const struct commit_id *base, const struct commit_id *head,
                  const char *key, struct strlist *values, struct error *err);

/*
 * Makes `folder` a private checkout of the commit, with its submodules, in which `git describe`
 * and the like work. An earlier checkout there is updated, and its untracked files (the build's
 * output) stay.
 */
int repo_checkout(struct repo *repo, const struct commit_id *commit, const char *folder,
                  struct error *err);
