/* The commits between two deploys, by how near their edits come to a function that changed. */
#pragma once

#include "gate/history/causes.h"

/*
 * Appends {commit, subject, author, edits, edited} for the likeliest commits in good..bad, and sets
 * `*count` to the number of all. Fails if the clone lacks those commits.
 */
int commits_rank(json_t *ranked, size_t *count, struct repo *repo, const char *good,
                 const char *bad, const struct cause *cause, struct error *err);
