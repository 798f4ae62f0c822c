/*
 * The refs of a git store in one place: this clone, or a remote. Each ref is a commit whose tree is
 * flat, and is only ever moved from the value that was read.
 */
#pragma once

#include "gate/baseline/backend.h"
#include "gate/git/remote.h"

struct git_refs {
    struct repo *repo;           /* holds the objects; NULL if these refs are not in use */
    const struct remote *remote; /* NULL: the refs are the repository's own */
    const char *prefix;          /* "refs/profduel/SERVICE/" */
    struct named_ids refs;       /* as last seen */
};

struct git_refs_edit {
    const struct store_file *added;
    size_t added_count;
    const struct strlist *removed; /* may be NULL */
};

int git_refs_refresh(struct git_refs *git_refs, struct error *err);
/* Gets the objects of those deployed commits' refs from the remote. */
int git_refs_fetch(struct git_refs *git_refs, const struct strlist *commits, struct error *err);
/* Appends a deployed commit's files, as of the last refresh. */
int git_refs_read(struct git_refs *git_refs, const char *commit, struct named_ids *files,
                  struct error *err);
/* Starts over when another writer was faster. A ref without files is deleted. */
int git_refs_apply(struct git_refs *git_refs, const char *commit, const struct git_refs_edit *edit,
                   struct error *err);
