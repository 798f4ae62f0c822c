/*
 * What check, compare and canary found. Every decision is made on this struct; result_json.h turns
 * it into the document that reports are rendered from. An unknown number is NaN and unknown text is
 * NULL. All text and nested arrays live in the result's arena.
 */
#pragma once

#include "gate/result/calls.h"
#include "gate/result/exit_code.h"
#include "gate/result/run_summary.h"
#include "stats/model/comparison.h"

enum tristate { TRISTATE_UNKNOWN, TRISTATE_NO, TRISTATE_YES };

struct code_location {
    const char *function;
    const char *file;
    uint32_t line;         /* 0 if unknown */
    bool is_in_repository; /* so `file` is from its top */
};

struct function_share {
    struct code_location location;
    double share; /* of the service, or of production */
    enum tristate is_own;
};

struct result_label {
    const char *label;
    const char *value;
    struct estimate estimate;
};

struct result_line {
    char kind;               /* ' ', '+' or '-' */
    uint32_t old_line;       /* 0 for '+' */
    uint32_t new_line;       /* 0 for '-' */
    const char *text;        /* with its tabs expanded */
    double cost[SIDE_COUNT]; /* with its callees, in the finding's unit */
};

struct result_hunk {
    const char *file;
    const char *commit; /* that last touched it; "" if uncommitted */
    const char *author;
    const char *subject;
    struct result_line *lines;
    size_t line_count;
};

struct production_impact {
    bool is_known;
    double baseline_share;
    double share; /* the rise, as a fraction of production's CPU */
    double cores;
};

/* An updated package in which a finding's rise lands. */
struct result_package {
    const char *name; /* NULL if there is none */
    const char *ecosystem;
    const char *versions[SIDE_COUNT];
    struct code_location caller; /* the own function that calls it, if any */
};

struct paying_route {
    const char *route;
    double part;   /* of the finding's rise */
    double change; /* that this makes in the route's own CPU */
};

struct result_finding {
    enum finding_kind kind;
    const char *type;    /* a measure's name */
    const char *measure; /* "self", "inclusive", "total", or a metric's statistic */
    const char *unit;
    const char *per;
    struct code_location location; /* without a function for the whole service or a route */
    const char *route;             /* or a label's value */
    bool is_aimed; /* found on that route alone, so its costs are per request of it */
    struct estimate estimate;
    double service_cost; /* the baseline's, of which the rise is a share */
    double q;
    const char *moved_from;
    const char *reason;
    const char *exemption;
    enum tristate is_edited;
    enum tristate is_own;
    bool is_confirmable;        /* a suspect that fresh rounds could settle */
    struct code_location *path; /* root first */
    size_t path_length;
    struct function_share *callees;
    size_t callee_count;
    struct result_label *labels;
    size_t label_count;
    struct paying_route *routes; /* the largest part first */
    size_t route_count;
    const double *rounds[SIDE_COUNT];
    size_t round_count[SIDE_COUNT];
    struct production_impact production;
    struct result_package package;
    struct result_hunk *hunks;
    size_t hunk_count;
    const struct call_details *calls; /* for the type "calls" only */
};

/* What one body of evidence says, and what more measuring could do for it. */
struct evidence {
    struct decision decision;
    bool may_stop;       /* more rounds of this kind would not change the decision */
    bool has_suspects;   /* that fresh rounds could settle */
    bool has_large_rise; /* in its estimates, however uncertain */
    bool wants_counts;   /* counts of instructions could change the decision */
};

struct result_measure {
    const char *type;
    const char *route; /* that was played alone; NULL for the mix */
    const char *unit;
    const char *per;
    bool has_total;
    struct estimate total;
    double cost[SIDE_COUNT];
    double replicates[SIDE_COUNT];
    double samples[SIDE_COUNT];
    double detectable;
    double resolution;
    struct evidence evidence;
};

struct result_metric {
    const char *type;
    const char *unit;
    const char *measure;
    const char *route;
    double share; /* of all requests */
    struct estimate estimate;
    bool is_significant;
};

