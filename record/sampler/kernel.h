/* The kernel's threads, settings and limits, as the native samplers need them. */
#pragma once

#include "util/proctree.h"

/* Appends the ids of the process's threads; none if it is gone. */
void kernel_list_threads(pid_t pid, struct pid_list *threads);
/* A number under /proc/sys/kernel, such as "perf_event_paranoid"; `fallback` if it is not there. */
long kernel_setting(const char *name, long fallback);
/* Raises our soft limit on open files, if that is needed and allowed, to leave room for more. */
void kernel_allow_open_files(size_t count);
/* As proctree_add_descendants(), but without a look at every process where the kernel allows. */
void kernel_add_descendants(struct pid_list *family);
