/*
 * Tells a command from what starts it: our own forked copy, and the `sh -c` that a replay puts in
 * front. A sampler that begins before the exec sees both, and leaves their stacks out.
 */
#pragma once

#include "record/sampler/sampler.h"
#include "util/intern.h"

/* A zeroed one has no processes. */
struct launcher {
    struct intern_table pids;
    int *execs_left; /* by the number of the pid: until the process runs the command itself */
    size_t capacity;
};

/* How many execs lie between a window's begin and the command. 0 if it is already running. */
int launcher_count_execs(const struct record_settings *settings);
void launcher_init(struct launcher *launcher, const struct pid_list *pids, int execs);
void launcher_release(struct launcher *launcher);

/* For a sampler that is told of every fork and exec. */
void launcher_note_fork(struct launcher *launcher, pid_t parent, pid_t child);
void launcher_note_exec(struct launcher *launcher, pid_t pid);
bool launcher_has(const struct launcher *launcher, pid_t pid);
/* For one that is not: the same answer from /proc, for the first processes and their children. */
bool launcher_is_running_in(const struct launcher *launcher, pid_t pid);
