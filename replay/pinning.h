/*
 * Has both services take their turns on one CPU, with the load on the others. A sleeping thread
 * wakes up where it slept, so each side would keep a CPU for a whole round. A shared machine's CPUs
 * differ in speed, and a request costs less on the client's CPU than beside it.
 *
 * Only a thread that does most of its service's work is pinned, and only if each side has one. A
 * pool of workers spreads over the CPUs anyway, and pinning it would hide contention.
 */
#pragma once

#include "profile/dataset.h"
#include "record/sampler/thread_meter.h"
#include "replay/instance.h"
#include "util/affinity.h"

/* A zeroed one pins nothing. */
struct pinning {
    pid_t threads[SIDE_COUNT];
    int cpu;
};

/* Finds out who does the work, between its start and its finish. */
struct pinning_search {
    const struct instance *pair; /* NULL if there is nothing to pin */
    struct thread_meter meters[SIDE_COUNT];
    struct thread_meter uncounted[SIDE_COUNT]; /* such as a JIT's compilers */
    int64_t start_cpu_ns[SIDE_COUNT];
};

void pinning_search_start(struct pinning_search *search, const struct instance *instances,
                          size_t count);
/* Releases the search. */
struct pinning pinning_search_finish(struct pinning_search *search);

enum { PINNED_THREADS = SIDE_COUNT + 1 };

/* Pins all or none, with the calling thread as the load's. Gives the changes to restore. */
size_t pinning_apply(const struct pinning *pinning, struct affinity_change changes[PINNED_THREADS]);
