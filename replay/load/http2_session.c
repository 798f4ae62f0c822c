#include "replay/load/http2_session.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "replay/load/tcp_stream.h"
#include "replay/traffic/grpc.h"
#include "util/clock.h"
#include "util/compression.h"
#include "util/units.h"

/* Responses are read as fast as they come, so flow control need never hold one up. */
enum { RECEIVE_WINDOW = 1 << 30 };
/* This is above the largest TLS record, so that OpenSSL keeps nothing back from poll(). */
enum { READ_SIZE = 64 * 1024 };

/* What has happened on the stream of the current exchange. */
struct stream_state {
    int32_t id;
    size_t body_sent;
    char grpc_status[sizeof("16 ")]; /* "" until it comes */
    bool is_answered;                /* the response has ended */
    bool is_closed;
    uint32_t close_code;
};

struct http2_session {
    const struct endpoint *endpoint;
    const struct target_options *options;
    char *authority;
    struct tcp_stream socket;
    nghttp2_session *nghttp2; /* NULL while it is closed */
    bool has_answered;        /* an earlier exchange, on this connection */
    bool has_settings;        /* from the server, which shows that it speaks HTTP/2 */
    bool is_going_away;
    struct buffer output;
    size_t output_sent;

    struct exchange *exchange;
    struct stream_state stream;
    int64_t start_ns;
    bool was_resent;
    nghttp2_nv *fields;
    size_t field_count;
    size_t field_capacity;
};

struct http2_session *http2_session_new(const struct endpoint *endpoint,
                                        const struct target_options *options)
{
    struct http2_session *session = xcalloc(1, sizeof(*session));

    session->endpoint = endpoint;
    session->options = options;
    session->authority = xasprintf(strchr(endpoint->host, ':') ? "[%s]:%s" : "%s:%s",
                                   endpoint->host, endpoint->port);
    session->socket.fd = -1;
    return session;
}

static void disconnect(struct http2_session *session)
{
    nghttp2_session_del(session->nghttp2);
    session->nghttp2 = NULL;
    tcp_stream_close(&session->socket);
    buffer_release(&session->output);
    session->output_sent = 0;
    session->has_answered = session->has_settings = session->is_going_away = false;
}

void http2_session_free(struct http2_session *session)
{
    if (!session)
        return;
    disconnect(session);
    free(session->authority);
    free(session->fields);
    free(session);
}

static bool is_current(const struct http2_session *session, int32_t stream_id)
{
    return session->exchange && stream_id == session->stream.id;
}

/* nghttp2 ends both texts with a NUL. */
static int on_header(UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame,
                     const uint8_t *name_bytes, UNUSED size_t name_size, const uint8_t *value_bytes,
                     UNUSED size_t value_size, UNUSED uint8_t flags, void *context)
{
    struct http2_session *session = context;
    const char *name = (const char *)name_bytes;
    const char *value = (const char *)value_bytes;

    if (!is_current(session, frame->hd.stream_id))
        return 0;
    if (strcmp(name, ":status") == 0)
        session->exchange->status = http_parse_status(value);
    else if (strcmp(name, "grpc-status") == 0)
        snprintf(session->stream.grpc_status, sizeof(session->stream.grpc_status), "%s", value);
    else
        exchange_add_header(session->exchange, name, value);
    return 0;
}

static int on_data(UNUSED nghttp2_session *nghttp2, UNUSED uint8_t flags, int32_t stream_id,
                   const uint8_t *data, size_t size, void *context)
{
    struct http2_session *session = context;

    if (is_current(session, stream_id))
        exchange_add_body(session->exchange, (const char *)data, size);
    return 0;
}

static int on_frame(UNUSED nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context)
{
    struct http2_session *session = context;
    uint8_t type = frame->hd.type;

    session->has_settings |= type == NGHTTP2_SETTINGS;
    session->is_going_away |= type == NGHTTP2_GOAWAY;
    if ((type == NGHTTP2_HEADERS || type == NGHTTP2_DATA) &&
        (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) && is_current(session, frame->hd.stream_id))
        session->stream.is_answered = true;
    return 0;
}

static int on_close(UNUSED nghttp2_session *nghttp2, int32_t stream_id, uint32_t code,
                    void *context)
{
    struct http2_session *session = context;

    if (is_current(session, stream_id)) {
        session->stream.is_closed = true;
        session->stream.close_code = code;
    }
    return 0;
}

