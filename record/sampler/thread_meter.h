/* The CPU time that a process tree's threads of certain names use between two moments. */
#pragma once

#include "util/proctree.h"

struct thread_time {
    pid_t id;
    int64_t run_ns;
};

struct thread_meter {
    const char *const *names;    /* patterns, ending in NULL; with none it reads 0 */
    struct thread_time *threads; /* as they were at the start */
    size_t count, capacity;
};

/* Forgets an earlier start. The kernel cuts a thread's name to 15 bytes. */
void thread_meter_start(struct thread_meter *meter, const char *const *names,
                        const struct pid_list *tree);
/* A thread that has ended since the start is not counted. */
int64_t thread_meter_read_ns(const struct thread_meter *meter, const struct pid_list *tree);
/* Of the threads that `ignored` did not start with, the one that used the most. Its id may be 0. */
struct thread_time thread_meter_busiest(const struct thread_meter *meter,
                                        const struct thread_meter *ignored,
                                        const struct pid_list *tree);
void thread_meter_release(struct thread_meter *meter);
