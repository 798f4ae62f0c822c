/* Narrows the CPUs that a thread may run on, for a while. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

struct affinity_change {
    pid_t id; /* 0 is the calling thread */
    cpu_set_t allowed;
};

/* False, with nothing changed, if the thread is not ours or may use none of the wanted CPUs. */
bool affinity_narrow(struct affinity_change *change, pid_t id, const cpu_set_t *wanted);
void affinity_restore(const struct affinity_change *changes, size_t count);
