/*
 * Finds what changed in each route's calls to its dependencies.
 *
 * Both builds served the same requests from the same state, so most counts are equal request by
 * request, warm caches included. What varies by chance, such as a cache that expires by the clock,
 * favours neither side. So each change must pass a sign test over the route's pairs of requests,
 * which takes at least CALLS_LEAST_REQUESTS that show it. One pair of servers gives all the times,
 * and their luck cannot be told from a change, so a statement is slower only by a wide margin.
 */
#pragma once

#include "stats/model/call_counts.h"
#include "stats/model/comparison.h"

enum { CALLS_LEAST_REQUESTS = 10 };
#define NO_STATEMENT UINT32_MAX

enum call_change { CALLS_REPEATED, CALLS_SLOWER, CALLS_UNRECORDED, CALLS_ADDED, CALLS_REMOVED };
extern const char *const call_change_names[];

/* Of one statement, for each request of one route. */
struct call_usage {
    uint32_t route;
    uint32_t statement;
    double calls[SIDE_COUNT];
    double rows[SIDE_COUNT];
    double bytes[SIDE_COUNT];
    double duration_ns[SIDE_COUNT]; /* the fastest tenth where it was called, times that share */
};

struct call_finding {
    enum call_change change;
    bool fails;
    struct call_usage usage;
    struct call_usage replaced; /* the base's earlier form; its statement may be NO_STATEMENT */
    double cost_ns;             /* for each request, at production's latency */
    double route_ns;            /* the base's, likewise */
};

/* The statement as that side has it. */
uint32_t call_finding_statement(const struct call_finding *finding, enum side side);

struct call_comparison {
    struct decision decision;
    struct call_finding *findings; /* those that fail first, then by cost */
    size_t finding_count, finding_capacity;
    struct call_usage *usages; /* without what only runs in the background */
    size_t usage_count, usage_capacity;
    size_t *route_requests; /* by route: the pairs that could be compared */
};

/* `tolerance` is how far a route's latency may rise, as a fraction. */
void calls_compare(const struct call_counts *counts, double tolerance,
                   struct call_comparison *comparison);
void call_comparison_release(struct call_comparison *comparison);
