/* Captures read, filtered and put in order, with an account of where each request went. */
#pragma once

#include "replay/load/counts.h"
#include "replay/traffic/filter.h"
#include "replay/traffic/linker.h"
#include "replay/traffic/sample.h"
#include "replay/traffic/scrub.h"
#include "util/json.h"

/* One of the reasons in the counts. */
#define WRITES_ARE_OFF "a write, with writes off"

struct request_selection_rules {
    const struct request_filter *filter;
    const struct strlist *route_patterns;
    const struct link_rule *link_rules;
    size_t link_rule_count;
    size_t most_requests;       /* 0: all */
    size_t most_bytes;          /* 0: any */
    struct scrubber *inspector; /* looks for secrets, in filtered requests too; may be NULL */
    bool only_replayable;       /* leaves out cache hits and lost bodies */
    bool only_reads;
    bool keeps_responses;
};

struct request_selection {
    struct sample *sample;
    size_t count;
    json_t *counts;
    struct strlist warnings;
};

/* Release the selection in either case. */
int request_selection_load(struct request_selection *selection, const struct strlist *captures,
                           const struct request_selection_rules *rules, struct error *err);
void request_selection_release(struct request_selection *selection);
/* The error for a selection that is empty. Returns -1. */
int request_selection_refuse_empty(const json_t *counts, struct error *err);
