/* Walks the current thread's user stack in place, as record/stack/unwind.c walks a copy. */
#pragma once

#include "record/ebpf/bpf/mappings.h"

/* Looking up mappings and rules would else take most of a sample's time. */
enum { KEPT_MAPPINGS = 8, KEPT_RULES = 1024 };

struct kept_rule {
    __u64 frame, number;
};

struct walk {
    __u64 registers[MOST_REGISTERS];
    /* Where a register lies that no rule has needed yet, and so was not read; or 0. */
    __u64 slots[SLOT_COUNT];
    __u64 address;
    struct mapping mapping; /* of the frame before, which the next one often shares */
    __u32 is_busy;
    __u32 next_kept;
    __u64 version; /* of the address space that the kept mappings are of */
    struct mapping kept_mappings[KEPT_MAPPINGS];
    struct stack_record stack;
    struct kept_rule kept_rules[KEPT_RULES];
};

MAP(walks, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct walk, 1, 0);

static __always_inline struct walk *this_walk(void)
{
    return bpf_map_lookup_elem(&walks, &(__u32){0});
}

static __always_inline __u64 mix_hash(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    return hash ^ hash >> 32;
}

/* The value of the last row at or below the offset. */
__noinline __u32 search_chunk(__u32 number, __u32 offset)
{
    const struct table_chunk *chunk = bpf_map_lookup_elem(&chunks, &number);
    __u64 at = 0;

    if (!chunk)
        return RULE_FRAME_POINTER;
    /* Without branches, of which the verifier would follow every combination. */
    for (__u64 step = CHUNK_ROWS / 2; step; step /= 2) {
        __s64 difference = (__s64)chunk->rows[(at + step) % CHUNK_ROWS].offset - offset - 1;

        barrier_var(difference);
        at += step & (__u64)(difference >> 63);
        barrier_var(at);
    }
    return chunk->rows[at % CHUNK_ROWS].value;
}

/* A file's number is never used again and its table never changes, so a kept rule stays true. */
static __always_inline const struct table_rule *find_rule(struct walk *walk, __u64 frame,
                                                          __u64 offset)
{
    const struct known_file *file = &walk->mapping.file;
    struct kept_rule *kept = &walk->kept_rules[mix_hash(0, frame) % KEPT_RULES];

    if (file->state != FILE_HAS_TABLE || offset >= 0xFFFFFFFF)
        return bpf_map_lookup_elem(&rules, &(__u32){RULE_FRAME_POINTER});
    if (kept->frame != frame) {
        __u32 value = file->root;

        for (__u32 level = 0; level < MOST_LEVELS && level < file->levels; level++)
            value = search_chunk(value, (__u32)offset);
        *kept = (struct kept_rule){frame, value};
    }
    return bpf_map_lookup_elem(&rules, &(__u32){(__u32)kept->number});
}

/* Changes with any mapping of the current process. 0 before Linux 6.4, which does not count. */
static __always_inline __u64 address_space_version(void)
{
    struct task_struct *task = current_task();
    struct mm_struct *memory = task->mm;
    struct mm_struct___before_6_14 *older = (void *)memory;
    __u64 changes;

    if (bpf_core_field_exists(memory->mm_lock_seq.sequence))
        changes = memory->mm_lock_seq.sequence;
    else if (bpf_core_field_exists(older->mm_lock_seq))
        changes = (__u32)older->mm_lock_seq;
    else
        return 0;

    __u64 process =
        mix_hash(mix_hash(state.window, (__u64)task->tgid), task->group_leader->start_time);

    return mix_hash(mix_hash(process, task->self_exec_id), changes);
}

static __always_inline bool awaits_table(const struct mapping *mapping)
{
    return mapping->file.state == FILE_NEW || mapping->file.state == FILE_ANNOUNCED;
}

/* Sets `walk->mapping` to that of `walk->address`, if it is kept. */
__noinline int recall_mapping(struct walk *walk)
{
    for (int i = 0; walk && i < KEPT_MAPPINGS; i++) {
        const struct mapping *kept = &walk->kept_mappings[i];

        if (walk->address >= kept->start && walk->address < kept->end) {
            walk->mapping = *kept;
            return 0;
        }
    }
    return -1;
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word;

    bpf_probe_read_user(&word, sizeof(word), (const void *)address);
    return word;
}

static __always_inline __u64 read_register(const struct walk *walk, __u64 number)
{
    if (number == settings.fp && walk->slots[SLOT_FP])
        return read_word(walk->slots[SLOT_FP]);
    if (number == settings.spare && walk->slots[SLOT_SPARE])
        return read_word(walk->slots[SLOT_SPARE]);
    barrier_var(number);
    return number < MOST_REGISTERS ? walk->registers[number] : 0;
}

