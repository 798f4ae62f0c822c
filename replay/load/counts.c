#include "replay/load/counts.h"

#include "util/text.h"
#include "util/units.h"

json_t *counts_new(void)
{
    return json_pack("{s:i, s:i, s:i, s:{}}", "read", 0, "skipped", 0, "filtered", 0, "reasons");
}

static void increase(json_t *object, const char *key, size_t number)
{
    json_int_t before = json_integer_value(json_object_get(object, key));

    json_object_set_new(object, key, json_integer(before + (json_int_t)number));
}

void counts_add(json_t *counts, const char *category, const char *reason, size_t number)
{
    if (number == 0)
        return;
    increase(counts, category, number);
    increase(json_object_get(counts, "reasons"), reason, number);
}

void counts_add_sink(json_t *counts, const struct sink *sink)
{
    increase(counts, "read", sink->taken + sink_skipped(sink));
    for (enum skip_reason reason = 0; reason < SKIP_REASON_COUNT; reason++)
        counts_add(counts, "skipped", skip_reason_name(reason), sink->skipped[reason]);
}

char *counts_describe(const json_t *counts)
{
    static const char *const categories[] = {"skipped", "filtered", "listed", "written", "sent"};
    json_t *reasons = json_object_get(counts, "reasons");
    double read = json_get_number(counts, "read");
    const char *separator = " (";
    struct buffer text = {0};
    const char *reason = NULL;
    json_t *number = NULL;

    buffer_printf(&text, "%s request%s read", units_count(read).text, text_plural((size_t)read));
    for (size_t i = 0; i < ARRAY_LEN(categories); i++)
        if (json_object_get(counts, categories[i]))
            buffer_printf(&text, ", %s %s",
                          units_count(json_get_number(counts, categories[i])).text, categories[i]);
    json_object_foreach (reasons, reason, number) {
        buffer_printf(&text, "%s%s: %s", separator, reason,
                      units_count(json_number_value(number)).text);
        separator = "; ";
    }
    if (json_object_size(reasons) > 0)
        buffer_add_char(&text, ')');
    return buffer_detach(&text);
}
