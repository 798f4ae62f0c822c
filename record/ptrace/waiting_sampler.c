/*
 * Off-CPU time by stack. Context-switch events with stacks need privilege; /proc/PID/syscall does
 * not, and gives a blocked thread's stack pointer without waking it. Each wait that a look finds
 * stands for the time since the last look.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "record/ptrace/poller.h"
#include "record/ptrace/wait_table.h"
#include "record/sampler/native.h"
#include "util/clock.h"
#include "util/procfs.h"

#define LONGEST_WAIT_FOR_LOOK_NS (3 * NS_PER_SECOND)

/* Our stop puts a thread on a CPU twice: to stop, and to wait again. */
enum { SWITCHES_OF_A_STOP = 2 };

struct session {
    struct poller poller;
    struct wait_table *waits;
    struct socket_roles sockets;
    bool ends_at_rest;
    _Atomic int64_t look_ns; /* when the latest look began */
    int64_t elapsed_ns;      /* since the one before */
};

/* As opposed to stopped, by a debugger or the ptrace sampler. */
static bool is_asleep(const struct watched_thread *thread)
{
    struct procfs_stat stat;

    return procfs_read_stat(&stat, thread->id) && (stat.state == 'S' || stat.state == 'D');
}

static void count_again(struct session *session, const struct watched_thread *thread)
{
    wait_table_add(session->waits, session->poller.counts,
                   (struct wait_entry){thread->id, thread->wait.stack, thread->wait.start_ns,
                                       session->look_ns, session->elapsed_ns});
}

static void count_wait(struct session *session, struct watched_thread *thread,
                       const struct raw_stack *stack)
{
    if (poller_is_in_launcher(&session->poller, thread))
        return;
    thread->wait.stack = stack_counts_find(session->poller.counts, stack, false);
    if (!thread->wait.is_resumed)
        wait_table_classify(session->waits, thread->wait.stack, thread->wait.kind);
    count_again(session, thread);
}

static void take_new_wait(struct session *session, struct watched_thread *thread,
                          const struct wait *wait, const char *text)
{
    struct registers registers = {0};
    struct raw_stack stack;
    char text_after[SYSCALL_TEXT_SIZE];

    registers_set(&registers, REGISTER_SP, wait->sp);
    registers_set(&registers, REGISTER_PC, wait->pc);
    poller_unwind(&session->poller, thread, &registers, &stack);
    /* If it woke meanwhile, the stack may be a mix of two. */
    if (!watched_thread_read(thread, text_after, sizeof(text_after)) ||
        strcmp(text, text_after) != 0)
        return;
    /* Code with frame pointers needs that register, which only a stop gives. */
    if (stack.end == STACK_LACKS_REGISTER && wait_survives_stop(wait) &&
        tracee_interrupt(thread->id))
        thread->wait.most_switches += SWITCHES_OF_A_STOP;
    else
        count_wait(session, thread, &stack);
}

static void take_stopped(struct poller *poller, struct watched_thread *thread,
                         const struct tracee *tracee)
{
    struct raw_stack stack;

    if (tracee->registers.values[REGISTER_SP] != thread->wait.sp)
        return;
    poller_unwind(poller, thread, &tracee->registers, &stack);
    count_wait((struct session *)poller, thread, &stack);
}

/* False if the thread is still in the wait in which it was last found, which is then counted. */
static bool find_new_wait(struct session *session, struct watched_thread *thread, struct wait *wait,
                          char text[SYSCALL_TEXT_SIZE])
{
    struct run_history history = watched_thread_history(thread);
    const struct last_wait *last = &thread->wait;

    if (!watched_thread_has_rested(thread, history)) {
        if (!watched_thread_read(thread, text, SYSCALL_TEXT_SIZE) || !wait_parse(wait, text))
            return false;
        thread->at_rest = history;
        if (wait->sp != last->sp || wait->pc != last->pc || !history.switches ||
            history.switches > last->most_switches)
            return true;
    }
    count_again(session, thread);
    return false;
}

static void look_at_thread(struct session *session, struct watched_thread *thread)
{
    char text[SYSCALL_TEXT_SIZE];
    struct wait wait;

    if (!find_new_wait(session, thread, &wait, text))
        return;
    thread->wait = (struct last_wait){
        .sp = wait.sp,
        .pc = wait.pc,
        .most_switches = thread->at_rest.switches,
        .start_ns = session->look_ns,
        .stack = NO_STACK,
        .kind = wait_classify(&wait, thread->pid, &session->sockets),
        .is_resumed = wait_is_resumed(&wait),
    };
    if (thread->wait.kind != WAIT_IDLE && is_asleep(thread))
        take_new_wait(session, thread, &wait, text);
}

static void look(struct poller *poller, int64_t elapsed_ns)
{
    struct session *session = (struct session *)poller;

    session->look_ns = clock_now_ns();
    session->elapsed_ns = elapsed_ns;
    for (size_t i = 0; i < poller->thread_list.thread_count; i++)
        look_at_thread(session, &poller->thread_list.threads[i]);
}

static int open_session(void **result, const struct record_settings *settings,
                        UNUSED struct strlist *environment, UNUSED struct error *err)
{
    static const struct poll_method method = {"syscall", look, take_stopped};
    struct session *session = xcalloc(1, sizeof(*session));

    poller_init(&session->poller, &method, settings);
    *result = session;
    return 0;
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct session *session = opaque;

    poller_stop(&session->poller);
    wait_table_free(session->waits);
    session->ends_at_rest = target->ends_at_rest;
    session->waits = wait_table_new(target->ends_at_rest);
    return poller_begin(&session->poller, target, err);
}

/* After a costly look the poller pauses, and without a look at rest no stack would count as idle.
 */
static int await_look(const struct session *session, struct error *err)
{
    int64_t start_ns = clock_now_ns();

    while (session->ends_at_rest && session->look_ns < start_ns &&
           clock_now_ns() < start_ns + LONGEST_WAIT_FOR_LOOK_NS)
        if (clock_sleep(NS_PER_MS, err) < 0)
            return -1;
    return 0;
}

static int end(void *opaque, struct profile_list *windows, struct error *err)
{
    struct session *session = opaque;
    struct poller *poller = &session->poller;

    if (wait_table_await_rest(session->waits, err) < 0 || await_look(session, err) < 0)
        return -1;
    poller_stop(poller);

    struct profile *profile =
        wait_table_to_profile(session->waits, poller->counts, poller->code, poller->period_ns, 1);

    strlist_add(&profile->warnings,
                "waits are sampled without privilege, and so cannot show the time from a wake-up "
                "to a CPU, nor waits that are both short and rare");
    profile_list_add(windows, profile);
    poller_release(poller);
    return 0;
}

static void close_session(void *opaque)
{
    struct session *session = opaque;

    poller_release(&session->poller);
    wait_table_free(session->waits);
    socket_roles_release(&session->sockets);
    free(session);
}

const struct sampler waiting_sampler = {
    .name = "off-cpu",
    .summary = "where native threads wait, without privilege",
    .types = (const char *const[]){"waiting", NULL},
    .highest_rate_hz = 1999,
    .is_native = true,
    .probe = tracee_probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
