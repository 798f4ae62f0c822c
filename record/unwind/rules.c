#include "record/unwind/rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>

#include "util/intern.h"

enum { WORD = 8, PLT_ENTRY_SIZE = 16, PLT_EXPRESSION_LENGTH = 9, PLT_THRESHOLD_AT = 4 };

struct unwind_rules {
    pthread_mutex_t lock;
    /* Handles of our own: libelf's are for one thread, and naming must not hold up sampling. */
    struct elf_file binary, debug;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* for .debug_frame, opened when .eh_frame first fails */
    const struct go_table *go;
    struct intern_table addresses;
    const struct unwind_rule **by_address;
    size_t capacity;
    struct intern_table distinct;
};

const struct unwind_rule frame_pointer_rule = {
    .keeps_frame_pointer = true,
    .cfa_register = REGISTER_FP,
    .cfa_offset = 2 * WORD,
    .saved_count = 2,
    .saved = {{REGISTER_PC, BASE_IS_CFA, -WORD}, {REGISTER_FP, BASE_IS_CFA, -2 * WORD}},
};

static const struct unwind_rule frameless_rule = {
    .cfa_register = REGISTER_SP,
    .cfa_offset = WORD,
    .saved_count = 1,
    .saved = {{REGISTER_PC, BASE_IS_CFA, -WORD}},
};

/* rip, rbp, rbx and r12 to r15. */
static const uint8_t preserved[MOST_SAVED] = {REGISTER_PC, REGISTER_FP, 3, 12, 13, 14, 15};

static void reopen(struct elf_file *copy, const struct elf_file *file)
{
    if (file->elf)
        elf_file_adopt(copy, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
}

struct unwind_rules *unwind_rules_new(const struct elf_file *binary, const struct elf_file *debug,
                                      const struct go_table *go)
{
    struct unwind_rules *rules = xcalloc(1, sizeof(*rules));

    pthread_mutex_init(&rules->lock, NULL);
    rules->go = go;
    reopen(&rules->binary, binary);
    if (elf_file_has_section(binary, ".debug_frame"))
        reopen(&rules->debug, binary);
    else if (elf_file_has_section(debug, ".debug_frame"))
        reopen(&rules->debug, debug);
    rules->eh_frame = rules->binary.elf ? dwarf_getcfi_elf(rules->binary.elf) : NULL;
    return rules;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (!rules)
        return;
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->dwarf);
    elf_file_close(&rules->binary);
    elf_file_close(&rules->debug);
    intern_release(&rules->addresses);
    intern_release(&rules->distinct);
    free(rules->by_address);
    pthread_mutex_destroy(&rules->lock);
    free(rules);
}

static bool read_register_plus_offset(const Dwarf_Op *op, uint8_t *number, int32_t *offset)
{
    bool is_wide = op->atom == DW_OP_bregx;
    Dwarf_Word found = is_wide ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;

    *number = (uint8_t)found;
    *offset = (int32_t)(is_wide ? op->number2 : op->number);
    return found < REGISTER_COUNT;
}

/* Knows the expressions that compilers, linkers, glibc and OpenSSL write. */
static bool read_cfa(Dwarf_Frame *frame, uint64_t address, struct unwind_rule *rule, uint64_t *end)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0 ||
        !read_register_plus_offset(ops, &rule->cfa_register, &rule->cfa_offset))
        return false;
    if (count == PLT_EXPRESSION_LENGTH && ops[PLT_THRESHOLD_AT + 1].atom == DW_OP_ge) {
        /* The end of each PLT entry has pushed one more word. */
        if ((int)(address % PLT_ENTRY_SIZE) >= ops[PLT_THRESHOLD_AT].atom - DW_OP_lit0)
            rule->cfa_offset += WORD;
        *end = address + 1;
        return true;
    }
    rule->cfa_is_indirect = count > 1 && ops[1].atom == DW_OP_deref;
    if (rule->cfa_is_indirect && count == 3 && ops[2].atom == DW_OP_plus_uconst) {
        rule->cfa_addend = (int32_t)ops[2].number;
        return true;
    }
    return count == (rule->cfa_is_indirect ? 2 : 1);
}

static void read_saved(Dwarf_Frame *frame, uint8_t number, struct unwind_rule *rule)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    struct saved_register saved = {number, BASE_IS_CFA, 0};

    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return;
    if (count == 0) {
        /* libdw tells "undefined" from "unchanged" by whether it sets `ops`. */
        rule->is_outermost |= number == REGISTER_PC && ops;
        return;
    }
    if (ops->atom == DW_OP_call_frame_cfa) {
        ops++;
        count--;
    }
    if (count == 1 && ops->atom == DW_OP_plus_uconst)
        saved.offset = (int32_t)ops->number;
    else if (count > 1 || (count && !read_register_plus_offset(ops, &saved.base, &saved.offset)))
        return;
    rule->saved[rule->saved_count++] = saved;
}

static bool read_dwarf_rule(Dwarf_CFI *table, uint64_t address, struct unwind_rule *rule,
                            uint64_t *end)
{
    Dwarf_Frame *frame = NULL;

    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return false;
    *rule = (struct unwind_rule){0};
    dwarf_frame_info(frame, NULL, end, &rule->is_signal_frame);

    bool is_understood = read_cfa(frame, address, rule, end);

    for (size_t i = 0; i < ARRAY_LEN(preserved); i++)
        read_saved(frame, preserved[i], rule);
    rule->keeps_frame_pointer = rule->cfa_register == REGISTER_FP;
    free(frame);
    return is_understood;
}

