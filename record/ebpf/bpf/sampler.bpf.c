/* The programs that run in the kernel. A session loads those of one type of profile. */
#include "record/ebpf/bpf/processes.h"
#include "record/ebpf/bpf/unwind.h"

/* The kernel lends its helpers for reading memory only to programs that name such a licence. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* NULL if the current thread is not sampled. */
static __always_inline struct walk *begin_stack(void)
{
    const struct followed_process *process = find_sampled_process();
    struct walk *walk = process ? this_walk() : NULL;

    if (!walk)
        return NULL;
    /* A uprobe's program can be preempted by another thread's. */
    if (__sync_lock_test_and_set(&walk->is_busy, 1)) {
        COUNT_LOSS(samples);
        return NULL;
    }

    struct stack_record *stack = &walk->stack;

    stack->kind = RECORD_STACK;
    stack->pid = process_id(current_task());
    stack->group = process->group;
    stack->serial = stack->group == GROUP_UNDECIDED ? process->serial : 0;
    stack->hash = mix_hash(mix_hash(state.window, stack->group), stack->serial);
    stack->depth = stack->kernel_depth = stack->in_kernel = 0;
    return walk;
}

static __always_inline void add_kernel_frames(void *context, struct stack_record *stack)
{
    __u32 most = settings.wants_kernel_frames ? MOST_KERNEL_FRAMES : 1;
    long size = bpf_get_stack(context, stack->frames, most * sizeof(__u64), 0);

    stack->in_kernel = size > 0;
    if (size <= 0 || !settings.wants_kernel_frames)
        return;
    stack->depth = stack->kernel_depth = (__u16)((__u64)size / sizeof(__u64));
    for (int i = 0; i < MOST_KERNEL_FRAMES && i < stack->depth; i++)
        stack->hash = mix_hash(stack->hash, stack->frames[i]);
}

/* Gives the stack's hash, or 0 if it is lost. Only a stack that is new goes to the loader. */
static __always_inline __u64 count_stack(struct stack_record *stack, __u64 weight)
{
    __u64 hash = mix_hash(stack->hash, (__u64)stack->end << 1 | stack->in_kernel) | 1;
    struct stack_amount *amount = bpf_map_lookup_elem(&stacks, &hash);
    __u64 size = offsetof(struct stack_record, frames) + stack->depth * sizeof(__u64);

    if (amount) {
        __sync_fetch_and_add(&amount->samples, weight > 0);
        __sync_fetch_and_add(&amount->weight, weight);
        return hash;
    }

    /* The loader must catch a thread in a new wait. Other stacks can stay until it next looks. */
    bool is_urgent = !weight || bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;

    stack->hash = hash;
    stack->weight = weight;
    barrier_var(size);
    if (size > sizeof(*stack) ||
        bpf_ringbuf_output(&records, stack, size,
                           is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0) {
        COUNT_LOSS(samples);
        return 0;
    }
    if (bpf_map_update_elem(&stacks, &hash, &(struct stack_amount){0}, BPF_NOEXIST) < 0 &&
        !bpf_map_lookup_elem(&stacks, &hash))
        COUNT_LOSS(stacks);
    return hash;
}

static __always_inline __u64 end_stack(struct walk *walk, __u64 weight)
{
    __u64 hash = count_stack(&walk->stack, weight);

    walk->is_busy = 0;
    return hash;
}

SEC("perf_event")
int on_clock(void *context)
{
    struct walk *walk = begin_stack();

    if (walk) {
        add_kernel_frames(context, &walk->stack);
        unwind_user_stack(walk);
        end_stack(walk, 1);
    }
    return 0;
}

static __always_inline void begin_wait(void)
{
    struct walk *walk = begin_stack();

    if (!walk)
        return;

    __u32 id = thread_id(current_task());
    __u32 pid = walk->stack.pid;
    __u64 sp = unwind_user_stack(walk);
    __u64 hash = end_stack(walk, 0);
    struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &id);

    if (!thread) {
        bpf_map_update_elem(&threads, &id, &(struct waiting_thread){.pid = pid}, BPF_NOEXIST);
        thread = bpf_map_lookup_elem(&threads, &id);
    }
    if (!thread) {
        COUNT_LOSS(processes);
        return;
    }
    thread->sp = sp;
    thread->start_ns = bpf_ktime_get_ns();
    thread->stack = hash;
}

