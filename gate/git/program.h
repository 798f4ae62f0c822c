/*
 * The git program, for what libgit2 cannot do. It runs no hook, asks no question, and is not misled
 * by the variables of a hook that started us.
 */
#pragma once

#include "gate/git/repo.h"

#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct git_call {
    const char *const *words;          /* GIT_WORDS("rev-list", ...); may start with -c pairs */
    const struct strlist *operands;    /* after them; may be NULL */
    const struct strlist *environment; /* may be NULL */
    const char *work_tree;             /* NULL: the repository's own */
    int64_t timeout_ns;                /* 0: ten minutes */
};

/*
 * Appends git's stdout to `out`, which may be NULL. A failure's message is git's own, and its kind
 * tells a refusal, a lost race and a network failure apart.
 */
int repo_run(struct repo *repo, const struct git_call *call, struct buffer *out, struct error *err);
/* Appends each line of stdout, or each NUL-terminated record if it has any. */
int repo_run_lines(struct repo *repo, const struct git_call *call, struct strlist *lines,
                   struct error *err);
/* For a command that prints one object id. */
int repo_run_id(struct repo *repo, const struct git_call *call, struct commit_id *id,
                struct error *err);
