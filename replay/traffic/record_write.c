#include "replay/traffic/record_write.h"

#include <inttypes.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/gor.h"
#include "replay/traffic/har.h"
#include "replay/traffic/link_headers.h"
#include "replay/traffic/timestamp.h"
#include "util/clock.h"
#include "util/text.h"

/* Host first, and the framing made to fit the body as it is now. */
static struct request with_wire_headers(const struct request *request, struct arena *arena)
{
    struct request copy = *request;
    bool is_framed = request->body_size > 0 || request->body_is_lost;

    copy.header_count = 0;
    if (request->host)
        request_add_header(&copy, "Host", request->host, arena);
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];

        if (http_list_has("Content-Length, Transfer-Encoding", header->name))
            is_framed = true;
        else
            request_add_header(&copy, header->name, header->value, arena);
    }

    /* To any reader, a length without the bytes says that the body is lost. */
    int64_t size = request->body_is_lost ? MAX_OF(request_declared_size(request), 1)
                                         : (int64_t)request->body_size;

    if (is_framed)
        request_add_header(&copy, "Content-Length", arena_printf(arena, "%" PRId64, size), arena);
    link_headers_add(&copy, arena);
    return copy;
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, "\"%s\":", key);
    raw_add_string(out, text, strlen(text));
}

static bool is_plain_text(const struct request *request)
{
    enum { REPLACEMENT = 0xFFFD };

    for (size_t i = 0; i < request->body_size;) {
        uint32_t code = 0;
        size_t length = text_decode_utf8(request->body + i, request->body_size - i, &code);

        if (length == 0 || code == 0 || code == REPLACEMENT)
            return false;
        i += length;
    }
    return true;
}

/* The members that postData and content have in common. */
static void add_body(struct buffer *out, const struct request *message)
{
    const char *type = request_header(message, "Content-Type");

    add_member(out, "mimeType", type ? type : "");
    if (message->body_size == 0)
        return;
    if (is_plain_text(message)) {
        buffer_add_text(out, ",\"text\":");
        raw_add_string(out, message->body, message->body_size);
    } else {
        buffer_add_text(out, ",\"encoding\":\"base64\",\"text\":\"");
        base64_encode(out, message->body, message->body_size);
        buffer_add_char(out, '"');
    }
}

static void add_har_headers(struct buffer *out, const struct request *message)
{
    buffer_add_text(out, ",\"httpVersion\":\"HTTP/1.1\",\"headers\":[");
    for (size_t i = 0; i < message->header_count; i++) {
        buffer_add_text(out, i > 0 ? ",{" : "{");
        add_member(out, "name", message->headers[i].name);
        buffer_add_char(out, ',');
        add_member(out, "value", message->headers[i].value);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_har_request(struct buffer *out, const struct request *request, struct arena *arena)
{
    bool fits_url = request->host && !strpbrk(request->host, "/?#@");

    add_member(out, "method", request->method);
    buffer_add_char(out, ',');
    add_member(out, "url",
               arena_printf(arena, "http://%s%s", fits_url ? request->host : HAR_UNKNOWN_HOST,
                            request->target));
    if (strchr(request->target, '#')) {
        buffer_add_char(out, ',');
        add_member(out, HAR_EXACT_TARGET, request->target);
    }
    add_har_headers(out, request);
    buffer_printf(out,
                  ",\"queryString\":[],\"cookies\":[],\"headersSize\":-1,\"bodySize\":%" PRId64,
                  request->body_is_lost ? -1 : (int64_t)request->body_size);
    if (request->body_size > 0) {
        buffer_add_text(out, ",\"postData\":{");
        add_body(out, request);
        buffer_add_char(out, '}');
    }
}

/* A size without the text says that the body is lost. */
static size_t stated_size(const struct request *response)
{
    return response->body_is_lost ? 1 : response->body_size;
}

static void add_har_response(struct buffer *out, const struct request *request)
{
    struct request response = response_as_message(&request->response);
    double latency_ms = (double)request->response.latency_ns / NS_PER_MS;

    buffer_printf(out, "\"response\":{\"status\":%d,\"statusText\":\"\"", request->status);
    add_har_headers(out, &response);
    buffer_printf(out, ",\"cookies\":[],\"content\":{\"size\":%zu,", stated_size(&response));
    add_body(out, &response);
    buffer_printf(out,
                  "},\"redirectURL\":\"\",\"headersSize\":-1,\"bodySize\":-1},\"cache\":{},"
                  "\"time\":%.9g,\"timings\":{\"send\":0,\"wait\":%.9g,\"receive\":0}",
                  latency_ms, latency_ms);
}

void record_write_har(struct buffer *out, const struct request *request, size_t index)
{
    struct arena arena = {0};
    struct request sent = with_wire_headers(request, &arena);

    buffer_printf(out, "%s\n{\"startedDateTime\":\"", index > 0 ? "," : "");
    timestamp_add_iso(out, request->time_ns);
    buffer_add_text(out, "\",\"request\":{");
    add_har_request(out, &sent, &arena);
    buffer_add_text(out, "},");
    add_har_response(out, request);
    buffer_add_text(out, request->is_cache_hit ? ",\"_fromCache\":\"memory\"}" : "}");
    arena_release(&arena);
}

static void add_gor_meta(struct buffer *out, enum gor_type type, const struct request *request,
                         size_t index)
{
    int64_t delay_ns = type == GOR_RESPONSE ? request->response.latency_ns : 0;

    buffer_printf(out, "%c %016" PRIx64 "%08zx %" PRIu64 " %" PRId64 "\n", type,
                  (uint64_t)request->time_ns, index,
                  (uint64_t)request->time_ns + (uint64_t)delay_ns, delay_ns);
}

static void add_gor_message(struct buffer *out, const struct request *message)
{
    for (size_t i = 0; i < message->header_count; i++)
        buffer_printf(out, "%s: %s\r\n", message->headers[i].name, message->headers[i].value);
    buffer_add_text(out, "\r\n");
    if (message->body_size > 0)
        buffer_add(out, message->body, message->body_size);
    buffer_add_text(out, GOR_SEPARATOR);
}

void record_write_gor(struct buffer *out, const struct request *request, size_t index)
{
    struct arena arena = {0};
    struct request sent = with_wire_headers(request, &arena);
    struct request response = response_as_message(&request->response);

    add_gor_meta(out, GOR_REQUEST, request, index);
    buffer_printf(out, "%s %s HTTP/1.1\r\n", request->method, request->target);
    add_gor_message(out, &sent);
    if (request->status) {
        add_gor_meta(out, GOR_RESPONSE, request, index);
        buffer_printf(out, "HTTP/1.1 %d \r\nContent-Length: %zu\r\n", request->status,
                      stated_size(&response));
        add_gor_message(out, &response);
    }
    arena_release(&arena);
}
