/*
 * The calls that both builds made to their dependencies while they served the same requests, one
 * at a time. It holds no literal or parameter. A zeroed one is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/dataset.h"
#include "util/arena.h"
#include "util/strlist.h"

struct counted_dependency {
    const char *name;
    const char *kind;
};

struct counted_statement {
    uint32_t dependency;
    const char *text;
    const char *subject;    /* what an edited statement shares with its earlier form */
    uint32_t least_repeats; /* in one request, to be an N+1; 0 if it cannot be one */
    double latency_ns;      /* that production adds to each call */
    bool is_unrecorded[SIDE_COUNT];
    double idle_calls[SIDE_COUNT]; /* in `idle_ns` without a request */
    struct strlist plans[SIDE_COUNT];
};

/* The calls of one statement in one request, added up. */
struct statement_calls {
    uint32_t statement;
    double count;
    double rows;
    double bytes;
    double duration_ns;
};

struct served_request {
    int status;
    double latency_ns;
    double period_ns; /* until this side's next request; the calls are those of the period */
    struct statement_calls *calls;
    size_t call_count;
    /*
     * By dependency: its server's time in the period, or NaN if that runs elsewhere. The time of a
     * process that has ended is known only to the clock tick, so a value may be below 0.
     */
    double *cpu_ns;
};

struct counted_request {
    uint32_t route;
    struct served_request sides[SIDE_COUNT];
};

struct call_counts {
    struct counted_dependency *dependencies;
    size_t dependency_count, dependency_capacity;
    struct counted_statement *statements;
    size_t statement_count, statement_capacity;
    struct strlist routes;
    struct counted_request *requests;
    size_t request_count, request_capacity;
    double idle_ns;
    struct arena arena;
};

void call_counts_release(struct call_counts *counts);
