/* One window's stacks by group, and by the hashes under which the kernel counts them. */
#pragma once

#include "record/ebpf/files.h"
#include "record/stack/stack_counts.h"

struct group_counts {
    uint32_t group;
    struct stack_counts *counts;
};

struct hashed_stack {
    struct stack_counts *counts; /* NULL in a group that is not sampled */
    uint32_t number;             /* in those */
};

struct ebpf_stacks {
    struct code_map *code;
    bool drops_leaf; /* set it where that is always a function of the allocator */
    struct intern_table group_numbers;
    struct group_counts *groups;
    size_t group_capacity;
    struct intern_table hashes;
    struct hashed_stack *stacks; /* by the number of the hash */
    size_t stack_capacity;
    struct intern_table module_keys;
    uint32_t *modules;
    size_t module_capacity;
    uint64_t samples;
};

void ebpf_stacks_init(struct ebpf_stacks *stacks, struct symbol_cache *symbols);
/* Leaves it zeroed. */
void ebpf_stacks_release(struct ebpf_stacks *stacks);

/* Adds the group if it is new. */
struct stack_counts *ebpf_stacks_of_group(struct ebpf_stacks *stacks, uint32_t group);
/* Learns the stack, and counts its first sample. */
void ebpf_stacks_take(struct ebpf_stacks *stacks, const struct ebpf_files *files,
                      const struct stack_record *record, uint32_t group);
void ebpf_stacks_add(struct ebpf_stacks *stacks, uint64_t hash, struct hashed_stack stack);
/* NULL if unknown. Valid until a stack is added. */
const struct hashed_stack *ebpf_stacks_find(const struct ebpf_stacks *stacks, uint64_t hash);
/* Adds what the kernel has counted. */
void ebpf_stacks_count(struct ebpf_stacks *stacks, uint64_t hash, uint64_t samples,
                       uint64_t weight);
