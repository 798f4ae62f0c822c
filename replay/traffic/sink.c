#include "replay/traffic/sink.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/grpc.h"
#include "replay/traffic/link_headers.h"
#include "util/compression.h"

enum { SWITCHING_PROTOCOLS = 101, HIGHEST_STATUS = 599, LONGEST_METHOD = 32 };

#define NOT_SKIPPED SKIP_REASON_COUNT

const char *skip_reason_name(enum skip_reason reason)
{
    static const char *const names[SKIP_REASON_COUNT] = {
        [SKIP_NOT_HTTP] = "not an HTTP URL",
        [SKIP_UPGRADE] = "WebSocket or other upgrade",
        [SKIP_NO_PATH] = "OPTIONS * or CONNECT",
        [SKIP_MALFORMED] = "malformed request line",
        [SKIP_NOT_A_REQUEST] = "not an access log line",
        [SKIP_CORRUPT] = "corrupt record",
        [SKIP_CUT_OFF] = "cut off",
    };

    return names[reason];
}

static bool is_one_word(const char *text)
{
    for (; *text; text++)
        if (*text == ' ' || iscntrl((unsigned char)*text))
            return false;
    return true;
}

static const char *after_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

/* Cuts a URL to its path and query. Its user and password go nowhere. */
static enum skip_reason split_url(struct request *request, struct arena *arena)
{
    const char *url = request->target;
    const char *authority = after_scheme(url, "http://");

    if (after_scheme(url, "ws://") || after_scheme(url, "wss://"))
        return SKIP_UPGRADE;
    if (!authority)
        authority = after_scheme(url, "https://");
    if (!authority)
        return strchr(url, ':') ? SKIP_NOT_HTTP : SKIP_MALFORMED;

    const char *path = authority + strcspn(authority, "/?");
    const char *at_sign = memrchr(authority, '@', (size_t)(path - authority));

    if (at_sign)
        authority = at_sign + 1;
    if (!request->host)
        request->host = arena_strndup(arena, authority, (size_t)(path - authority));
    request->target = *path == '/' ? path : arena_printf(arena, "/%s", path);
    return NOT_SKIPPED;
}

static enum skip_reason normalize_request_line(struct request *request, struct arena *arena)
{
    if (!request->method || !request->target)
        return SKIP_MALFORMED;
    if (strcmp(request->method, "CONNECT") == 0 || strcmp(request->target, "*") == 0)
        return SKIP_NO_PATH;

    enum skip_reason reason = *request->target == '/' ? NOT_SKIPPED : split_url(request, arena);

    if (reason != NOT_SKIPPED)
        return reason;
    if (!http_is_token(request->method) || !isalpha((unsigned char)*request->method) ||
        strlen(request->method) > LONGEST_METHOD || !is_one_word(request->target))
        return SKIP_MALFORMED;
    if (request->status == SWITCHING_PROTOCOLS ||
        http_list_has(request_header(request, "Upgrade"), "websocket"))
        return SKIP_UPGRADE;
    return NOT_SKIPPED;
}

/* Pseudo-headers are no tokens, and a line break in a value would smuggle in another header. */
static void normalize_headers(struct request *request)
{
    size_t kept = 0;

    for (size_t i = 0; i < request->header_count; i++) {
        struct header header = request->headers[i];

        if (strcasecmp(header.name, "Host") == 0 || strcmp(header.name, ":authority") == 0)
            request->host = header.value;
        else if (http_is_token(header.name) && !strpbrk(header.value, "\r\n"))
            request->headers[kept++] = header;
    }
    request->header_count = kept;
    if (request->host && (!*request->host || !is_one_word(request->host)))
        request->host = NULL;
}

static void decode_body(struct request *message, struct arena *arena)
{
    const char *encoding = request_header(message, "Content-Encoding");
    AUTO_BUFFER plain = {0};

    if (encoding && strcasecmp(encoding, "identity") != 0 && message->body_size > 0) {
        message->body_is_lost |=
            !decompress(&plain, message->body, message->body_size, LARGEST_BODY);
        message->body = arena_strndup(arena, buffer_text(&plain), plain.length);
        message->body_size = plain.length;
    }
    request_remove_header(message, "Content-Encoding");
    request_remove_header(message, "Content-Length");
    request_remove_header(message, "Transfer-Encoding");
}

static void normalize_body(struct request *message)
{
    message->body_is_lost |= message->body_size > LARGEST_BODY;
    if (message->body_is_lost || !message->body) {
        message->body = "";
        message->body_size = 0;
    }
}

static void normalize_response(struct captured_response *response, struct arena *arena)
{
    struct request message = response_as_message(response);

    normalize_headers(&message);
    decode_body(&message, arena);
    normalize_body(&message);
    response_set_message(response, &message);
    response->latency_ns = MAX_OF(response->latency_ns, 0);
}

int sink_offer(struct sink *sink, struct request *request, struct arena *arena, struct error *err)
{
    enum skip_reason reason = normalize_request_line(request, arena);

    if (reason != NOT_SKIPPED)
        return sink_skip(sink, reason);
    normalize_headers(request);
    link_headers_take(request, arena);
    normalize_body(request);
    if (!sink->keeps_responses)
        request->response = (struct captured_response){0};
    normalize_response(&request->response, arena);
    if (request->status < SWITCHING_PROTOCOLS || status_as_http(request->status) > HIGHEST_STATUS)
        request->status = 0;
    /* A request without a time keeps its place in the file. */
    if (request->time_ns <= 0)
        request->time_ns = sink->last_time_ns;
    sink->last_time_ns = request->time_ns;
    sink->taken++;
    return sink->take(sink->context, request, err);
}

int sink_skip(struct sink *sink, enum skip_reason reason)
{
    sink->skipped[reason]++;
    return 0;
}

size_t sink_skipped(const struct sink *sink)
{
    size_t total = 0;

    for (size_t i = 0; i < SKIP_REASON_COUNT; i++)
        total += sink->skipped[i];
    return total;
}

void sink_release(struct sink *sink)
{
    strlist_release(&sink->warnings);
}
