/* Tells a thread that is held up in its work from one that is waiting for work. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "util/intern.h"

enum { SYSTEM_CALL_ARGUMENTS = 6, NO_SYSTEM_CALL = -1, SYSCALL_TEXT_SIZE = 256 };

enum wait_kind {
    WAIT_IDLE,
    WAIT_IN_DOUBT, /* handlers and idle threads both make such calls */
    WAIT_HOLDS_UP,
};

struct wait {
    long call; /* NO_SYSTEM_CALL in a page fault */
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
    uint64_t sp, pc;
};

/* What is known of sockets, by inode. A zeroed one is ready. */
struct socket_roles {
    struct intern_table seen;
    struct intern_table outgoing, accepted; /* of TCP */
};

/* Reads the text of /proc/PID/syscall. False for a thread that is running. */
bool wait_parse(struct wait *wait, const char *text);
/* The same, from the thread itself. */
bool wait_read(struct wait *wait, pid_t thread);
enum wait_kind wait_classify(const struct wait *wait, pid_t pid, struct socket_roles *sockets);
/* Whether the call goes on unharmed after a stop. A write would return short. */
bool wait_survives_stop(const struct wait *wait);
/* After a stop, ours too, a timed wait goes on in a call that no longer tells what it was. */
bool wait_is_resumed(const struct wait *wait);
void socket_roles_release(struct socket_roles *sockets);
