#include "replay/traffic/http1.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum {
    LONGEST_LINE = 128 * 1024,
    LARGEST_HEAD = 1024 * 1024,
    MOST_CHUNK_DIGITS = 15,
    SWITCHING_PROTOCOLS = 101,
    FIRST_FINAL_STATUS = 200,
    NO_CONTENT = 204,
    NOT_MODIFIED = 304,
};

bool http1_parse_request_line(struct request *request, char *line, size_t length)
{
    char *target = strlen(line) == length ? strchr(line, ' ') : NULL;
    char *version = target ? strchr(target + 1, ' ') : NULL;
    const char *number = version ? text_after(version, " HTTP/") : NULL;

    if (!number || !isdigit((unsigned char)*number) || number[strspn(number, "0123456789.")])
        return false;
    *target = *version = '\0';
    request->method = line;
    request->target = target + 1;
    return true;
}

/* After a gap, a start line may follow the end of a body with no line break between them. */
static size_t find_start_in_line(const char *line, size_t length)
{
    static const char *const methods[] = {"GET",    "POST", "PUT",    "PATCH",
                                          "DELETE", "HEAD", "OPTIONS"};
    const char *end = line + length;

    for (const char *at = end; at-- > line;) {
        if (*at == 'H' && text_starts_with(at, "HTTP/1.") && strlen(at) > strlen("HTTP/1.1"))
            return (size_t)(at - line);
        for (size_t i = 0; at[0] == ' ' && at[1] == '/' && i < ARRAY_LEN(methods); i++) {
            size_t size = strlen(methods[i]);

            if ((size_t)(at - line) >= size && memcmp(at - size, methods[i], size) == 0)
                return (size_t)(at - line) - size;
        }
    }
    return 0;
}

static int parse_status_line(const char *line)
{
    const char *space = text_starts_with(line, "HTTP/") ? strchr(line, ' ') : NULL;

    return space && strspn(space + 1, "0123456789") == 3 ? (int)strtol(space, NULL, 10) : 0;
}

static enum http1_event take_start_line(struct http1_stream *stream)
{
    bool is_seeking = stream->state == HTTP1_SEEKING;
    size_t start = is_seeking ? find_start_in_line(stream->line.data, stream->line.length) : 0;
    size_t length = stream->line.length - start;

    if (length == 0)
        return HTTP1_NEEDS_MORE;
    arena_release(&stream->arena);
    buffer_release(&stream->body);
    stream->request = (struct request){.time_ns = stream->line_time_ns};
    stream->head_size = 0;

    char *line = arena_strndup(&stream->arena, stream->line.data + start, length);

    stream->status = parse_status_line(line);
    if (stream->status || (http1_parse_request_line(&stream->request, line, length) &&
                           http_is_token(stream->request.method))) {
        stream->carries_requests = !stream->status;
        stream->state = HTTP1_IN_HEAD;
        return HTTP1_NEEDS_MORE;
    }
    stream->state = HTTP1_SEEKING;
    return !is_seeking && stream->carries_requests ? HTTP1_MALFORMED : HTTP1_NEEDS_MORE;
}

static enum http1_event end_message(struct http1_stream *stream, enum http1_state next)
{
    stream->state = next;
    stream->request.body = stream->body.data;
    stream->request.body_size = stream->body.length;
    return stream->status ? HTTP1_RESPONSE_END : HTTP1_REQUEST;
}

/* The message's framing is gone, and with it the place where the next one starts. */
static enum http1_event lose_body(struct http1_stream *stream)
{
    stream->request.body_is_lost = true;
    return end_message(stream, HTTP1_SEEKING);
}

static enum http1_event end_head(struct http1_stream *stream)
{
    const struct request *head = &stream->request;
    int64_t declared = request_declared_size(head);
    int status = stream->status;
    bool is_bodiless =
        status && (status < FIRST_FINAL_STATUS || status == NO_CONTENT || status == NOT_MODIFIED);

    stream->remaining = (uint64_t)MAX_OF(declared, 0);
    if (!is_bodiless && http_list_has(request_header(head, "Transfer-Encoding"), "chunked"))
        stream->state = HTTP1_AT_CHUNK_SIZE;
    else if (!is_bodiless && declared > 0)
        stream->state = HTTP1_IN_BODY;
    else if (!is_bodiless && status && declared < 0)
        stream->state = HTTP1_IN_ENDLESS_BODY;
    else if (!status && declared < 0 && request_header(head, "Content-Length"))
        return lose_body(stream);
    else if (end_message(stream, HTTP1_AT_START) == HTTP1_REQUEST)
        return HTTP1_REQUEST;
    return status >= FIRST_FINAL_STATUS || status == SWITCHING_PROTOCOLS ? HTTP1_RESPONSE
                                                                         : HTTP1_NEEDS_MORE;
}

static enum http1_event take_header_line(struct http1_stream *stream)
{
    if (stream->line.length == 0)
        return end_head(stream);
    stream->head_size += stream->line.length;
    if (stream->head_size > LARGEST_HEAD) {
        stream->state = HTTP1_SEEKING;
        return stream->status ? HTTP1_NEEDS_MORE : HTTP1_MALFORMED;
    }

    char *name = arena_strdup(&stream->arena, stream->line.data);
    char *colon = strchr(name, ':');

    if (colon) {
        *colon = '\0';
        request_add_header(&stream->request, name, text_trim(colon + 1), &stream->arena);
    }
    return HTTP1_NEEDS_MORE;
}

static enum http1_event take_chunk_size(struct http1_stream *stream)
{
    const char *line = stream->line.data;
    size_t digits = strspn(line, "0123456789abcdefABCDEF");

