/*
 * The file through which the allocation shim reports, one for each process image. The shim maps it
 * and only ever appends stacks and adds to their counts, so it can be read at any moment, and
 * outlives a process that is killed. Both sides are of one build, so the layout is private.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define ALLOC_FILE_SHIM_NAME "libprofduel-alloc.so"
#define ALLOC_FILE_FOLDER_VARIABLE "PROFDUEL_ALLOC_FOLDER"
/* In that folder: "PID-IMAGE.allocations", and its /proc/self/maps as "PID-IMAGE.maps". */
#define ALLOC_FILE_SUFFIX ".allocations"
#define ALLOC_FILE_MAPS_SUFFIX ".maps"

enum { ALLOC_FILE_DEEPEST_STACK = 96, ALLOC_FILE_MOST_STACKS = 1 << 16 };
/* The mean distance between samples, in bytes of small objects; the variable overrides it. */
enum { ALLOC_FILE_USUAL_PERIOD_BYTES = 128 * 1024 };
#define ALLOC_FILE_PERIOD_VARIABLE "PROFDUEL_ALLOC_PERIOD"

/* Bytes and objects are unbiased estimates, from the samples. */
struct alloc_file_counts {
    double bytes;
    double objects;
    double samples;
};

struct alloc_file_stack {
    struct alloc_file_counts allocated;
    struct alloc_file_counts freed;
    uint32_t depth;
    uint64_t addresses[ALLOC_FILE_DEEPEST_STACK]; /* return addresses, innermost first */
};

struct alloc_file_header {
    _Atomic uint32_t stack_count;
    uint32_t is_bypassed; /* the program has a malloc of its own */
    int64_t period_bytes;
    uint64_t lost_samples;
};

struct alloc_file {
    struct alloc_file_header header;
    struct alloc_file_stack stacks[ALLOC_FILE_MOST_STACKS];
};