enum { WALK_GOES_ON = -1 };

/* Moves the registers to the caller, or gives an `enum walk_end`. */
__noinline int leave_frame(struct walk *walk, const struct table_rule *rule)
{
    if (!walk || !rule)
        return WALK_CUT;

    bool is_leaf = walk->stack.depth == walk->stack.kernel_depth + 1;

    if (settings.link && is_leaf && rule->flags & RULE_USES_LINK) {
        walk->address = (walk->registers[settings.link] & settings.address_mask) - 1;
        return WALK_GOES_ON;
    }

    __u8 number = rule->cfa_register;
    bool is_known =
        number == settings.sp || number == settings.fp || number == settings.spare || is_leaf;
    __u64 sp = walk->registers[settings.sp];
    __u64 base = read_register(walk, number);
    __u64 cfa = base + (__u64)rule->cfa_offset;
    __u64 slots[SLOT_COUNT];

    if (rule->flags & RULE_IS_OUTERMOST || (number == settings.fp && !base))
        return WALK_WHOLE;
    if (rule->flags & RULE_IS_INDIRECT)
        cfa = read_word(cfa);
    cfa += (__u64)rule->cfa_addend;
    if (!is_known || cfa == sp || rule->slot_bases[SLOT_PC] == SLOT_UNCHANGED)
        return WALK_CUT;
#pragma unroll
    for (int i = 0; i < SLOT_COUNT; i++) {
        __u8 from = rule->slot_bases[i];

        slots[i] = (from == SLOT_AT_CFA ? cfa
                    : from == number    ? base
                                        : sp) +
                   (__u64)rule->slot_offsets[i];
        /* GCC's rules still name the slot of a register that an epilogue has popped. */
        if (i != SLOT_PC && from != SLOT_UNCHANGED &&
            (settings.link || slots[i] >= sp || cfa <= sp))
            walk->slots[i] = slots[i];
    }

    __u64 pc;

    if (bpf_probe_read_user(&pc, sizeof(pc), (const void *)slots[SLOT_PC]) < 0)
        return WALK_CUT;
    walk->registers[settings.sp] = cfa;
    walk->address = (pc & settings.address_mask) - !(rule->flags & RULE_IS_SIGNAL_FRAME);
    return pc ? WALK_GOES_ON : WALK_WHOLE;
}

/* Adds the frame at `walk->address`, and leaves it. */
__noinline int take_frame(void)
{
    struct walk *walk = this_walk();

    if (!walk)
        return WALK_CUT;

    struct mapping *mapping = &walk->mapping;
    struct stack_record *stack = &walk->stack;
    __u64 address = walk->address;

    if ((address < mapping->start || address >= mapping->end) && recall_mapping(walk) < 0) {
        if (find_mapping(address, mapping) < 0)
            return WALK_CUT;
        if (!awaits_table(mapping))
            walk->kept_mappings[walk->next_kept++ % KEPT_MAPPINGS] = *mapping;
    }

    __u64 depth = stack->depth;
    __u64 offset = address - mapping->start + mapping->offset;
    __u64 frame = (__u64)mapping->file.number << FRAME_OFFSET_BITS | offset;

    if (depth >= MOST_FRAMES)
        return WALK_CUT;
    if (mapping->file.state == FILE_IS_GENERATED) {
        frame = FRAME_IS_GENERATED | address;
        stack->hash = mix_hash(stack->hash, stack->pid);
    }
    stack->frames[depth] = frame;
    stack->depth = (__u16)(depth + 1);
    stack->hash = mix_hash(stack->hash, frame);
    if (awaits_table(mapping))
        return WALK_AWAITS_TABLE;
    return leave_frame(walk, find_rule(walk, frame, offset));
}

static long take_next_frame(__u32 index, int *end)
{
    (void)index;
    *end = take_frame();
    return *end != WALK_GOES_ON;
}

/* Appends to `walk->stack`, and gives the stack pointer at the leaf. */
static __always_inline __u64 unwind_user_stack(struct walk *walk)
{
    __u64 version = address_space_version();
    int end = WALK_CUT;

    bpf_probe_read_kernel(walk->registers, settings.register_count * sizeof(__u64),
                          (const void *)bpf_task_pt_regs(current_task()));

    __u64 sp = walk->registers[settings.sp];

    walk->address = walk->registers[settings.pc];
    walk->slots[SLOT_FP] = walk->slots[SLOT_SPARE] = 0;
    walk->mapping.end = 0;
    for (int i = 0; (!version || version != walk->version) && i < KEPT_MAPPINGS; i++)
        walk->kept_mappings[i].end = 0;
    walk->version = version;
    bpf_loop(MOST_FRAMES + 1, take_next_frame, &end, 0);
    walk->stack.end = (__u16)end;
    return sp;
}
