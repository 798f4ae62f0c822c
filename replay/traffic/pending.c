#include "replay/traffic/pending.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WAITING = 1000 };

#define MOST_WAITING_BYTES (2 * LARGEST_BODY)

void pending_add(struct pending *pending, const struct request *request, uint64_t id)
{
    struct waiting_request *waiting = xcalloc(1, sizeof(*waiting));

    waiting->id = id;
    waiting->is_head = strcmp(request->method, "HEAD") == 0;
    waiting->is_connect = strcmp(request->method, "CONNECT") == 0;
    request_pack(request, &waiting->packed);
    if (pending->oldest)
        pending->newest->next = waiting;
    else
        pending->oldest = waiting;
    pending->newest = waiting;
    pending->count++;
    pending->bytes += waiting->packed.length;
}

struct waiting_request *pending_find(struct pending *pending, uint64_t id)
{
    struct waiting_request *waiting = pending->oldest;

    while (waiting && (waiting->id != id || waiting->status))
        waiting = waiting->next;
    return waiting;
}

void pending_answer(struct pending *pending, struct waiting_request *waiting,
                    const struct request *message)
{
    struct arena arena = {0};
    struct buffer packed = {0};
    struct request request;

    request_unpack(&request, waiting->packed.data, &arena);
    response_set_message(&request.response, message);
    if (request.time_ns > 0 && message->time_ns > request.time_ns)
        request.response.latency_ns = message->time_ns - request.time_ns;
    request_pack(&request, &packed);
    pending->bytes += packed.length - waiting->packed.length;
    buffer_release(&waiting->packed);
    waiting->packed = packed;
    waiting->is_answered = true;
    arena_release(&arena);
}

static void drop_oldest(struct pending *pending)
{
    struct waiting_request *oldest = pending->oldest;

    pending->oldest = oldest->next;
    pending->count--;
    pending->bytes -= oldest->packed.length;
    buffer_release(&oldest->packed);
    free(oldest);
}

static int offer_oldest(struct pending *pending, struct sink *sink, struct error *err)
{
    struct arena arena = {0};
    struct request request;

    request_unpack(&request, pending->oldest->packed.data, &arena);
    request.status = pending->oldest->status;

    int status = sink_offer(sink, &request, &arena, err);

    arena_release(&arena);
    drop_oldest(pending);
    return status;
}

int pending_offer_ready(struct pending *pending, struct sink *sink, struct error *err)
{
    while (pending->oldest && (pending->oldest->is_answered || pending->count > MOST_WAITING ||
                               pending->bytes > MOST_WAITING_BYTES))
        if (offer_oldest(pending, sink, err) < 0)
            return -1;
    return 0;
}

int pending_offer_all(struct pending *pending, struct sink *sink, struct error *err)
{
    while (pending->oldest)
        if (offer_oldest(pending, sink, err) < 0)
            return -1;
    return 0;
}

void pending_release(struct pending *pending)
{
    while (pending->oldest)
        drop_oldest(pending);
}
