/* What was run, and which production baseline was used. A recording and a result both hold them. */
#pragma once

#include "profile/dataset.h"
#include "util/arena.h"
#include "util/json.h"

/* What is unknown is NULL or NaN. A new member needs a row in run_summary.c. */
struct run_summary {
    const char *commits[SIDE_COUNT];
    bool is_dirty; /* the candidate had uncommitted changes */
    const char *config_path;
    const char *sampler;
    const char *runtime;
    const char *mode;
    const char *unit; /* of work, which a cost "per request" is for */
    double rate_hz;
    double turn_requests;
    double rounds;
    double requests; /* that each side served */
    double seconds;
    double idle_seconds;       /* for which an idle pair was watched */
    const char *idle_obstacle; /* why none was */
    bool stopped_early;
    bool was_extended;
    struct strlist ignored_settings;
    json_t *traffic; /* the workload's counts, which are only passed on */
};

void run_summary_init(struct run_summary *run);
/* Fills an initialised summary. Text goes into `arena`. */
void run_summary_read(struct run_summary *run, const json_t *object, struct arena *arena);
void run_summary_copy(struct run_summary *run, const struct run_summary *from, struct arena *arena);
json_t *run_summary_to_json(const struct run_summary *run);
void run_summary_release(struct run_summary *run);

struct baseline_summary {
    const char *commit; /* NULL if there was no baseline */
    const char *store;
    double behind; /* commits from it to the base, or NaN */
    double age_seconds;
};

void baseline_summary_read(struct baseline_summary *baseline, const json_t *object,
                           struct arena *arena);
/* Adds its members to `object`. */
void baseline_summary_put(const struct baseline_summary *baseline, json_t *object);
