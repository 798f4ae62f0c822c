/*
 * How a budget becomes rounds, windows and turns, from what starts and requests were measured to
 * cost. Arithmetic only: the caller reads the clock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With fewer pairs of processes, their differences cannot be told from a change. */
#define BUDGET_LEAST_ROUNDS 5

struct warmup {
    int64_t least_requests; /* that the runtime needs, at a fraction of a millisecond each */
    int64_t limit_ns;       /* for the search */
    bool is_known; /* set by the first round, which searches until CPU per request is flat */
    bool is_flat;
    /* If not 0, the search ends after this time at the latest, and that counts as flat. */
    int64_t cut_ns;
    bool is_cut; /* at that time */
    size_t requests;
};

struct budget {
    int64_t budget_ns;
    int64_t deadline_ns;
    int64_t overtime_ns; /* that was added to the deadline, for more rounds of the same length */
    bool is_strict;      /* else the least number of rounds is run whatever it takes */
    size_t most_rounds;
    bool varies_by_start; /* so more rounds tell more than longer ones */
    size_t windows;       /* in each round, all of the same number of requests */
    bool whole_seconds;   /* the profiler takes no other durations */
    /* If not 0, a window has this many requests, or as many as `window_limit_ns` allows. */
    size_t window_requests;
    int64_t window_limit_ns;
    size_t turn_requests;
    struct warmup warmup;

    size_t rounds_done;
    size_t position; /* in the workload, where the next round starts */
    size_t last_window_requests;
    int64_t stopping_ns; /* what the last round needed after its windows */
};

/* Requests that keep one build busy for a few milliseconds, and every connection in use. */
size_t budget_turn_requests(double request_ns, size_t connections);
/* Enough samples to be precise at this budget, and no more, since each slows the service. */
int64_t budget_rate_hz(int64_t budget_ns, double busy_cores);
/* After samples were lost. */
int64_t budget_lower_rate_hz(int64_t rate_hz);
/* How long this round may measure, given what it took to get there. */
int64_t budget_measuring_ns(const struct budget *budget, int64_t overhead_ns, int64_t now_ns);
/* Whether to start another round like the last one. */
bool budget_has_room(const struct budget *budget, int64_t last_round_ns, int64_t now_ns);
