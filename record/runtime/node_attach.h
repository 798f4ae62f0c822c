/* Runs code in a Node process that started without our agent. */
#pragma once

#include <sys/types.h>

#include "util/error.h"
#include "util/strlist.h"

enum node_moment {
    NODE_BETWEEN_TASKS,
    NODE_AT_ONCE, /* in the middle of whatever JavaScript is running */
};

/*
 * Has the process open its inspector (SIGUSR1), evaluate `source`, in which `require` works, and
 * close the inspector again unless it was started with one. Working files go in `folder`.
 * `known_ports` are those of its whole family before the first signal, which a cluster passes on.
 */
int node_attach(pid_t pid, const struct strlist *known_ports, const char *source,
                enum node_moment moment, const char *folder, struct error *err);
