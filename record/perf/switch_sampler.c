/*
 * Off-CPU time by stack, from every context switch. The sample at a switch gives the stack, and the
 * thread's next switch onto a CPU the length. Samples do not tell the system call, so /proc is
 * asked about each stack until a thread is caught waiting in it.
 */
#include <stdlib.h>

#include "record/perf/events.h"
#include "record/ptrace/poller.h"
#include "record/ptrace/wait_table.h"
#include "record/sampler/kernel.h"
#include "record/sampler/native.h"
#include "util/clock.h"

#define DRAINING_PERIOD_NS NS_PER_MS
#define NOTABLE_LOST_SHARE 0.05
enum { RECORDS_PER_SWITCH = 3 };

/* A thread's latest switch off the CPU. */
struct off_cpu_span {
    pid_t pid, thread;
    uint32_t stack; /* NO_STACK while it runs, or only stands in the queue */
    uint64_t sp;
    int64_t start_ns;
    uint64_t lost_before; /* a wait during which records were lost may have ended unseen */
};

struct session {
    struct switch_listener listener;
    struct symbol_cache *symbols;
    int launcher_execs;
    struct perf_events *events;
    struct decoder decoder;
    struct wait_table *waits;
    struct socket_roles sockets;
    struct intern_table threads;
    struct off_cpu_span *spans; /* by thread */
    size_t span_capacity;
    struct worker worker;
};

static struct off_cpu_span *span_of(struct session *session, pid_t thread)
{
    size_t known = session->threads.count;
    uint32_t number = intern_add(&session->threads, &thread, sizeof(thread));

    if (number == known)
        *ARRAY_PUSH(session->spans, known, session->span_capacity) =
            (struct off_cpu_span){.stack = NO_STACK};
    return &session->spans[number];
}

static void note_leaving(struct switch_listener *listener, const struct thread_state *state,
                         pid_t thread, const struct raw_stack *stack, int64_t time_ns)
{
    struct session *session = (struct session *)listener;

    *span_of(session, thread) = (struct off_cpu_span){
        .pid = state->pid,
        .thread = thread,
        .stack = stack->depth ? stack_counts_find(session->decoder.counts, stack, false) : NO_STACK,
        .sp = state->registers.values[REGISTER_SP],
        .start_ns = time_ns,
        .lost_before = session->decoder.lost,
    };
}

static void note_preemption(struct switch_listener *listener, pid_t thread)
{
    span_of((struct session *)listener, thread)->stack = NO_STACK;
}

static void count_wait(struct session *session, const struct off_cpu_span *span, int64_t end_ns)
{
    bool is_sure = span->lost_before == session->decoder.lost;

    wait_table_add(session->waits, session->decoder.counts,
                   (struct wait_entry){span->thread, span->stack, span->start_ns, end_ns,
                                       is_sure ? MAX_OF(end_ns - span->start_ns, 0) : 0});
}

static void note_return(struct switch_listener *listener, pid_t thread, int64_t time_ns)
{
    struct session *session = (struct session *)listener;
    struct off_cpu_span *span = span_of(session, thread);

    if (span->stack != NO_STACK)
        count_wait(session, span, time_ns);
    span->stack = NO_STACK;
}

static void classify_new_stacks(struct session *session)
{
    for (size_t i = 0; i < session->threads.count; i++) {
        const struct off_cpu_span *span = &session->spans[i];
        struct wait wait;

        if (span->stack != NO_STACK && !wait_table_is_classified(session->waits, span->stack) &&
            wait_read(&wait, span->thread) && wait.sp == span->sp)
            wait_table_classify(session->waits, span->stack,
                                wait_classify(&wait, span->pid, &session->sockets));
    }
}

/* A thread that is blocked already has no switch to show for it. */
static void find_blocked_threads(struct session *session, pid_t pid)
{
    AUTO_PID_LIST threads = {0};

    kernel_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        struct thread_state state = {.pid = pid};
        struct raw_stack stack;
        struct wait wait;

        if (!wait_read(&wait, threads.pids[i]))
            continue;
        registers_set(&state.registers, REGISTER_SP, wait.sp);
        registers_set(&state.registers, REGISTER_PC, wait.pc);
        live_unwind(session->decoder.code, pid, threads.pids[i], &state.registers, &stack);
        note_leaving(&session->listener, &state, threads.pids[i], &stack, clock_now_ns());
    }
}

