#include "record/ebpf/stacks.h"

#include <stdlib.h>

#include "record/symbols/kernel_symbols.h"
#include "util/alloc.h"

_Static_assert((int)MOST_FRAMES <= (int)DEEPEST_STACK, "a raw stack holds any of the kernel's");

void ebpf_stacks_init(struct ebpf_stacks *stacks, struct symbol_cache *symbols)
{
    *stacks = (struct ebpf_stacks){.code = code_map_new(symbols)};
}

void ebpf_stacks_release(struct ebpf_stacks *stacks)
{
    for (size_t i = 0; i < stacks->group_numbers.count; i++)
        stack_counts_free(stacks->groups[i].counts);
    code_map_free(stacks->code);
    intern_release(&stacks->group_numbers);
    intern_release(&stacks->hashes);
    intern_release(&stacks->module_keys);
    free(stacks->groups);
    free(stacks->stacks);
    free(stacks->modules);
    *stacks = (struct ebpf_stacks){0};
}

struct stack_counts *ebpf_stacks_of_group(struct ebpf_stacks *stacks, uint32_t group)
{
    size_t known = stacks->group_numbers.count;
    uint32_t number = intern_add(&stacks->group_numbers, &group, sizeof(group));

    if (number == known)
        *ARRAY_PUSH(stacks->groups, known, stacks->group_capacity) =
            (struct group_counts){group, stack_counts_new()};
    return stacks->groups[number].counts;
}

/* As code_map_add_module(), but quicker, by the file's number and not its path. */
static uint32_t module_of(struct ebpf_stacks *stacks, uint32_t file, const char *path,
                          struct image *image, pid_t jit_pid)
{
    const uintptr_t key[] = {file, (uintptr_t)image, (uintptr_t)jit_pid};
    size_t known = stacks->module_keys.count;
    uint32_t number = intern_add(&stacks->module_keys, key, sizeof(key));

    if (number == known)
        *ARRAY_PUSH(stacks->modules, known, stacks->module_capacity) =
            code_map_add_module(stacks->code, path, image, jit_pid);
    return stacks->modules[number];
}

static struct code_address locate(struct ebpf_stacks *stacks, const struct ebpf_files *files,
                                  pid_t pid, uint64_t frame)
{
    uint32_t number = (uint32_t)(frame >> FRAME_OFFSET_BITS);
    uint64_t offset = frame & ((UINT64_C(1) << FRAME_OFFSET_BITS) - 1);
    const struct ebpf_file *file = ebpf_files_find(files, number);

    /* Before the kernel is told that a file holds generated code, it gives us no address in it. */
    if (frame & FRAME_IS_GENERATED || (file && file->is_generated))
        return (struct code_address){module_of(stacks, NO_FILE, "[jit]", NULL, pid),
                                     file ? 0 : frame & ~FRAME_IS_GENERATED};
    if (!file)
        return (struct code_address){MODULE_UNKNOWN, 0};
    if (file->image)
        offset += image_address_shift(file->image, offset, 1);
    return (struct code_address){module_of(stacks, number, file->path, file->image, 0), offset};
}

static uint32_t number_stack(struct ebpf_stacks *stacks, const struct ebpf_files *files,
                             const struct stack_record *record, struct stack_counts *counts)
{
    struct raw_stack stack;

    for (stack.depth = 0; stack.depth < record->kernel_depth; stack.depth++)
        stack.frames[stack.depth] =
            (struct code_address){module_of(stacks, NO_FILE, KERNEL_MODULE_PATH, NULL, 0),
                                  record->frames[stack.depth] - (stack.depth > 0)};
    for (size_t i = (size_t)record->kernel_depth + stacks->drops_leaf; i < record->depth; i++)
        stack.frames[stack.depth++] = locate(stacks, files, (pid_t)record->pid, record->frames[i]);
    stack.end = record->end == WALK_AWAITS_TABLE ? STACK_HAS_GAP
                : record->end == WALK_WHOLE      ? STACK_WHOLE
                                                 : STACK_CUT;
    /* In the midst of an exec or an exit there is no user stack, so none was cut. */
    if (record->in_kernel && record->depth == record->kernel_depth)
        stack.end = STACK_WHOLE;
    return stack_counts_find(counts, &stack, record->in_kernel);
}

void ebpf_stacks_add(struct ebpf_stacks *stacks, uint64_t hash, struct hashed_stack stack)
{
    size_t known = stacks->hashes.count;

    if (intern_add(&stacks->hashes, &hash, sizeof(hash)) == known)
        *ARRAY_PUSH(stacks->stacks, known, stacks->stack_capacity) = stack;
}

void ebpf_stacks_take(struct ebpf_stacks *stacks, const struct ebpf_files *files,
                      const struct stack_record *record, uint32_t group)
{
    if (!ebpf_stacks_find(stacks, record->hash)) {
        struct stack_counts *counts =
            group == GROUP_IGNORED ? NULL : ebpf_stacks_of_group(stacks, group);

        ebpf_stacks_add(stacks, record->hash,
                        (struct hashed_stack){
                            counts, counts ? number_stack(stacks, files, record, counts) : 0});
    }
    ebpf_stacks_count(stacks, record->hash, record->weight > 0, record->weight);
}

const struct hashed_stack *ebpf_stacks_find(const struct ebpf_stacks *stacks, uint64_t hash)
{
    uint32_t number = intern_find(&stacks->hashes, &hash, sizeof(hash));

    return number == INTERN_ABSENT ? NULL : &stacks->stacks[number];
}

void ebpf_stacks_count(struct ebpf_stacks *stacks, uint64_t hash, uint64_t samples, uint64_t weight)
{
    const struct hashed_stack *stack = ebpf_stacks_find(stacks, hash);

    if (stack && stack->counts)
        stack_counts_add_samples(stack->counts, stack->number, (double)samples, (double)weight);
    stacks->samples += samples;
}
