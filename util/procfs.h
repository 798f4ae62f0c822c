/* What /proc tells of another process. One that is gone or hidden from us gives empty answers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/buffer.h"
#include "util/strlist.h"

/* From a process's or a thread's `stat` file. Times are exact to the clock tick. */
struct procfs_stat {
    char state; /* 'R', 'S', 'Z'... */
    pid_t parent;
    int cpu; /* that it ran on last */
    int64_t threads;
    int64_t system_ns;
    int64_t reaped_user_ns; /* of the children that it has waited for */
    int64_t reaped_system_ns;
};

/* False if the text ends before the state. Later fields that it lacks are 0. */
bool procfs_parse_stat(struct procfs_stat *stat, const char *text);
bool procfs_read_stat(struct procfs_stat *stat, pid_t pid);

/* Appends /proc/PID/NAME. */
void procfs_read(pid_t pid, const char *name, struct buffer *out);
/* The executable's name without its folder, or "". The caller frees it. */
char *procfs_program_name(pid_t pid);
/* A variable of the environment that it started with, or NULL. The caller frees it. */
char *procfs_variable(pid_t pid, const char *name);
/* The same in the contents of its `environ` file. Borrowed. */
const char *procfs_find_variable(const struct buffer *entries, const char *name);
/* Whether it is there, but we lack the right to read its environment or its files. */
bool procfs_is_hidden(pid_t pid);
/* 0 if unknown. */
pid_t procfs_parent(pid_t pid);
/* Its pid as it sees it, which differs in a container. */
pid_t procfs_inner_pid(pid_t pid);
int64_t procfs_resident_bytes(pid_t pid);
int64_t procfs_peak_resident_bytes(pid_t pid);
/* Whether it has a handler for the signal, which would otherwise end it. */
bool procfs_catches(pid_t pid, int signal_number);
/* Adds what each descriptor leads to: a path, or the like of "socket:[123]". False if hidden. */
bool procfs_list_open_files(pid_t pid, struct strlist *targets);
/* Our path to the file that it knows as /tmp/NAME. The caller frees it. */
char *procfs_tmp_path(pid_t pid, const char *name);
