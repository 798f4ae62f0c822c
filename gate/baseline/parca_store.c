/*
 * Parca, over its JSON gateway. Both ends of a range are inclusive. The gateway's 404, which is how
 * it says "no data", arrives as the web UI's page with status 200.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/http_common.h"
#include "gate/baseline/series.h"
#include "profile/format/format.h"
#include "replay/traffic/encoding.h"
#include "replay/traffic/timestamp.h"
#include "util/clock.h"
#include "util/protobuf.h"
#include "util/text.h"

#define PROFILES "/api/profiles/"
/* The gateway's words for a reply over its 4 MiB. */
#define TOO_LARGE "larger than max"

enum { QUERY_MODE = 1, QUERY_MERGE = 3, QUERY_REPORT_TYPE = 5, MODE_MERGE = 2, REPORT_PPROF = 1 };
enum { MERGE_QUERY = 1, MERGE_START, MERGE_END };
enum { TIME_SECONDS = 1, TIME_NANOS };
enum { RESPONSE_PPROF = 6 };
enum { SCRAPES_PER_REQUEST = 240 };
enum { FRAME_HEADER_SIZE = 5, FRAME_IS_TRAILER = 0x80 };

static int open_parca(struct store *store, const char *location, struct error *err)
{
    return store_http_set_root(store, text_after(location, "parca+"), err);
}

static int64_t last_ns(struct time_range range)
{
    return MAX_OF(range.end_ns - NS_PER_MS, range.start_ns);
}

/* Appends "PREFIXstart=...&PREFIXend=...". */
static void add_range(struct buffer *url, const char *prefix, struct time_range range)
{
    AUTO_BUFFER start = {0};
    AUTO_BUFFER end = {0};

    timestamp_add_iso(&start, range.start_ns);
    timestamp_add_iso(&end, last_ns(range));
    buffer_printf(url, "%sstart=", prefix);
    text_add_url_encoded(url, start.data, "");
    buffer_printf(url, "&%send=", prefix);
    text_add_url_encoded(url, end.data, "");
}

static void add_query(struct buffer *url, const char *prefix, const struct series_query *query)
{
    add_range(url, prefix, query->range);
    buffer_printf(url, "&%squery=", prefix);
    text_add_url_encoded(url, query->type_id, "");
    text_add_url_encoded(url, query->selector, "");
}

/* No data leaves `*answer` NULL. */
static int get_data(struct store *store, const char *url, json_t **answer, struct error *err)
{
    AUTO_REPLY reply = {0};

    if (store_http_send(store, &(struct http_request){.url = url}, &reply, err) < 0)
        return -1;
    if (reply.status == STATUS_NOT_FOUND ||
        (http_reply_is_success(&reply) && store_http_has_type(&reply, "text/html")))
        return 0;
    return http_reply_is_success(&reply) ? store_http_read_json(&reply, answer, err)
                                         : store_http_error(store, &reply, err);
}

/* Asked before all else, so that a wrong URL or a login page is not taken for "no data". */
static int list_types(struct store *store, struct time_range range, struct strlist *type_ids,
                      struct error *err)
{
    static const char *const parts[] = {"name", "sampleType", "sampleUnit", "periodType",
                                        "periodUnit"};
    AUTO_BUFFER url = {0};
    AUTO_REPLY reply = {0};
    json_t *answer = NULL;
    const json_t *type = NULL;
    size_t index = 0;

    buffer_add_text(&url, PROFILES "types?");
    add_range(&url, "", range);
    if (store_http_call(store, &(struct http_request){.url = url.data}, &reply, err) < 0 ||
        store_http_read_json(&reply, &answer, err) < 0)
        return -1;
    json_array_foreach (json_object_get(answer, "types"), index, type) {
        AUTO_BUFFER id = {0};

        for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
            const char *part = json_get_text(type, parts[i]);

            buffer_printf(&id, "%s%s", i ? ":" : "", part ? part : "");
        }
        strlist_addf(type_ids, "%s%s", id.data, json_get_flag(type, "delta") ? ":delta" : "");
    }
    json_decref(answer);
    return 0;
}

static int get_range(struct store *store, const struct series_query *query, const char *label,
                     int64_t step_ns, json_t **answer, struct error *err)
{
    AUTO_BUFFER url = {0};

    buffer_add_text(&url, PROFILES "query_range?");
    add_query(&url, "", query);
    buffer_printf(&url, "&step=%" PRId64 "s&sumBy=%s", step_ns / NS_PER_SECOND, label);
    return get_data(store, url.data, answer, err);
}

