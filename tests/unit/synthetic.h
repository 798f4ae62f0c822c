/* Made-up services with known changes, recorded with seeded noise into a dataset. */
#pragma once

#include <math.h>

#include "profile/identity/origin.h"
#include "stats/decide/verdict.h"
#include "tests/unit/check.h"
#include "util/intern.h"
#include "util/random.h"
#include "util/text.h"

struct planted {
    const char *stack;          /* "main;serve;parse" */
    double samples[SIDE_COUNT]; /* in an average replicate */
    double scatter;             /* between processes, as the deviation of a logarithm */
    uint32_t label;
};

/* Deviations are of logarithms. */
struct conditions {
    size_t replicates[SIDE_COUNT];
    bool counts_requests;
    double drift;       /* of the machine from round to round, on both sides alike */
    double speed;       /* of each process as a whole */
    double traffic;     /* of the number of requests */
    double environment; /* of each stack between the sides, in all replicates alike */
    double rate;        /* the candidate's samples for each of the baseline's; 0 is 1 */
};

struct synthetic {
    struct dataset dataset;
    struct function_facts *facts;
    struct planted *stacks;
    uint32_t *nodes; /* of each of them */
    size_t count, capacity, function_capacity, node_capacity;
    struct intern_table names, frames;
    struct arena recording, texts;
};

static inline double draw_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_fraction(random)));

    return radius * cos(2 * M_PI * random_fraction(random));
}

/* With a mean of 1. */
static inline double draw_factor(struct random *random, double deviation)
{
    return deviation > 0 ? exp(deviation * (draw_normal(random) - deviation / 2)) : 1;
}

static inline double draw_poisson(struct random *random, double mean)
{
    if (mean > 60)
        return fmax(round(mean + sqrt(mean) * draw_normal(random)), 0);

    double left = random_fraction(random), chance = exp(-mean), count = 0;

    while (left > chance && chance > 0) {
        left -= chance;
        chance *= mean / ++count;
    }
    return count;
}

static inline uint32_t synthetic_function(struct synthetic *made, const char *name, size_t length)
{
    struct dataset *dataset = &made->dataset;
    uint32_t number = intern_add(&made->names, name, length);

    if (number == dataset->function_count) {
        const char *text = made->names.keys[number].bytes;
        enum function_kind kind = text_equal(text, PROFILE_KERNEL_FRAME) ? FUNCTION_KERNEL
                                  : text_equal(text, "other")            ? FUNCTION_CUT
                                  : text[0] == '['                       ? FUNCTION_UNNAMED
                                                                         : FUNCTION_NAMED;

        *ARRAY_PUSH(dataset->functions, dataset->function_count, made->function_capacity) =
            (struct dataset_function){text, "", "", 0, kind};
        made->facts = xreallocarray(made->facts, made->function_capacity, sizeof(*made->facts));
        made->facts[number] = (struct function_facts){
            function_looks_like_library(&dataset->functions[number]) ? ORIGIN_LIBRARY
                                                                     : ORIGIN_UNKNOWN};
    }
    return number;
}

static inline uint32_t synthetic_node(struct synthetic *made, struct dataset_node node)
{
    uint32_t number = intern_add(&made->frames, &node, sizeof(node));

    if (number == made->dataset.stack_count)
        *ARRAY_PUSH(made->dataset.nodes, made->dataset.stack_count, made->node_capacity) = node;
    return number;
}

static inline void synthetic_init(struct synthetic *made, const char *type, const char *unit)
{
    *made = (struct synthetic){.dataset = {.type = type, .unit = unit, .label_value_count = 1}};
    synthetic_node(made, (struct dataset_node){0, NO_FUNCTION});
}

static inline void synthetic_add(struct synthetic *made, struct planted planted)
{
    uint32_t node = 0;

    for (const char *name = planted.stack; *name; name += *name == ';') {
        size_t length = strcspn(name, ";");

        node = synthetic_node(made,
                              (struct dataset_node){node, synthetic_function(made, name, length)});
        name += length;
    }
    *ARRAY_PUSH(made->stacks, made->count, made->capacity) = planted;
    made->nodes = xreallocarray(made->nodes, made->capacity, sizeof(*made->nodes));
    made->nodes[made->count - 1] = node;
}

static inline struct replicate synthetic_replicate(struct synthetic *made, const double *means,
                                                   double level, struct random *random)
{
    struct replicate replicate = {
        .costs = arena_alloc(&made->recording, made->count, sizeof(struct dataset_cost))};

    for (size_t i = 0; i < made->count; i++) {
        double value =
            draw_poisson(random, means[i] * level * draw_factor(random, made->stacks[i].scatter));

        if (value > 0)
            replicate.costs[replicate.cost_count++] =
                (struct dataset_cost){made->nodes[i], made->stacks[i].label, value};
        replicate.samples = replicate.total += value;
    }
    return replicate;
}

/* Replaces the dataset's replicates. */
static inline void synthetic_record(struct synthetic *made, const struct conditions *conditions,
                                    struct random *random)
{
    uint64_t drift_seed = random_next(random);

    arena_release(&made->recording);
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t count = conditions->replicates[side];
        struct replicate *replicates = arena_alloc(&made->recording, count, sizeof(*replicates));
        double *means = arena_alloc(&made->recording, made->count, sizeof(*means));
        struct random drift = {drift_seed};

        for (size_t i = 0; i < made->count; i++)
            means[i] = made->stacks[i].samples[side] *
                       (side == SIDE_CANDIDATE ? draw_factor(random, conditions->environment) : 1) *
                       (side == SIDE_CANDIDATE && conditions->rate > 0 ? conditions->rate : 1);
        for (size_t i = 0; i < count; i++) {
            double traffic = draw_factor(random, conditions->traffic);
            double level = traffic * draw_factor(&drift, conditions->drift) *
                           draw_factor(random, conditions->speed);

            replicates[i] = synthetic_replicate(made, means, level, random);
            replicates[i].requests = conditions->counts_requests ? 1000 * traffic : 0;
        }
        made->dataset.replicates[side] = replicates;
        made->dataset.replicate_count[side] = count;
    }
}

static inline void synthetic_release(struct synthetic *made)
{
    free(made->dataset.functions);
    free(made->dataset.nodes);
    free(made->facts);
    free(made->stacks);
    free(made->nodes);
    intern_release(&made->names);
    intern_release(&made->frames);
    arena_release(&made->recording);
    arena_release(&made->texts);
}

static inline enum verdict verdict_of(const struct comparison *comparison)
{
    return decide_verdict(&comparison->decision, 1).verdict;
}
