/*
 * Lets two commands take turns: one is stopped while the other runs, so that the machine's drift
 * falls on both alike. The signals go to the process group that the command leads.
 */
#pragma once

#include "util/clock.h"
#include "util/process.h"

#define TIME_SLICE_NS (10 * NS_PER_MS)

void time_slice_pause(const struct process *process);
/* Runs the command for one slice, and tells whether it ended. */
bool time_slice_run(struct process *process, bool pauses_after);
