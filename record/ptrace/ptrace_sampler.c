/*
 * Stops the threads that are runnable. Too many of those are in a system call, since that is where
 * a thread waits for a CPU. So only stops in user code are kept, and the share of user time comes
 * from the kernel's tick.
 */
#include <stdlib.h>

#include "record/ptrace/poller.h"
#include "record/sampler/cpu_total.h"
#include "record/sampler/kernel.h"
#include "record/sampler/native.h"
#include "util/clock.h"
#include "util/procfs.h"

/* In a window of few ticks, our own stops weigh in like this much time. */
#define WEIGHT_OF_STOPS_NS (10 * NS_PER_MS)
#define DORMANT_AFTER_NS NS_PER_SECOND

enum { DORMANT_PER_LOOK = 8, STAT_UP_TO_STATE = 96, LARGEST_COPY = 64 * 1024 };

struct session {
    struct poller poller;
    double stops;
    double user_stops;
    size_t next_dormant;
    /* Of the last stop, where its unwinding is put off; `copy` is empty otherwise. */
    struct registers registers;
    struct stack_memory copy;
    unsigned char copied_bytes[LARGEST_COPY];
};

static void interrupt_if_runnable(struct watched_thread *thread, int64_t now_ns)
{
    struct run_history history = watched_thread_history(thread);
    char text[STAT_UP_TO_STATE];
    struct procfs_stat stat;

    /* One that is queued for a CPU would only be found where it was last time. */
    if (watched_thread_has_rested(thread, history)) {
        thread->is_dormant =
            !thread->seen_running_ns || now_ns - thread->seen_running_ns > DORMANT_AFTER_NS;
        return;
    }

    bool is_runnable = watched_thread_read(thread, text, sizeof(text)) &&
                       procfs_parse_stat(&stat, text) && stat.state == 'R';

    thread->is_dormant = false;
    if (is_runnable || thread->at_rest.switches)
        thread->seen_running_ns = now_ns;
    if (is_runnable)
        tracee_interrupt(thread->id);
    else
        thread->at_rest = history;
}

/* Dormant threads take turns, so that a look costs the same however many there are. */
static void interrupt_runnable(struct poller *poller, UNUSED int64_t elapsed_ns)
{
    struct session *session = (struct session *)poller;
    size_t count = poller->thread_list.thread_count;
    size_t first = session->next_dormant;
    size_t dormant_seen = 0;
    int64_t now_ns = clock_now_ns();

    for (size_t i = first; i < first + count; i++) {
        struct watched_thread *thread = &poller->thread_list.threads[i % count];

        if (thread->is_dormant && dormant_seen++ == DORMANT_PER_LOOK)
            session->next_dormant = i % count;
        if (!thread->is_dormant || dormant_seen <= DORMANT_PER_LOOK)
            interrupt_if_runnable(thread, now_ns);
    }
}

static void add_stack(struct poller *poller, struct watched_thread *thread,
                      const struct raw_stack *stack)
{
    thread->stack_top = stack->end == STACK_WHOLE ? stack->outermost_sp : 0;
    if (poller_is_in_launcher(poller, thread))
        return;
    ((struct session *)poller)->user_stops++;
    stack_counts_add(poller->counts, stack, false, 1);
}

/* The thread waits only for one copy, once an earlier stack has shown how much that must hold. */
static void take_sample(struct poller *poller, struct watched_thread *thread,
                        const struct tracee *tracee)
{
    struct session *session = (struct session *)poller;
    uint64_t sp = tracee->registers.values[REGISTER_SP];
    struct raw_stack stack;

    session->stops++;
    if (tracee->is_in_system_call)
        return;
    if (thread->stack_top > sp && thread->stack_top - sp <= LARGEST_COPY) {
        session->registers = tracee->registers;
        session->copy =
            (struct stack_memory){.start = sp,
                                  .bytes = session->copied_bytes,
                                  .size = kernel_read_memory(thread->id, sp, session->copied_bytes,
                                                             thread->stack_top - sp)};
    }
    if (session->copy.size)
        return;
    poller_unwind(poller, thread, &tracee->registers, &stack);
    add_stack(poller, thread, &stack);
}

static void digest_sample(struct poller *poller, struct watched_thread *thread)
{
    struct session *session = (struct session *)poller;
    struct thread_state state = {
        .pid = thread->pid, .registers = session->registers, .memory = &session->copy};
    struct raw_stack stack;

    thread->at_rest = watched_thread_history(thread);
    thread_list_note_cpu(&poller->thread_list, thread->pid);
    if (!session->copy.size)
        return;
    poller_unwind_state(poller, &state, &stack);
    add_stack(poller, thread, &stack);
    session->copy.size = 0;
}

static int open_session(void **result, const struct record_settings *settings,
                        UNUSED struct strlist *environment, UNUSED struct error *err)
{
    static const struct poll_method method = {"stat", interrupt_runnable, take_sample,
                                              digest_sample};
    struct session *session = xcalloc(1, sizeof(*session));

    poller_init(&session->poller, &method, settings);
    *result = session;
    return 0;
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct session *session = opaque;

    session->stops = session->user_stops = 0;
    return poller_begin(&session->poller, target, err);
}

static int end(void *opaque, struct profile_list *windows, UNUSED struct error *err)
{
    struct session *session = opaque;
    struct poller *poller = &session->poller;

    poller_stop(poller);

    struct cpu_split ticks = thread_list_cpu_split(&poller->thread_list);
    double total_ns = (double)MAX_OF(ticks.exact_ns, poller->period_ns);
    double user_share = ((double)ticks.user_ns +
                         WEIGHT_OF_STOPS_NS * session->user_stops / MAX_OF(session->stops, 1)) /
                        (double)(ticks.total_ns + WEIGHT_OF_STOPS_NS);
    double each_ns = total_ns * user_share / MAX_OF(session->user_stops, 1);
    struct counts_terms terms = {.type = "cpu", .period_ns = (int64_t)each_ns, .scale = each_ns};
    struct profile *profile = stack_counts_to_profile(poller->counts, poller->code, &terms);

    cpu_total_add_kernel(profile, total_ns - each_ns * session->user_stops);
    profile_list_add(windows, profile);
    poller_release(poller);
    return 0;
}

static void close_session(void *session)
{
    poller_release(session);
    free(session);
}

const struct sampler ptrace_sampler = {
    .name = "ptrace",
    .summary = "native code, where perf_event_open is forbidden",
    .types = (const char *const[]){"cpu", NULL},
    .highest_rate_hz = 4999,
    .is_native = true,
    .probe = tracee_probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
