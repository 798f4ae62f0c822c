#include "profile/identity/positions.h"

#include <stdlib.h>
#include <string.h>

#include "profile/identity/source_files.h"
#include "util/text.h"

/* Compiled code has one function of a name in a file, and its start line is often a guess. */
static const char *const compiled_extensions[] = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh"};

/* Where one side has a function of a group. */
struct script_position {
    uint32_t file;
    uint32_t group;
    uint32_t side;
    uint32_t line;
    uint32_t column;
    uint32_t number; /* shared with its partner on the other side */
    bool has_partner;
};

/* A function that is alone with its name shows how far the lines around it have moved. */
struct anchor {
    uint32_t line;
    int64_t shift;
};

struct script_anchors {
    struct anchor *anchors; /* by line */
    size_t anchor_count;
};

/* One group's positions on both sides, each by line. */
struct same_name {
    struct script_position *on[SIDE_COUNT];
    size_t count[SIDE_COUNT];
};

static bool has_position(const struct parsed_name *name, uint32_t file)
{
    for (size_t i = 0; i < ARRAY_LEN(compiled_extensions); i++)
        if (text_ends_with(name->file, compiled_extensions[i]))
            return false;
    return file != NO_SOURCE_FILE && name->line > 0;
}

static int compare_positions(const void *left, const void *right)
{
    const struct script_position *a = left;
    const struct script_position *b = right;
    const uint32_t keys[][2] = {
        {a->file, b->file}, {a->group, b->group}, {a->side, b->side}, {a->line, b->line}};

    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static int compare_anchors(const void *left, const void *right)
{
    const struct anchor *a = left;
    const struct anchor *b = right;

    return (a->line > b->line) - (a->line < b->line);
}

/* Takes the next group off the front of the sorted positions. */
static struct same_name take_same_name(struct script_position **next,
                                       const struct script_position *end)
{
    struct same_name same_name = {0};
    uint32_t group = (*next)->group;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        same_name.on[side] = *next;
        for (; *next < end && (*next)->group == group && (*next)->side == side; (*next)++)
            same_name.count[side]++;
    }
    return same_name;
}

/* Moving a function up or down leaves its column alone. */
static void try_to_pair(struct script_position *baseline, struct script_position *candidate)
{
    if (!candidate || baseline->has_partner || candidate->has_partner ||
        (baseline->column && candidate->column && baseline->column != candidate->column &&
         baseline->line != candidate->line))
        return;
    baseline->has_partner = candidate->has_partner = true;
    candidate->number = baseline->number;
}

static void pair_by_shift(const struct same_name *same_name, struct script_position *position,
                          int64_t shift)
{
    struct script_position wanted = {position->file, position->group, SIDE_CANDIDATE,
                                     (uint32_t)(position->line + shift)};

    try_to_pair(position,
                bsearch(&wanted, same_name->on[SIDE_CANDIDATE], same_name->count[SIDE_CANDIDATE],
                        sizeof(wanted), compare_positions));
}

static void pair_by_anchors(const struct same_name *same_name, const struct script_anchors *script)
{
    size_t below = 0;

    for (size_t i = 0; i < same_name->count[SIDE_BASELINE]; i++) {
        struct script_position *position = &same_name->on[SIDE_BASELINE][i];

        while (below < script->anchor_count && script->anchors[below].line <= position->line)
            below++;
        if (below > 0)
            pair_by_shift(same_name, position, script->anchors[below - 1].shift);
        if (below < script->anchor_count)
            pair_by_shift(same_name, position, script->anchors[below].shift);
    }
}

/* Only if both sides have equally many. */
static void pair_in_order(const struct same_name *same_name)
{
    if (same_name->count[SIDE_BASELINE] != same_name->count[SIDE_CANDIDATE])
        return;
    for (size_t i = 0; i < same_name->count[SIDE_BASELINE]; i++)
        try_to_pair(&same_name->on[SIDE_BASELINE][i], &same_name->on[SIDE_CANDIDATE][i]);
}

static void pair_within_script(struct script_position *start, struct script_position *end)
{
    AUTO_FREE struct anchor *anchors = xcalloc((size_t)(end - start), sizeof(*anchors));
    struct script_anchors script = {anchors, 0};

    for (struct script_position *next = start; next < end;) {
        struct same_name same_name = take_same_name(&next, end);
        const struct script_position *before = same_name.on[SIDE_BASELINE];

        if (same_name.count[SIDE_BASELINE] == 1 && same_name.count[SIDE_CANDIDATE] == 1)
            anchors[script.anchor_count++] = (struct anchor){
                before->line, (int64_t)same_name.on[SIDE_CANDIDATE]->line - before->line};
    }
    qsort(anchors, script.anchor_count, sizeof(*anchors), compare_anchors);
    for (struct script_position *next = start; next < end;) {
        struct same_name same_name = take_same_name(&next, end);

        pair_by_anchors(&same_name, &script);
        pair_in_order(&same_name);
        for (size_t i = 0; i < same_name.count[SIDE_BASELINE]; i++)
            pair_by_shift(&same_name, &same_name.on[SIDE_BASELINE][i], 0);
    }
}

static size_t sort_and_number(struct script_position *positions, size_t count)
{
    size_t kept = 0;

    qsort(positions, count, sizeof(*positions), compare_positions);
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && compare_positions(&positions[kept - 1], &positions[i]) == 0)
            continue;
        positions[kept] = positions[i];
        positions[kept].number = (uint32_t)kept;
        kept++;
    }
    return kept;
}

uint32_t *positions_number(const struct symbol_table *symbols, const struct parsed_name *names,
                           const uint32_t *groups, const uint32_t *files)
{
    uint32_t *numbers = xcalloc(symbols->count, sizeof(*numbers));
    AUTO_FREE struct script_position *positions = xcalloc(symbols->count, sizeof(*positions));
    size_t count = 0;

    for (size_t s = 0; s < symbols->count; s++)
        if (has_position(&names[s], files[s]))
            positions[count++] = (struct script_position){
                files[s], groups[s], symbols->items[s].side, names[s].line, names[s].column};
    count = sort_and_number(positions, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && positions[end].file == positions[start].file)
            end++;
        pair_within_script(positions + start, positions + end);
    }
    for (size_t s = 0; s < symbols->count; s++) {
        struct script_position wanted = {files[s], groups[s], symbols->items[s].side,
                                         names[s].line};
        const struct script_position *found =
            bsearch(&wanted, positions, count, sizeof(wanted), compare_positions);

        numbers[s] = found ? found->number : INTERN_ABSENT;
    }
    return numbers;
}
