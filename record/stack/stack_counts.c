#include "record/stack/stack_counts.h"

#include <stdlib.h>
#include <string.h>

#include "record/stack/splice.h"

#define NOTABLE_CUT_SHARE 0.05

/* A root has no parent, and in place of an address tells what kind of stacks hang from it. */
#define NO_PARENT INTERN_ABSENT
enum { ROOT_IS_CUT = 1, ROOT_IN_KERNEL = 2, ROOT_HAS_GAP = 4 };
enum { COLUMN_SAMPLES, COLUMN_TIME };

struct node {
    uint32_t parent;
    uint32_t module;
    uint64_t address;
};

struct amount {
    double samples;
    double weight;
    bool has_gap;
};

struct stack_counts {
    struct intern_table nodes;
    struct amount *amounts; /* by node: of the stacks that end there */
    size_t capacity;
    uint32_t last_path[DEEPEST_STACK + 1]; /* root first; most stacks begin like the one before */
    size_t last_length;
};

struct stack_counts *stack_counts_new(void)
{
    return xcalloc(1, sizeof(struct stack_counts));
}

void stack_counts_free(struct stack_counts *counts)
{
    if (!counts)
        return;
    intern_release(&counts->nodes);
    free(counts->amounts);
    free(counts);
}

static const struct node *node_at(const struct stack_counts *counts, uint32_t number)
{
    return (const void *)counts->nodes.keys[number].bytes;
}

static uint32_t descend(struct stack_counts *counts, size_t level, struct node node)
{
    if (level < counts->last_length &&
        memcmp(node_at(counts, counts->last_path[level]), &node, sizeof(node)) == 0)
        return counts->last_path[level];

    size_t known = counts->nodes.count;
    uint32_t number = intern_add(&counts->nodes, &node, sizeof(node));

    if (number == known)
        *ARRAY_PUSH(counts->amounts, known, counts->capacity) = (struct amount){0};
    counts->last_path[level] = number;
    counts->last_length = level + 1;
    return number;
}

void stack_counts_add_samples(struct stack_counts *counts, uint32_t stack, double samples,
                              double weight)
{
    counts->amounts[stack].samples += samples;
    counts->amounts[stack].weight += weight;
}

void stack_counts_repeat(struct stack_counts *counts, uint32_t stack, double weight)
{
    stack_counts_add_samples(counts, stack, 1, weight);
}

uint32_t stack_counts_find(struct stack_counts *counts, const struct raw_stack *stack,
                           bool in_kernel)
{
    uint64_t kind = (stack->end == STACK_WHOLE ? 0 : ROOT_IS_CUT) |
                    (in_kernel ? ROOT_IN_KERNEL : 0) |
                    (stack->end == STACK_HAS_GAP ? ROOT_HAS_GAP : 0);
    uint32_t at = descend(counts, 0, (struct node){NO_PARENT, 0, kind});

    for (size_t level = 1; level <= stack->depth; level++) {
        const struct code_address *frame = &stack->frames[stack->depth - level];

        at = descend(counts, level, (struct node){at, frame->module, frame->address});
    }
    counts->amounts[at].has_gap = stack->end == STACK_HAS_GAP;
    return at;
}

void stack_counts_add(struct stack_counts *counts, const struct raw_stack *stack, bool in_kernel,
                      double weight)
{
    stack_counts_repeat(counts, stack_counts_find(counts, stack, in_kernel), weight);
}

static struct named_stack name_node(const struct stack_counts *counts, uint32_t number,
                                    struct namer *namer)
{
    const struct node *node = node_at(counts, number);
    struct raw_stack stack;

    for (stack.depth = 0; node->parent != NO_PARENT; node = node_at(counts, node->parent))
        stack.frames[stack.depth++] = (struct code_address){node->module, node->address};
    stack.end = node->address & ROOT_IS_CUT ? STACK_CUT : STACK_WHOLE;
    return namer_name(namer, &stack, node->address & ROOT_IN_KERNEL,
                      counts->amounts[number].weight);
}

/* Many addresses share a line, and so one sample of the profile. */
static double *values_of(struct profile *profile, struct intern_table *seen,
                         struct named_stack stack)
{
    uint32_t number = intern_add(seen, stack.frames, stack.depth * sizeof(*stack.frames));

    if (number == profile->sample_count)
        return profile_add_sample(profile, stack.frames, stack.depth, 0);
    return &profile->values[number * profile->type_count];
}

struct conversion {
    const struct stack_counts *counts;
    const struct counts_terms *terms;
    struct profile *profile;
    struct namer *namer;
    struct intern_table seen;
};

/* Adds the stacks with a gap if there is a splicer, and else all the others. */
static void add_stacks(struct conversion *conversion, struct splicer *splicer)
{
    const struct counts_terms *terms = conversion->terms;
    struct profile *profile = conversion->profile;

    for (uint32_t node = 0; node < conversion->counts->nodes.count; node++) {
        const struct amount *amount = &conversion->counts->amounts[node];

        if (amount->samples == 0 || amount->has_gap != (splicer != NULL))
            continue;

        struct named_stack stack = name_node(conversion->counts, node, conversion->namer);

        if (splicer)
            stack = splicer_complete(splicer, stack);
        if (terms->excludes && terms->excludes(terms->context, node, profile, stack))
            continue;

        double *values = values_of(profile, &conversion->seen, stack);

        values[COLUMN_SAMPLES] += amount->samples;
        values[COLUMN_TIME] += amount->weight * terms->scale;
        if (stack.is_cut)
            profile->origin.cut_stacks += amount->samples;
    }
}

static bool has_go_code(const struct code_map *code)
{
    for (uint32_t i = 0; i < code_map_module_count(code); i++)
        if (code_map_module(code, i)->image && image_is_go(code_map_module(code, i)->image))
            return true;
    return false;
}

static void warn_of_cut_stacks(struct profile *profile, const struct code_map *code)
{
    if (profile->origin.cut_stacks <= NOTABLE_CUT_SHARE * profile_total(profile, COLUMN_SAMPLES))
        return;
    strlist_addf(&profile->warnings,
                 "over 5%% of the stacks were too deep or had no unwind rules, and start at %s: %s",
                 PROFILE_CUT_FRAME,
                 has_go_code(code) ? "build with Go 1.20 or later, and keep the rate under 1000"
                                   : "build with -fno-omit-frame-pointer, or lower the rate");
}

struct profile *stack_counts_to_profile(const struct stack_counts *counts,
                                        const struct code_map *code,
                                        const struct counts_terms *terms)
{
    struct profile *profile = profile_new();
    struct conversion conversion = {counts, terms, profile, namer_new(code, profile)};

    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, terms->type, "nanoseconds");
    profile->period_type = profile->types[COLUMN_TIME];
    profile->period = terms->period_ns;
    profile->default_type = profile->period_type.name;
    add_stacks(&conversion, NULL);

    struct splicer splicer = {profile, profile->sample_count};

    add_stacks(&conversion, &splicer);
    namer_finish(conversion.namer);
    warn_of_cut_stacks(profile, code);
    splicer_release(&splicer);
    namer_free(conversion.namer);
    intern_release(&conversion.seen);
    return profile;
}
