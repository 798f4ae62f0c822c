/*
 * The user's repository, as CI really checks it out: shallow, partial, sparse, linked, or another
 * owner's. Nothing here touches the index, the branches or a tracked file. libgit2 answers where it
 * can; the git program does the rest (the network, shallow history, SHA-256, reftable). One thread
 * at a time may use a repo.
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

/* Takes a whole id, SHA-1 or SHA-256, that ends after `length` bytes. */
bool commit_id_parse(struct commit_id *commit, const char *text, size_t length);
/* Whether it could be an id, or enough of the start of one. */
bool commit_id_is_abbreviation(const char *name);

/* For a "%.*s" that shows a commit to people. */
enum { SHORT_ID_LENGTH = 10 };

/* Adds what a process_spec needs to lose the variables (GIT_DIR...) that git sets for its hooks. */
void repo_drop_hook_environment(struct strlist *environment);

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
/* The same without the network; ERROR_NOT_FOUND if the clone does not have it. */
int repo_resolve_local(struct repo *repo, const char *revision, struct commit_id *commit,
                       struct error *err);
/* Deepens a shallow clone if it must. */
int repo_merge_base(struct repo *repo, const struct commit_id *a, const struct commit_id *b,
                    struct commit_id *base, struct error *err);
/* The branch that changes are merged into, such as "origin/main". The caller frees it. */
int repo_default_branch(struct repo *repo, char **revision, struct error *err);
/* Appends the ids of a commit's parents, which need not be present themselves. */
int repo_parents(struct repo *repo, const struct commit_id *commit, struct strlist *parents,
                 struct error *err);
/* Appends the file's bytes at that commit, through links; ERROR_NOT_FOUND if it has no such file.
 */
int repo_read_file(struct repo *repo, const struct commit_id *commit, const char *path,
                   struct buffer *out, struct error *err);
/* Appends the value of each trailer with that key on the commits in base..head. */
int repo_trailers(struct repo *repo, const struct commit_id *base, const struct commit_id *head,
                  const char *key, struct strlist *values, struct error *err);

/*
 * Appends the ids in base..head that the clone has, newest first and none before its children.
 * `base` may be NULL, and `limit` 0 for all.
 */
int repo_walk(struct repo *repo, const struct commit_id *base, const struct commit_id *head,
              size_t limit, struct strlist *commits, struct error *err);
/* Whether a shallow clone's history ends at one of these commits. */
bool repo_is_cut_at(const struct repo *repo, const struct strlist *commits);
/* Fetches more of a shallow clone's history; more for each `round`, which counts from 0. */
int repo_deepen(struct repo *repo, int round, struct error *err);
enum { DEEPEN_ROUNDS = 4 };
/*
 * Appends each tag's name and commit: the clone's own, even if it then fails, and its remote's,
 * which a CI checkout lacks.
 */
int repo_tags(struct repo *repo, struct strlist *names, struct strlist *commits, struct error *err);
/* The value of a git config key, or NULL. The caller frees it. */
char *repo_config(struct repo *repo, const char *key);
/* "origin", else the first remote; NULL if there is none. Borrowed. */
const char *repo_remote(struct repo *repo);

/*
 * Makes `folder` a private checkout of the commit, with its submodules, in which `git describe`
 * and the like work. An earlier checkout there is updated, and its untracked files (the build's
 * output) stay.
 */
int repo_checkout(struct repo *repo, const struct commit_id *commit, const char *folder,
                  struct error *err);
/* The first file that is a Git LFS pointer in only one of two checkouts, or NULL. Free it. */
char *repo_find_lfs_mismatch(struct repo *repo, const char *folder, const char *other_folder);
