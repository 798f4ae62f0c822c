/* What goes into a comparison of two sides, and what comes out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/dataset.h"
#include "stats/model/design.h"
#include "util/arena.h"

#define NO_FUNCTION UINT32_MAX

enum cost_measure { MEASURE_SELF, MEASURE_INCLUSIVE, MEASURE_TOTAL };
/* The measures that a function has. */
#define FUNCTION_MEASURES 2
/* In order of importance. */
enum finding_kind {
    FINDING_REGRESSION,
    FINDING_ACCEPTED,
    FINDING_SUSPECT,
    FINDING_IMPROVEMENT,
    FINDING_MOVED,
};

/* By their enums; each ends in NULL. */
extern const char *const cost_measure_names[];
extern const char *const finding_kind_names[];

/* How far the functions that match may rise, as a fraction of their own cost. */
struct limit {
    const char *pattern; /* NULL: the service's total */
    double limit;
    const char *reason;
};

struct policy {
    double tolerance;       /* of a function's own cost */
    double floor;           /* of the service's cost: a function's smaller rise never counts */
    double total_tolerance; /* of the service's cost */
    double latency_tolerance;
    double route_tolerance;         /* of a route's CPU, for edited code in a route played alone */
    double resolution;              /* the rise of the service that a pass rules out */
    const struct limit *tolerances; /* the first that matches replaces `tolerance` */
    size_t tolerance_count;
    const struct limit *accepts;
    size_t accept_count;
};

struct policy policy_default(enum design design);

/* A function's cost, or with NO_FUNCTION and MEASURE_TOTAL the service's. */
struct subject {
    uint32_t function;
    enum cost_measure measure;
};

#define SERVICE ((struct subject){NO_FUNCTION, MEASURE_TOTAL})

enum function_origin { ORIGIN_UNKNOWN, ORIGIN_OWN, ORIGIN_LIBRARY };
/* How near the change comes to a function. */
enum edit_scope {
    EDIT_NONE,
    EDIT_FILE,         /* other functions in its file */
    EDIT_DECLARATIONS, /* constants, macros or types in its file */
    EDIT_FUNCTION,
};
/* A native function's instructions in the candidate, against the base's. */
enum code_change { CODE_UNKNOWN, CODE_SAME, CODE_MOVED, CODE_DIFFERS };

struct function_facts {
    enum function_origin origin;
    enum edit_scope edit;
    enum code_change code;
};

struct comparison_input {
    enum design design;
    const struct dataset *dataset;
    const struct policy *policy;
    double alarm_rate;                  /* the part of FALSE_ALARM_RATE that it may spend */
    const struct function_facts *facts; /* by function */
    bool has_edits;                     /* the facts say which functions the change edits */
    const struct dataset *counts;       /* NULL, or both sides' exact counts of instructions */
    bool edits_never_ran;               /* the counts cover a whole life, and have no edited code */
    const struct dataset *soak;         /* NULL, or for a leak: one long life's snapshots */
    /* NULL, or each function's share of production's cost, by measure. */
    const double (*production_shares)[FUNCTION_MEASURES];
    /* NULL, or the only functions to test, by name; "" stands for the total. */
    const struct strlist *only;
    /* If the profiles are of one route alone, its part of the service's cost; else 0. */
    double route_share;
    double miss_rate;      /* of a rise of the resolution passing at this look; 0: the usual 2.5% */
    bool is_same_code;     /* on both sides, so that nothing was renamed */
    bool is_decision_only; /* leaves attribution out, and so the findings */
    bool wants_overview;   /* the table of functions and the flame graph */
};

/* Costs are in the dataset's unit for each of the comparison's `per`. Intervals are 95%. */
struct estimate {
    double baseline, candidate;
    double change, low, high; /* fractions of the baseline; NaN where that is zero */
    double rise_low, rise_high;
};

struct callee {
    uint32_t function;
    double rise;
    enum function_origin origin;
};

struct label_cost {
    uint32_t label;
    struct estimate estimate;
};

struct finding {
    enum finding_kind kind;
    struct subject subject;
    uint32_t label; /* the one value in which it was found, or 0 */
    struct estimate estimate;
    double q;              /* the p-value, adjusted for all tests of the report; NaN if untested */
    uint32_t moved_from;   /* or NO_FUNCTION */
    const char *reason;    /* may be NULL */
    const char *exemption; /* the name of the one that keeps this rise from failing, or NULL */
    struct function_facts facts;
    bool wants_confirming; /* a suspect that fresh rounds could settle */
    const uint32_t *path;  /* root first */
    size_t path_length;
    const struct callee *callees; /* where the rise lands, largest first */
    size_t callee_count;
    const struct label_cost *label_costs;
    size_t label_cost_count;
    const double *rounds[SIDE_COUNT]; /* as many as the comparison has replicates */
};

struct function_row {
    uint32_t function;
    struct estimate estimates[FUNCTION_MEASURES];
    bool is_significant[FUNCTION_MEASURES];
};

struct flame_entry {
    int32_t parent; /* -1 for a root */
    uint32_t function;
    double self[SIDE_COUNT];
};

/* In rising order of gravity. */
enum decision_kind {
    DECISION_CLEARED,
    DECISION_UNDERPOWERED, /* too little data to rule a rise out */
    DECISION_DOUBTFUL,     /* a rise that can be neither failed nor excused */
    DECISION_REGRESSED,
    DECISION_INVALID, /* the run cannot be trusted, even where it shows a regression */
};

/* What one body of evidence says. Only decide_verdict() makes a verdict of it. */
struct decision {
    enum decision_kind kind;
    const char *reason; /* unless it is cleared or regressed */
    double more_data;   /* the factor that would settle it, or NaN */
};

struct comparison {
    struct decision decision;
    bool may_stop;           /* more rounds of this kind would not change the decision */
    bool wants_counts;       /* counts of instructions could change it */
    struct strlist suspects; /* that fresh rounds could settle, as an input's `only` */
    const char *per;         /* "request", "round", "process" or "share" */
    size_t replicates[SIDE_COUNT];
    double samples[SIDE_COUNT];
    double cost[SIDE_COUNT]; /* the service's */
    bool has_total;
    struct estimate total;
    double detectable;        /* the rise of the service that four runs in five would catch */
    double resolution;        /* the policy's, or wider for a type that is noisy by nature */
    double allowed;           /* the cost that was accepted or tolerated */
    bool *accept_used;        /* for each of the policy's accepts */
    struct finding *findings; /* most important first */
    size_t finding_count, finding_capacity;
    struct function_row *functions; /* the most expensive, first */
    size_t function_count;
    struct flame_entry *flame; /* parents first */
    size_t flame_count;
    struct strlist warnings;
    struct arena arena;
};
