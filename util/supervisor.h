/* The forked half of util/process.c, and the messages between the two. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum supervisor_event {
    SUPERVISOR_FORKED,      /* value: the first process's pid, or minus errno */
    SUPERVISOR_EXECUTED,    /* value: 0 or errno */
    SUPERVISOR_FIRST_ENDED, /* value: its wait status */
    SUPERVISOR_TREE_ENDED,  /* value: the process tree's CPU time in nanoseconds */
};

struct supervisor_message {
    int64_t event;
    int64_t value;
};

struct supervisor_job {
    const char *program;
    char *const *argv;
    char *const *environment;
    const char *folder;
    int standard_fds[3]; /* -1 keeps ours */
    int link;            /* a packet socket: one byte starts the exec, and closing it kills */
};

_Noreturn void supervisor_main(const struct supervisor_job *job);
