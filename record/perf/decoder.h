/* Reads perf records, given in order of time: follows the mappings, and counts the samples. */
#pragma once

#include <linux/perf_event.h>

#include "record/sampler/launcher.h"
#include "record/stack/stack_counts.h"

/* Each record has its time at this offset if it is a sample, and else in its last word. */
enum { SAMPLE_TIME_OFFSET = 16 };

/* Gets the samples of context switches, in place of the counts. */
struct switch_listener {
    void (*leaves)(struct switch_listener *listener, const struct thread_state *state, pid_t thread,
                   const struct raw_stack *stack, int64_t time_ns);
    /* Follows `leaves` if the thread could have gone on running. */
    void (*is_preempted)(struct switch_listener *listener, pid_t thread);
    void (*returns)(struct switch_listener *listener, pid_t thread, int64_t time_ns);
};

/* For the events of a cgroup, whose processes are not known beforehand. */
struct process_listener {
    void (*forks)(struct process_listener *listener, pid_t parent, pid_t child);
    void (*execs)(struct process_listener *listener, pid_t pid);
    /* Where to count a sample, in place of the decoder's counts. NULL drops it. */
    struct stack_counts *(*counts_of)(struct process_listener *listener, pid_t pid,
                                      uint64_t cgroup_id);
};

struct decoder {
    struct switch_listener *listener;   /* may be NULL */
    struct process_listener *processes; /* may be NULL; else samples have PERF_SAMPLE_CGROUP */
    struct launcher launcher;           /* whose samples are left out */
    struct code_map *code;
    struct stack_counts *counts; /* each sample has the weight 1 */
    size_t longest_chain;        /* at which the kernel stops following frame pointers */
    uint64_t samples;
    uint64_t lost;
    bool was_throttled;
    uint64_t lost_when_maps_were_read;
};

void decoder_init(struct decoder *decoder, struct symbol_cache *symbols);
/* Leaves it zeroed. */
void decoder_release(struct decoder *decoder);

/* Asks for records of the kinds and the layout that the decoder reads. */
void decoder_describe_records(struct perf_event_attr *attributes);
/* `record` is aligned to 8 bytes. One that is cut short or of another kind is ignored. */
void decoder_take(struct decoder *decoder, const void *record, size_t size);
