/*
 * Stops a thread for a moment to read its registers. It is traced only for that moment, so if we
 * die it simply runs on. All calls must come from one thread of ours. x86-64 only.
 */
#pragma once

#include <sys/types.h>

#include "record/unwind/machine.h"
#include "util/error.h"

struct tracee {
    pid_t thread;
    struct registers registers;
    bool is_in_system_call;
    int signal_number; /* that was on its way to the thread, and still must get there */
};

enum tracee_news { TRACEE_NONE_LEFT, TRACEE_NOT_YET, TRACEE_STOPPED };

/* Whether a child of ours could be traced. */
int tracee_probe(struct error *err);
/* Whether we may read and stop this process. */
int tracee_check_access(pid_t pid, struct error *err);

/* Asks the thread to stop. False if it is gone, or traced already. */
bool tracee_interrupt(pid_t thread);
/* Takes any thread that has stopped, without waiting. It must then be released. */
enum tracee_news tracee_collect(struct tracee *tracee);
void tracee_release(const struct tracee *tracee);
