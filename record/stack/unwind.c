#include "record/stack/unwind.h"

#include <string.h>

struct walk {
    struct code_map *code;
    const struct address_space *space;
    const struct thread_state *thread;
    struct raw_stack *stack;
};

static bool covers(const struct stack_memory *memory, uint64_t address)
{
    return memory->size >= sizeof(uint64_t) &&
           address - memory->start <= memory->size - sizeof(uint64_t);
}

static bool read_word(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (!covers(memory, address) && memory->fetch)
        memory->fetch(memory, address);
    if (!covers(memory, address)) {
        memory->missed_a_word |= address - memory->start < memory->intended_size;
        return false;
    }
    memcpy(word, memory->bytes + (address - memory->start), sizeof(*word));
    return true;
}

static uint64_t plus(uint64_t address, int32_t offset)
{
    return address + (uint64_t)(int64_t)offset;
}

/* Adds a frame and gives its rule; or ends the stack and gives NULL. */
static const struct unwind_rule *enter(struct walk *walk, uint64_t address)
{
    struct raw_stack *stack = walk->stack;
    struct code_address frame = address_space_find(walk->space, address & CODE_ADDRESS_BITS);
    struct image *image = code_map_module(walk->code, frame.module)->image;

    if (frame.module == MODULE_UNKNOWN || stack->depth == DEEPEST_STACK) {
        stack->end = frame.module == MODULE_UNKNOWN ? STACK_LEFT_CODE : STACK_CUT;
        return NULL;
    }
    stack->frames[stack->depth++] = frame;

    const struct unwind_rule *rule =
        image ? image_unwind_rule(image, frame.address) : &frame_pointer_rule;

    stack->end = rule->is_outermost ? STACK_WHOLE : STACK_CUT;
    return rule->is_outermost ? NULL : rule;
}

static bool step(const struct unwind_rule *rule, struct stack_memory *memory,
                 struct registers *registers)
{
    uint64_t sp = registers->values[REGISTER_SP];
    uint64_t cfa = plus(registers->values[rule->cfa_register], rule->cfa_offset);
    uint64_t values[MOST_SAVED];

    if (rule->cfa_is_indirect && !read_word(memory, cfa, &cfa))
        return false;
    cfa = plus(cfa, rule->cfa_addend);
    if (cfa == sp || !rule->saved_count || rule->saved[0].number != REGISTER_PC)
        return false;
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        uint64_t address =
            plus(saved->base == BASE_IS_CFA ? cfa : registers->values[saved->base], saved->offset);
        /* GCC's rules still name the slot of a register that an epilogue has popped. */
        bool is_popped = MACHINE_HAS_UNWIND_TABLES && i > 0 && address < sp && cfa > sp;

        if (is_popped)
            values[i] = registers->values[saved->number];
        else if (!read_word(memory, address, &values[i]))
            return false;
    }
    for (size_t i = 0; i < rule->saved_count; i++)
        registers_set(registers, rule->saved[i].number, values[i]);
    registers->values[REGISTER_SP] = cfa;
    return true;
}

/* The kernel's chain is of use only if it passed through the frame at which we stand. */
static void follow_chain(struct walk *walk, uint64_t frame_pointer)
{
    const struct thread_state *thread = walk->thread;
    uint64_t link = thread->registers.values[REGISTER_FP];
    size_t at = 0;

    for (; link != frame_pointer; at++)
        if (at == thread->chain_length || !read_word(thread->memory, link, &link))
            return;
    if (at == thread->chain_length)
        return;
    for (; at < thread->chain_length; at++) {
        const struct unwind_rule *rule = enter(walk, thread->chain[at] - 1);

        if (!rule || !rule->keeps_frame_pointer)
            return;
    }
    walk->stack->end = thread->chain_is_cut ? STACK_CUT : STACK_WHOLE;
}

void unwind(struct code_map *code, const struct thread_state *thread, struct raw_stack *stack)
{
    struct walk walk = {code, code_map_space(code, thread->pid), thread, stack};
    struct registers registers = thread->registers;
    uint64_t address = registers.values[REGISTER_PC];

    stack->depth = 0;
    stack->outermost_sp = registers.values[REGISTER_SP];
    for (const struct unwind_rule *rule; (rule = enter(&walk, address));) {
        if (!MACHINE_HAS_UNWIND_TABLES && rule->returns_by_link && stack->depth == 1 &&
            registers_have(&registers, REGISTER_LINK)) {
            address = registers.values[REGISTER_LINK] - 1;
            continue;
        }
        if (!registers_have(&registers, rule->cfa_register)) {
            stack->end = STACK_LACKS_REGISTER;
            return;
        }
        if (rule->cfa_register == REGISTER_FP && !registers.values[REGISTER_FP]) {
            stack->end = STACK_WHOLE;
            return;
        }
        if (!step(rule, thread->memory, &registers)) {
            if (rule->keeps_frame_pointer)
                follow_chain(&walk, registers.values[REGISTER_FP]);
            if (stack->end == STACK_CUT && thread->memory->missed_a_word)
                stack->end = STACK_HAS_GAP;
            return;
        }
        stack->outermost_sp = registers.values[REGISTER_SP];
        if (!registers.values[REGISTER_PC]) {
            stack->end = STACK_WHOLE;
            return;
        }
        address = registers.values[REGISTER_PC] - !rule->is_signal_frame;
    }
}
