/* The kernel's threads, settings and limits, as the native samplers need them. */
#pragma once

#include "util/proctree.h"

struct cpu_list {
    int *numbers; /* the caller frees them */
    size_t count, capacity;
};

/* A virtual machine may have room for far more CPUs than it has. */
void kernel_list_online_cpus(struct cpu_list *cpus);
/* Appends the ids of the process's threads; none if it is gone. */
void kernel_list_threads(pid_t pid, struct pid_list *threads);
/* A number under /proc/sys/kernel, such as "perf_event_paranoid"; `fallback` if it is not there. */
long kernel_setting(const char *name, long fallback);
/* Raises our soft limit on open files, if that is needed and allowed, to leave room for more. */
void kernel_allow_open_files(size_t count);
/* As proctree_add_descendants(), but without a look at every process where the kernel allows. */
void kernel_add_descendants(struct pid_list *tree);
/* Whether kernel_add_children() works here. */
bool kernel_lists_children(void);
void kernel_add_children(pid_t pid, pid_t thread, struct pid_list *tree);
/* Returns how many bytes it got. */
size_t kernel_read_memory(pid_t pid, uint64_t address, void *out, size_t size);
