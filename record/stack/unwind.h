/*
 * From a thread's registers and stack to its callers. Each frame is left by its unwind rule, or by
 * the frame pointer where its code has none; so one stack may mix both.
 */
#pragma once

#include "record/symbols/code_map.h"

enum { DEEPEST_STACK = 512 };

struct stack_memory {
    uint64_t start;
    const unsigned char *bytes;
    size_t size;
    /* Moves the three above to cover `address`, if it can. NULL for a copy. */
    void (*fetch)(struct stack_memory *memory, uint64_t address);
    /* What the copy was meant to hold, if it may have ended early; else 0. */
    size_t intended_size;
    bool missed_a_word; /* that it was meant to hold; unwinding sets it */
};

struct thread_state {
    pid_t pid;
    struct registers registers;
    struct stack_memory *memory;
    /* The return addresses that the kernel found by frame pointers, for where the copy ends. */
    const uint64_t *chain;
    size_t chain_length;
    bool chain_is_cut;
};

enum stack_end {
    STACK_WHOLE,
    STACK_CUT,
    STACK_LACKS_REGISTER, /* cut for want of a register that the caller did not give */
    STACK_HAS_GAP,        /* cut where the kernel's copy met a page that was never touched */
    STACK_LEFT_CODE,      /* cut at an address outside all known code */
};

struct raw_stack {
    /* Leaf first. A caller's address lies inside its call instruction. */
    struct code_address frames[DEEPEST_STACK];
    size_t depth;
    enum stack_end end;
    uint64_t outermost_sp; /* no frame that was left lies above it */
};

void unwind(struct code_map *code, const struct thread_state *thread, struct raw_stack *stack);
