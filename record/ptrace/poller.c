#include "record/ptrace/poller.h"

#include <time.h>

#include "record/sampler/kernel.h"
#include "util/clock.h"
#include "util/random.h"

#define FIRST_PAUSE_NS (15 * NS_PER_US)
#define LONGEST_SPIN_NS (100 * NS_PER_US)
#define LAST_STOPS_NS NS_PER_SECOND
#define THREAD_LIST_AGE_NS (100 * NS_PER_MS)
#define MAPS_AGE_NS (500 * NS_PER_MS)

enum {
    PAGE = 4096,
    PERIODS_PER_SPIN = 100,
    REST_PER_WORK = 2,
    REST_PER_THREAD_LIST = 10,
    THREADS_PER_REST = 4,
    REST_PER_MAPS = 20
};

struct live_memory {
    struct stack_memory memory;
    pid_t thread;
    unsigned char pages[2 * PAGE];
};

static void fetch_pages(struct stack_memory *memory, uint64_t address)
{
    struct live_memory *live = (struct live_memory *)memory;

    memory->start = address - address % PAGE;
    memory->bytes = live->pages;
    memory->size =
        kernel_read_memory(live->thread, memory->start, live->pages, sizeof(live->pages));
}

static int64_t own_cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static bool refresh_maps(struct poller *poller, struct member *member, int64_t oldest_ns)
{
    if (!member || (member->maps_read_ns && clock_now_ns() - member->maps_read_ns < oldest_ns))
        return false;

    int64_t before_ns = own_cpu_ns();

    code_map_read_process(poller->code, member->pid);
    poller->maps_cost_ns = own_cpu_ns() - before_ns;
    member->maps_read_ns = clock_now_ns();
    member->is_launcher = launcher_is_running_in(&poller->launcher, member->pid);
    return true;
}

static struct thread_state live_state(struct live_memory *live, pid_t pid, pid_t thread,
                                      const struct registers *registers)
{
    live->memory = (struct stack_memory){.fetch = fetch_pages};
    live->thread = thread;
    return (struct thread_state){.pid = pid, .registers = *registers, .memory = &live->memory};
}

void live_unwind(struct code_map *code, pid_t pid, pid_t thread, const struct registers *registers,
                 struct raw_stack *stack)
{
    struct live_memory live;
    struct thread_state state = live_state(&live, pid, thread, registers);

    unwind(code, &state, stack);
}

void poller_unwind_state(struct poller *poller, const struct thread_state *state,
                         struct raw_stack *stack)
{
    struct member *member = thread_list_find_member(&poller->thread_list, state->pid);

    refresh_maps(poller, member, MAPS_AGE_NS);
    unwind(poller->code, state, stack);
    /* Nobody tells us of an exec or a dlopen. */
    if (stack->end == STACK_LEFT_CODE &&
        refresh_maps(poller, member, stack->depth ? REST_PER_MAPS * poller->maps_cost_ns : 0))
        unwind(poller->code, state, stack);
}

void poller_unwind(struct poller *poller, const struct watched_thread *thread,
                   const struct registers *registers, struct raw_stack *stack)
{
    struct live_memory live;
    struct thread_state state = live_state(&live, thread->pid, thread->id, registers);

    poller_unwind_state(poller, &state, stack);
}

bool poller_is_in_launcher(const struct poller *poller, const struct watched_thread *thread)
{
    const struct member *member = thread_list_find_member(&poller->thread_list, thread->pid);

    /* It may have become the command since its maps were read. */
    return member && member->is_launcher && launcher_is_running_in(&poller->launcher, member->pid);
}

/* A blocking wait could last for ever: a first thread that exits is silent until the others do. */
static void collect_stops(struct poller *poller, int64_t deadline_ns)
{
    struct tracee tracee;
    int64_t pause_ns = FIRST_PAUSE_NS;
    /* Waking from a pause takes longer than a stop, and the thread would stand still meanwhile. */
    int64_t spin_until_ns =
        clock_now_ns() + MIN_OF(poller->period_ns / PERIODS_PER_SPIN, LONGEST_SPIN_NS);

    for (enum tracee_news news; (news = tracee_collect(&tracee)) != TRACEE_NONE_LEFT;) {
        if (news == TRACEE_STOPPED) {
            struct watched_thread *thread =
                thread_list_find_thread(&poller->thread_list, tracee.thread);

            if (thread)
                poller->method->take(poller, thread, &tracee);
            tracee_release(&tracee);
            if (thread && poller->method->digest)
                poller->method->digest(poller, thread);
        } else if (clock_now_ns() >= deadline_ns) {
            return;
        } else if (clock_now_ns() >= spin_until_ns) {
            nanosleep(&(struct timespec){.tv_nsec = pause_ns}, NULL);
            pause_ns = MIN_OF(2 * pause_ns, NS_PER_MS);
        }
    }
}

