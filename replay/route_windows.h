/*
 * Windows whose turns hold one route alone. They follow a round's mixed window, in the same
 * processes, and give that route's CPU and profile with any sampler and without labels.
 */
#pragma once

#include "replay/load/route_requests.h"
#include "replay/turns.h"

struct route_window {
    struct route_requests requests;
    struct round_result results[SIDE_COUNT]; /* with one profile each, if it was played */
    int64_t elapsed_ns;
    /* The first part of a round sets these, and a second repeats them. */
    size_t warmup_requests;
    size_t window_requests;
    size_t turn_requests;
};

/* For one round. A zeroed one is empty. */
struct route_windows {
    struct route_window *items;
    size_t count;
    size_t capacity;
    /* Together they take this part of the round's measuring time from the mixed window. */
    double share;
    /* Without a share, each gives a rough profile, and none begins after this time. */
    int64_t limit_ns;
    bool has_failed; /* in one of them, which ended the round; those before it are whole */
};

void route_windows_add(struct route_windows *windows, const struct request_list *list,
                       uint32_t route);
void route_windows_release(struct route_windows *windows);

/* The builds that run now, and what the round has planned for them. */
struct route_stage {
    struct turns turns;
    struct round_result *const *mixed; /* by instance */
    enum side first_side;              /* of the first instance */
    bool is_repeat;                    /* of what the other build was played */
    bool whole_seconds;                /* the profiler takes no other durations */
    int64_t mixed_ns;                  /* the length of the mixed window */
};

int route_windows_play(struct route_windows *windows, const struct route_stage *stage,
                       struct error *err);

/* Whether both builds answered alike, mostly without errors, and used CPU to do so. */
bool route_window_is_usable(const struct route_window *window, const struct workload *workload);
/* For each request of the route. The window is usable. */
double route_window_cpu_ns(const struct route_window *window, enum side side);
