#include "replay/traffic/backlog.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WAITING = 1000 };

#define MOST_WAITING_BYTES (2 * LARGEST_BODY)

void backlog_add(struct backlog *backlog, const struct request *request, uint64_t id)
{
    struct waiting_request *waiting = xcalloc(1, sizeof(*waiting));

    waiting->id = id;
    waiting->is_head = strcmp(request->method, "HEAD") == 0;
    waiting->is_connect = strcmp(request->method, "CONNECT") == 0;
    request_pack(request, &waiting->packed);
    if (backlog->oldest)
        backlog->newest->next = waiting;
    else
        backlog->oldest = waiting;
    backlog->newest = waiting;
    backlog->count++;
    backlog->bytes += waiting->packed.length;
}

struct waiting_request *backlog_find(struct backlog *backlog, uint64_t id)
{
    struct waiting_request *waiting = backlog->oldest;

    while (waiting && (waiting->id != id || waiting->status))
        waiting = waiting->next;
    return waiting;
}

static void drop_oldest(struct backlog *backlog)
{
    struct waiting_request *oldest = backlog->oldest;

    backlog->oldest = oldest->next;
    backlog->count--;
    backlog->bytes -= oldest->packed.length;
    buffer_release(&oldest->packed);
    free(oldest);
}

static int offer_oldest(struct backlog *backlog, struct reading *reading, struct error *err)
{
    struct arena arena = {0};
    struct request request;

    request_unpack(&request, backlog->oldest->packed.data, &arena);
    request.status = backlog->oldest->status;

    int status = reading_offer(reading, &request, &arena, err);

    arena_release(&arena);
    drop_oldest(backlog);
    return status;
}

int backlog_offer_ready(struct backlog *backlog, struct reading *reading, struct error *err)
{
    while (backlog->oldest && (backlog->oldest->status || backlog->count > MOST_WAITING ||
                               backlog->bytes > MOST_WAITING_BYTES))
        if (offer_oldest(backlog, reading, err) < 0)
            return -1;
    return 0;
}

int backlog_offer_all(struct backlog *backlog, struct reading *reading, struct error *err)
{
    while (backlog->oldest)
        if (offer_oldest(backlog, reading, err) < 0)
            return -1;
    return 0;
}

void backlog_release(struct backlog *backlog)
{
    while (backlog->oldest)
        drop_oldest(backlog);
}
