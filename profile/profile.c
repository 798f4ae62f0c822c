#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

struct profile *profile_new(void)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));

    intern_add(&profile->label_sets, "", 0);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    free(profile->types);
    free(profile->functions);
    free(profile->frames);
    free(profile->samples);
    free(profile->values);
    strlist_release(&profile->warnings);
    arena_release(&profile->arena);
    intern_release(&profile->strings);
    free(profile->function_index.slots);
    free(profile->frame_index.slots);
    intern_release(&profile->label_sets);
    free(profile);
}

const char *profile_text_span(struct profile *profile, const char *text, size_t length)
{
    uint32_t number = intern_add(&profile->strings, text, length);

    return profile->strings.keys[number].bytes;
}

const char *profile_text(struct profile *profile, const char *text)
{
    return text ? profile_text_span(profile, text, strlen(text))
                : profile_text_span(profile, "", 0);
}

/* A text format may meet a new type after many samples. */
static void widen_values(struct profile *profile)
{
    size_t width = profile->type_count;
    double *wider = xcalloc(profile->sample_count * (width + 1), sizeof(double));

    for (size_t s = 0; s < profile->sample_count; s++)
        memcpy(wider + s * (width + 1), profile->values + s * width, width * sizeof(double));
    free(profile->values);
    profile->values = wider;
    profile->value_capacity = profile->sample_count * (width + 1);
}

uint32_t profile_add_type(struct profile *profile, const char *name, const char *unit)
{
    struct profile_type type = {profile_text(profile, name), profile_text(profile, unit)};

    widen_values(profile);
    *ARRAY_PUSH(profile->types, profile->type_count, profile->type_capacity) = type;
    return (uint32_t)profile->type_count - 1;
}

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function)
{
    struct profile_function copy = {
        .name = profile_text(profile, function->name),
        .file = profile_text(profile, function->file),
        .module = profile_text(profile, function->module),
        .start_line = function->start_line,
    };

    return profile_add_own_function(profile, &copy);
}

uint32_t profile_add_own_function(struct profile *profile, const struct profile_function *function)
{
    /* Equal texts have one address, which can stand for them. */
    struct number_search search = number_index_search(
        &profile->function_index, (uintptr_t)function->name + 31 * (uintptr_t)function->file +
                                      961 * (uintptr_t)function->module +
                                      ((uint64_t)function->start_line << 32));

    for (uint32_t number = 0; number_search_next(&search, &number);) {
        const struct profile_function *known = &profile->functions[number];

        if (known->name == function->name && known->file == function->file &&
            known->module == function->module && known->start_line == function->start_line)
            return number;
    }
    *ARRAY_PUSH(profile->functions, profile->function_count, profile->function_capacity) =
        *function;
    return number_search_add(&search);
}

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame)
{
    struct number_search search = number_index_search(
        &profile->frame_index, (uint64_t)frame.line << 32 | frame.function << 1 | frame.is_inlined);

    for (uint32_t number = 0; number_search_next(&search, &number);) {
        const struct profile_frame *known = &profile->frames[number];

        if (known->function == frame.function && known->line == frame.line &&
            known->is_inlined == frame.is_inlined)
            return number;
    }
    *ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity) = frame;
    return number_search_add(&search);
}

void profile_expect(struct profile *profile, size_t function_count, size_t frame_count)
{
    number_index_reserve(&profile->function_index, function_count);
    number_index_reserve(&profile->frame_index, frame_count);
    profile->functions = array_reserve(profile->functions, &profile->function_capacity,
                                       function_count, sizeof(*profile->functions));
    profile->frames = array_reserve(profile->frames, &profile->frame_capacity, frame_count,
                                    sizeof(*profile->frames));
}

uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
                            size_t count)
{
    AUTO_FREE struct profile_label *copy = xcalloc(count, sizeof(*copy));

    for (size_t i = 0; i < count; i++)
        copy[i] = (struct profile_label){profile_text(profile, labels[i].name),
                                         profile_text(profile, labels[i].value)};
    return intern_add(&profile->label_sets, copy, count * sizeof(*copy));
}

double *profile_add_sample(struct profile *profile, const uint32_t *frames, size_t depth,
                           uint32_t labels)
{
    size_t first_value = profile->sample_count * profile->type_count;

    *ARRAY_PUSH(profile->samples, profile->sample_count, profile->sample_capacity) =
        (struct profile_sample){
            .frames = arena_copy(&profile->arena, frames, depth * sizeof(*frames)),
            .depth = (uint32_t)depth,
            .labels = labels,
        };
    profile->values = array_reserve(profile->values, &profile->value_capacity,
                                    first_value + profile->type_count, sizeof(double));
    return memset(profile->values + first_value, 0, profile->type_count * sizeof(double));
}

int profile_find_type(const struct profile *profile, const char *name)
{
    for (size_t t = 0; t < profile->type_count; t++)
        if (strcmp(profile->types[t].name, name) == 0)
            return (int)t;
    return -1;
}

double profile_total(const struct profile *profile, size_t type)
{
    double sum = 0;

    for (size_t s = 0; s < profile->sample_count; s++)
        sum += profile->values[s * profile->type_count + type];
    return sum;
}

double profile_count_samples(const struct profile *profile)
{
    int type = profile_find_type(profile, "samples");

    return type < 0 ? (double)profile->sample_count : profile_total(profile, (size_t)type);
}

double profile_count_due_samples(const struct profile *profile)
{
    int type = profile_find_type(profile, "cpu");

    return type < 0 || profile->period <= 0
               ? 0
               : profile_total(profile, (size_t)type) / (double)profile->period;
}

const struct profile_label *profile_labels(const struct profile *profile, uint32_t set,
                                           size_t *count)
{
    const struct intern_key *key = &profile->label_sets.keys[set];

    *count = key->size / sizeof(struct profile_label);
    return (const void *)key->bytes;
}

size_t profile_table_size(const struct intern_table *table)
{
    return table->arena.total_size + table->capacity * sizeof(*table->keys) +
           table->slot_count * sizeof(uint64_t);
}

size_t profile_memory_size(const struct profile *profile)
{
    return profile->arena.total_size + profile_table_size(&profile->strings) +
           (profile->function_index.slot_count + profile->frame_index.slot_count) *
               sizeof(struct number_slot) +
           profile_table_size(&profile->label_sets) +
           profile->function_capacity * sizeof(*profile->functions) +
           profile->frame_capacity * sizeof(*profile->frames) +
           profile->sample_capacity * sizeof(*profile->samples) +
           profile->value_capacity * sizeof(*profile->values);
}

void profile_list_add(struct profile_list *list, struct profile *profile)
{
    list->items =
        array_reserve(list->items, &list->capacity, list->count + 1, sizeof(struct profile *));
    list->items[list->count++] = profile;
}

void profile_list_release(struct profile_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        profile_free(list->items[i]);
    free(list->items);
    *list = (struct profile_list){0};
}
