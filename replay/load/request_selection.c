#include "replay/load/request_selection.h"

#include "replay/traffic/capture.h"
#include "replay/traffic/grpc.h"
#include "util/clock.h"

#define BODY_IS_LOST "body not in the capture"

struct filter_state {
    const struct request_selection_rules *rules;
    struct request_selection *selection;
    struct linker *linker;
    size_t inspected;
    size_t passed;
};

/* Enough requests to name the places, and few enough to keep a huge capture quick. */
static void inspect(struct filter_state *state, struct request request)
{
    enum { MOST_INSPECTED = 100000, ENOUGH_FINDS = 1000 };
    struct scrubber *inspector = state->rules->inspector;

    if (inspector && state->inspected++ < MOST_INSPECTED &&
        inspector->replaced_count < ENOUGH_FINDS)
        scrubber_clean(inspector, &request);
}

static int select_request(void *context, const struct request *request, struct error *err)
{
    struct filter_state *state = context;
    const struct request_selection_rules *rules = state->rules;
    const char *exclusion = filter_exclusion(rules->filter, request);
    struct request linked = *request;

    if (interrupt_check(err) < 0)
        return -1;
    linker_add(state->linker, &linked);
    if (!rules->keeps_responses)
        linked.response = (struct captured_response){0};
    inspect(state, *request);
    if (!exclusion && rules->only_reads && !method_only_reads(request->method) &&
        !request_is_grpc(request))
        exclusion = WRITES_ARE_OFF;
    if (!exclusion && rules->only_replayable && request->is_cache_hit)
        exclusion = "browser cache hit";
    if (exclusion) {
        counts_add(state->selection->counts, "filtered", exclusion, 1);
        return 0;
    }
    if (rules->only_replayable && request->body_is_lost) {
        counts_add(state->selection->counts, "skipped", BODY_IS_LOST, 1);
        return 0;
    }
    state->passed++;
    return sample_add(state->selection->sample, &linked, err);
}

int request_selection_load(struct request_selection *selection, const struct strlist *captures,
                           const struct request_selection_rules *rules, struct error *err)
{
    struct filter_state state = {.rules = rules, .selection = selection};
    struct sink sink = {.take = select_request, .context = &state, .keeps_responses = true};

    *selection = (struct request_selection){.counts = counts_new()};
    if (sample_new(&selection->sample, rules->most_requests, rules->route_patterns, err) < 0)
        return -1;

    state.linker = linker_new(rules->link_rules, rules->link_rule_count);

    int status = capture_read(captures, &sink, err);

    linker_free(state.linker);
    if (status == 0) {
        selection->count = sample_close(selection->sample, rules->most_bytes);
        counts_add_sink(selection->counts, &sink);
        counts_add(selection->counts, "filtered", OVER_THE_LIMIT, state.passed - selection->count);
        strlist_add_all(&selection->warnings, &sink.warnings);
    }
    sink_release(&sink);
    return status;
}

void request_selection_release(struct request_selection *selection)
{
    sample_free(selection->sample);
    json_decref(selection->counts);
    strlist_release(&selection->warnings);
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
