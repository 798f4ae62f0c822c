/*
 * One window of time off the CPU. The kernel times each wait at the scheduler's switches; which
 * stacks are idle is decided here, as for the other samplers (record/ptrace/wait_table.h).
 */
#pragma once

#include "record/ebpf/stacks.h"
#include "util/proctree.h"

struct ebpf_waits;

/* `program` and `stacks` must outlive it. Set even after a failure, to be freed. */
int ebpf_waits_start(struct ebpf_waits **waits, const struct ebpf_program *program,
                     struct ebpf_stacks *stacks, const struct pid_list *pids, bool ends_at_rest,
                     struct error *err);
void ebpf_waits_free(struct ebpf_waits *waits);

/* Asks /proc about the threads that wait in a new stack. Gives the time until it should again. */
int64_t ebpf_waits_classify(struct ebpf_waits *waits);
void ebpf_waits_take_thread(struct ebpf_waits *waits, const struct thread_record *record);

/* Call it while another thread still classifies. */
int ebpf_waits_stop(struct ebpf_waits *waits, struct error *err);
/* Once every record is taken: counts the waits that have not ended. */
void ebpf_waits_count_open(struct ebpf_waits *waits);
/* For each stack, with what the kernel has counted. */
void ebpf_waits_take_amount(struct ebpf_waits *waits, uint64_t hash,
                            const struct stack_amount *amount);
/* The caller owns it. */
struct profile *ebpf_waits_to_profile(struct ebpf_waits *waits, double scale);
