/*
 * The one table of measures. A row says what producers call a quantity, how it is tested, how
 * reports word it, and how `check` records it. A new measure is a row, and a sampler for its type.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "profile/dataset.h"
#include "profile/measure.h"

/* SUBJECT `verb` 20% `more`. */
struct measure_words {
    const char *noun;
    const char *verb;
    const char *more;
    const char *less;
    const char *meaning; /* NULL where it is plain */
    const char *counted; /* follows a bare count; may be NULL */
};

/* Rounds that record one type. Each has its own, so that one profiler cannot distort another. */
struct measure_pass {
    const char *key; /* the word of the config's `measure` key that asks for it; NULL: no pass */
    int weight;      /* its share of the budget */
    size_t most_rounds;
    int sample_bytes;    /* the mean distance between sampled allocations; 0 for other types */
    const char *runtime; /* NULL: any */
};

/* One number a round, such as a median, and its key in a recording's run.json. */
struct measure_statistic {
    const char *name;
    const char *key;
};

/* Lists end in NULL, or in a zeroed element, and may themselves be NULL. */
struct measure_type {
    const char *name;
    const char *unit;           /* NULL: any */
    const char *const *aliases; /* patterns for other types that are tested and worded alike */
    enum measure_family family;
    /* The family's sample types, best first. One with a "+" adds to the one before it. */
    const char *const *sources;

    bool is_time;      /* it delays requests */
    bool is_cpu;       /* so a profile without any has failed */
    bool is_level;     /* held at one moment, so not to be divided by requests */
    bool is_growth;    /* worked out from other profiles, so not made of samples */
    bool is_exact;     /* counted, so without the noise of sampling */
    double least_rise; /* that counts: for each request, or of a level */
    double least_tolerance;

    struct measure_words words;

    struct measure_pass pass;
    const char *folder;    /* of a recording, where its profiles are; NULL if it has none */
    bool is_optional;      /* tested only where those profiles have this very type */
    const char *growth_of; /* the type whose snapshots it is derived from */

    /* For a metric, which is plain numbers and no profile. */
    const struct measure_statistic *statistics;
    bool is_by_route;
    bool is_phase; /* of a process's life: the metric decides, and profiles only name a cause */
    double whole;  /* if not 0, a tolerance or a trailer's limit is a fraction of this */
    bool is_only_shown; /* it never fails a change */
};

/* Ends in a zeroed row. Of the measures in a recording, the first gives the result's total. */
extern const struct measure_type measure_types[];

/* `unit` may be NULL, for any. An unknown type gets a row with no name and no words. */
const struct measure_type *measure_type_find(const char *name, const char *unit);
const struct measure_type *measure_type_of(const struct dataset *dataset);
/* The measure that is derived from this one's snapshots, or NULL. */
const struct measure_type *measure_type_growth(const struct measure_type *type);
/* Refuses a word that the config's `measure` key does not take. */
int measure_type_check_key(const char *key, struct error *err);
