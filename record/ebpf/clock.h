/*
 * The CPU-clock events that run the sampling program, one for each CPU. A thread's own clock would
 * first fire after a whole period, and so never in a process that lives for a moment.
 */
#pragma once

#include "record/ebpf/program.h"

/* A zeroed one is stopped. */
struct ebpf_clock {
    int *fds;
    size_t count, capacity;
};

/* Stop it after a failure too. */
int ebpf_clock_start(struct ebpf_clock *clock, const struct ebpf_program *program,
                     int64_t period_ns, struct error *err);
void ebpf_clock_stop(struct ebpf_clock *clock);
