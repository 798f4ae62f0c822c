/* Captures read, filtered and put in order, with an account of where each request went. */
#pragma once

#include "replay/traffic/filter.h"
#include "replay/traffic/reading.h"
#include "replay/traffic/sample.h"
#include "replay/traffic/scrub.h"
#include "util/json.h"

struct selection_rules {
    const struct filter *filter;
    const struct strlist *route_patterns;
    size_t most_requests;       /* 0: all */
    size_t most_bytes;          /* 0: any */
    struct scrubber *inspector; /* looks for secrets, in filtered requests too; may be NULL */
    bool only_replayable;       /* leaves out cache hits and lost bodies */
    bool only_reads;
};

struct selection {
    struct sample *sample;
    size_t count;
    /* {"read", "skipped", "filtered", "reasons": {...}}; "read" includes the other two. */
    json_t *counts;
    struct strlist warnings;
};

/* Release the selection in either case. */
int selection_load(struct selection *selection, const struct strlist *captures,
                   const struct selection_rules *rules, struct error *err);
void selection_release(struct selection *selection);
/* The error for a selection that is empty. Returns -1. */
int selection_refuse_empty(const json_t *counts, struct error *err);

#define OVER_THE_LIMIT "over the limit"

json_t *counts_new(void);
/* Adds what a reading took and skipped. */
void counts_add_reading(json_t *counts, const struct reading *reading);
/* Adds to "skipped" or "filtered", and to the reason. */
void counts_add(json_t *counts, const char *fate, const char *reason, size_t number);
/* "12 requests read, 2 skipped, 1 filtered, 9 sent (cut off: 2, ...)"; the caller frees it. */
char *counts_describe(const json_t *counts);