static ssize_t read_body(UNUSED nghttp2_session *nghttp2, int32_t stream_id, uint8_t *out,
                         size_t room, uint32_t *flags, UNUSED nghttp2_data_source *source,
                         void *context)
{
    struct http2_session *session = context;

    if (!is_current(session, stream_id))
        return NGHTTP2_ERR_DEFERRED;

    size_t left = session->exchange->body_size - session->stream.body_sent;
    size_t size = MIN_OF(room, left);

    memcpy(out, session->exchange->body + session->stream.body_sent, size);
    session->stream.body_sent += size;
    if (size == left)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int connect_session(struct http2_session *session, struct error *err)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, RECEIVE_WINDOW},
    };
    nghttp2_session_callbacks *callbacks = NULL;

    disconnect(session);
    if (tcp_stream_open(&session->socket, session->endpoint, session->options, err) < 0)
        return -1;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return error_set(err, "nghttp2 did not start");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);

    int code = nghttp2_session_client_new(&session->nghttp2, callbacks, session);

    nghttp2_session_callbacks_del(callbacks);
    if (code != 0 || nghttp2_submit_settings(session->nghttp2, 0, settings, ARRAY_LEN(settings)) ||
        nghttp2_session_set_local_window_size(session->nghttp2, 0, 0, RECEIVE_WINDOW))
        return error_set(err, "nghttp2 did not start");
    return 0;
}

/* nghttp2 copies both texts, and puts the name in lower case. */
static nghttp2_nv field_of(const char *name, size_t name_size, const char *value)
{
    union {
        const char *text;
        uint8_t *bytes;
    } name_view = {name}, value_view = {value};

    return (nghttp2_nv){name_view.bytes, value_view.bytes, name_size, strlen(value), 0};
}

static void add_field(struct http2_session *session, const char *name, const char *value)
{
    *ARRAY_PUSH(session->fields, session->field_count, session->field_capacity) =
        field_of(name, strlen(name), value);
}

/* In libcurl's notation, "Name;" has an empty value and "Name:" is not sent. */
static void add_header_line(struct http2_session *session, const char *line)
{
    size_t name_size = strcspn(line, ":;");
    const char *rest = line + name_size + 1;
    const char *value = rest + strspn(rest, " \t");

    if (line[name_size] == ':' && !*value)
        return;
    /* The authority is the first field. */
    if (strncasecmp(line, "Host:", strlen("Host:")) == 0)
        session->fields[0] = field_of(":authority", strlen(":authority"), value);
    else
        *ARRAY_PUSH(session->fields, session->field_count, session->field_capacity) =
            field_of(line, name_size, value);
}

static int32_t submit_request(struct http2_session *session)
{
    const struct exchange *exchange = session->exchange;
    nghttp2_data_provider body = {.read_callback = read_body};
    struct short_text length;

    session->field_count = 0;
    add_field(session, ":authority", session->authority);
    add_field(session, ":method", exchange->method);
    add_field(session, ":scheme", session->endpoint->is_tls ? "https" : "http");
    add_field(session, ":path", exchange->target);
    if (exchange->is_grpc) {
        add_field(session, "te", "trailers");
    } else if (exchange->body) {
        snprintf(length.text, sizeof(length.text), "%zu", exchange->body_size);
        add_field(session, "content-length", length.text);
    }
    for (const struct curl_slist *line = exchange->headers; line; line = line->next)
        add_header_line(session, line->data);
    return nghttp2_submit_request(
        session->nghttp2, NULL, session->fields, session->field_count,
        exchange->body && (exchange->body_size || exchange->is_grpc) ? &body : NULL, NULL);
}

/* Writes all frames together, so that a request is one segment. A failure shows in the next read.
 */
static void flush(struct http2_session *session)
{
    const uint8_t *frame = NULL;
    struct buffer *output = &session->output;

    for (ssize_t size; (size = nghttp2_session_mem_send(session->nghttp2, &frame)) > 0;)
        buffer_add(output, frame, (size_t)size);
    while (session->output_sent < output->length) {
        ssize_t size = tcp_stream_write(&session->socket, output->data + session->output_sent,
                                        output->length - session->output_sent);

        if (size == 0)
            return;
        session->output_sent = size < 0 ? output->length : session->output_sent + (size_t)size;
    }
    buffer_set_length(output, 0);
    session->output_sent = 0;
}

