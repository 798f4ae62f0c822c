/* The processes and threads of a process tree, kept up to date by looking at /proc again and again.
 */
#pragma once

#include <stdint.h>

#include "record/ptrace/waits.h"
#include "util/proctree.h"

struct cpu_split {
    int64_t user_ns, total_ns; /* as the kernel's tick found them, so fair but coarse */
    int64_t exact_ns;          /* the total by the scheduler, since a short run may meet no tick */
};

struct member {
    pid_t pid;
    struct cpu_split first, latest;
    int64_t split_read_ns; /* when */
    int64_t maps_read_ns;  /* when; 0 for never */
    bool is_launcher;      /* as of then */
};

/* From the scheduler; all 0 where the kernel does not say. */
struct run_history {
    uint64_t run_ns;
    uint64_t switches; /* onto a CPU */
};

/* The waiting sampler's memory of the wait in which it last found a thread. */
struct last_wait {
    uint64_t sp, pc;
    uint64_t most_switches; /* the thread's count, up to which it is still the same wait */
    int64_t start_ns;
    uint32_t stack;
    enum wait_kind kind;
    bool is_resumed; /* so its kind says nothing of its stack's other waits */
};

struct watched_thread {
    pid_t id;
    pid_t pid;
    int fd; /* of the watched file */
    int history_fd;
    struct run_history at_rest; /* when it was last known to be off the CPU */
    uint64_t stack_top;         /* where its last whole stack ended; 0 if unknown */
    int64_t seen_running_ns;    /* when it was last found to have run; 0 for never */
    bool is_dormant;            /* it has not run for a long time, or not at all */
    struct last_wait wait;
};

struct thread_list {
    const char *file_name; /* under /proc/PID/task/TID, kept open for each thread */
    struct member *members;
    size_t member_count, member_capacity;
    struct watched_thread *threads; /* by id */
    size_t thread_count;
    struct cpu_split of_ended;
    int load_fd; /* /proc/loadavg, which ends in the pid that was last given out */
    uint64_t newest_pid;
};

void thread_list_init(struct thread_list *thread_list, const struct pid_list *pids,
                      const char *file_name);
void thread_list_release(struct thread_list *thread_list);
/* Whether any thread or process has started on the machine since the last call. Cheap. */
bool thread_list_may_have_grown(struct thread_list *thread_list);
/* Finds new children and threads, and forgets those that have ended. */
void thread_list_update(struct thread_list *thread_list);

/* NULL if unknown. Both are valid until the next update. */
struct member *thread_list_find_member(const struct thread_list *thread_list, pid_t pid);
struct watched_thread *thread_list_find_thread(const struct thread_list *thread_list, pid_t id);
/* Call it while a process runs: its clocks go with it, and an update may come too late. */
void thread_list_note_cpu(struct thread_list *thread_list, pid_t pid);
/* What the process tree has used since the thread list was made. */
struct cpu_split thread_list_cpu_split(struct thread_list *thread_list);

/* The watched file as it is now, cut to fit. False if the thread is gone. */
bool watched_thread_read(const struct watched_thread *thread, char *text, size_t size);
struct run_history watched_thread_history(const struct watched_thread *thread);
/* Whether `now` shows that it has not been on a CPU since `at_rest`. Far cheaper than a look. */
bool watched_thread_has_rested(const struct watched_thread *thread, struct run_history now);
