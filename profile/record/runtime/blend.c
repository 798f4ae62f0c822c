#include "profile/record/runtime/blend.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

void blend_init(struct blend *blend, const struct profile_type *types)
{
    *blend = (struct blend){.profile = profile_new()};
    for (; types->name; types++)
        profile_add_type(blend->profile, types->name, types->unit);
    assert(blend->profile->type_count <= BLEND_MOST_TYPES);
}

void blend_init_cpu(struct blend *blend, int64_t period_ns)
{
    static const struct profile_type types[] = {{"samples", "count"}, {"cpu", "nanoseconds"}, {0}};

    blend_init(blend, types);
    blend->profile->period_type = types[1];
    blend->profile->period = period_ns;
}

struct blend_rule blend_rule_by_name(const struct blend *blend, const struct profile *from,
                                     double factor)
{
    struct blend_rule rule = {0};

    for (size_t type = 0; type < blend->profile->type_count; type++) {
        rule.sources[type] = profile_find_type(from, blend->profile->types[type].name);
        rule.factors[type] = factor;
    }
    return rule;
}

struct blend_rule blend_rule_of_counts(const struct blend *blend)
{
    return (struct blend_rule){.sources = {0, 0}, .factors = {1, (double)blend->profile->period}};
}

/* Writes the sample's label set and then its frames, as the blend numbers them; gives the depth. */
static size_t translate(struct profile *into, const struct profile *from,
                        const struct profile_sample *sample, const struct blend_rule *rule,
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

static void add_sample(struct blend *blend, const struct profile *from, size_t index,
                       const struct blend_rule *rule)
{
    struct profile *into = blend->profile;
    const struct profile_sample *sample = &from->samples[index];
    AUTO_FREE uint32_t *key = xcalloc((size_t)sample->depth + 1, sizeof(*key));
    size_t depth = translate(into, from, sample, rule, key);

    if (depth == 0 && rule->adapt_function)
        return;

    size_t stack = intern_add(&blend->stacks, key, (depth + 1) * sizeof(*key));

    if (stack == into->sample_count)
        profile_add_sample(into, key + 1, depth, key[0]);
    for (size_t type = 0; type < into->type_count; type++)
        if (rule->sources[type] >= 0)
            into->values[stack * into->type_count + type] +=
                rule->factors[type] *
                from->values[index * from->type_count + (size_t)rule->sources[type]];
}

void blend_add(struct blend *blend, const struct profile *from, const struct blend_rule *rule)
{
    for (size_t i = 0; from->type_count && i < from->sample_count; i++)
        if (!rule->keeps_sample || rule->keeps_sample(from, &from->samples[i]))
            add_sample(blend, from, i, rule);
    for (size_t i = 0; i < from->warnings.count; i++)
        strlist_addf_once(&blend->profile->warnings, "%s", from->warnings.items[i]);
    if (!blend->profile->period && from->period_type.name) {
        blend->profile->period = from->period;
        blend->profile->period_type =
            (struct profile_type){arena_strdup(&blend->profile->arena, from->period_type.name),
                                  arena_strdup(&blend->profile->arena, from->period_type.unit)};
    }
}

static bool is_all_zero(const double *values, size_t count)
{
    while (count && values[count - 1] == 0)
        count--;
    return count == 0;
}

struct profile *blend_finish(struct blend *blend)
{
    struct profile *profile = blend->profile;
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
    blend->profile = NULL;
    blend_release(blend);
    return profile;
}

void blend_release(struct blend *blend)
{
    profile_free(blend->profile);
    intern_release(&blend->stacks);
    *blend = (struct blend){0};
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