static void *drain_until_stopped(void *argument)
{
    struct session *session = argument;

    worker_ask_for_promptness();
    while (worker_sleep(&session->worker, DRAINING_PERIOD_NS)) {
        perf_events_drain(session->events, &session->decoder);
        classify_new_stacks(session);
    }
    return NULL;
}

static int probe(struct error *err)
{
    if (perf_events_probe(err) < 0)
        return -1;
    if (perf_events_see_kernel())
        return 0;
    error_set(err, "this user may not sample context switches");
    return error_hint(err, "that takes root, or 'sudo sysctl kernel.perf_event_paranoid=1'");
}

static int open_session(void **result, const struct record_settings *settings,
                        UNUSED struct strlist *environment, UNUSED struct error *err)
{
    struct session *session = xcalloc(1, sizeof(*session));

    session->listener = (struct switch_listener){note_leaving, note_preemption, note_return};
    session->symbols = settings->symbols;
    session->launcher_execs = launcher_count_execs(settings);
    *result = session;
    return 0;
}

static void release_window(struct session *session)
{
    worker_stop(&session->worker);
    perf_events_free(session->events);
    wait_table_free(session->waits);
    decoder_release(&session->decoder);
    socket_roles_release(&session->sockets);
    intern_release(&session->threads);
    free(session->spans);
    *session = (struct session){session->listener, session->symbols, session->launcher_execs};
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct session *session = opaque;

    release_window(session);
    if (!target->pids)
        return error_set(err, "this sampler needs a process on this machine");
    if (perf_events_new(&session->events, target->pids, PERF_EVERY_SWITCH, STACK_COPY_LONG, err) <
        0)
        return -1;
    decoder_init(&session->decoder, session->symbols);
    launcher_init(&session->decoder.launcher, target->pids, session->launcher_execs);
    session->decoder.listener = &session->listener;
    session->waits = wait_table_new(target->ends_at_rest);
    perf_events_switch(session->events, true);
    for (size_t i = 0; i < target->pids->count; i++) {
        code_map_read_process(session->decoder.code, target->pids->pids[i]);
        if (!launcher_has(&session->decoder.launcher, target->pids->pids[i]))
            find_blocked_threads(session, target->pids->pids[i]);
    }
    return worker_start(&session->worker, drain_until_stopped, session, err);
}

static int end(void *opaque, struct profile_list *windows, struct error *err)
{
    struct session *session = opaque;
    const struct decoder *decoder = &session->decoder;

    if (wait_table_await_rest(session->waits, err) < 0)
        return -1;
    perf_events_switch(session->events, false);
    worker_stop(&session->worker);
    perf_events_drain(session->events, &session->decoder);
    for (size_t i = 0; i < session->threads.count; i++)
        if (session->spans[i].stack != NO_STACK)
            count_wait(session, &session->spans[i], clock_now_ns());

    double lost = (double)decoder->lost / RECORDS_PER_SWITCH;
    double seen = (double)MAX_OF(decoder->samples, 1);
    struct profile *profile =
        wait_table_to_profile(session->waits, decoder->counts, decoder->code, 0, 1 + lost / seen);

    profile->origin.lost_samples = lost;
    if (lost > NOTABLE_LOST_SHARE * seen)
        strlist_add(&profile->warnings,
                    "over 5% of the context switches were lost because the machine was too busy, "
                    "so long waits count for too little");
    profile_list_add(windows, profile);
    release_window(session);
    return 0;
}

static void close_session(void *session)
{
    release_window(session);
    free(session);
}

const struct sampler switch_sampler = {
    .name = "switches",
    .summary = "where native threads wait, by their context switches",
    .types = (const char *const[]){"waiting", NULL},
    .highest_rate_hz = INT32_MAX, /* it takes every switch, whatever the rate */
    .is_native = true,
    .probe = probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
