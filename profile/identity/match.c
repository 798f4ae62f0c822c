#include "profile/identity/match.h"

#include <stdlib.h>
#include <string.h>

#include "profile/identity/positions.h"
#include "profile/identity/source_files.h"

/* Symbols in groups, which each step may split further. */
struct grouping {
    size_t symbol_count;
    uint32_t *group_of_symbol;
    size_t group_count;
};

/* Splits each group by a detail of its symbols, unless one of them has INTERN_ABSENT for it. */
static void split_groups(struct grouping *grouping, const uint32_t *details)
{
    AUTO_FREE bool *is_vague = xcalloc(grouping->group_count, sizeof(bool));
    uint32_t *groups = grouping->group_of_symbol;
    struct intern_table pairs = {0};

    for (size_t s = 0; s < grouping->symbol_count; s++)
        is_vague[groups[s]] |= details[s] == INTERN_ABSENT;
    for (size_t s = 0; s < grouping->symbol_count; s++) {
        uint32_t pair[] = {groups[s], is_vague[groups[s]] ? INTERN_ABSENT : details[s]};

        groups[s] = intern_add(&pairs, pair, sizeof(pair));
    }
    grouping->group_count = pairs.count;
    intern_release(&pairs);
}

static void split_by_text(struct grouping *grouping, const struct parsed_name *names,
                          bool is_by_variant)
{
    AUTO_FREE uint32_t *details = xcalloc(grouping->symbol_count, sizeof(uint32_t));
    struct intern_table texts = {0};

    for (size_t s = 0; s < grouping->symbol_count; s++) {
        const char *text = is_by_variant ? names[s].variant : names[s].name;

        details[s] = text ? intern_add_text(&texts, text) : INTERN_ABSENT;
    }
    split_groups(grouping, details);
    intern_release(&texts);
}

/* Returns, by symbol, whether its name alone would stand for other variants too. */
static bool *split_by_variant(struct grouping *grouping, const struct parsed_name *names)
{
    size_t count = grouping->symbol_count;
    AUTO_FREE uint32_t *before = xcalloc(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *last_part = xcalloc(grouping->group_count, sizeof(uint32_t));
    AUTO_FREE bool *was_split = xcalloc(grouping->group_count, sizeof(bool));
    bool *needs_variant = xcalloc(count, sizeof(bool));

    memcpy(before, grouping->group_of_symbol, count * sizeof(uint32_t));
    split_by_text(grouping, names, true);
    for (size_t s = 0; s < count; s++)
        last_part[before[s]] = grouping->group_of_symbol[s];
    for (size_t s = 0; s < count; s++)
        was_split[before[s]] |= last_part[before[s]] != grouping->group_of_symbol[s];
    for (size_t s = 0; s < count; s++)
        needs_variant[s] = was_split[before[s]];
    return needs_variant;
}

static void describe(struct dataset_function *function, const struct profile_symbol *symbol,
                     const struct parsed_name *name, bool needs_variant, struct arena *arena)
{
    if (!function->name)
        *function = (struct dataset_function){
            .name = arena_strdup(arena, needs_variant ? name->variant : name->name),
            .file = "",
            .module = "",
            .kind = name->kind,
        };
    if (*name->file && (symbol->side == SIDE_CANDIDATE || !*function->file)) {
        function->file = arena_strdup(arena, name->file);
        function->start_line = name->line;
    }
    if (*symbol->raw.module && (symbol->side == SIDE_CANDIDATE || !*function->module))
        function->module = arena_strdup(arena, symbol->raw.module);
}

struct matching match_symbols(const struct symbol_table *symbols, const struct parsed_name *names,
                              struct arena *arena)
{
    struct grouping grouping = {symbols->count, xcalloc(symbols->count, sizeof(uint32_t)), 1};

    split_by_text(&grouping, names, false);

    AUTO_FREE bool *needs_variant = split_by_variant(&grouping, names);
    AUTO_FREE uint32_t *files = source_files_number(symbols, names);

    split_groups(&grouping, files);

    AUTO_FREE uint32_t *places = positions_number(symbols, names, grouping.group_of_symbol, files);

    split_groups(&grouping, places);

    struct matching matching = {xcalloc(grouping.group_count, sizeof(*matching.functions)),
                                grouping.group_count, grouping.group_of_symbol};

    for (size_t s = 0; s < symbols->count; s++)
        describe(&matching.functions[grouping.group_of_symbol[s]], &symbols->items[s], &names[s],
                 needs_variant[s], arena);
    return matching;
}
