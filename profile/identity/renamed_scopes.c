/*
 * A renamed package, namespace or class: a scope that only the baseline has, whose functions turn
 * up under a scope that only the candidate has. Each pair of such functions with one last word
 * votes for the replacement that turns one name into the other.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/identity/renames.h"

#define SEPARATORS ".:/\\"

/* A few rarely sampled functions can share their last words by chance. */
#define LEAST_SHARE 0.005F
enum { FEWEST_FUNCTIONS = 3, MOST_PARTNERS = 32, MOST_PAIRS = 1 << 18 };

struct name_pair {
    uint32_t functions[SIDE_COUNT];
    uint32_t replacement;
    uint32_t votes; /* of its replacement */
};

struct scope_search {
    struct renames *renames;
    struct intern_table scopes[SIDE_COUNT];
    struct intern_table replacements; /* the old text, a NUL, and the new */
    struct name_pair *pairs;
    size_t pair_count;
    size_t pair_capacity;
};

static const char *name_of(const struct scope_search *search, uint32_t function)
{
    return search->renames->matching->functions[function].name;
}

static size_t scope_length(const char *name)
{
    size_t length = strlen(name);

    while (length > 0 && !strchr(SEPARATORS, name[length - 1]))
        length--;
    return length;
}

static bool has_one_sided_scope(const struct scope_search *search, uint32_t function,
                                enum side side)
{
    const char *name = name_of(search, function);

    return search->renames->costs[function][side].is_present && scope_length(name) > 0 &&
           search->renames->matching->functions[function].kind == FUNCTION_NAMED &&
           intern_find(&search->scopes[!side], name, scope_length(name)) == INTERN_ABSENT;
}

/* Of two names that differ, it takes the whole words between their common start and end. */
static uint32_t add_replacement(struct scope_search *search, const char *old, const char *new)
{
    size_t ends[] = {strlen(old), strlen(new)};
    size_t start = 0;
    size_t tail = 0;
    AUTO_BUFFER key = {0};

    for (size_t i = 0; old[i] && old[i] == new[i]; i++)
        start = strchr(SEPARATORS, old[i]) ? i + 1 : start;
    for (size_t i = 1;
         start + i <= MIN_OF(ends[0], ends[1]) && old[ends[0] - i] == new[ends[1] - i]; i++)
        tail = strchr(SEPARATORS, old[ends[0] - i]) ? i : tail;
    buffer_add(&key, old + start, ends[0] - tail - start);
    buffer_add_char(&key, '\0');
    buffer_add(&key, new + start, ends[1] - tail - start);
    return intern_add(&search->replacements, key.data, key.length);
}

static void list_pairs(struct scope_search *search, uint32_t count)
{
    /* Chains of the candidate's functions by last word. Numbers are plus 1, so 0 ends a chain. */
    AUTO_FREE uint32_t *latest = xcalloc(count, sizeof(*latest));
    AUTO_FREE uint32_t *earlier = xcalloc(count, sizeof(*earlier));
    struct intern_table words = {0};

    for (uint32_t f = 0; f < count; f++) {
        if (!has_one_sided_scope(search, f, SIDE_CANDIDATE))
            continue;

        const char *name = name_of(search, f);
        uint32_t word = intern_add_text(&words, name + scope_length(name));

        earlier[f] = latest[word];
        latest[word] = f + 1;
    }
    for (uint32_t f = 0; f < count && search->pair_count < MOST_PAIRS; f++) {
        const char *name = name_of(search, f);
        uint32_t word = intern_find_text(&words, name + scope_length(name));

        if (word == INTERN_ABSENT || !has_one_sided_scope(search, f, SIDE_BASELINE))
            continue;
        for (uint32_t next = latest[word], tries = 0; next && tries++ < MOST_PARTNERS;
             next = earlier[next - 1])
            *ARRAY_PUSH(search->pairs, search->pair_count, search->pair_capacity) =
                (struct name_pair){{f, next - 1},
                                   add_replacement(search, name, name_of(search, next - 1))};
    }
    intern_release(&words);
}

static int by_falling_votes(const void *left, const void *right)
{
    const struct name_pair *a = left;
    const struct name_pair *b = right;

    if (a->votes != b->votes)
        return a->votes > b->votes ? -1 : 1;
    if (a->replacement != b->replacement)
        return a->replacement < b->replacement ? -1 : 1;
    return memcmp(a->functions, b->functions, sizeof(a->functions));
}

static void sort_pairs(struct scope_search *search)
{
    AUTO_FREE uint32_t *votes = xcalloc(search->replacements.count, sizeof(*votes));

    for (size_t i = 0; i < search->pair_count; i++)
        votes[search->pairs[i].replacement]++;
    for (size_t i = 0; i < search->pair_count; i++)
        search->pairs[i].votes = votes[search->pairs[i].replacement];
    if (search->pair_count)
        qsort(search->pairs, search->pair_count, sizeof(*search->pairs), by_falling_votes);
}

static bool is_free(const struct name_pair *pair, const bool *is_paired)
{
    return !is_paired[pair->functions[SIDE_BASELINE]] &&
           !is_paired[pair->functions[SIDE_CANDIDATE]];
}

/* `pairs` are all that voted for one replacement. */
static void try_replacement(struct scope_search *search, const struct name_pair *pairs,
                            bool *is_paired)
{
    struct renames *renames = search->renames;
    const char *old = search->replacements.keys[pairs->replacement].bytes;
    float share = 0;
    size_t count = 0;

    for (const struct name_pair *pair = pairs; pair < pairs + pairs->votes; pair++) {
        if (!is_free(pair, is_paired))
            continue;
        count++;
        share += fminf(renames->costs[pair->functions[SIDE_BASELINE]][SIDE_BASELINE].total,
                       renames->costs[pair->functions[SIDE_CANDIDATE]][SIDE_CANDIDATE].total);
    }
    /* Other template arguments make another instance, which is no rename. */
    if (count < FEWEST_FUNCTIONS || share < LEAST_SHARE || strpbrk(old, "<>"))
        return;
    for (const struct name_pair *pair = pairs; pair < pairs + pairs->votes; pair++) {
        if (!is_free(pair, is_paired))
            continue;
        renames->successors[pair->functions[SIDE_BASELINE]] = pair->functions[SIDE_CANDIDATE];
        is_paired[pair->functions[SIDE_BASELINE]] = is_paired[pair->functions[SIDE_CANDIDATE]] =
            true;
    }
    strlist_addf_once(
        renames->warnings,
        "%zu functions moved from '%s' to '%s', and are compared under their new names", count, old,
        old + strlen(old) + 1);
}

void renames_find_scopes(struct renames *renames)
{
    uint32_t count = (uint32_t)renames->matching->function_count;
    AUTO_FREE bool *is_paired = xcalloc(count, sizeof(*is_paired));
    struct scope_search search = {renames};

    for (uint32_t f = 0; f < count; f++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (renames->costs[f][side].is_present)
                intern_add(&search.scopes[side], name_of(&search, f),
                           scope_length(name_of(&search, f)));
    list_pairs(&search, count);
    sort_pairs(&search);
    for (size_t i = 0; i < search.pair_count; i += search.pairs[i].votes)
        try_replacement(&search, &search.pairs[i], is_paired);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        intern_release(&search.scopes[side]);
    intern_release(&search.replacements);
    free(search.pairs);
}
