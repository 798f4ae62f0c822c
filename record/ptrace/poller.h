/*
 * What the two samplers that need no perf event share: a thread that looks at a process tree at
 * random moments, and unwinds stacks in the target's own memory. Its looks keep to a third of one
 * CPU, and become rarer if they must.
 */
#pragma once

#include "record/ptrace/thread_list.h"
#include "record/ptrace/tracee.h"
#include "record/sampler/launcher.h"
#include "record/sampler/worker.h"
#include "record/stack/stack_counts.h"

struct poller;

struct poll_method {
    const char *file_name; /* to keep open for each thread */
    /* `elapsed_ns` is the time since the last look. */
    void (*look)(struct poller *poller, int64_t elapsed_ns);
    /* Gets each thread that `look` has interrupted, while it is stopped. */
    void (*take)(struct poller *poller, struct watched_thread *thread, const struct tracee *tracee);
    /* Gets it again once it runs on, for all that can wait until then. May be NULL. */
    void (*digest)(struct poller *poller, struct watched_thread *thread);
};

/* The first member of a sampler's session. */
struct poller {
    const struct poll_method *method;
    struct symbol_cache *symbols;
    int64_t period_ns;
    int launcher_execs;
    struct launcher launcher;
    struct thread_list thread_list;
    struct code_map *code;
    struct stack_counts *counts;
    struct worker worker;
    int64_t maps_cost_ns;
    int64_t thread_list_rests_until_ns;
};

void poller_init(struct poller *poller, const struct poll_method *method,
                 const struct record_settings *settings);
int poller_begin(struct poller *poller, const struct record_target *target, struct error *err);
/* Leaves the window's thread list and counts to be read. */
void poller_stop(struct poller *poller);
/* Stops, and frees the window. Another may begin. */
void poller_release(struct poller *poller);

/* In the memory of a thread that stands still. */
void live_unwind(struct code_map *code, pid_t pid, pid_t thread, const struct registers *registers,
                 struct raw_stack *stack);
/* The same, with the mappings kept up to date. */
void poller_unwind(struct poller *poller, const struct watched_thread *thread,
                   const struct registers *registers, struct raw_stack *stack);
/* The same in any memory, such as a copy of the stack. */
void poller_unwind_state(struct poller *poller, const struct thread_state *state,
                         struct raw_stack *stack);
/* Whether the stack that was just unwound is our launcher's, and so is to be left out. */
bool poller_is_in_launcher(const struct poller *poller, const struct watched_thread *thread);
