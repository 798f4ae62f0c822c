/*
 * Two sides' profiles of one type, made comparable: each function has one number whatever its
 * producer called it, profiler frames and idle time are gone, and values share one unit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/error.h"
#include "util/strlist.h"

enum side { SIDE_BASELINE, SIDE_CANDIDATE, SIDE_COUNT };

/* Deeper stacks keep their leaf end. */
#define DATASET_MAX_DEPTH 1024

enum function_kind {
    FUNCTION_NAMED,
    FUNCTION_UNNAMED, /* only a module or an address is known */
    FUNCTION_KERNEL,  /* PROFILE_KERNEL_FRAME; once it occurs, named kernel frames too */
    FUNCTION_CUT,     /* PROFILE_CUT_FRAME, or a store's "other" node */
};

struct dataset_function {
    const char *name;   /* cleaned and demangled; may repeat, with another file or line */
    const char *file;   /* the candidate's where it knows one; "" if unknown */
    const char *module; /* "" if unknown */
    uint32_t start_line;
    enum function_kind kind;
};

/* A stack is the number of its leaf node. Node 0 is the empty stack; parents precede children. */
struct dataset_node {
    uint32_t parent;
    uint32_t function;
};

struct dataset_cost {
    uint32_t stack;
    uint32_t label; /* into `label_values` */
    double value;
};

/* One process start, instance or production window: a file, or a folder of one process's files. */
struct replicate {
    const char *name;
    struct dataset_cost *costs; /* a stack may occur more than once */
    size_t cost_count;
    double total;
    double samples;   /* behind `total`: as counted, else a lower bound from the values, else 0 */
    double unsampled; /* the part of `total` that came from accounting, with no samples behind it */
    double requests;  /* 0 if unknown */
    int64_t duration_ns;  /* 0 if unknown */
    const char *sampler;  /* NULL if unknown */
    const char *instance; /* NULL if unknown */
};

struct dataset {
    const char *type;
    const char *unit;
    struct dataset_function *functions;
    size_t function_count;
    struct dataset_node *nodes;
    size_t stack_count;        /* of nodes */
    const char **label_values; /* of `by_label`; the first is "", for samples without it */
    size_t label_value_count;
    struct replicate *replicates[SIDE_COUNT]; /* in name order */
    size_t replicate_count[SIDE_COUNT];
    /* Some profiles hold bare counts and others time: only shares compare, never totals. */
    bool has_mixed_units;
    /* The sides look like different programs, or one lacks names: say so instead of judging. */
    bool shares_few_functions;
    double shared_cost[SIDE_COUNT]; /* the fraction spent in functions that both sides have */
    struct strlist warnings;
    struct dataset_storage *storage;
};

/* What to take from each profile. A zeroed selection takes everything of the most fitting type. */
struct selection {
    const char *type;       /* a sample type, or one of cpu, alloc, heap, waiting */
    struct strlist where;   /* label, value, label, value...: all must match */
    struct strlist focus;   /* patterns: keep only stacks with such a function */
    struct strlist ignore;  /* patterns: drop stacks with such a function */
    struct strlist renames; /* pattern, new name, pattern, new name... */
    const char *by_label;
    bool is_raw; /* names, frames and units stay as the files have them */
};

/* Writes a stack's functions, root first, and returns how many there are. */
size_t dataset_stack(const struct dataset *dataset, uint32_t stack,
                     uint32_t functions[DATASET_MAX_DEPTH]);

/* The name that a dataset gives to a profile's function, before any rename. The caller frees it. */
char *function_display_name(const struct profile_function *function);