static int send_request(struct http2_session *session, struct error *err)
{
    bool is_usable = session->nghttp2 && !session->is_going_away &&
                     nghttp2_session_get_next_stream_id(session->nghttp2) <= INT32_MAX;

    if (!is_usable && connect_session(session, err) < 0)
        return -1;
    session->stream = (struct stream_state){.id = submit_request(session)};
    if (session->stream.id < 0)
        return error_set(err, "nghttp2 failed: %s", nghttp2_strerror(session->stream.id));
    flush(session);
    if (!session->stream.is_closed)
        return 0;
    error_set(err, "its headers are too large to be sent over HTTP/2");
    return error_hint(err, "leave its route out with 'exclude_paths'");
}

int http2_session_start(struct http2_session *session, struct exchange *exchange, struct error *err)
{
    session->exchange = exchange;
    session->start_ns = clock_now_ns();
    session->was_resent = false;
    if (send_request(session, err) == 0)
        return 0;
    session->exchange = NULL;
    return -1;
}

const struct exchange *http2_session_exchange(const struct http2_session *session)
{
    return session->exchange;
}

struct pollfd http2_session_interest(const struct http2_session *session)
{
    return (struct pollfd){.fd = session->exchange ? session->socket.fd : -1,
                           .events = session->output.length > 0 ? POLLIN | POLLOUT : POLLIN};
}

/* Returns whether the connection is still good. */
static bool receive(struct http2_session *session)
{
    uint8_t bytes[READ_SIZE];
    ssize_t size = tcp_stream_read(&session->socket, bytes, sizeof(bytes));

    return size >= 0 && nghttp2_session_mem_recv(session->nghttp2, bytes, (size_t)size) >= 0;
}

static void decode_kept_body(struct exchange *exchange)
{
    struct buffer *body = &exchange->response_body;
    struct buffer plain = {0};

    if (!request_header(&exchange->response, "Content-Encoding"))
        return;
    decompress(&plain, buffer_text(body), body->length, LARGEST_BODY);
    buffer_release(body);
    *body = plain;
    request_remove_header(&exchange->response, "Content-Encoding");
}

static void finish_exchange(struct http2_session *session)
{
    struct exchange *exchange = session->exchange;
    const struct stream_state *stream = &session->stream;

    exchange->latency_ns = clock_now_ns() - session->start_ns;
    if (exchange->is_grpc)
        exchange->status =
            grpc_call_status(exchange->status, *stream->grpc_status ? stream->grpc_status : NULL);
    decode_kept_body(exchange);
    exchange->is_done = true;
    session->exchange = NULL;
    session->has_answered = true;
    /* The server answered before it had the whole body. No other stream is ever reset. */
    if (!stream->is_closed)
        nghttp2_submit_rst_stream(session->nghttp2, 0, stream->id, NGHTTP2_CANCEL);
}

/* A server may close a connection that is idle or old, without having looked at the request. */
static bool may_resend(const struct http2_session *session)
{
    if (session->was_resent || session->exchange->status != 0)
        return false;
    if (session->stream.is_closed)
        return session->stream.close_code == NGHTTP2_REFUSED_STREAM;
    return session->has_answered;
}

static int explain_failure(const struct http2_session *session, struct error *err)
{
    if (session->stream.is_closed)
        error_set(err, "the HTTP/2 stream was reset with %s",
                  nghttp2_http2_strerror(session->stream.close_code));
    else if (!session->has_settings)
        error_set(err, "the server does not speak HTTP/2");
    else if (session->exchange->status == 0)
        error_set(err, "the server closed the connection without a response");
    else
        error_set(err, "the connection was closed in the middle of the response");
    return error_hint(err, TARGET_CRASH_HINT);
}

int http2_session_advance(struct http2_session *session, short events, struct error *err)
{
    const struct exchange *exchange = session->exchange;
    bool is_open = !(events & ~POLLOUT) || receive(session);

    if (events)
        flush(session);
    is_open = is_open && nghttp2_session_want_read(session->nghttp2);
    session->is_going_away |= !is_open;
    if (session->stream.is_answered) {
        finish_exchange(session);
        return 0;
    }
    if (is_open && !session->stream.is_closed) {
        if (clock_now_ns() - session->start_ns < session->options->timeout_ns)
            return 0;
        return target_explain_timeout(session->options, exchange->status != 0,
                                      exchange->received_bytes, err);
    }
    if (!may_resend(session))
        return explain_failure(session, err);
    session->was_resent = true;
    return send_request(session, err);
}
