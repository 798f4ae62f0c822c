/* What each word of the `measure` key records, and what is then tested. Both tables end in zeroes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Rounds of one profile type. Each has its own, so that one profiler cannot distort another. */
struct survey {
    const char *measure;
    const char *type;        /* to record */
    const char *part;        /* of the recording; NULL keeps only the growth */
    const char *growth_part; /* set for snapshots: several are taken, and their growth goes here */
    const char *runtime;     /* NULL: any */
    int sample_bytes;        /* the mean distance between sampled allocations; 0 for other types */
    size_t most_rounds;
    int weight; /* its share of the budget */
};

struct question {
    const char *part;
    const char *type;
    const char *held_type; /* for a growth: of the snapshots behind it */
    bool is_optional;      /* asked only where the profiles have that very type */
};

extern const struct survey surveys[];
extern const struct question questions[];
