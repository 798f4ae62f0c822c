/*
 * Compilers number a function's closures in source order, so adding one renames all that follow it.
 * Their order stays, and so the two sides' closures are aligned as sequences, by what they cost and
 * call. Start lines cannot decide: a new closure often stands where its predecessor stood.
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/identity/renames.h"
#include "util/text.h"

enum { MOST_SIBLINGS = 64 };

/* Keeping its name counts for this much more, so that noise never renumbers a closure. */
#define SAME_NAME_WEIGHT 2.0F
/* A renumbering must explain a name that one side lacks, by at least this part of its cost. */
#define LEAST_OVERLAP 0.25F

/* What precedes the number in Go, C++, Rust, the JVM's languages and C#. */
static const char *const number_prefixes[] = {
    ".func", ".gowrap", ".deferwrap", "-range", "#", "$", "$_", "b__", "d__", "DisplayClass"};

struct closure {
    const char *stem; /* its name without the numbers */
    const char *name;
    uint32_t function;
};

struct siblings {
    uint32_t functions[SIDE_COUNT][MOST_SIBLINGS];
    size_t count[SIDE_COUNT];
};

static bool follows_prefix(const char *name, const char *at)
{
    for (size_t i = 0; i < ARRAY_LEN(number_prefixes); i++) {
        size_t length = strlen(number_prefixes[i]);

        if ((size_t)(at - name) >= length && memcmp(at - length, number_prefixes[i], length) == 0)
            return true;
    }
    return false;
}

bool renames_is_closure(const char *name)
{
    for (const char *at = name; (at = strpbrk(at, "0123456789")); at++)
        if (follows_prefix(name, at))
            return true;
    return false;
}

/* A nested closure adds a number of its own, as in "run.func2.1" and "b__3_0". */
static const char *stem_of(const char *name, struct arena *arena)
{
    char *stem = arena_strdup(arena, name);
    char *out = stem;
    const char *last_number_end = NULL;

    for (const char *at = name; *at;) {
        bool is_nested = last_number_end && at == last_number_end + 1 && strchr("._", at[-1]);

        if (isdigit((unsigned char)*at) && (is_nested || follows_prefix(name, at)))
            last_number_end = at += strspn(at, "0123456789");
        else
            *out++ = *at++;
    }
    *out = '\0';
    return stem;
}

static int by_stem_and_number(const void *left, const void *right)
{
    const struct closure *a = left;
    const struct closure *b = right;
    int order = strcmp(a->stem, b->stem);

    order = order ? order : strverscmp(a->name, b->name);
    return order ? order : (a->function > b->function) - (a->function < b->function);
}

/* The cost that the two have in common, as a part of the larger one's. */
static float overlap(const struct renames *renames, uint32_t old, uint32_t new, float *larger)
{
    const struct function_cost *before = &renames->costs[old][SIDE_BASELINE];
    const struct function_cost *after = &renames->costs[new][SIDE_CANDIDATE];
    float common = 0;

    for (size_t i = 0; i < RENAMES_CALLEE_BUCKETS; i++)
        common += fminf(before->by_callee[i], after->by_callee[i]);
    *larger = fmaxf(before->total, after->total);
    return *larger > 0 ? common / *larger : 0;
}

static float similarity(const struct renames *renames, uint32_t old, uint32_t new)
{
    float larger = 0;
    float part = overlap(renames, old, new, &larger);

    return part * part * larger * (old == new ? SAME_NAME_WEIGHT : 1);
}

/* The heaviest common subsequence. A baseline closure without a partner gets INTERN_ABSENT. */
static void align(const struct renames *renames, const struct siblings *siblings,
                  uint32_t partners[MOST_SIBLINGS])
{
    const uint32_t *old = siblings->functions[SIDE_BASELINE];
    const uint32_t *new = siblings->functions[SIDE_CANDIDATE];
    size_t rows = siblings->count[SIDE_BASELINE];
    size_t columns = siblings->count[SIDE_CANDIDATE];
    float best[MOST_SIBLINGS + 1][MOST_SIBLINGS + 1] = {{0}}; /* of the closures from i and j on */

    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            best[i][j] = fmaxf(similarity(renames, old[i], new[j]) + best[i + 1][j + 1],
                               fmaxf(best[i + 1][j], best[i][j + 1]));
    for (size_t i = 0, j = 0; i < rows;) {
        if (j == columns || best[i + 1][j] >= best[i][j])
            partners[i++] = INTERN_ABSENT;
        else if (best[i][j + 1] >= best[i][j])
            j++;
        else
            partners[i++] = new[j++];
    }
}

static bool explains_one_sided_name(const struct renames *renames, uint32_t old, uint32_t new)
{
    float larger = 0;

    return new != INTERN_ABSENT &&
           (!renames->costs[old][SIDE_CANDIDATE].is_present ||
            !renames->costs[new][SIDE_BASELINE].is_present) &&
           overlap(renames, old, new, &larger) >= LEAST_OVERLAP;
}

/* For a removed closure whose name now belongs to another. */
static uint32_t add_removed_function(struct renames *renames, uint32_t function)
{
    struct matching *matching = renames->matching;
    struct dataset_function removed = matching->functions[function];

    removed.name = arena_printf(renames->arena, "%s (removed)", removed.name);
    matching->functions =
        xreallocarray(matching->functions, matching->function_count + 1, sizeof(removed));
    matching->functions[matching->function_count] = removed;
    return (uint32_t)matching->function_count++;
}

static void renumber(struct renames *renames, const struct siblings *siblings)
{
    const uint32_t *old = siblings->functions[SIDE_BASELINE];
    size_t count = siblings->count[SIDE_BASELINE];
    uint32_t partners[MOST_SIBLINGS] = {0};
    bool is_renumbered = false;

    align(renames, siblings, partners);
    for (size_t i = 0; i < count; i++)
        is_renumbered |= explains_one_sided_name(renames, old[i], partners[i]);
    for (size_t i = 0; i < count && is_renumbered; i++) {
        bool is_name_taken = false;

        for (size_t other = 0; other < count; other++)
            is_name_taken |= partners[other] == old[i];
        if (partners[i] != INTERN_ABSENT)
            renames->successors[old[i]] = partners[i];
        else if (is_name_taken)
            renames->successors[old[i]] = add_removed_function(renames, old[i]);
    }
}

static void renumber_group(struct renames *renames, const struct closure *closures, size_t count)
{
    struct siblings siblings = {0};

    if (count < 2 || count > MOST_SIBLINGS)
        return;
    for (size_t i = 0; i < count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (renames->costs[closures[i].function][side].is_present)
                siblings.functions[side][siblings.count[side]++] = closures[i].function;
    renumber(renames, &siblings);
}

void renames_find_closures(struct renames *renames)
{
    const struct matching *matching = renames->matching;
    AUTO_FREE struct closure *closures = xcalloc(matching->function_count, sizeof(*closures));
    struct arena stems = {0};
    size_t count = 0;

    for (uint32_t f = 0; f < matching->function_count; f++) {
        const char *name = matching->functions[f].name;

        if (renames->successors[f] == f && renames_is_closure(name))
            closures[count++] = (struct closure){stem_of(name, &stems), name, f};
    }
    qsort(closures, count, sizeof(*closures), by_stem_and_number);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && text_equal(closures[end].stem, closures[start].stem))
            end++;
        renumber_group(renames, closures + start, end - start);
    }
    arena_release(&stems);
}
