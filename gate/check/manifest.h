/* A recording's run.json: what was run, under which flags, and each round's metrics. */
#pragma once

#include "gate/analysis/route_survey.h"
#include "gate/result/run_summary.h"
#include "stats/model/design.h"

#define RECORDING_FORMAT 1

/* "base" and "candidate" */
extern const char *const side_names[SIDE_COUNT];

/* One number of one side's round, such as a route's median latency. */
struct round_value {
    size_t round; /* from 0 */
    enum side side;
    const char *route; /* NULL: the whole service */
    const char *key;   /* a statistic's, from the table of measures */
    double value;
};

/* Text is in `arena`, or else outlives the manifest. */
struct manifest {
    const char *id;
    const char *service;
    double started; /* in seconds since the epoch */
    enum design design;
    bool is_calibration;
    bool is_whole;              /* the check finished */
    const char *skipped;        /* why nothing was measured, or NULL */
    const char *invalid_reason; /* why the rounds cannot be trusted at all, or NULL */
    const char *shortfall;      /* why they cannot give a pass, or NULL */
    struct strlist accepts;
    struct strlist policy_flags; /* as words of a command line */
    struct strlist edited_names; /* in recordings without change.json */
    struct strlist folders;      /* of the measures that were recorded */
    struct strlist routes;       /* of the capture, whether or not a round reached them */
    struct route_list surveyed;  /* each has a rough profile of its own, in this order */
    struct route_list aimed;     /* each has rounds of its own, in folders of this order */
    struct strlist warnings;
    struct run_summary run;
    struct baseline_summary baseline;
    size_t round_count; /* of the first pass, whose values these are */
    struct round_value *values;
    size_t value_count, value_capacity;
    struct arena arena;
};

void manifest_init(struct manifest *manifest);
/* Fills an initialised manifest from an untrusted document. What is mistyped counts as absent. */
void manifest_read(struct manifest *manifest, const json_t *document);
json_t *manifest_to_json(const struct manifest *manifest);
void manifest_release(struct manifest *manifest);

/* These two copy their text. The list is one of the manifest's. */
void manifest_add_route(struct manifest *manifest, struct route_list *list,
                        struct route_share route);
void manifest_add_value(struct manifest *manifest, struct round_value value);
/* Adds the numbers in {"ROUTE": {"KEY": number}}, which may be NULL. */
void manifest_add_routes(struct manifest *manifest, size_t round, enum side side, json_t *routes);
