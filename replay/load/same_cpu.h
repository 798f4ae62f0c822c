/*
 * Has a command take its turn on the CPUs where the other side just ran. A stopped thread wakes up
 * where it slept, and a shared machine's CPUs differ in speed by a tenth and more, so two commands
 * that each keep a CPU would differ by as much. Nothing stays pinned.
 */
#pragma once

#include "util/process.h"

enum { MOST_RUNNING_THREADS = 16 };

/* The threads that were at work when a turn ended. A zeroed list is empty. */
struct running_threads {
    pid_t ids[MOST_RUNNING_THREADS];
    int cpus[MOST_RUNNING_THREADS];
    size_t count;
};

/* `tree` keeps the command's processes from one call to the next. */
void running_threads_note(struct running_threads *threads, const struct process *process,
                          struct pid_list *tree);
/* Continues the process group, with its `own` threads on the CPUs of the `other` side's. */
void same_cpu_continue(const struct process *process, const struct running_threads *own,
                       const struct running_threads *other);
