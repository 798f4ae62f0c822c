#include "gate/traffic/shortlist.h"

#include "replay/traffic/capture.h"
#include "util/clock.h"

#define WRITES_ARE_OFF "a write, with writes off"
#define BODY_IS_LOST "body not in the capture"

struct sieve {
    const struct shortlist_rules *rules;
    struct shortlist *shortlist;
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
    const struct shortlist_rules *rules = sieve->rules;
    const char *objection = filter_objection(rules->filter, request);

    if (interrupt_check(err) < 0)
        return -1;
    inspect(sieve, *request);
    if (!objection && rules->only_reads && !method_only_reads(request->method))
        objection = WRITES_ARE_OFF;
    if (!objection && rules->only_replayable && request->is_cache_hit)
        objection = "browser cache hit";
    if (objection) {
        counts_add(sieve->shortlist->counts, "filtered", objection, 1);
        return 0;
    }
    if (rules->only_replayable && request->body_is_lost) {
        counts_add(sieve->shortlist->counts, "skipped", BODY_IS_LOST, 1);
        return 0;
    }
    sieve->passed++;
    return sample_add(sieve->shortlist->sample, request, err);
}

int shortlist_load(struct shortlist *shortlist, const struct strlist *captures,
                   const struct shortlist_rules *rules, struct error *err)
{
    struct sieve sieve = {.rules = rules, .shortlist = shortlist};
    struct reading reading = {.take = sift, .context = &sieve};

    *shortlist = (struct shortlist){.counts = counts_new()};
    if (sample_new(&shortlist->sample, rules->most_requests, rules->route_patterns, err) < 0)
        return -1;

    int status = capture_read(captures, &reading, err);

    if (status == 0) {
        shortlist->count = sample_close(shortlist->sample, rules->most_bytes);
        counts_add_reading(shortlist->counts, &reading);
        counts_add(shortlist->counts, "filtered", OVER_THE_LIMIT, sieve.passed - shortlist->count);
        strlist_add_all(&shortlist->warnings, &reading.warnings);
    }
    reading_release(&reading);
    return status;
}

void shortlist_release(struct shortlist *shortlist)
{
    sample_free(shortlist->sample);
    json_decref(shortlist->counts);
    strlist_release(&shortlist->warnings);
}

int shortlist_refuse_empty(const json_t *counts, struct error *err)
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
