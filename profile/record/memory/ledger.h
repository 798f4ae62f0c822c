/*
 * The file through which the allocation shim reports, one for each process image. The shim maps it
 * and only ever appends stacks and adds to their counts, so it can be read at any moment, and
 * outlives a process that is killed. Both sides are of one build, so the layout is private.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define LEDGER_SHIM_NAME "libprofduel-alloc.so"
#define LEDGER_FOLDER_VARIABLE "PROFDUEL_ALLOC_FOLDER"
/* In that folder: "PID-IMAGE.ledger", and its /proc/self/maps as "PID-IMAGE.maps". */
#define LEDGER_SUFFIX ".ledger"
#define LEDGER_MAPS_SUFFIX ".maps"

enum { LEDGER_DEEPEST_STACK = 96, LEDGER_MOST_STACKS = 1 << 16 };
/* The mean distance between samples, in bytes of small objects; the variable overrides it. */
enum { LEDGER_USUAL_PERIOD_BYTES = 128 * 1024 };
#define LEDGER_PERIOD_VARIABLE "PROFDUEL_ALLOC_PERIOD"

/* Bytes and objects are unbiased estimates, from the samples. */
struct ledger_counts {
    double bytes;
    double objects;
    double samples;
};

struct ledger_stack {
    struct ledger_counts allocated;
    struct ledger_counts freed;
    uint32_t depth;
    uint64_t addresses[LEDGER_DEEPEST_STACK]; /* return addresses, innermost first */
};

struct ledger_header {
    _Atomic uint32_t stack_count;
    uint32_t is_bypassed; /* the program has a malloc of its own */
    int64_t period_bytes;
    uint64_t lost_samples;
};

struct ledger {
    struct ledger_header header;
    struct ledger_stack stacks[LEDGER_MOST_STACKS];
};
