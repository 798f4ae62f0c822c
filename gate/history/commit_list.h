/* The commits of a branch's own history, each with its first parent. */
#pragma once

#include "gate/git/repo.h"
#include "util/arena.h"

struct listed_commit {
    struct commit_id id;
    struct commit_id parent;
    const char *subject;
};

/* A zeroed list is empty. A root commit, which has nothing to be compared with, is never in it. */
struct commit_list {
    struct listed_commit *items;
    size_t count, capacity;
    struct arena arena;
};

/* Each of these appends commits oldest first. */
int commit_list_add_last(struct commit_list *list, struct repo *repo, const char *revision,
                         size_t count, struct error *err);
/* `range` is A..B, of which either end may be left out for HEAD, or else one commit. */
int commit_list_add_range(struct commit_list *list, struct repo *repo, const char *range,
                          struct error *err);
void commit_list_release(struct commit_list *list);
