/*
 * A binary search for where a cost rose, on noisy measurements. Commits are numbered from 0, the
 * good one. Each is measured against the good end, again and again until it is clear whether it has
 * half of the rise. The answer must then rise against the commit before it. It does no I/O itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

/* A rise, in any unit that adds up over commits, and its standard error. */
struct rise {
    double size, error;
};

struct commit_pair {
    size_t older, newer;
    size_t run; /* counts the measurements of this pair from 0 */
};

/* Fails with ERROR_NOT_FOUND if the newer commit cannot be measured, which is then stepped over. */
typedef int (*rise_meter)(void *context, struct commit_pair pair, struct rise *rise,
                          struct error *err);

enum { MOST_CULPRITS = 4 };

struct culprit {
    struct commit_pair pair; /* any commits between the two cannot be measured */
    struct rise rise;
};

struct search_outcome {
    struct rise whole;
    bool has_rise;
    bool is_spread;                         /* no one commit has most of it */
    struct culprit culprits[MOST_CULPRITS]; /* oldest first */
    size_t culprit_count;
};

int bisect_search(size_t last, rise_meter meter, void *context, struct search_outcome *outcome,
                  struct error *err);
