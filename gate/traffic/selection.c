#include "gate/traffic/selection.h"

#include "replay/traffic/capture.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

#define WRITES_ARE_OFF "a write, with writes off"
#define BODY_IS_LOST "body not in the capture"

struct sieve {
    const struct selection_rules *rules;
    struct selection *selection;
    size_t inspected;
    size_t passed;
};

json_t *counts_new(void)
{
    return json_pack("{s:i, s:i, s:i, s:{}}", "read", 0, "skipped", 0, "filtered", 0, "reasons");
}

static void increase(json_t *object, const char *key, size_t number)
{
    json_int_t before = json_integer_value(json_object_get(object, key));

    json_object_set_new(object, key, json_integer(before + (json_int_t)number));
}

void counts_add(json_t *counts, const char *fate, const char *reason, size_t number)
{
    if (number == 0)
        return;
    increase(counts, fate, number);
    increase(json_object_get(counts, "reasons"), reason, number);
}

void counts_add_reading(json_t *counts, const struct reading *reading)
{
    increase(counts, "read", reading->taken + reading_skipped(reading));
    for (enum skip_reason reason = 0; reason < SKIP_REASON_COUNT; reason++)
        counts_add(counts, "skipped", skip_reason_name(reason), reading->skipped[reason]);
}

char *counts_describe(const json_t *counts)
{
    static const char *const fates[] = {"skipped", "filtered", "listed", "written", "sent"};
    json_t *reasons = json_object_get(counts, "reasons");
    double read = json_get_number(counts, "read");
    const char *separator = " (";
    struct buffer text = {0};
    const char *reason = NULL;
    json_t *number = NULL;

    buffer_printf(&text, "%s request%s read", units_count(read).text, text_plural((size_t)read));
    for (size_t i = 0; i < ARRAY_LEN(fates); i++)
        if (json_object_get(counts, fates[i]))
            buffer_printf(&text, ", %s %s", units_count(json_get_number(counts, fates[i])).text,
                          fates[i]);
    json_object_foreach (reasons, reason, number) {
        buffer_printf(&text, "%s%s: %s", separator, reason,
                      units_count(json_number_value(number)).text);
        separator = "; ";
    }
    if (json_object_size(reasons) > 0)
        buffer_add_char(&text, ')');
    return buffer_detach(&text);
}

/* Enough requests to name the places, and few enough to keep a huge capture quick. */
static void inspect(struct sieve *sieve, struct request request)
{
    enum { MOST_INSPECTED = 100000, ENOUGH_FINDS = 1000 };
    struct scrubber *inspector = sieve->rules->inspector;

    if (inspector && sieve->inspected++ < MOST_INSPECTED &&
        inspector->replaced_count < ENOUGH_FINDS)
        scrubber_clean(inspector, &request);
}

static int sift(void *context, const struct request *request, struct error *err)
{
    struct sieve *sieve = context;
    const struct selection_rules *rules = sieve->rules;
    const char *objection = filter_objection(rules->filter, request);

    if (interrupt_check(err) < 0)
        return -1;
    inspect(sieve, *request);
    if (!objection && rules->only_reads && !method_only_reads(request->method))
        objection = WRITES_ARE_OFF;
    if (!objection && rules->only_replayable && request->is_cache_hit)
        objection = "browser cache hit";
    if (objection) {
        counts_add(sieve->selection->counts, "filtered", objection, 1);
        return 0;
    }
    if (rules->only_replayable && request->body_is_lost) {
        counts_add(sieve->selection->counts, "skipped", BODY_IS_LOST, 1);
        return 0;
    }
    sieve->passed++;
    return sample_add(sieve->selection->sample, request, err);
}

int selection_load(struct selection *selection, const struct strlist *captures,
                   const struct selection_rules *rules, struct error *err)
{
    struct sieve sieve = {.rules = rules, .selection = selection};
    struct reading reading = {.take = sift, .context = &sieve};

    *selection = (struct selection){.counts = counts_new()};
    if (sample_new(&selection->sample, rules->most_requests, rules->route_patterns, err) < 0)
        return -1;

    int status = capture_read(captures, &reading, err);

    if (status == 0) {
        selection->count = sample_close(selection->sample, rules->most_bytes);
        counts_add_reading(selection->counts, &reading);
        counts_add(selection->counts, "filtered", OVER_THE_LIMIT, sieve.passed - selection->count);
        strlist_add_all(&selection->warnings, &reading.warnings);
    }
    reading_release(&reading);
    return status;
}

void selection_release(struct selection *selection)
{
    sample_free(selection->sample);
    json_decref(selection->counts);
    strlist_release(&selection->warnings);
}

int selection_refuse_empty(const json_t *counts, struct error *err)
{
    const json_t *reasons = json_object_get(counts, "reasons");
    AUTO_FREE char *account = counts_describe(counts);

    error_set(err, "the capture leaves no request to use: %s", account);
    if (json_object_get(reasons, WRITES_ARE_OFF))
        return error_hint(err, "set 'writes: true' to send other methods than GET, HEAD and "
                               "OPTIONS");
    if (json_get_number(counts, "filtered") > 0)
        return error_hint(err, "'profduel traffic list' shows what the filters have to match");
    return error_hint(err, "record a capture, bodies included, with 'profduel traffic capture'");
}
