/* What the lines of a change's files cost on each side, read from the profiles' frames. */
#pragma once

#include <stdint.h>

#include "gate/analysis/analysis.h"
#include "gate/git/change.h"
#include "util/intern.h"

#define LINE_COSTS_MOST_WATCHED 32

struct line_cost {
    double value;     /* of all samples that pass through the line, callees included */
    uint32_t watched; /* bit n: some of them also pass through watched function n */
};

/* A zeroed table is ready, once `change` and the watched functions are set. */
struct line_costs {
    struct change *change;
    const char *watched[LINE_COSTS_MOST_WATCHED]; /* display names; NULL stands for any */
    size_t watched_count;

    double total[SIDE_COUNT];
    double requests[SIDE_COUNT]; /* NaN unless every profile counts them */
    struct intern_table keys;
    struct line_entry *entries;
    size_t capacity;
    uint64_t samples_seen;
};

/* Adds up both sides' profiles. `type` is as the result names it. */
int line_costs_read(struct line_costs *costs, const struct measurement *measurement,
                    const char *type, struct error *err);
/* The baseline's lines go by their old numbers. All zero for a line without samples. */
struct line_cost line_costs_get(const struct line_costs *costs, enum side side,
                                const struct change_file *file, uint32_t line);
void line_costs_release(struct line_costs *costs);
