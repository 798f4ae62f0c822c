/*
 * How to get from an instruction to its caller's registers: from .eh_frame, .debug_frame or Go's
 * table, boiled down once per address. Threads may share a table.
 */
#pragma once

#include "record/elf/elf_file.h"
#include "record/elf/go_table.h"
#include "record/unwind/machine.h"

/* The return address, and the six registers that x86-64 functions preserve. */
enum { MOST_SAVED = 7, BASE_IS_CFA = UINT8_MAX };

struct saved_register {
    uint8_t number;
    uint8_t base; /* a register, or BASE_IS_CFA */
    int32_t offset;
};

/* The CFA, or canonical frame address, is the caller's stack pointer. */
struct unwind_rule {
    bool is_outermost;
    bool is_signal_frame;     /* the caller was interrupted, and made no call */
    bool keeps_frame_pointer; /* which points at the caller's, and the return address */
    bool cfa_is_indirect;     /* CFA = *(register + offset) + addend; else register + offset */
    bool returns_by_link; /* the caller is in REGISTER_LINK, and the rest is the caller's rule */
    uint8_t cfa_register;
    uint8_t saved_count;
    int32_t cfa_offset;
    int32_t cfa_addend;
    struct saved_register saved[MOST_SAVED];
};

/* For code that has no table, such as a JIT's. */
extern const struct unwind_rule frame_pointer_rule;

struct unwind_rules;

/* The files (`debug` may be closed) and `go` must outlive the result. */
struct unwind_rules *unwind_rules_new(const struct elf_file *binary, const struct elf_file *debug,
                                      const struct go_table *go);
void unwind_rules_free(struct unwind_rules *rules);
/* Never NULL; lives as long as the table. */
const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, uint64_t address);

/* The rule is valid during the call, and holds up to the next offset. */
typedef void unwind_rule_visitor(void *context, uint64_t offset, const struct unwind_rule *rule);

/* Visits the rules of a segment's first `size` bytes, by their offsets in the file. */
void unwind_rules_walk(struct unwind_rules *rules, const GElf_Phdr *segment, uint64_t size,
                       unwind_rule_visitor *visit, void *context);