/* Not the list of a label's values, which ignores any selector. */
static int find(struct store *store, const struct series_query *query, const char *label,
                int64_t step_ns, struct label_ranges *found, struct error *err)
{
    json_t *answer = NULL;
    const json_t *series = NULL;
    size_t index = 0;

    if (get_range(store, query, label, step_ns, &answer, err) < 0)
        return -1;
    json_array_foreach (json_object_get(answer, "series"), index, series) {
        const json_t *labels = json_object_get(json_object_get(series, "labelset"), "labels");
        const json_t *sample = NULL;
        size_t place = 0;

        json_array_foreach (json_object_get(series, "samples"), place, sample)
            label_ranges_add_point(found, series_label_value(labels, label),
                                   timestamp_parse(json_get_text(sample, "timestamp")), step_ns);
    }
    json_decref(answer);
    return 0;
}

static const char *selector_of(const json_t *series, struct arena *arena)
{
    AUTO_FREE char *selector = selector_whole(NULL);
    const json_t *label = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(json_object_get(series, "labelset"), "labels"), index,
                        label) {
        const char *name = json_get_text(label, "name"), *value = json_get_text(label, "value");
        AUTO_FREE char *before = selector;

        selector = name && value ? selector_with(before, name, value) : xstrdup(before);
    }
    return arena_strdup(arena, selector);
}

/*
 * Without ":delta", the server ignores sumBy: it gives every series with all its labels, and one
 * scrape of each step with its true time. A 64-bit number comes as text, and 0 not at all.
 */
static int list_scrapes(struct store *store, const struct series_query *query,
                        struct scrape_list *scrapes, struct error *err)
{
    int64_t step_ns = (query->range.end_ns - query->range.start_ns) / SCRAPES_PER_REQUEST;
    json_t *answer = NULL;
    const json_t *series = NULL;
    size_t index = 0;

    if (get_range(store, query, store->access->instance_label, MAX_OF(step_ns, NS_PER_SECOND),
                  &answer, err) < 0)
        return -1;
    json_array_foreach (json_object_get(answer, "series"), index, series) {
        const char *selector = selector_of(series, &scrapes->arena);
        const json_t *sample = NULL;
        size_t place = 0;

        json_array_foreach (json_object_get(series, "samples"), place, sample) {
            const char *total = json_get_text(sample, "value");
            struct scrape scrape = {selector, timestamp_parse(json_get_text(sample, "timestamp")),
                                    total ? strtod(total, NULL) : 0};

            if (scrape.time_ns >= query->range.start_ns && scrape.time_ns < query->range.end_ns)
                *ARRAY_PUSH(scrapes->items, scrapes->count, scrapes->capacity) = scrape;
        }
    }
    json_decref(answer);
    return 0;
}

static void add_time(struct buffer *message, uint32_t number, int64_t time_ns)
{
    AUTO_BUFFER time = {0};

    protobuf_add_number(&time, TIME_SECONDS, (uint64_t)(time_ns / NS_PER_SECOND));
    protobuf_add_number(&time, TIME_NANOS, (uint64_t)(time_ns % NS_PER_SECOND));
    protobuf_add_child(message, number, &time);
}

static void add_query_frame(struct buffer *frame, const struct series_query *query)
{
    AUTO_FREE char *text = xasprintf("%s%s", query->type_id, query->selector);
    AUTO_BUFFER merge = {0};
    AUTO_BUFFER message = {0};

    protobuf_add_text(&merge, MERGE_QUERY, text);
    add_time(&merge, MERGE_START, query->range.start_ns);
    add_time(&merge, MERGE_END, last_ns(query->range));
    protobuf_add_number(&message, QUERY_MODE, MODE_MERGE);
    protobuf_add_child(&message, QUERY_MERGE, &merge);
    protobuf_add_number(&message, QUERY_REPORT_TYPE, REPORT_PPROF);

    uint32_t length = htonl((uint32_t)message.length);

    buffer_add_char(frame, '\0');
    buffer_add(frame, &length, sizeof(length));
    buffer_add(frame, message.data, message.length);
}

