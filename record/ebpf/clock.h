/*
 * The CPU-clock events that run the sampling program. A thread's own clock first fires after a
 * whole period, and so never in a process that lives for less. A CPU's clock has no such gap, but
 * interrupts whatever runs there, which at a high rate would slow the whole machine.
 */
#pragma once

#include "record/ebpf/program.h"
#include "util/proctree.h"

/* A zeroed one is stopped. */
struct ebpf_clock {
    int *fds;
    size_t count, capacity;
};

/*
 * Takes the clocks of the threads in `pids` if the period is short, and else those of all CPUs.
 * `pids` may be empty. Stop it after a failure too.
 */
int ebpf_clock_start(struct ebpf_clock *clock, const struct ebpf_program *program,
                     const struct pid_list *pids, int64_t period_ns, struct error *err);
void ebpf_clock_stop(struct ebpf_clock *clock);