/* At once after any fork, so that a thread that lives for one request is found too. */
static void refresh_thread_list(struct poller *poller, int64_t now_ns)
{
    if (now_ns < poller->thread_list_rests_until_ns ||
        (!thread_list_may_have_grown(&poller->thread_list) &&
         now_ns < poller->thread_list_rests_until_ns + THREAD_LIST_AGE_NS))
        return;

    int64_t before_ns = own_cpu_ns();

    thread_list_update(&poller->thread_list);

    /* Whoever keeps hundreds of threads has a pool, and seldom starts one for a request. */
    int64_t rest =
        REST_PER_THREAD_LIST + (int64_t)poller->thread_list.thread_count / THREADS_PER_REST;

    poller->thread_list_rests_until_ns = now_ns + rest * (own_cpu_ns() - before_ns);
}

static void *poll_until_stopped(void *argument)
{
    struct poller *poller = argument;
    struct random random = {(uint64_t)clock_now_ns()};
    int64_t last_ns = clock_now_ns();
    int64_t next_ns = last_ns;

    worker_ask_for_promptness();
    while (worker_sleep(&poller->worker, next_ns - clock_now_ns())) {
        int64_t now_ns = clock_now_ns();

        next_ns = now_ns + (int64_t)((double)poller->period_ns * (0.5 + random_fraction(&random)));
        refresh_thread_list(poller, now_ns);

        int64_t before_ns = own_cpu_ns();

        poller->method->look(poller, now_ns - last_ns);
        last_ns = now_ns;
        collect_stops(poller, next_ns);
        next_ns = MAX_OF(next_ns, now_ns + (1 + REST_PER_WORK) * (own_cpu_ns() - before_ns));
    }
    /* The kernel releases any that are left when this thread ends. */
    collect_stops(poller, clock_now_ns() + LAST_STOPS_NS);
    return NULL;
}

void poller_init(struct poller *poller, const struct poll_method *method,
                 const struct record_settings *settings)
{
    *poller = (struct poller){.method = method,
                              .symbols = settings->symbols,
                              .launcher_execs = launcher_count_execs(settings),
                              .period_ns = NS_PER_SECOND / settings->rate_hz};
}

/* Some members may be out of reach, such as a `sudo` in front of the service. */
static int check_access(const struct pid_list *pids, struct error *err)
{
    if (!pids || !pids->count)
        return error_set(err, "this sampler needs a process on this machine");
    for (size_t i = pids->count; i-- > 0;)
        if (tracee_check_access(pids->pids[i], err) == 0)
            return 0;
    return -1;
}

int poller_begin(struct poller *poller, const struct record_target *target, struct error *err)
{
    poller_release(poller);
    if (check_access(target->pids, err) < 0)
        return -1;
    thread_list_init(&poller->thread_list, target->pids, poller->method->file_name);
    launcher_init(&poller->launcher, target->pids, poller->launcher_execs);
    poller->code = code_map_new(poller->symbols);
    poller->counts = stack_counts_new();
    for (size_t i = 0; i < poller->thread_list.member_count; i++)
        refresh_maps(poller, &poller->thread_list.members[i], 0);
    return worker_start(&poller->worker, poll_until_stopped, poller, err);
}

void poller_stop(struct poller *poller)
{
    worker_stop(&poller->worker);
}

void poller_release(struct poller *poller)
{
    poller_stop(poller);
    thread_list_release(&poller->thread_list);
    launcher_release(&poller->launcher);
    stack_counts_free(poller->counts);
    code_map_free(poller->code);
    poller->counts = NULL;
    poller->code = NULL;
}