/* The HTTP status is 200 even on failure; then there is no message, only a trailer or a header. */
static int read_reply_frame(const struct http_reply *reply, struct buffer *pprof, struct error *err)
{
    const struct buffer *body = &reply->body;
    const char *said = http_reply_header(reply, "grpc-message");
    uint32_t length = 0;

    if (body->length < FRAME_HEADER_SIZE || (body->data[0] & FRAME_IS_TRAILER)) {
        if (!said && body->length > FRAME_HEADER_SIZE)
            said = body->data + FRAME_HEADER_SIZE;
        return error_set(err, "the query failed: %s", said ? said : "no reason given");
    }
    memcpy(&length, body->data + 1, sizeof(length));
    if (ntohl(length) > body->length - FRAME_HEADER_SIZE)
        return error_set(err, "the server's gRPC-Web reply is cut short");

    struct protobuf_reader reader =
        protobuf_reader_over(body->data + FRAME_HEADER_SIZE, ntohl(length));

    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        if (field.number == RESPONSE_PPROF && field.wire == PROTOBUF_BYTES)
            buffer_add(pprof, field.bytes.at, protobuf_left(&field.bytes));
    return reader.is_broken ? error_set(err, "the server's gRPC-Web reply is damaged") : 0;
}

static int merge_over_grpc_web(struct store *store, const struct series_query *query,
                               struct buffer *pprof, struct error *err)
{
    AUTO_BUFFER frame = {0};
    AUTO_STRLIST headers = {0};
    AUTO_REPLY reply = {0};

    add_query_frame(&frame, query);
    strlist_add(&headers, "Content-Type: application/grpc-web+proto");

    struct http_request request = {.method = "POST",
                                   .url = "/api/parca.query.v1alpha1.QueryService/Query",
                                   .headers = &headers,
                                   .body = frame.data,
                                   .body_size = frame.length};

    return store_http_call(store, &request, &reply, err) < 0 ? -1
                                                             : read_reply_frame(&reply, pprof, err);
}

static int merge(struct store *store, const struct series_query *query, struct buffer *pprof,
                 struct error *err)
{
    AUTO_BUFFER url = {0};
    json_t *answer = NULL;

    buffer_add_text(&url, PROFILES "query?mode=MODE_MERGE&reportType=REPORT_TYPE_PPROF&");
    add_query(&url, "merge.", query);
    if (get_data(store, url.data, &answer, err) < 0)
        return strstr(err->message, TOO_LARGE) ? merge_over_grpc_web(store, query, pprof, err) : -1;

    const char *encoded = json_get_text(answer, "pprof");
    bool is_decoded = !encoded || base64_decode(pprof, encoded, strlen(encoded));

    json_decref(answer);
    return is_decoded ? 0 : error_set(err, "the server's profile is not base64");
}

static void add_upload(struct buffer *body, const struct profile *profile,
                       const struct strlist *labels)
{
    json_t *pairs = json_pack("[{ss ss}]", "name", "__name__", "value", series_name_of(profile));
    AUTO_BUFFER pprof = {0};
    AUTO_BUFFER encoded = {0};

    for (size_t i = 0; i + 1 < labels->count; i += 2)
        json_array_append_new(pairs, json_pack("{so so}", "name", json_from_text(labels->items[i]),
                                               "value", json_from_text(labels->items[i + 1])));
    profile_encode_pprof(profile, &pprof);
    base64_encode(&encoded, pprof.data, pprof.length);

    json_t *upload = json_pack("{s[{s{so} s[{ss}]}] sb}", "series", "labels", "labels", pairs,
                               "samples", "rawProfile", encoded.data, "normalized", true);

    json_add_document(body, upload);
    json_decref(upload);
}

static int push(struct store *store, const struct profile *profile, const struct strlist *labels,
                struct error *err)
{
    AUTO_BUFFER body = {0};
    AUTO_STRLIST headers = {0};
    AUTO_REPLY reply = {0};
    json_t *answer = NULL;

    add_upload(&body, profile, labels);
    strlist_add(&headers, "Content-Type: application/json");

    struct http_request request = {.method = "POST",
                                   .url = PROFILES "writeraw",
                                   .headers = &headers,
                                   .body = body.data,
                                   .body_size = body.length,
                                   .not_repeatable = true};

    if (store_http_call(store, &request, &reply, err) < 0 ||
        store_http_read_json(&reply, &answer, err) < 0)
        return -1;
    json_decref(answer);
    return 0;
}

const struct store_backend parca_backend = {
    .prefixes = (const char *const[]){"parca+https://", "parca+http://", NULL},
    .open = open_parca,
    .series = &(const struct series_operations){.service_label = "job",
                                                .commit_label = "commit",
                                                /* It has no limit, but ends a query after 1 min. */
                                                .longest_range_ns = NS_PER_DAY,
                                                .list_types = list_types,
                                                .find = find,
                                                .list_scrapes = list_scrapes,
                                                .merge = merge,
                                                .push = push},
};