struct result_function {
    struct code_location location;
    struct estimate estimates[FUNCTION_MEASURES];
    bool is_significant[FUNCTION_MEASURES];
};

/* The first measure's largest functions and flame graph. */
struct result_overview {
    struct result_function *functions;
    size_t function_count;
    struct flame_entry *flame; /* whose functions are numbers into `flame_names` */
    size_t flame_count;
    const char **flame_names;
    size_t flame_name_count;
};

struct function_drift {
    const char *function;
    double change;
};

/* The candidate against production. It is shown, and is no part of the verdict. */
struct result_across {
    enum verdict verdict;
    const char *reason;
    double detectable;
    struct result_finding *findings;
    size_t finding_count;
};

struct result_production {
    double replicates;
    double cores;
    double coverage;
    struct function_share *gaps; /* hot in production, and not replayed */
    size_t gap_count;
    struct function_share *missed; /* not replayed, and edited */
    size_t missed_count;
    struct function_drift *drift; /* of the base build against production */
    size_t drift_count;
    struct result_across *across; /* may be NULL */
};

struct calibration_budget {
    double seconds;
    double detectable;
};

struct result_calibration {
    double noise; /* the standard deviation of one round's ratio */
    double resolution;
    struct calibration_budget *budgets;
    size_t budget_count;
};

/* A route that may run edited code, and that only the mixed rounds speak for. */
#define UNMEASURED_ROUTE_ALONE "route_alone"

struct unmeasured {
    const char *what; /* "writes", "route", "function" and so on */
    const char *name;
    const char *reason;
};

struct result {
    /* result_conclude() sets these. */
    enum verdict verdict;
    const char *reason; /* why it is inconclusive */
    double more_data;

    enum exit_code exit_code;
    bool is_warn_only;
    enum design design;
    const char *command;
    const char *service;
    const char *repeat;  /* the command that gives this result again */
    const char *skipped; /* why nothing was measured */
    double started;      /* in seconds since the epoch */

    bool did_not_build[SIDE_COUNT]; /* why a check that failed has no verdict */

    struct result_measure *measures; /* the first gives the total, and routes come last */
    size_t measure_count, measure_capacity;
    struct result_metric *metrics;
    size_t metric_count, metric_capacity;
    struct evidence metric_evidence; /* of all metrics together */
    struct decision *conditions;     /* what the statistics cannot know of the run */
    size_t condition_count, condition_capacity;
    struct result_finding *findings; /* most important first */
    size_t finding_count, finding_capacity;
    struct unmeasured *unmeasured;
    size_t unmeasured_count, unmeasured_capacity;
    struct result_dependency *dependencies;
    size_t dependency_count;
    struct strlist warnings;

    struct result_overview overview;
    bool has_run;
    struct run_summary run;
    struct baseline_summary baseline;
    struct result_production *production;   /* may be NULL */
    struct result_calibration *calibration; /* may be NULL */
    struct arena arena;
};

void result_init(struct result *result);
/* Also takes a zeroed result. */
void result_release(struct result *result);
#define AUTO_RESULT __attribute__((cleanup(result_release))) struct result

/* A finding of which nothing more is known yet. */
struct result_finding result_finding_new(enum finding_kind kind, const char *type,
                                         const char *measure);
/* The rise as a fraction of the whole service's cost. */
double result_finding_share(const struct result_finding *finding);
void result_add_finding(struct result *result, struct result_finding finding);
/* These two copy their text. */
void result_add_condition(struct result *result, struct decision condition);
void result_add_unmeasured(struct result *result, struct unmeasured unmeasured);
/* NULL if that type was not measured. */
const struct result_measure *result_find_measure(const struct result *result, const char *type);
/* NULL if that route was not measured alone. */
const struct result_measure *result_find_route(const struct result *result, const char *route);

/*
 * Sets the verdict from the decisions on the conditions, measures and metrics, and puts the
 * findings in order. Unless the verdict is a regression, no finding stays one.
 */
void result_conclude(struct result *result);
