/*
 * The kernel's side of sampling: a CPU-clock event for each thread on each CPU, which new threads
 * and children inherit, and one ring for each CPU. Closing them leaves no trace in the target.
 */
#pragma once

#include "record/perf/decoder.h"
#include "util/error.h"
#include "util/proctree.h"

struct perf_events;

/* Whether we may sample at all, and may lock the memory for it. The hint names the setting at
 * fault. */
int perf_events_probe(struct error *err);
/* Whether samples are also taken while the kernel works for a thread. */
bool perf_events_see_kernel(void);
/* For that rate, or the highest that the kernel allows. */
int64_t perf_events_period_ns(int64_t rate_hz);

/* In place of a period: a sample at each context switch, which takes perf_events_see_kernel(). */
#define PERF_EVERY_SWITCH 0

/* How much of the stack goes with each sample. Beyond it, only frame pointers lead on. */
enum stack_copy { STACK_COPY_LONG, STACK_COPY_SHORT };

/* They start switched off. */
int perf_events_new(struct perf_events **events, const struct pid_list *pids, int64_t period_ns,
                    enum stack_copy copy, struct error *err);
/* For all processes in and below the open folders of cgroup v2. Takes CAP_PERFMON and Linux 5.7. */
int perf_events_new_for_cgroups(struct perf_events **events, const int *cgroup_fds, size_t count,
                                int64_t period_ns, struct error *err);
void perf_events_free(struct perf_events *events);
void perf_events_switch(struct perf_events *events, bool on);

/* Sleeps until a ring has filled somewhat. False once `stop_fd` is readable. */
bool perf_events_wait(struct perf_events *events, int stop_fd);
/* Hands over what all the rings hold, in order of time. */
void perf_events_drain(struct perf_events *events, struct decoder *decoder);
