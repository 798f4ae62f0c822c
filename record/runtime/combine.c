#include "record/runtime/combine.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

void combiner_init(struct combiner *combiner, const struct profile_type *types)
{
    *combiner = (struct combiner){.profile = profile_new()};
    for (; types->name; types++)
        profile_add_type(combiner->profile, types->name, types->unit);
    assert(combiner->profile->type_count <= COMBINER_MOST_TYPES);
}

void combiner_init_cpu(struct combiner *combiner, int64_t period_ns)
{
    static const struct profile_type types[] = {{"samples", "count"}, {"cpu", "nanoseconds"}, {0}};

    combiner_init(combiner, types);
    combiner->profile->period_type = types[1];
    combiner->profile->period = period_ns;
}

struct combine_rule combine_rule_by_name(const struct combiner *combiner,
                                         const struct profile *from, double factor)
{
    struct combine_rule rule = {0};

    for (size_t type = 0; type < combiner->profile->type_count; type++) {
        rule.sources[type] = profile_find_type(from, combiner->profile->types[type].name);
        rule.factors[type] = factor;
    }
    return rule;
}

struct combine_rule combine_rule_of_counts(const struct combiner *combiner)
{
    return (struct combine_rule){.sources = {0, 0},
                                 .factors = {1, (double)combiner->profile->period}};
}

/* Writes the sample's label set and then its frames, as the combiner numbers them; gives the depth.
 */
static size_t translate(struct profile *into, const struct profile *from,
                        const struct profile_sample *sample, const struct combine_rule *rule,
                        uint32_t *key)
{
    size_t label_count;
    const struct profile_label *labels = profile_labels(from, sample->labels, &label_count);
    AUTO_BUFFER space = {0};
    size_t depth = 0;

    key[0] = profile_add_labels(into, labels, label_count);
    for (uint32_t i = 0; i < sample->depth; i++) {
        struct profile_frame frame = from->frames[sample->frames[i]];
        struct profile_function function = from->functions[frame.function];

        if (rule->adapt_function && !rule->adapt_function(&function, &space))
            continue;
        frame.function = profile_add_function(into, &function);
        key[++depth] = profile_add_frame(into, frame);
    }
    return depth;
}

static void add_sample(struct combiner *combiner, const struct profile *from, size_t index,
                       const struct combine_rule *rule)
{
    struct profile *into = combiner->profile;
    const struct profile_sample *sample = &from->samples[index];
    AUTO_FREE uint32_t *key = xcalloc((size_t)sample->depth + 1, sizeof(*key));
    size_t depth = translate(into, from, sample, rule, key);

    if (depth == 0 && rule->adapt_function)
        return;

    size_t stack = intern_add(&combiner->stacks, key, (depth + 1) * sizeof(*key));

    if (stack == into->sample_count)
        profile_add_sample(into, key + 1, depth, key[0]);
    for (size_t type = 0; type < into->type_count; type++)
        if (rule->sources[type] >= 0)
            into->values[stack * into->type_count + type] +=
                rule->factors[type] *
                from->values[index * from->type_count + (size_t)rule->sources[type]];
}

void combiner_add(struct combiner *combiner, const struct profile *from,
                  const struct combine_rule *rule)
{
    for (size_t i = 0; from->type_count && i < from->sample_count; i++)
        if (!rule->keeps_sample || rule->keeps_sample(from, &from->samples[i]))
            add_sample(combiner, from, i, rule);
    for (size_t i = 0; i < from->warnings.count; i++)
        strlist_addf_once(&combiner->profile->warnings, "%s", from->warnings.items[i]);
    if (!combiner->profile->period && from->period_type.name) {
        combiner->profile->period = from->period;
        combiner->profile->period_type =
            (struct profile_type){arena_strdup(&combiner->profile->arena, from->period_type.name),
                                  arena_strdup(&combiner->profile->arena, from->period_type.unit)};
    }
}

static bool is_all_zero(const double *values, size_t count)
{
    while (count && values[count - 1] == 0)
        count--;
    return count == 0;
}

struct profile *combiner_finish(struct combiner *combiner)
{
    struct profile *profile = combiner->profile;
    size_t width = profile->type_count;
    size_t kept = 0;

    for (size_t i = 0; i < profile->sample_count; i++) {
        if (is_all_zero(&profile->values[i * width], width))
            continue;
        memmove(&profile->values[kept * width], &profile->values[i * width],
                width * sizeof(*profile->values));
        profile->samples[kept++] = profile->samples[i];
    }
    profile->sample_count = kept;
    combiner->profile = NULL;
    combiner_release(combiner);
    return profile;
}

void combiner_release(struct combiner *combiner)
{
    profile_free(combiner->profile);
    intern_release(&combiner->stacks);
    *combiner = (struct combiner){0};
}

bool sample_has_function(const struct profile *profile, const struct profile_sample *sample,
                         const char *pattern)
{
    for (uint32_t i = 0; i < sample->depth; i++)
        if (text_matches(pattern,
                         profile->functions[profile->frames[sample->frames[i]].function].name))
            return true;
    return false;
}
