/* Git's objects and refs, for keeping files in a repository apart from its branches. */
#pragma once

#include "gate/git/repo.h"
#include "util/arena.h"

/* Object ids of every type travel as a commit_id. */
struct named_id {
    const char *name;
    struct commit_id id;
};

/* Refs, or the files of a tree. A zeroed list is ready. */
struct named_ids {
    struct named_id *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void named_ids_add(struct named_ids *list, const char *name, const struct commit_id *id);
/* Adds lines of an id, one separator and a name, as ls-remote prints them. */
void named_ids_add_lines(struct named_ids *list, const struct strlist *lines);
/* NULL if absent. */
const struct commit_id *named_ids_find(const struct named_ids *list, const char *name);
void named_ids_release(struct named_ids *list);

#define AUTO_NAMED_IDS __attribute__((cleanup(named_ids_release))) struct named_ids

/* The same repository with its config, but what is written or fetched goes when it is freed. */
int repo_open_overlay(struct repo **repo, const struct repo *original, struct error *err);
/* A bare repository at `folder`, made if there is none. */
int repo_open_bare(struct repo **repo, const char *folder, bool is_sha256, struct error *err);

/* `type` is "blob", "tree" or "commit". A partial clone fetches what it lacks. */
int repo_read_object(struct repo *repo, const char *type, const struct commit_id *id,
                     struct buffer *out, struct error *err);
int repo_write_object(struct repo *repo, const char *type, const struct buffer *content,
                      struct commit_id *id, struct error *err);
/* Never asks the network. */
bool repo_has_commit(struct repo *repo, const struct commit_id *commit);
/* -1 if it cannot be read. */
int64_t repo_blob_size(struct repo *repo, const struct commit_id *id);

/* Appends the files at the top of a commit's tree. */
int repo_read_flat_commit(struct repo *repo, const struct commit_id *commit,
                          struct named_ids *files, struct error *err);
/* Writes a commit of those files, which it sorts. `parent` may be NULL. */
int repo_write_flat_commit(struct repo *repo, struct named_ids *files,
                           const struct commit_id *parent, const char *message,
                           struct commit_id *commit, struct error *err);

/* Fills an empty list with the refs under `prefix`, which ends in a slash. */
int repo_list_refs(struct repo *repo, const char *prefix, struct named_ids *refs,
                   struct error *err);
/* Moves a ref that is still at `old`, else fails with ERROR_CONFLICT. NULL stands for absent. */
int repo_swap_ref(struct repo *repo, const char *name, const struct commit_id *old,
                  const struct commit_id *new, struct error *err);
