#include "replay/load/request_selection.h"

#include "replay/traffic/capture.h"
#include "util/clock.h"

#define WRITES_ARE_OFF "a write, with writes off"
#define BODY_IS_LOST "body not in the capture"

struct sieve {
    const struct request_selection_rules *rules;
    struct request_selection *request_selection;
    size_t inspected;
    size_t passed;
};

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
    const struct request_selection_rules *rules = sieve->rules;
    const char *objection = filter_objection(rules->filter, request);

    if (interrupt_check(err) < 0)
        return -1;
    inspect(sieve, *request);
    if (!objection && rules->only_reads && !method_only_reads(request->method))
        objection = WRITES_ARE_OFF;
    if (!objection && rules->only_replayable && request->is_cache_hit)
        objection = "browser cache hit";
    if (objection) {
        counts_add(sieve->request_selection->counts, "filtered", objection, 1);
        return 0;
    }
    if (rules->only_replayable && request->body_is_lost) {
        counts_add(sieve->request_selection->counts, "skipped", BODY_IS_LOST, 1);
        return 0;
    }
    sieve->passed++;
    return sample_add(sieve->request_selection->sample, request, err);
}

int request_selection_load(struct request_selection *request_selection,
                           const struct strlist *captures,
                           const struct request_selection_rules *rules, struct error *err)
{
    struct sieve sieve = {.rules = rules, .request_selection = request_selection};
    struct reading reading = {.take = sift, .context = &sieve};

    *request_selection = (struct request_selection){.counts = counts_new()};
    if (sample_new(&request_selection->sample, rules->most_requests, rules->route_patterns, err) <
        0)
        return -1;

    int status = capture_read(captures, &reading, err);

    if (status == 0) {
        request_selection->count = sample_close(request_selection->sample, rules->most_bytes);
        counts_add_reading(request_selection->counts, &reading);
        counts_add(request_selection->counts, "filtered", OVER_THE_LIMIT,
                   sieve.passed - request_selection->count);
        strlist_add_all(&request_selection->warnings, &reading.warnings);
    }
    reading_release(&reading);
    return status;
}

void request_selection_release(struct request_selection *request_selection)
{
    sample_free(request_selection->sample);
    json_decref(request_selection->counts);
    strlist_release(&request_selection->warnings);
}

int request_selection_refuse_empty(const json_t *counts, struct error *err)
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
