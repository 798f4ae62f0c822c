/*
 * Rounds in which the command itself is the workload. Two commands take turns too: one is
 * stopped while the other runs, so that the machine's drift falls on both alike.
 */
#pragma once

#include "replay/instance.h"

/* Records each held instance from its exec to its end, which must be exit code 0. */
int plain_commands_run(struct instance *instances, size_t count, struct error *err);
/* Fails if a command that has run for that long is past the context's limit. */
int plain_command_check_time(const struct instance *instance, int64_t running_ns,
                             struct error *err);
/* Fails unless the instance's command, which has ended, exited 0. */
int plain_command_check_end(const struct instance *instance, struct error *err);
