#include "record/ebpf/waits.h"

#include <stdlib.h>

#include "record/ptrace/poller.h"
#include "record/ptrace/wait_table.h"
#include "record/sampler/kernel.h"
#include "util/clock.h"

/* Looks become rarer while no new stack turns up. */
#define SHORTEST_PAUSE_NS NS_PER_MS
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)

struct ebpf_waits {
    const struct ebpf_program *program;
    struct ebpf_stacks *stacks;
    struct stack_counts *counts;
    struct wait_table *table;
    struct socket_roles sockets;
    struct bpf_link *link;
    size_t stacks_seen;
    int64_t pause_ns, next_look_ns, end_ns;
};

/* A thread that is blocked already has no switch to show for it, so we note its wait ourselves. */
static void add_blocked_thread(struct ebpf_waits *waits, pid_t pid, pid_t thread)
{
    struct registers registers = {0};
    struct raw_stack stack;
    struct wait wait;

    if (!wait_read(&wait, thread))
        return;
    registers_set(&registers, REGISTER_SP, wait.sp);
    registers_set(&registers, REGISTER_PC, wait.pc);
    live_unwind(waits->stacks->code, pid, thread, &registers, &stack);

    uint32_t number = stack_counts_find(waits->counts, &stack, false);
    /* The kernel's own hashes are odd. */
    struct waiting_thread entry = {.stack = 2 * ((uint64_t)number + 1),
                                   .start_ns = (uint64_t)clock_now_ns(),
                                   .sp = wait.sp,
                                   .pid = (uint32_t)pid};

    ebpf_stacks_add(waits->stacks, entry.stack, (struct hashed_stack){waits->counts, number});
    bpf_map_update_elem(waits->program->stacks, &entry.stack, &(struct stack_amount){0},
                        BPF_NOEXIST);
    /* If it has woken meanwhile, its next switch replaces this. */
    bpf_map_update_elem(waits->program->threads, &thread, &entry, BPF_NOEXIST);
    if (!wait_read(&wait, thread))
        bpf_map_delete_elem(waits->program->threads, &thread);
}

int ebpf_waits_start(struct ebpf_waits **result, const struct ebpf_program *program,
                     struct ebpf_stacks *stacks, const struct pid_list *pids, bool ends_at_rest,
                     struct error *err)
{
    struct ebpf_waits *waits = *result = xcalloc(1, sizeof(*waits));

    waits->program = program;
    waits->stacks = stacks;
    waits->counts = ebpf_stacks_of_group(stacks, 0);
    waits->table = wait_table_new(ends_at_rest);
    waits->link = bpf_program__attach(program->sampling);
    if (!waits->link)
        return error_errno(err, "cannot attach to the scheduler's switches");
    for (size_t i = 0; i < pids->count; i++) {
        AUTO_PID_LIST threads = {0};

        code_map_read_process(stacks->code, pids->pids[i]);
        kernel_list_threads(pids->pids[i], &threads);
        for (size_t j = 0; j < threads.count; j++)
            add_blocked_thread(waits, pids->pids[i], threads.pids[j]);
    }
    return 0;
}

void ebpf_waits_free(struct ebpf_waits *waits)
{
    if (!waits)
        return;
    bpf_link__destroy(waits->link);
    socket_roles_release(&waits->sockets);
    wait_table_free(waits->table);
    free(waits);
}

static void classify_thread(void *context, const void *key, const void *value)
{
    struct ebpf_waits *waits = context;
    const struct waiting_thread *thread = value;
    const struct hashed_stack *stack = ebpf_stacks_find(waits->stacks, thread->stack);
    struct wait wait;

    if (!stack || wait_table_is_classified(waits->table, stack->number) ||
        !wait_read(&wait, *(const pid_t *)key) || wait.sp != thread->sp)
        return;

    enum wait_kind kind = wait_classify(&wait, (pid_t)thread->pid, &waits->sockets);

    wait_table_classify(waits->table, stack->number, kind);
    if (kind == WAIT_HOLDS_UP)
        ebpf_program_run(waits->program, "mark_wait", thread->stack, 0, 0);
}

int64_t ebpf_waits_classify(struct ebpf_waits *waits)
{
    int64_t now_ns = clock_now_ns();

    if (waits->stacks->hashes.count > waits->stacks_seen)
        waits->pause_ns = 0;
    else if (now_ns < waits->next_look_ns)
        return waits->next_look_ns - now_ns;
    waits->stacks_seen = waits->stacks->hashes.count;
    ebpf_map_visit(waits->program->threads, sizeof(pid_t), sizeof(struct waiting_thread), false,
                   classify_thread, waits);
    waits->pause_ns = CLAMP(waits->pause_ns * 9 / 8, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
    waits->next_look_ns = now_ns + waits->pause_ns;
    return waits->pause_ns;
}

static void note_wait(struct ebpf_waits *waits, pid_t thread, uint64_t hash, int64_t start_ns,
                      int64_t end_ns)
{
    const struct hashed_stack *stack = ebpf_stacks_find(waits->stacks, hash);

    if (stack)
        wait_table_note(waits->table, (struct wait_entry){thread, stack->number, start_ns, end_ns});
}

static void note_longest_wait(struct ebpf_waits *waits, pid_t id,
                              const struct waiting_thread *thread)
{
    note_wait(waits, id, thread->longest_stack, -(int64_t)thread->longest_ns, 0);
}

void ebpf_waits_take_thread(struct ebpf_waits *waits, const struct thread_record *record)
{
    note_longest_wait(waits, (pid_t)record->thread, &record->last);
}

int ebpf_waits_stop(struct ebpf_waits *waits, struct error *err)
{
    int status = wait_table_await_rest(waits->table, err);

    waits->end_ns = clock_now_ns();
    bpf_link__destroy(waits->link);
    waits->link = NULL;
    return status;
}

static void count_open_wait(void *context, const void *key, const void *value)
{
    struct ebpf_waits *waits = context;
    const struct waiting_thread *thread = value;
    pid_t id = *(const pid_t *)key;
    int64_t start_ns = MIN_OF((int64_t)thread->start_ns, waits->end_ns);

    note_longest_wait(waits, id, thread);
    if (!thread->stack)
        return;
    note_wait(waits, id, thread->stack, start_ns, waits->end_ns);
    ebpf_stacks_count(waits->stacks, thread->stack, 1, (uint64_t)(waits->end_ns - start_ns));
}

void ebpf_waits_count_open(struct ebpf_waits *waits)
{
    ebpf_map_visit(waits->program->threads, sizeof(pid_t), sizeof(struct waiting_thread), true,
                   count_open_wait, waits);
}

void ebpf_waits_take_amount(struct ebpf_waits *waits, uint64_t hash,
                            const struct stack_amount *amount)
{
    const struct hashed_stack *stack = ebpf_stacks_find(waits->stacks, hash);

    if (stack)
        wait_table_note_end(waits->table, stack->number, (int64_t)amount->last_end_ns);
}

struct profile *ebpf_waits_to_profile(struct ebpf_waits *waits, double scale)
{
    return wait_table_to_profile(waits->table, waits->counts, waits->stacks->code, 0, scale);
}
