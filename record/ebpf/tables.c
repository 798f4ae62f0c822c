#include "record/ebpf/tables.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* It has no return address, so a stack is cut there. */
enum { RULE_NONE = RULE_FRAME_POINTER + 1 };

struct row_list {
    struct ebpf_tables *tables;
    struct table_row *rows;
    size_t count, capacity;
    bool lacks_rules;
};

static struct table_rule translate(const struct unwind_rule *rule)
{
    const unsigned numbers[SLOT_COUNT] = {REGISTER_PC, REGISTER_FP, ebpf_spare_register()};
    struct table_rule result = {
        .cfa_offset = rule->cfa_offset,
        .cfa_addend = rule->cfa_addend,
        .slot_bases = {SLOT_UNCHANGED, SLOT_UNCHANGED, SLOT_UNCHANGED},
        .cfa_register = ebpf_register(rule->cfa_register),
        .flags = (rule->is_outermost ? RULE_IS_OUTERMOST : 0U) |
                 (rule->is_signal_frame ? RULE_IS_SIGNAL_FRAME : 0U) |
                 (rule->cfa_is_indirect ? RULE_IS_INDIRECT : 0U) |
                 (rule->returns_by_link ? RULE_USES_LINK : 0U),
    };

    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        bool is_at_cfa = saved->base == BASE_IS_CFA;

        /* The kernel's walk has only these bases at hand. */
        if (!is_at_cfa && saved->base != REGISTER_SP && saved->base != rule->cfa_register)
            continue;
        for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
            if (saved->number != numbers[slot])
                continue;
            result.slot_bases[slot] = is_at_cfa ? SLOT_AT_CFA : ebpf_register(saved->base);
            result.slot_offsets[slot] = saved->offset;
        }
    }
    return result;
}

/* INTERN_ABSENT if there is no room. */
static uint32_t number_rule(struct ebpf_tables *tables, const struct unwind_rule *rule)
{
    struct table_rule translated = translate(rule);
    uint32_t number = intern_find(&tables->rules, &translated, sizeof(translated));

    if (number != INTERN_ABSENT || tables->rules.count == MOST_RULES)
        return number;
    number = intern_add(&tables->rules, &translated, sizeof(translated));
    bpf_map_update_elem(tables->program->rules, &number, &translated, BPF_ANY);
    return number;
}

void ebpf_tables_init(struct ebpf_tables *tables, const struct ebpf_program *program)
{
    *tables = (struct ebpf_tables){.program = program};
    number_rule(tables, &frame_pointer_rule);
    number_rule(tables, &(struct unwind_rule){.cfa_register = REGISTER_SP});
}

void ebpf_tables_release(struct ebpf_tables *tables)
{
    intern_release(&tables->rules);
}

static void add_row(void *context, uint64_t offset, const struct unwind_rule *rule)
{
    struct row_list *list = context;
    struct table_row last = list->rows[list->count - 1];
    uint32_t number = number_rule(list->tables, rule);

    list->lacks_rules |= number == INTERN_ABSENT;
    if (number == INTERN_ABSENT)
        number = RULE_NONE;
    if (number != last.value && offset >= last.offset && offset < UINT32_MAX)
        *ARRAY_PUSH(list->rows, list->count, list->capacity) =
            (struct table_row){(uint32_t)offset, number};
}

/* Stores the rows in chunks, and leaves in their place one row for each chunk. */
static bool store_level(struct row_list *list)
{
    struct ebpf_tables *tables = list->tables;
    size_t stored = 0;

    for (size_t first = 0; first < list->count; first += CHUNK_ROWS) {
        struct table_chunk chunk;

        memset(&chunk, UINT8_MAX, sizeof(chunk));
        memcpy(chunk.rows, &list->rows[first],
               MIN_OF(list->count - first, CHUNK_ROWS) * sizeof(*chunk.rows));
        if (bpf_map_update_elem(tables->program->chunks, &tables->chunk_count, &chunk, BPF_ANY) < 0)
            return false;
        list->rows[stored++] = (struct table_row){chunk.rows[0].offset, tables->chunk_count++};
    }
    list->count = stored;
    return true;
}

bool ebpf_tables_add(struct ebpf_tables *tables, struct image *image, struct known_file *file)
{
    struct row_list list = {tables};

    *ARRAY_PUSH(list.rows, list.count, list.capacity) = (struct table_row){0, RULE_FRAME_POINTER};
    image_walk_unwind_rules(image, add_row, &list);

    /* A file that is too large must not use up the room that smaller ones could have. */
    bool fits = tables->chunk_count + list.count / (CHUNK_ROWS - 1) + MOST_LEVELS <= MOST_CHUNKS;

    for (file->levels = 0; fits && list.count > 1; file->levels++)
        fits = store_level(&list);
    file->state = fits && file->levels ? FILE_HAS_TABLE : FILE_HAS_NO_TABLE;
    file->root = list.rows[0].value;
    free(list.rows);
    return fits && !list.lacks_rules;
}
