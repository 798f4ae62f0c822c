/* What /proc tells of another process. One that is gone or hidden from us gives empty answers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/buffer.h"
#include "util/strlist.h"

/* Appends /proc/PID/NAME. */
void procfs_read(pid_t pid, const char *name, struct buffer *out);
/* The executable's name without its folder, or "". The caller frees it. */
char *procfs_program_name(pid_t pid);
/* A variable of the environment that it started with, or NULL. The caller frees it. */
char *procfs_variable(pid_t pid, const char *name);
/* 0 if unknown. */
pid_t procfs_parent(pid_t pid);
/* Its pid as it sees it, which differs in a container. */
pid_t procfs_inner_pid(pid_t pid);
/* CPU time in the kernel, its reaped children's too, to the clock tick. */
int64_t procfs_system_ns(pid_t pid);
/* Whether it has a handler for the signal, which would otherwise end it. */
bool procfs_catches(pid_t pid, int signal_number);
/* Adds the TCP ports that it listens on, in decimal. */
void procfs_listening_ports(pid_t pid, struct strlist *ports);
/* Our path to the file that it knows as /tmp/NAME. The caller frees it. */
char *procfs_tmp_path(pid_t pid, const char *name);
