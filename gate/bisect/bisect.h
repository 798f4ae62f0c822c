/*
 * Finds the commit that made something more expensive, by checks between commits in the cache's
 * private checkouts. Each check is kept, so that the same call resumes where it was stopped.
 */
#pragma once

#include "gate/bisect/subject.h"
#include "gate/check/check.h"

struct bisect_options {
    const char *good, *bad;
    struct bisect_subject subject; /* any part may be NULL */
    bool restarts;
    struct check_options check; /* the config, budget and cache of every check */
};

/* The caller owns `*document`, which docs/bisect.md describes. */
int bisect_run(const struct bisect_options *options, json_t **document, struct error *err);
