#include "record/perf/decoder.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "record/sampler/kernel.h"
#include "util/alloc.h"

enum { USUAL_LONGEST_CHAIN = 127 };

/* In the kernel's order, which is that of a sample. */
static const struct {
    uint8_t perf;
    uint8_t dwarf;
} sampled_registers[] = {
#if defined(__x86_64__)
    {PERF_REG_X86_AX, 0},           {PERF_REG_X86_BX, 3},           {PERF_REG_X86_CX, 2},
    {PERF_REG_X86_DX, 1},           {PERF_REG_X86_SI, 4},           {PERF_REG_X86_DI, 5},
    {PERF_REG_X86_BP, REGISTER_FP}, {PERF_REG_X86_SP, REGISTER_SP}, {PERF_REG_X86_IP, REGISTER_PC},
    {PERF_REG_X86_R8, 8},           {PERF_REG_X86_R9, 9},           {PERF_REG_X86_R10, 10},
    {PERF_REG_X86_R11, 11},         {PERF_REG_X86_R12, 12},         {PERF_REG_X86_R13, 13},
    {PERF_REG_X86_R14, 14},         {PERF_REG_X86_R15, 15},
#else
    {PERF_REG_ARM64_X29, REGISTER_FP},
    {PERF_REG_ARM64_LR, REGISTER_LINK},
    {PERF_REG_ARM64_SP, REGISTER_SP},
    {PERF_REG_ARM64_PC, REGISTER_PC},
#endif
};

/* What is left of a record. */
struct words {
    const uint64_t *next;
    size_t count;
};

struct sample_start {
    uint32_t pid, thread;
    uint64_t time, chain_length;
};

