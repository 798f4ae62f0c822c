#include "profile/identity/positions.h"

#include <stdlib.h>
#include <string.h>

#include "profile/identity/source_files.h"
#include "util/text.h"

/* Compiled code has one function of a name in a file, and its start line is often a guess. */
static const char *const compiled_extensions[] = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh"};

/* Where one side has a function of a group. */
struct place {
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

struct script {
    struct anchor *anchors; /* by line */
    size_t anchor_count;
};

/* One group's places on both sides, each by line. */
struct rivals {
    struct place *on[SIDE_COUNT];
    size_t count[SIDE_COUNT];
};

static bool has_position(const struct parsed_name *name, uint32_t file)
{
    for (size_t i = 0; i < ARRAY_LEN(compiled_extensions); i++)
        if (text_ends_with(name->file, compiled_extensions[i]))
            return false;
    return file != NO_SOURCE_FILE && name->line > 0;
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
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

/* Takes the next group off the front of the sorted places. */
static struct rivals take_rivals(struct place **next, const struct place *end)
{
    struct rivals rivals = {0};
    uint32_t group = (*next)->group;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        rivals.on[side] = *next;
        for (; *next < end && (*next)->group == group && (*next)->side == side; (*next)++)
            rivals.count[side]++;
    }
    return rivals;
}

/* Moving a function up or down leaves its column alone. */
static void try_to_pair(struct place *baseline, struct place *candidate)
{
    if (!candidate || baseline->has_partner || candidate->has_partner ||
        (baseline->column && candidate->column && baseline->column != candidate->column &&
         baseline->line != candidate->line))
        return;
    baseline->has_partner = candidate->has_partner = true;
    candidate->number = baseline->number;
}

static void pair_by_shift(const struct rivals *rivals, struct place *place, int64_t shift)
{
    struct place wanted = {place->file, place->group, SIDE_CANDIDATE,
                           (uint32_t)(place->line + shift)};

    try_to_pair(place, bsearch(&wanted, rivals->on[SIDE_CANDIDATE], rivals->count[SIDE_CANDIDATE],
                               sizeof(wanted), compare_places));
}

static void pair_by_anchors(const struct rivals *rivals, const struct script *script)
{
    size_t below = 0;

    for (size_t i = 0; i < rivals->count[SIDE_BASELINE]; i++) {
        struct place *place = &rivals->on[SIDE_BASELINE][i];

        while (below < script->anchor_count && script->anchors[below].line <= place->line)
            below++;
        if (below > 0)
            pair_by_shift(rivals, place, script->anchors[below - 1].shift);
        if (below < script->anchor_count)
            pair_by_shift(rivals, place, script->anchors[below].shift);
    }
}

/* Only if both sides have equally many. */
static void pair_in_order(const struct rivals *rivals)
{
    if (rivals->count[SIDE_BASELINE] != rivals->count[SIDE_CANDIDATE])
        return;
    for (size_t i = 0; i < rivals->count[SIDE_BASELINE]; i++)
        try_to_pair(&rivals->on[SIDE_BASELINE][i], &rivals->on[SIDE_CANDIDATE][i]);
}

static void pair_within_script(struct place *start, struct place *end)
{
    AUTO_FREE struct anchor *anchors = xcalloc((size_t)(end - start), sizeof(*anchors));
    struct script script = {anchors, 0};

    for (struct place *next = start; next < end;) {
        struct rivals rivals = take_rivals(&next, end);
        const struct place *before = rivals.on[SIDE_BASELINE];

        if (rivals.count[SIDE_BASELINE] == 1 && rivals.count[SIDE_CANDIDATE] == 1)
            anchors[script.anchor_count++] = (struct anchor){
                before->line, (int64_t)rivals.on[SIDE_CANDIDATE]->line - before->line};
    }
    qsort(anchors, script.anchor_count, sizeof(*anchors), compare_anchors);
    for (struct place *next = start; next < end;) {
        struct rivals rivals = take_rivals(&next, end);

        pair_by_anchors(&rivals, &script);
        pair_in_order(&rivals);
        for (size_t i = 0; i < rivals.count[SIDE_BASELINE]; i++)
            pair_by_shift(&rivals, &rivals.on[SIDE_BASELINE][i], 0);
    }
}

static size_t sort_and_number(struct place *places, size_t count)
{
    size_t kept = 0;

    qsort(places, count, sizeof(*places), compare_places);
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && compare_places(&places[kept - 1], &places[i]) == 0)
            continue;
        places[kept] = places[i];
        places[kept].number = (uint32_t)kept;
        kept++;
    }
    return kept;
}

uint32_t *positions_number(const struct symbol_table *symbols, const struct parsed_name *names,
                           const uint32_t *groups, const uint32_t *files)
{
    uint32_t *numbers = xcalloc(symbols->count, sizeof(*numbers));
    AUTO_FREE struct place *places = xcalloc(symbols->count, sizeof(*places));
    size_t count = 0;

    for (size_t s = 0; s < symbols->count; s++)
        if (has_position(&names[s], files[s]))
            places[count++] = (struct place){files[s], groups[s], symbols->items[s].side,
                                             names[s].line, names[s].column};
    count = sort_and_number(places, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && places[end].file == places[start].file)
            end++;
        pair_within_script(places + start, places + end);
    }
    for (size_t s = 0; s < symbols->count; s++) {
        struct place wanted = {files[s], groups[s], symbols->items[s].side, names[s].line};
        const struct place *found = bsearch(&wanted, places, count, sizeof(wanted), compare_places);

        numbers[s] = found ? found->number : INTERN_ABSENT;
    }
    return numbers;
}
