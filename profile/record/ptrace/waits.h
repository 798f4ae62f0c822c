/* Tells a thread that is held up in its work from one that is waiting for work. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "util/intern.h"

enum { SYSTEM_CALL_ARGUMENTS = 6, NO_SYSTEM_CALL = -1 };

struct wait {
    long call; /* NO_SYSTEM_CALL in a page fault */
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
    uint64_t sp, pc;
};

/* What is known of sockets, by inode. A zeroed one is ready. */
struct socket_roles {
    struct intern_table seen;
    struct intern_table outgoing;
};

/* Reads the text of /proc/PID/syscall. False for a thread that is running. */
bool wait_parse(struct wait *wait, const char *text);
bool wait_is_idle(const struct wait *wait, pid_t pid, struct socket_roles *sockets);
/* Whether the call goes on unharmed after a stop. A write would return short. */
bool wait_survives_stop(const struct wait *wait);
/* For idle waits that the system call does not give away. */
bool function_waits_for_work(const char *name);
void socket_roles_release(struct socket_roles *sockets);