struct mmap_record {
    uint32_t pid, thread;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

struct fork_record {
    uint32_t pid, parent, thread, parent_thread;
};

struct comm_record {
    uint32_t pid, thread;
};

struct lost_record {
    uint64_t id, count;
};

struct switch_record {
    uint32_t pid, thread;
    uint64_t time;
};

void decoder_init(struct decoder *decoder, struct symbol_cache *symbols)
{
    *decoder = (struct decoder){
        .code = code_map_new(symbols),
        .counts = stack_counts_new(),
        .longest_chain = (size_t)kernel_setting("perf_event_max_stack", USUAL_LONGEST_CHAIN),
    };
}

void decoder_release(struct decoder *decoder)
{
    launcher_release(&decoder->launcher);
    stack_counts_free(decoder->counts);
    code_map_free(decoder->code);
    *decoder = (struct decoder){0};
}

void decoder_describe_records(struct perf_event_attr *attributes)
{
    attributes->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                              PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    for (size_t i = 0; i < ARRAY_LEN(sampled_registers); i++)
        attributes->sample_regs_user |= UINT64_C(1) << sampled_registers[i].perf;
    attributes->exclude_callchain_kernel = 1;
    attributes->sample_id_all = 1;
    attributes->mmap = attributes->mmap2 = 1;
    attributes->comm = attributes->comm_exec = 1;
    attributes->task = 1;
}

/* NULL if the record is shorter. */
static const uint64_t *take(struct words *words, uint64_t count)
{
    const uint64_t *taken = words->next;

    if (count > words->count)
        return NULL;
    words->next += count;
    words->count -= count;
    return taken;
}

static bool take_struct(struct words *words, void *out, size_t size)
{
    const uint64_t *taken = take(words, size / sizeof(uint64_t));

    if (taken)
        memcpy(out, taken, size);
    return taken != NULL;
}

/* A thread that is just starting or ending has no user side. */
static bool take_user_state(struct words *words, struct thread_state *thread)
{
    const uint64_t *abi = take(words, 1);
    const uint64_t *values =
        abi && *abi == PERF_SAMPLE_REGS_ABI_64 ? take(words, ARRAY_LEN(sampled_registers)) : NULL;
    const uint64_t *room = values ? take(words, 1) : NULL;

    if (!room)
        return false;
    for (size_t i = 0; i < ARRAY_LEN(sampled_registers); i++)
        registers_set(&thread->registers, sampled_registers[i].dwarf, values[i]);

    const uint64_t *copy = take(words, *room / sizeof(uint64_t));
    const uint64_t *used = copy && *room ? take(words, 1) : NULL;

    thread->memory->start = thread->registers.values[REGISTER_SP];
    thread->memory->bytes = (const unsigned char *)copy;
    thread->memory->size = used ? MIN_OF(*used, *room) : 0;
    thread->memory->intended_size = thread->memory->size < *room ? *room : 0;
    return true;
}

/*
 * The kernel copies with page faults disabled, so it stops at the first page that the thread has
 * never touched, such as the far end of a buffer. Our read makes the kernel map its shared page of
 * zeros there. That costs the process no memory, and later copies go through.
 */
static void map_untouched_pages(pid_t pid, const struct stack_memory *memory)
{
    size_t size = memory->intended_size - memory->size;
    AUTO_FREE void *discarded = xmalloc(size);

    kernel_read_memory(pid, memory->start + memory->size, discarded, size);
}

static void unwind_sample(struct decoder *decoder, const struct thread_state *thread,
                          struct raw_stack *stack)
{
    unwind(decoder->code, thread, stack);
    /* The news of a mapping may have been among the lost records. */
    if (stack->end == STACK_LEFT_CODE && decoder->lost > decoder->lost_when_maps_were_read) {
        decoder->lost_when_maps_were_read = decoder->lost;
        code_map_read_process(decoder->code, thread->pid);
        unwind(decoder->code, thread, stack);
    }
    if (stack->end == STACK_HAS_GAP)
        map_untouched_pages(thread->pid, thread->memory);
}

static void take_sample(struct decoder *decoder, struct words words, bool in_kernel)
{
    /* A chain opens with a marker and the sampled instruction itself. */
    enum { CHAIN_PREFIX = 2 };
    struct sample_start start;
    struct stack_memory memory = {0};
    struct raw_stack stack;
    const uint64_t *chain =
        take_struct(&words, &start, sizeof(start)) ? take(&words, start.chain_length) : NULL;

    if (!chain || launcher_has(&decoder->launcher, (pid_t)start.pid))
        return;

    struct thread_state thread = {.pid = (pid_t)start.pid, .memory = &memory};
    struct stack_counts *counts = decoder->counts;

    if (decoder->processes) {
        /* The cgroup's id is the last word. */
        counts = words.count ? decoder->processes->counts_of(decoder->processes, thread.pid,
                                                             words.next[--words.count])
                             : NULL;
        if (!counts)
            return;
        code_map_read_if_new(decoder->code, thread.pid);
    }
    if (start.chain_length > CHAIN_PREFIX) {
        thread.chain = chain + CHAIN_PREFIX;
        thread.chain_length = start.chain_length - CHAIN_PREFIX;
        thread.chain_is_cut = start.chain_length > decoder->longest_chain;
    }
    stack.depth = 0;
    stack.end = STACK_CUT;
    /* In the midst of an exec or an exit, the registers belong to memory that is gone. */
    if (take_user_state(&words, &thread) && (memory.size || !in_kernel))
        unwind_sample(decoder, &thread, &stack);
    if (decoder->listener)
        decoder->listener->leaves(decoder->listener, &thread, (pid_t)start.thread, &stack,
                                  (int64_t)start.time);
    else
        stack_counts_add(counts, &stack, in_kernel, 1);
    decoder->samples++;
}

static void take_mapping(struct decoder *decoder, struct words words)
{
    struct mmap_record record;

    if (!take_struct(&words, &record, sizeof(record)) ||
        !memchr(words.next, 0, words.count * sizeof(uint64_t)))
        return;
    code_map_add(decoder->code, (pid_t)record.pid,
                 &(struct mapped_code){record.start, record.start + record.size, record.offset,
                                       record.inode, (const char *)words.next,
                                       makedev(record.major, record.minor)});
}

static void take_fork(struct decoder *decoder, struct words words)
{
    struct fork_record fork;

    if (!take_struct(&words, &fork, sizeof(fork)))
        return;
    if (decoder->processes && fork.parent != fork.pid) {
        code_map_read_if_new(decoder->code, (pid_t)fork.parent);
        decoder->processes->forks(decoder->processes, (pid_t)fork.parent, (pid_t)fork.pid);
    }
    code_map_fork(decoder->code, (pid_t)fork.parent, (pid_t)fork.pid);
    launcher_note_fork(&decoder->launcher, (pid_t)fork.parent, (pid_t)fork.pid);
}

/* A host may start millions of processes in one window. */
static void take_exit(struct decoder *decoder, struct words words)
{
    struct fork_record end;

    if (decoder->processes && take_struct(&words, &end, sizeof(end)) && end.pid == end.thread)
        code_map_forget_process(decoder->code, (pid_t)end.pid);
}

static void take_exec(struct decoder *decoder, struct words words)
{
    struct comm_record comm;

    if (!take_struct(&words, &comm, sizeof(comm)))
        return;
    code_map_clear_process(decoder->code, (pid_t)comm.pid);
    launcher_note_exec(&decoder->launcher, (pid_t)comm.pid);
    if (decoder->processes)
        decoder->processes->execs(decoder->processes, (pid_t)comm.pid);
}

static void take_switch(struct switch_listener *listener, struct words words, uint16_t flags)
{
    struct switch_record record;

    if (!listener || !take_struct(&words, &record, sizeof(record)))
        return;
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT))
        listener->returns(listener, (pid_t)record.thread, (int64_t)record.time);
    else if (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        listener->is_preempted(listener, (pid_t)record.thread);
}

void decoder_take(struct decoder *decoder, const void *record, size_t size)
{
    struct words words = {record, size / sizeof(uint64_t)};
    struct perf_event_header header;
    struct lost_record lost;

    if (!take_struct(&words, &header, sizeof(header)))
        return;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        take_sample(decoder, words,
                    (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER);
        break;
    case PERF_RECORD_SWITCH:
        take_switch(decoder->listener, words, header.misc);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(decoder, words);
        break;
    case PERF_RECORD_FORK:
        take_fork(decoder, words);
        break;
    case PERF_RECORD_EXIT:
        take_exit(decoder, words);
        break;
    case PERF_RECORD_COMM:
        if (header.misc & PERF_RECORD_MISC_COMM_EXEC)
            take_exec(decoder, words);
        break;
    case PERF_RECORD_LOST:
        if (take_struct(&words, &lost, sizeof(lost)))
            decoder->lost += lost.count;
        break;
    case PERF_RECORD_THROTTLE:
        decoder->was_throttled = true;
        break;
    default:
        break;
    }
}
