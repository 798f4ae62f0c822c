#include "replay/traffic/http2_calls.h"

#include <stdlib.h>
#include <string.h>

#include "replay/traffic/grpc.h"

enum { MOST_OPEN_STREAMS = 1024, MOST_HEADER_BYTES = 256 * 1024 };
/* HPACK charges each field this much beyond its texts, so that empty ones are not free. */
enum { FIELD_OVERHEAD = 32 };

#define MOST_HELD_BYTES ((size_t)64 << 20)

struct http2_message {
    struct request head;
    struct buffer body;
    bool has_ended;
};

struct http2_call {
    uint32_t id;
    struct http2_message messages[2]; /* by role */
    int status;
    const char *grpc_status;
    size_t header_bytes;
    bool was_reset;
    struct arena arena;
};

static size_t find_call(const struct http2_calls *calls, uint32_t id)
{
    size_t index = 0;

    while (index < calls->count && calls->open[index]->id != id)
        index++;
    return index;
}

static void drop_body(struct http2_calls *calls, struct http2_message *message)
{
    calls->held_bytes -= message->body.length;
    buffer_release(&message->body);
    message->head.body_is_lost = true;
}

static void remove_call(struct http2_calls *calls, size_t index)
{
    struct http2_call *call = calls->open[index];

    drop_body(calls, &call->messages[HTTP2_CLIENT]);
    drop_body(calls, &call->messages[HTTP2_SERVER]);
    calls->held_bytes -= call->header_bytes;
    arena_release(&call->arena);
    free(call);
    calls->count--;
    memmove(&calls->open[index], &calls->open[index + 1],
            (calls->count - index) * sizeof(struct http2_call *));
}

/* A gRPC call that was cancelled or still streaming, such as a watch, would never end in a replay.
 */
static bool is_replayable(const struct http2_call *call)
{
    const struct http2_message *request = &call->messages[HTTP2_CLIENT];

    if (call->messages[HTTP2_SERVER].has_ended)
        return true;
    return request->has_ended &&
           (!request_is_grpc(&request->head) || (!call->was_reset && call->status == 0));
}

static struct request with_body(const struct http2_message *message)
{
    struct request whole = message->head;

    whole.body = message->body.data;
    whole.body_size = message->body.length;
    return whole;
}

static int offer_call(struct sink *sink, struct http2_call *call, struct error *err)
{
    struct request request = with_body(&call->messages[HTTP2_CLIENT]);
    struct request response = with_body(&call->messages[HTTP2_SERVER]);
    bool is_answered = call->messages[HTTP2_SERVER].has_ended;

    if (call->header_bytes > MOST_HEADER_BYTES)
        return sink_skip(sink, SKIP_CORRUPT);
    if (!is_replayable(call))
        return sink_skip(sink, SKIP_CUT_OFF);
    if (request_is_grpc(&request)) {
        request.status = grpc_call_status(call->status, call->grpc_status);
    } else {
        request.status = call->status;
        request.body_is_lost |= !call->messages[HTTP2_CLIENT].has_ended;
        response.body_is_lost |= !is_answered;
        response_set_message(&request.response, &response);
    }
    if (is_answered)
        request.response.latency_ns = response.time_ns - request.time_ns;
    return sink_offer(sink, &request, &call->arena, err);
}

static int end_call(struct http2_calls *calls, size_t index, struct error *err)
{
    int status = offer_call(calls->sink, calls->open[index], err);

    remove_call(calls, index);
    return status;
}

int http2_calls_open(struct http2_calls *calls, uint32_t id, int64_t time_ns, struct error *err)
{
    if (id <= calls->last_id)
        return 0;
    calls->last_id = id;
    while (calls->count >= MOST_OPEN_STREAMS)
        if (end_call(calls, 0, err) < 0)
            return -1;

    struct http2_call *call = xcalloc(1, sizeof(*call));

    call->id = id;
    call->messages[HTTP2_CLIENT].head.time_ns = time_ns;
    if (!calls->open)
        calls->open = xcalloc(MOST_OPEN_STREAMS, sizeof(struct http2_call *));
    calls->open[calls->count++] = call;
    return 0;
}

static void keep_header(struct http2_call *call, enum http2_role from, const char *name,
                        const char *value)
{
    struct request *head = &call->messages[from].head;

    if (from == HTTP2_SERVER && strcmp(name, ":status") == 0)
        call->status = http_parse_status(value);
    else if (from == HTTP2_SERVER && strcmp(name, "grpc-status") == 0)
        call->grpc_status = value;
    else if (strcmp(name, ":method") == 0)
        head->method = value;
    else if (strcmp(name, ":path") == 0)
        head->target = value;
    else
        request_add_header(head, arena_strdup(&call->arena, name), value, &call->arena);
}

void http2_calls_add_header(struct http2_calls *calls, uint32_t id, enum http2_role from,
                            const char *name, const char *value)
{
    size_t index = find_call(calls, id);

    if (index == calls->count || calls->open[index]->header_bytes > MOST_HEADER_BYTES)
        return;

    struct http2_call *call = calls->open[index];
    size_t size = strlen(name) + strlen(value) + FIELD_OVERHEAD;

    call->header_bytes += size;
    calls->held_bytes += size;
    keep_header(call, from, name, arena_strdup(&call->arena, value));
}

void http2_calls_add_body(struct http2_calls *calls, uint32_t id, enum http2_role from,
                          const char *bytes, size_t size)
{
    size_t index = find_call(calls, id);

    if (index == calls->count)
        return;

    struct http2_call *call = calls->open[index];
    struct http2_message *message = &call->messages[from];
    bool is_wanted = from == HTTP2_CLIENT || (calls->sink->keeps_responses &&
                                              !request_is_grpc(&call->messages[HTTP2_CLIENT].head));

    if (!bytes || !is_wanted || message->head.body_is_lost ||
        message->body.length + size > LARGEST_BODY || calls->held_bytes + size > MOST_HELD_BYTES) {
        drop_body(calls, message);
        return;
    }
    buffer_add(&message->body, bytes, size);
    calls->held_bytes += size;
}

int http2_calls_end_message(struct http2_calls *calls, uint32_t id, enum http2_role from,
                            int64_t time_ns, struct error *err)
{
    size_t index = find_call(calls, id);

    if (index == calls->count)
        return 0;

    struct http2_message *messages = calls->open[index]->messages;

    messages[from].has_ended = true;
    if (from == HTTP2_SERVER)
        messages[from].head.time_ns = time_ns;
    /* A server may answer before an upload has ended, but its status always ends a gRPC call. */
    if (messages[HTTP2_SERVER].has_ended &&
        (messages[HTTP2_CLIENT].has_ended || request_is_grpc(&messages[HTTP2_CLIENT].head)))
        return end_call(calls, index, err);
    return 0;
}

int http2_calls_reset(struct http2_calls *calls, uint32_t id, struct error *err)
{
    size_t index = find_call(calls, id);

    if (index == calls->count)
        return 0;
    calls->open[index]->was_reset = true;
    return end_call(calls, index, err);
}

int http2_calls_end_all(struct http2_calls *calls, struct error *err)
{
    while (calls->count > 0)
        if (end_call(calls, 0, err) < 0)
            return -1;
    return 0;
}

void http2_calls_release(struct http2_calls *calls)
{
    while (calls->count > 0)
        remove_call(calls, calls->count - 1);
    free(calls->open);
    calls->open = NULL;
}
