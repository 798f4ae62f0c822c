/* Trees of running processes, and what the kernel has charged to them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"

struct pid_list {
    pid_t *pids;
    size_t count;
    size_t capacity;
};

/* Adds the pid unless the list has it. */
void pid_list_add(struct pid_list *list, pid_t pid);
/* Adds the pids in a text, separated by commas or white space. Each must be running. */
int pid_list_parse(struct pid_list *list, const char *text, struct error *err);
bool pid_list_has(const struct pid_list *list, pid_t pid);
void pid_list_release(struct pid_list *list);

#define AUTO_PID_LIST __attribute__((cleanup(pid_list_release))) struct pid_list

/* Adds every descendant of the listed processes, those that await reaping too. */
void proctree_add_descendants(struct pid_list *list);
/* Whether the process exists and has not ended. */
bool proctree_is_alive(pid_t pid);
/* CPU time of one process's threads, user and kernel, to the nanosecond; 0 if it is gone. */
int64_t proctree_own_cpu_ns(pid_t pid);
/* The sum over the list, plus the children that they have reaped (to the clock tick). */
int64_t proctree_cpu_ns(const struct pid_list *list);
/* The sum of each listed process's highest resident size. */
int64_t proctree_peak_resident_bytes(const struct pid_list *list);
