/*
 * Uprobes on the allocator of some running processes. Every call traps into the kernel, whether it
 * is sampled or not. A process that starts later has no probes.
 */
#pragma once

#include "profile/profile.h"
#include "record/ebpf/program.h"
#include "record/symbols/cache.h"
#include "util/proctree.h"

/* On average. */
enum { EBPF_BYTES_PER_SAMPLE = 64 * 1024 };

/* A zeroed one has no probes. */
struct ebpf_allocations {
    const struct ebpf_program *program;
    struct bpf_link **links;
    size_t count, capacity;
};

/* Fails if none of the processes has a malloc(). Stop it after a failure too. */
int ebpf_allocations_start(struct ebpf_allocations *allocations, const struct ebpf_program *program,
                           struct symbol_cache *symbols, const struct pid_list *pids,
                           struct error *err);
void ebpf_allocations_stop(struct ebpf_allocations *allocations);
/* Turns a profile of samples and weights into one of allocated bytes. */
void ebpf_allocations_describe(struct profile *profile);
