/* Grafana Pyroscope, over the Connect protocol. Its times are milliseconds, both ends inclusive. */
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/http_common.h"
#include "gate/baseline/series.h"
#include "profile/format/format.h"
#include "replay/traffic/timestamp.h"
#include "util/clock.h"
#include "util/protobuf.h"
#include "util/text.h"

#define QUERIER "/querier.v1.QuerierService/"
#define PROTO "application/proto"

enum { MERGE_TYPE = 1, MERGE_SELECTOR, MERGE_START, MERGE_END };
enum { PUSH_SERIES = 1 };
enum { SERIES_LABEL = 1, SERIES_SAMPLE };
enum { LABEL_NAME = 1, LABEL_VALUE };
enum { SAMPLE_PROFILE = 1 };

static int open_pyroscope(struct store *store, const char *location, struct error *err)
{
    return store_http_set_root(store, text_after(location, "pyroscope+"), err);
}

static int call(struct store *store, const char *path, const char *codec, const struct buffer *body,
                struct http_reply *reply, struct error *err)
{
    AUTO_STRLIST headers = {0};
    struct http_request request = {.method = "POST",
                                   .url = path,
                                   .headers = &headers,
                                   .body = buffer_text(body),
                                   .body_size = body->length,
                                   .not_repeatable = !text_starts_with(path, QUERIER)};

    strlist_addf(&headers, "Content-Type: %s", codec);
    strlist_add(&headers, "Connect-Protocol-Version: 1");
    return store_http_call(store, &request, reply, err);
}

static int64_t first_ms(struct time_range range)
{
    return range.start_ns / NS_PER_MS;
}

static int64_t last_ms(struct time_range range)
{
    return MAX_OF(range.end_ns / NS_PER_MS - 1, first_ms(range));
}

/* Takes over `question`, and adds the range to it. */
static int call_json(struct store *store, const char *path, json_t *question,
                     struct time_range range, json_t **answer, struct error *err)
{
    AUTO_BUFFER body = {0};
    AUTO_REPLY reply = {0};

    json_object_set_new(question, "start", json_integer(first_ms(range)));
    json_object_set_new(question, "end", json_integer(last_ms(range)));
    json_add_document(&body, question);
    json_decref(question);
    if (call(store, path, "application/json", &body, &reply, err) < 0)
        return -1;
    return store_http_read_json(&reply, answer, err);
}

static int list_types(struct store *store, struct time_range range, struct strlist *type_ids,
                      struct error *err)
{
    json_t *answer = NULL;
    const json_t *type = NULL;
    size_t index = 0;

    if (call_json(store, QUERIER "ProfileTypes", json_object(), range, &answer, err) < 0)
        return -1;
    json_array_foreach (json_object_get(answer, "profileTypes"), index, type)
        if (json_get_text(type, "ID"))
            strlist_add(type_ids, json_get_text(type, "ID"));
    json_decref(answer);
    return 0;
}

static int find(struct store *store, const struct series_query *query, const char *label,
                int64_t step_ns, struct label_ranges *found, struct error *err)
{
    json_t *question = json_pack("{so so s[o] sf}", "profileTypeID", json_from_text(query->type_id),
                                 "labelSelector", json_from_text(query->selector), "groupBy",
                                 json_from_text(label), "step", clock_seconds(step_ns));
    json_t *answer = NULL;
    const json_t *series = NULL;
    size_t index = 0;

    if (call_json(store, QUERIER "SelectSeries", question, query->range, &answer, err) < 0)
        return -1;
    json_array_foreach (json_object_get(answer, "series"), index, series) {
        const char *value = series_label_value(json_object_get(series, "labels"), label);
        const json_t *point = NULL;
        size_t place = 0;

        json_array_foreach (json_object_get(series, "points"), place, point)
            label_ranges_add_point(found, value, timestamp_parse(json_get_text(point, "timestamp")),
                                   step_ns);
    }
    json_decref(answer);
    return 0;
}

/* Without max_nodes the profile is complete. The reply has the request's codec. */
static int merge(struct store *store, const struct series_query *query, struct buffer *pprof,
                 struct error *err)
{
    AUTO_BUFFER body = {0};
    AUTO_REPLY reply = {0};

    protobuf_add_text(&body, MERGE_TYPE, query->type_id);
    protobuf_add_text(&body, MERGE_SELECTOR, query->selector);
    protobuf_add_number(&body, MERGE_START, (uint64_t)first_ms(query->range));
    protobuf_add_number(&body, MERGE_END, (uint64_t)last_ms(query->range));
    if (call(store, QUERIER "SelectMergeProfile", PROTO, &body, &reply, err) < 0)
        return -1;
    if (store_http_has_type(&reply, "text/"))
        return error_set(err, "the server answered with a page in place of a profile");
    buffer_add(pprof, buffer_text(&reply.body), reply.body.length);
    return 0;
}

static void add_label(struct buffer *series, const char *name, const char *value)
{
    AUTO_BUFFER label = {0};

    protobuf_add_text(&label, LABEL_NAME, name);
    protobuf_add_text(&label, LABEL_VALUE, value);
    protobuf_add_child(series, SERIES_LABEL, &label);
}

static int push(struct store *store, const struct profile *profile, const struct strlist *labels,
                struct error *err)
{
    const char *name = series_name_of(profile);
    AUTO_BUFFER pprof = {0};
    AUTO_BUFFER sample = {0};
    AUTO_BUFFER series = {0};
    AUTO_BUFFER body = {0};
    AUTO_REPLY reply = {0};

    add_label(&series, "__name__", name);
    /* Or the server would subtract the upload before this one. */
    if (text_equal(name, "memory"))
        add_label(&series, "__delta__", "false");
    for (size_t i = 0; i + 1 < labels->count; i += 2)
        add_label(&series, labels->items[i], labels->items[i + 1]);
    profile_encode_pprof(profile, &pprof);
    protobuf_add_child(&sample, SAMPLE_PROFILE, &pprof);
    protobuf_add_child(&series, SERIES_SAMPLE, &sample);
    protobuf_add_child(&body, PUSH_SERIES, &series);
    if (call(store, "/push.v1.PusherService/Push", PROTO, &body, &reply, err) == 0)
        return store_http_has_type(&reply, "text/html")
                   ? error_set(err, "the server answered with a web page, and stored nothing")
                   : 0;
    if (err->kind == ERROR_FAILED)
        return error_hint(err, "by default Pyroscope takes profiles that are at most 1 hour old, "
                               "with up to 16,000 samples and 4 MiB");
    return -1;
}

const struct store_backend pyroscope_backend = {
    .prefixes = (const char *const[]){"pyroscope+https://", "pyroscope+http://", NULL},
    .open = open_pyroscope,
    .series = &(const struct series_operations){.service_label = "service_name",
                                                .commit_label = "service_git_ref",
                                                .longest_range_ns = NS_PER_DAY,
                                                .keeps_counts = true,
                                                .list_types = list_types,
                                                .find = find,
                                                .merge = merge,
                                                .push = push},
};
