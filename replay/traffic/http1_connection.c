#include "replay/traffic/http1_connection.h"

#include <string.h>

enum { SWITCHING_PROTOCOLS = 101, FIRST_REDIRECT = 300 };

static void switch_to_http2(struct http1_connection *connection, int client_side,
                            bool has_preface_line)
{
    connection->has_left_http1 = true;
    connection->http2 = http2_connection_new(connection->sink, client_side, has_preface_line);
}

static void take_request(struct http1_connection *connection, const struct http1_stream *stream)
{
    if (strcmp(stream->request.method, "PRI") == 0)
        switch_to_http2(connection, (int)(stream - connection->sides), true);
    else
        pending_add(&connection->unanswered, &stream->request, 0);
}

static void end_response(struct http1_connection *connection, bool is_whole)
{
    struct waiting_request *request = connection->unanswered.oldest;
    struct request message = connection->sides[connection->response_side].request;

    while (request && (!request->status || request->is_answered))
        request = request->next;
    message.time_ns = connection->last_time_ns;
    message.body_is_lost |= !is_whole;
    if (connection->is_in_response && request)
        pending_answer(&connection->unanswered, request, &message);
    connection->is_in_response = false;
}

static void take_response(struct http1_connection *connection, struct http1_stream *stream)
{
    struct waiting_request *request = pending_find(&connection->unanswered, 0);

    connection->has_left_http1 =
        stream->status == SWITCHING_PROTOCOLS ||
        (request && request->is_connect && stream->status < FIRST_REDIRECT);
    if (stream->status == SWITCHING_PROTOCOLS &&
        http_list_has(request_header(&stream->request, "Upgrade"), "h2c"))
        switch_to_http2(connection, stream == connection->sides, false);
    if (!request)
        return;
    request->status = stream->status;
    if (request->is_head)
        http1_expect_no_body(stream);
    connection->response_side = (int)(stream - connection->sides);
    connection->is_in_response = true;
    /* A stream of events may never end. */
    if (stream->state <= HTTP1_IN_HEAD || connection->has_left_http1 ||
        !connection->sink->keeps_responses || request_has_type(&stream->request, "event-stream"))
        end_response(connection, stream->state == HTTP1_AT_START);
}

static int take_event(struct http1_connection *connection, struct http1_stream *stream,
                      enum http1_event event, struct error *err)
{
    if (event == HTTP1_REQUEST)
        take_request(connection, stream);
    else if (event == HTTP1_RESPONSE)
        take_response(connection, stream);
    else if (event == HTTP1_RESPONSE_END)
        end_response(connection, true);
    else if (event == HTTP1_MALFORMED)
        sink_skip(connection->sink, SKIP_MALFORMED);
    return pending_offer_ready(&connection->unanswered, connection->sink, err);
}

int http1_connection_feed(struct http1_connection *connection, int side, const char *bytes,
                          size_t size, int64_t time_ns, struct error *err)
{
    struct http1_stream *stream = &connection->sides[side];
    const char *end = bytes + size;

    stream->keeps_response_bodies = connection->sink->keeps_responses;
    connection->last_time_ns = time_ns;
    /* An HTTP/2 server may speak before its client has. */
    if (!connection->has_bytes && !connection->has_left_http1 &&
        http2_is_server_preface(bytes, size))
        switch_to_http2(connection, !side, false);
    connection->has_bytes = true;
    while (bytes < end && !connection->has_left_http1)
        if (take_event(connection, stream, http1_feed(stream, &bytes, end, time_ns), err) < 0)
            return -1;
    if (!connection->http2)
        return 0;
    return http2_connection_feed(connection->http2, side, bytes, (size_t)(end - bytes), time_ns,
                                 err);
}

int http1_connection_close_side(struct http1_connection *connection, int side, struct error *err)
{
    if (!connection->is_in_response || side != connection->response_side)
        return 0;
    end_response(connection, connection->sides[side].state == HTTP1_IN_ENDLESS_BODY);
    return pending_offer_ready(&connection->unanswered, connection->sink, err);
}

int http1_connection_skip(struct http1_connection *connection, int side, uint64_t size,
                          struct error *err)
{
    struct http1_stream *stream = &connection->sides[side];
    bool was_in_head = stream->state == HTTP1_IN_HEAD;

    if (connection->has_left_http1)
        return connection->http2 ? http2_connection_skip(connection->http2, side, size, err) : 0;
    if (was_in_head && stream->status >= SWITCHING_PROTOCOLS)
        take_response(connection, stream);
    if (take_event(connection, stream, http1_skip(stream, size), err) < 0)
        return -1;
    /* Responses may be gone with the bytes, and the next one would go to the wrong request. */
    if (stream->status && stream->state == HTTP1_SEEKING && !was_in_head)
        return pending_offer_all(&connection->unanswered, connection->sink, err);
    return 0;
}

int http1_connection_end(struct http1_connection *connection, struct error *err)
{
    for (int side = 0; side < PEER_COUNT && !connection->has_left_http1; side++)
        if (http1_is_inside_request(&connection->sides[side]))
            sink_skip(connection->sink, SKIP_CUT_OFF);
    if (http1_connection_close_side(connection, connection->response_side, err) < 0 ||
        (connection->http2 && http2_connection_end(connection->http2, err) < 0))
        return -1;
    return pending_offer_all(&connection->unanswered, connection->sink, err);
}

size_t http1_connection_size(const struct http1_connection *connection)
{
    size_t size = connection->unanswered.bytes;

    for (int side = 0; side < PEER_COUNT; side++) {
        const struct http1_stream *stream = &connection->sides[side];

        size += stream->line.capacity + stream->body.capacity + stream->arena.total_size;
    }
    return size + (connection->http2 ? http2_connection_size(connection->http2) : 0);
}

void http1_connection_release(struct http1_connection *connection)
{
    for (int side = 0; side < PEER_COUNT; side++)
        http1_release(&connection->sides[side]);
    pending_release(&connection->unanswered);
    http2_connection_free(connection->http2);
}
