/*
 * The samplers of machine code. They need pids, and nothing in the service's environment. `end`
 * gives the window's profile, and names generated code from the /tmp/perf-PID.map of that moment.
 */
#pragma once

#include "record/sampler/sampler.h"

/* CPU time by perf_event_open, in all threads and children. */
extern const struct sampler perf_sampler;
/* The same without any privilege, by stopping threads for a moment. */
extern const struct sampler ptrace_sampler;
/* CPU time, waits or allocations, by BPF programs that unwind and count in the kernel. */
extern const struct sampler ebpf_sampler;
/* Time off the CPU, without waits for work. Its types are samples/count and waiting/nanoseconds. */
extern const struct sampler switch_sampler;
/* The same without any privilege, by looking at /proc. */
extern const struct sampler waiting_sampler;
/* No sampler in fact: it counts every instruction. Its one type is instructions/count. */
extern const struct sampler callgrind_sampler;
