/*
 * Both directions of an HTTP/1 connection, as requests with their responses' statuses. It serves
 * packet captures and the recording proxy alike. Set `reading`, and zero the rest.
 */
#pragma once

#include "replay/traffic/backlog.h"
#include "replay/traffic/http1.h"

enum { PEER_COUNT = 2 };

struct conversation {
    struct reading *reading;
    struct http1_stream sides[PEER_COUNT];
    struct backlog unanswered;
    bool has_left_http1; /* for WebSocket, HTTP/2 or a tunnel */
};

/* Bytes that one side sent, in order. It does not matter which side is the client. */
int conversation_feed(struct conversation *conversation, int side, const char *bytes, size_t size,
                      int64_t time_ns, struct error *err);
/* Bytes that it sent and the capture lacks. */
int conversation_skip(struct conversation *conversation, int side, uint64_t size,
                      struct error *err);
/* Offers the requests that got no response, and counts one that was cut off. */
int conversation_end(struct conversation *conversation, struct error *err);
/* About how much memory it holds. */
size_t conversation_size(const struct conversation *conversation);
void conversation_release(struct conversation *conversation);