static __always_inline void end_wait(__u32 id)
{
    struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &id);

    if (!thread || !thread->stack)
        return;

    __u64 hash = thread->stack;
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 length_ns = now_ns - thread->start_ns;
    struct stack_amount *amount = bpf_map_lookup_elem(&stacks, &hash);

    thread->stack = 0;
    if (!amount) {
        COUNT_LOSS(samples);
        return;
    }
    __sync_fetch_and_add(&amount->samples, 1);
    __sync_fetch_and_add(&amount->weight, length_ns);
    amount->last_end_ns = now_ns;
    if (length_ns > thread->longest_ns && !amount->holds_up) {
        thread->longest_ns = length_ns;
        thread->longest_stack = hash;
    }
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    enum { IS_PREEMPTED, PREVIOUS, NEXT, PREVIOUS_STATE };
    /* TASK_INTERRUPTIBLE and TASK_UNINTERRUPTIBLE. */
    enum { IS_BLOCKED = 3 };

    if (!(bool)arguments[IS_PREEMPTED] && arguments[PREVIOUS_STATE] & IS_BLOCKED &&
        current_task()->mm)
        begin_wait();
    end_wait(thread_id((struct task_struct *)arguments[NEXT]));
    return 0;
}

static __always_inline __u64 read_argument(const __u64 *registers, __u32 number)
{
    __u64 value = 0;

    if (number < sizeof(settings.arguments))
        bpf_probe_read_kernel(&value, sizeof(value), registers + settings.arguments[number]);
    return value;
}

/* The chance of a sample follows the size, and its weight makes up for the chance. */
SEC("uprobe")
int on_allocation(__u64 *registers)
{
    union allocator_shape shape = {.cookie = bpf_get_attach_cookie(registers)};
    __u64 size = read_argument(registers, shape.size);

    if (shape.has_count)
        size *= read_argument(registers, 0);
    if (!state.counts_allocations || bpf_get_prandom_u32() % settings.bytes_per_sample >= size ||
        (shape.passes_null_on && !read_argument(registers, 0)))
        return 0;

    struct walk *walk = begin_stack();

    if (walk) {
        unwind_user_stack(walk);
        end_stack(walk, size > settings.bytes_per_sample ? size : settings.bytes_per_sample);
    }
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *child = (struct task_struct *)arguments[1];
    const struct followed_process *parent = child->pid == child->tgid ? find_process() : NULL;

    if (!parent)
        return 0;

    struct followed_process process = *parent;

    /* The answer that is on its way is for the parent alone. */
    if (process.group == GROUP_UNDECIDED)
        process.serial = 0;
    add_process(process_id(child), &process);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(void *arguments)
{
    struct followed_process *process = find_process();

    (void)arguments;
    if (!process || (process->execs_left && --process->execs_left))
        return 0;
    process->serial = 0;
    find_executable();
    announce_process(process);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(void *arguments)
{
    struct task_struct *task = current_task();
    __u32 pid = process_id(task);
    __u32 id = thread_id(task);
    const struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &id);

    (void)arguments;
    if (thread) {
        struct thread_record record = {RECORD_THREAD_END, id, *thread};

        bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_NO_WAKEUP);
        bpf_map_delete_elem(&threads, &id);
    }
    if (!task->signal->live.counter && bpf_map_lookup_elem(&processes, &pid))
        bpf_map_delete_elem(&processes, &pid);
    return 0;
}

/* The rest are attached to nothing. The loader runs them, in its own thread. */

SEC("raw_tp")
int learn_namespace(void *arguments)
{
    struct task_struct *task = current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);

    (void)arguments;
    state.pid_level = BPF_CORE_READ(pid, level);
    state.pid_namespace = (__u64)read_upid(pid, state.pid_level).ns;
    return 0;
}

SEC("raw_tp")
int next_window(void *arguments)
{
    (void)arguments;
    state.window++;
    return 0;
}

/*
 * Leaves in the state the key of the file that the loader has mapped at an address. Gives a number
 * that no file has yet, or NO_FILE if it fails.
 */
SEC("raw_tp")
int identify_file(__u64 *arguments)
{
    __u64 address = arguments[0];
    struct vm_area_struct *area = find_area(address);
    struct file *file = BPF_CORE_READ(area, vm_file);

    if (!file || address < BPF_CORE_READ(area, vm_start) || address >= BPF_CORE_READ(area, vm_end))
        return NO_FILE;
    read_file_key(file, &state.identified);
    return (int)next_file_number();
}

SEC("raw_tp")
int switch_allocations(__u64 *arguments)
{
    state.counts_allocations = arguments[0] != 0;
    return 0;
}

SEC("raw_tp")
int mark_wait(__u64 *arguments)
{
    __u64 hash = arguments[0];
    struct stack_amount *amount = bpf_map_lookup_elem(&stacks, &hash);

    if (amount)
        amount->holds_up = 1;
    return 0;
}

SEC("raw_tp")
int assign_group(__u64 *arguments)
{
    __u32 pid = (__u32)arguments[0];
    struct followed_process *process = bpf_map_lookup_elem(&processes, &pid);

    if (process && process->serial == (__u32)arguments[1])
        process->group = (__u32)arguments[2];
    return 0;
}
