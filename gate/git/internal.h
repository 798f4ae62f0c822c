/* What the files of gate/git share. */
#pragma once

#include <git2.h>

#include "gate/git/repo.h"
#include "util/scratch.h"

enum { SHA1_HEX_LENGTH = 40, SHA256_HEX_LENGTH = 64 };

struct repo {
    char *top;
    char *git_folder;
    char *common_folder;
    char *state_folder;
    bool is_bare;
    bool is_sha256;
    git_repository *library; /* NULL where libgit2 cannot open it */
    git_odb *objects;        /* NULL likewise */
    struct scratch *overlay; /* takes new objects, in place of the repository; or NULL */
    struct strlist remotes;
    bool knows_remotes;
};

/* `top` is NULL for a bare repository. */
struct repo *repo_new(const char *git_folder, const char *top);
/* Opens it afresh with libgit2, which from 1.7 on remembers where a shallow clone was cut. */
void repo_open_library(struct repo *repo);
/* The git folder that `top`/.git is or names, or NULL. The caller frees it. */
char *repo_git_folder_of(const char *top);
/* Writes the files of an empty repository, of which a half-written one is completed. */
int repo_lay_out(const char *git_folder, bool is_sha256, bool is_bare, struct error *err);
/* Appends the commits whose parents a shallow clone lacks. */
void repo_shallow_roots(const struct repo *repo, struct strlist *roots);
bool repo_is_shallow(const struct repo *repo);
/* Appends the path of each file at that commit. */
int repo_list_files(struct repo *repo, const struct commit_id *commit, struct strlist *paths,
                    struct error *err);

struct commit_id commit_id_from_oid(const git_oid *oid);
git_oid commit_id_to_oid(const struct commit_id *commit);
/* Sets libgit2's last error as the cause. Returns -1. */
int library_error(struct error *err, const char *attempt);
