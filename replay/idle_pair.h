/*
 * The pair of processes that lives through a whole run, so that a job which fires later than a
 * round lasts is still seen. They are the first round's, which are left idle and not stopped.
 */
#pragma once

#include "profile/dataset.h"
#include "replay/cpu_meter.h"

struct idle_reading {
    int64_t age_ns;  /* since the pair was launched */
    int64_t idle_ns; /* since its last request */
    int64_t cpu_ns[SIDE_COUNT];
};

/* A zeroed one keeps the first pair that is offered. */
struct idle_pair {
    const char *obstacle; /* why no pair is kept, or no longer; or NULL */
    bool is_kept;
    struct instance instances[SIDE_COUNT];
    struct cpu_meter meters[SIDE_COUNT];
    int64_t kept_ns;
    int64_t resident_bytes; /* of both sides */
    struct idle_reading *readings;
    size_t reading_count, reading_capacity;
};

/* Whether to keep these two. If so, finish their round without stopping them. `pair` may be NULL.
 */
bool idle_pair_wants(struct idle_pair *pair, const struct instance instances[SIDE_COUNT]);
/* Takes the instances over, and zeroes them. The base's comes first. */
void idle_pair_keep(struct idle_pair *pair, struct instance *base, struct instance *candidate);
/* Adds a reading, if a pair is kept. `pair` may be NULL. */
void idle_pair_read(struct idle_pair *pair);
/*
 * After a start has failed. If it was the first beside the pair, a lock or a port of the build's
 * own may be the cause: the pair is then stopped, and the result says to try again.
 */
bool idle_pair_give_way(struct idle_pair *pair, const struct error *failure);
/* Whether the machine's memory holds so many more pairs like it. */
bool idle_pair_has_room(const struct idle_pair *pair, size_t pairs);
/* Keeps the readings. */
void idle_pair_stop(struct idle_pair *pair, const char *obstacle);
void idle_pair_release(struct idle_pair *pair);
