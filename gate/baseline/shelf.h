/*
 * The refs of a git store in one place: this clone, or a remote. Each ref is a commit whose tree is
 * flat, and is only ever moved from the value that was read.
 */
#pragma once

#include "gate/baseline/backend.h"
#include "gate/git/remote.h"

struct shelf {
    struct repo *repo;           /* holds the objects; NULL for a shelf that is not in use */
    const struct remote *remote; /* NULL: the refs are the repository's own */
    const char *prefix;          /* "refs/profduel/SERVICE/" */
    struct named_ids refs;       /* as last seen */
};

struct shelf_edit {
    const struct store_file *added;
    size_t added_count;
    const struct strlist *removed; /* may be NULL */
};

int shelf_refresh(struct shelf *shelf, struct error *err);
/* Gets the objects of those deployed commits' refs from the remote. */
int shelf_fetch(struct shelf *shelf, const struct strlist *commits, struct error *err);
/* Appends a deployed commit's files, as of the last refresh. */
int shelf_read(struct shelf *shelf, const char *commit, struct named_ids *files, struct error *err);
/* Starts over when another writer was faster. A ref without files is deleted. */
int shelf_apply(struct shelf *shelf, const char *commit, const struct shelf_edit *edit,
                struct error *err);
