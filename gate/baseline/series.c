#include "gate/baseline/series.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "profile/measure.h"
#include "util/text.h"

/* For each type, the best comes first. In Parca, a series without ":delta" is a counter. */
static const struct {
    const char *type;
    const char *pattern;
} type_patterns[] = {
    {"cpu", "process_cpu:cpu:nanoseconds:*:delta"},
    {"cpu", "process_cpu:cpu:nanoseconds:*"},
    {"cpu", "*:cpu:nanoseconds:cpu:nanoseconds*"},
    {"cpu", "*:samples:count:cpu:nanoseconds:delta"},
    {"cpu", "*:samples:count:cpu:nanoseconds*"},
    {"cpu", "*:cpu:nanoseconds:*:*"},
    {"cpu", "process_cpu:samples:count:*"},
    {"alloc", "*:alloc_space:bytes:*:delta"},
    {"alloc", "*:alloc_space:bytes:*"},
    {"alloc", "*:alloc_in_new_tlab_bytes:*"},
    {"alloc", "*:alloc_size:bytes:*"},
    {"heap", "*:inuse_space:bytes:*"},
    {"waiting", "*:waiting:nanoseconds:*"},
    {"waiting", "mutex:delay:nanoseconds:*"},
    {"waiting", "*:delay:nanoseconds:*"},
    {"goroutine", "goroutine*:goroutine*:count:*"},
};

void series_rank_types(const struct strlist *type_ids, const char *type, struct strlist *ranked)
{
    for (size_t row = 0; row < ARRAY_LEN(type_patterns); row++)
        for (size_t i = 0; text_equal(type_patterns[row].type, type) && i < type_ids->count; i++)
            if (text_matches(type_patterns[row].pattern, type_ids->items[i]))
                strlist_addf_once(ranked, "%s", type_ids->items[i]);
}

void label_ranges_add(struct label_ranges *list, const char *value, struct time_range range)
{
    for (struct label_range *known = list->items; known && known < list->items + list->count;
         known++) {
        if (text_equal(known->value, value)) {
            known->range.start_ns = MIN_OF(known->range.start_ns, range.start_ns);
            known->range.end_ns = MAX_OF(known->range.end_ns, range.end_ns);
            return;
        }
    }
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct label_range){arena_strdup(&list->arena, value), range};
}

void label_ranges_release(struct label_ranges *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct label_ranges){0};
}

const char *series_label_value(const json_t *labels, const char *name)
{
    const json_t *label = NULL;
    size_t index = 0;

    json_array_foreach (labels, index, label)
        if (text_equal(json_get_text(label, "name"), name) && json_get_text(label, "value"))
            return json_get_text(label, "value");
    return "";
}

const char *series_name_of(const struct profile *profile)
{
    struct measure measure = {0};
    struct error ignored;

    measure_find(&measure, profile, measure_default_type(profile), &ignored);
    if (measure_is_memory(measure.family))
        return "memory";
    return measure.family == FAMILY_WAITING ? "mutex" : "process_cpu";
}

/* Servers differ in which end of a step they stamp it with. */
void label_ranges_add_point(struct label_ranges *list, const char *value, int64_t time_ns,
                            int64_t step_ns)
{
    if (time_ns > 0 && time_ns < INT64_MAX - step_ns)
        label_ranges_add(list, value, (struct time_range){time_ns - step_ns, time_ns + step_ns});
}

static void add_matchers(struct buffer *out, const char *selector)
{
    const char *start = selector ? selector + strspn(selector, " \t\n{") : "";
    size_t length = strlen(start);

    while (length && strchr(" \t\n},", start[length - 1]))
        length--;
    buffer_printf(out, "{%.*s", (int)length, start);
}

char *selector_whole(const char *selector)
{
    AUTO_BUFFER out = {0};

    add_matchers(&out, selector);
    buffer_add_char(&out, '}');
    return buffer_detach(&out);
}

char *selector_with(const char *selector, const char *label, const char *value)
{
    AUTO_BUFFER out = {0};
    /* Prometheus's syntax takes a name with a dot only in quotes. */
    const char *quote = strchr(label, '.') ? "\"" : "";

    add_matchers(&out, selector);
    buffer_printf(&out, "%s%s%s%s=\"", out.length > 1 ? "," : "", quote, label, quote);
    for (const char *at = value; *at; at++) {
        if (iscntrl((unsigned char)*at))
            buffer_printf(&out, "\\x%02x", (unsigned char)*at);
        else
            buffer_printf(&out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    buffer_add_text(&out, "\"}");
    return buffer_detach(&out);
}