static bool read_go_rule(const struct go_table *table, uint64_t address, struct unwind_rule *rule,
                         uint64_t *end)
{
    struct go_frame frame;

    if (!go_table_find_frame(table, address, &frame))
        return false;
    *rule = frame.size == 0 && !frame.switches_stacks ? frameless_rule : frame_pointer_rule;
    /* The frame pointer is pushed, but may not have been set yet. */
    if (frame.size == WORD && !frame.switches_stacks)
        rule->cfa_register = REGISTER_SP;
    rule->is_outermost = frame.is_outermost;
    *end = frame.end;
    return true;
}

static Dwarf_CFI *debug_frame(struct unwind_rules *rules)
{
    if (!rules->dwarf && rules->debug.elf) {
        rules->dwarf = dwarf_begin_elf(rules->debug.elf, DWARF_C_READ, NULL);
        if (!rules->dwarf)
            elf_file_close(&rules->debug);
    }
    return dwarf_getcfi(rules->dwarf);
}

/* A leaf function, a prologue or an epilogue has its caller in the link register alone. */
static bool read_link_rule(struct unwind_rules *rules, uint64_t address, struct unwind_rule *rule,
                           uint64_t *end)
{
    struct go_frame go_frame;
    Dwarf_Frame *frame = NULL;
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;

    *rule = frame_pointer_rule;
    if (go_table_find_frame(rules->go, address, &go_frame)) {
        rule->is_outermost = go_frame.is_outermost;
        rule->returns_by_link = go_frame.size == 0 && !go_frame.switches_stacks;
        *end = go_frame.end;
        return true;
    }
    if (!rules->eh_frame || dwarf_cfi_addrframe(rules->eh_frame, address, &frame) != 0)
        return false;
    dwarf_frame_info(frame, NULL, end, NULL);
    rule->returns_by_link =
        dwarf_frame_register(frame, REGISTER_LINK, room, &ops, &count) == 0 && !ops;
    free(frame);
    return true;
}

/* Sets `*end`, if a table tells it, to the address at which the next rule begins. */
static bool read_rule(struct unwind_rules *rules, uint64_t address, struct unwind_rule *rule,
                      uint64_t *end)
{
    if (!MACHINE_HAS_UNWIND_TABLES)
        return read_link_rule(rules, address, rule, end);
    return read_go_rule(rules->go, address, rule, end) ||
           read_dwarf_rule(rules->eh_frame, address, rule, end) ||
           read_dwarf_rule(debug_frame(rules), address, rule, end);
}

static const struct unwind_rule *make_rule(struct unwind_rules *rules, uint64_t address)
{
    struct unwind_rule rule;
    uint64_t end = 0;

    /* glibc ends the table of clone() right before its system call, which takes two bytes. */
    if (!read_rule(rules, address, &rule, &end) &&
        (end || !MACHINE_HAS_UNWIND_TABLES || !read_rule(rules, address - 3, &rule, &end)))
        return &frame_pointer_rule;

    uint32_t number = intern_add(&rules->distinct, &rule, sizeof(rule));

    return (const void *)rules->distinct.keys[number].bytes;
}

const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, uint64_t address)
{
    pthread_mutex_lock(&rules->lock);

    size_t known = rules->addresses.count;
    uint32_t number = intern_add(&rules->addresses, &address, sizeof(address));

    if (number == known) {
        rules->by_address = array_reserve(rules->by_address, &rules->capacity, known + 1,
                                          sizeof(struct unwind_rule *));
        rules->by_address[number] = make_rule(rules, address);
    }

    const struct unwind_rule *rule = rules->by_address[number];

    pthread_mutex_unlock(&rules->lock);
    return rule;
}

void unwind_rules_walk(struct unwind_rules *rules, const GElf_Phdr *segment, uint64_t size,
                       unwind_rule_visitor *visit, void *context)
{
    enum { STRIDE = 16, LONGEST_PADDING = 32, LONG_GAP = 256 };

    /* libdw keeps every entry that it has read, so this takes handles that are soon closed. */
    pthread_mutex_lock(&rules->lock);

    struct unwind_rules *own = unwind_rules_new(&rules->binary, &rules->debug, rules->go);

    pthread_mutex_unlock(&rules->lock);
    for (uint64_t at = 0, gap = 0; at < size;) {
        uint64_t address = segment->p_vaddr + at;
        uint64_t end = 0;
        struct unwind_rule rule;
        bool is_found = read_rule(own, address, &rule, &end);

        /* Nothing runs in the padding between functions, so it needs no row of its own. */
        gap = is_found || end ? 0 : gap + 1;
        if (is_found || end || gap == LONGEST_PADDING)
            visit(context, segment->p_offset + at - (gap ? gap - 1 : 0),
                  is_found ? &rule : &frame_pointer_rule);
        if (end > address)
            at += MIN_OF(end - address, size - at);
        /* No table tells where a gap ends, so a long one is crossed in strides. */
        else if (gap > LONG_GAP && !read_rule(own, address + STRIDE, &rule, &end))
            at += STRIDE;
        else
            at++;
    }
    unwind_rules_free(own);
}