    /* The line break that ends the chunk before. */
    if (stream->line.length == 0)
        return HTTP1_NEEDS_MORE;
    if (digits == 0 || digits > MOST_CHUNK_DIGITS || !strchr("; \t", line[digits]))
        return lose_body(stream);
    stream->remaining = strtoull(line, NULL, 16);
    stream->state = stream->remaining > 0 ? HTTP1_IN_CHUNK : HTTP1_IN_TRAILER;
    return HTTP1_NEEDS_MORE;
}

static enum http1_event take_line(struct http1_stream *stream)
{
    switch (stream->state) {
    case HTTP1_IN_HEAD:
        return take_header_line(stream);
    case HTTP1_AT_CHUNK_SIZE:
        return take_chunk_size(stream);
    case HTTP1_IN_TRAILER:
        return stream->line.length == 0 ? end_message(stream, HTTP1_AT_START) : HTTP1_NEEDS_MORE;
    default:
        return take_start_line(stream);
    }
}

static enum http1_event feed_line(struct http1_stream *stream, const char **bytes, const char *end,
                                  int64_t time_ns)
{
    const char *line_end = memchr(*bytes, '\n', (size_t)(end - *bytes));
    size_t size = (size_t)((line_end ? line_end : end) - *bytes);
    struct buffer *line = &stream->line;

    if (line->length == 0 || stream->state == HTTP1_SEEKING)
        stream->line_time_ns = time_ns;
    if (line->length > LONGEST_LINE) {
        /* Too long for HTTP. It counts against a head, which it should break. */
        stream->head_size += LARGEST_HEAD;
        buffer_set_length(line, 0);
    }
    buffer_add(line, *bytes, size);
    *bytes += size + (line_end != NULL);
    if (!line_end)
        return HTTP1_NEEDS_MORE;
    if (line->length > 0 && line->data[line->length - 1] == '\r')
        buffer_set_length(line, line->length - 1);

    enum http1_event event = take_line(stream);

    buffer_set_length(line, 0);
    return event;
}

static bool is_in_counted_bytes(const struct http1_stream *stream)
{
    return stream->state == HTTP1_IN_BODY || stream->state == HTTP1_IN_CHUNK;
}

static enum http1_event pass_counted_bytes(struct http1_stream *stream, uint64_t size)
{
    stream->remaining -= size;
    if (stream->remaining > 0)
        return HTTP1_NEEDS_MORE;
    if (stream->state == HTTP1_IN_BODY)
        return end_message(stream, HTTP1_AT_START);
    stream->state = HTTP1_AT_CHUNK_SIZE;
    return HTTP1_NEEDS_MORE;
}

static void keep_body_bytes(struct http1_stream *stream, const char *bytes, size_t size,
                            uint64_t expected)
{
    stream->request.body_is_lost |= stream->body.length + expected > LARGEST_BODY;
    if ((stream->status && !stream->keeps_response_bodies) || stream->request.body_is_lost)
        return;
    buffer_add(&stream->body, bytes, size);
    stream->request.body = stream->body.data;
    stream->request.body_size = stream->body.length;
}

static enum http1_event feed_body(struct http1_stream *stream, const char **bytes, const char *end)
{
    size_t size = (size_t)MIN_OF(stream->remaining, (uint64_t)(end - *bytes));

    keep_body_bytes(stream, *bytes, size, stream->remaining);
    *bytes += size;
    return pass_counted_bytes(stream, size);
}

enum http1_event http1_feed(struct http1_stream *stream, const char **bytes, const char *end,
                            int64_t time_ns)
{
    enum http1_event event = HTTP1_NEEDS_MORE;

    while (event == HTTP1_NEEDS_MORE && *bytes < end) {
        if (stream->state == HTTP1_IN_ENDLESS_BODY) {
            keep_body_bytes(stream, *bytes, (size_t)(end - *bytes), (uint64_t)(end - *bytes));
            *bytes = end;
        } else if (is_in_counted_bytes(stream)) {
            event = feed_body(stream, bytes, end);
        } else {
            event = feed_line(stream, bytes, end, time_ns);
        }
    }
    return event;
}

enum http1_event http1_skip(struct http1_stream *stream, uint64_t size)
{
    bool was_in_request_head = stream->state == HTTP1_IN_HEAD && !stream->status;
    bool was_in_request_line =
        stream->state == HTTP1_AT_START && strstr(buffer_text(&stream->line), " /");

    buffer_set_length(&stream->line, 0);
    if (is_in_counted_bytes(stream) && size <= stream->remaining) {
        stream->request.body_is_lost = true;
        return pass_counted_bytes(stream, size);
    }
    if (stream->state > HTTP1_IN_HEAD)
        return lose_body(stream);
    stream->state = HTTP1_SEEKING;
    if (!was_in_request_head)
        return was_in_request_line ? HTTP1_MALFORMED : HTTP1_NEEDS_MORE;
    /* A short snap length cuts heads too. The request line is whole, and worth keeping. */
    stream->request.body_is_lost =
        method_takes_body(stream->request.method) || request_declared_size(&stream->request) > 0;
    return HTTP1_REQUEST;
}

void http1_expect_no_body(struct http1_stream *stream)
{
    stream->state = HTTP1_AT_START;
}

bool http1_is_inside_request(const struct http1_stream *stream)
{
    if (stream->state == HTTP1_AT_START)
        return stream->carries_requests && stream->line.length > 1;
    return stream->state != HTTP1_SEEKING && !stream->status;
}

void http1_release(struct http1_stream *stream)
{
    buffer_release(&stream->line);
    buffer_release(&stream->body);
    arena_release(&stream->arena);
}
