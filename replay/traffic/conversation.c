#include "replay/traffic/conversation.h"

#include <string.h>

enum { SWITCHING_PROTOCOLS = 101, FIRST_REDIRECT = 300 };

static void take_request(struct conversation *conversation, const struct request *request)
{
    if (strcmp(request->method, "PRI") != 0) {
        backlog_add(&conversation->unanswered, request, 0);
        return;
    }
    conversation->has_left_http1 = true;
    strlist_addf_once(&conversation->reading->warnings,
                      "connections that speak HTTP/2 were left out; only HTTP/1 can be read");
}

static void take_response(struct conversation *conversation, struct http1_stream *stream)
{
    struct waiting_request *request = backlog_find(&conversation->unanswered, 0);

    conversation->has_left_http1 =
        stream->status == SWITCHING_PROTOCOLS ||
        (request && request->is_connect && stream->status < FIRST_REDIRECT);
    if (!request)
        return;
    request->status = stream->status;
    if (request->is_head)
        http1_expect_no_body(stream);
}

static int take_event(struct conversation *conversation, struct http1_stream *stream,
                      enum http1_event event, struct error *err)
{
    if (event == HTTP1_REQUEST)
        take_request(conversation, &stream->request);
    else if (event == HTTP1_RESPONSE)
        take_response(conversation, stream);
    else if (event == HTTP1_MALFORMED)
        reading_skip(conversation->reading, SKIP_MALFORMED);
    return backlog_offer_ready(&conversation->unanswered, conversation->reading, err);
}

int conversation_feed(struct conversation *conversation, int side, const char *bytes, size_t size,
                      int64_t time_ns, struct error *err)
{
    struct http1_stream *stream = &conversation->sides[side];

    for (const char *end = bytes + size; bytes < end && !conversation->has_left_http1;)
        if (take_event(conversation, stream, http1_feed(stream, &bytes, end, time_ns), err) < 0)
            return -1;
    return 0;
}

int conversation_skip(struct conversation *conversation, int side, uint64_t size, struct error *err)
{
    struct http1_stream *stream = &conversation->sides[side];
    bool was_in_head = stream->state == HTTP1_IN_HEAD;

    if (conversation->has_left_http1)
        return 0;
    if (was_in_head && stream->status >= SWITCHING_PROTOCOLS)
        take_response(conversation, stream);
    if (take_event(conversation, stream, http1_skip(stream, size), err) < 0)
        return -1;
    /* Responses may be gone with the bytes, and the next one would go to the wrong request. */
    if (stream->status && stream->state == HTTP1_SEEKING && !was_in_head)
        return backlog_offer_all(&conversation->unanswered, conversation->reading, err);
    return 0;
}

int conversation_end(struct conversation *conversation, struct error *err)
{
    for (int side = 0; side < PEER_COUNT && !conversation->has_left_http1; side++)
        if (http1_is_inside_request(&conversation->sides[side]))
            reading_skip(conversation->reading, SKIP_CUT_OFF);
    return backlog_offer_all(&conversation->unanswered, conversation->reading, err);
}

size_t conversation_size(const struct conversation *conversation)
{
    size_t size = conversation->unanswered.bytes;

    for (int side = 0; side < PEER_COUNT; side++) {
        const struct http1_stream *stream = &conversation->sides[side];

        size += stream->line.capacity + stream->body.capacity + stream->arena.total_size;
    }
    return size;
}

void conversation_release(struct conversation *conversation)
{
    for (int side = 0; side < PEER_COUNT; side++)
        http1_release(&conversation->sides[side]);
    backlog_release(&conversation->unanswered);
}
