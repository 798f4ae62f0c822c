/* Captures read, filtered and put in order, with an account of where each request went. */
#pragma once

#include "gate/traffic/counts.h"
#include "replay/traffic/filter.h"
#include "replay/traffic/sample.h"
#include "replay/traffic/scrub.h"
#include "util/json.h"

struct shortlist_rules {
    const struct filter *filter;
    const struct strlist *route_patterns;
    size_t most_requests;       /* 0: all */
    size_t most_bytes;          /* 0: any */
    struct scrubber *inspector; /* looks for secrets, in filtered requests too; may be NULL */
    bool only_replayable;       /* leaves out cache hits and lost bodies */
    bool only_reads;
};

struct shortlist {
    struct sample *sample;
    size_t count;
    json_t *counts;
    struct strlist warnings;
};

/* Release the shortlist in either case. */
int shortlist_load(struct shortlist *shortlist, const struct strlist *captures,
                   const struct shortlist_rules *rules, struct error *err);
void shortlist_release(struct shortlist *shortlist);
/* The error for a shortlist that is empty. Returns -1. */
int shortlist_refuse_empty(const json_t *counts, struct error *err);
