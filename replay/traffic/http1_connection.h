/*
 * Both directions of an HTTP/1 connection, as requests with their responses. It serves
 * packet captures and the recording proxy alike. Set `sink`, and zero the rest.
 */
#pragma once

#include "replay/traffic/http1.h"
#include "replay/traffic/http2_connection.h"
#include "replay/traffic/pending.h"

enum { PEER_COUNT = 2 };

struct http1_connection {
    struct sink *sink;
    struct http1_stream sides[PEER_COUNT];
    struct pending unanswered;
    int64_t last_time_ns;
    int response_side;
    bool is_in_response; /* to the oldest request that has a status and is not answered */
    bool has_left_http1; /* for WebSocket, HTTP/2 or a tunnel */
    bool has_bytes;
    struct http2_connection *http2; /* reads the rest, if that is HTTP/2 */
};

/* Bytes that one side sent, in order. It does not matter which side is the client. */
int http1_connection_feed(struct http1_connection *connection, int side, const char *bytes,
                          size_t size, int64_t time_ns, struct error *err);
/* Bytes that it sent and the capture lacks. */
int http1_connection_skip(struct http1_connection *connection, int side, uint64_t size,
                          struct error *err);
/* That side sends no more, which ends a response that states no length. */
int http1_connection_close_side(struct http1_connection *connection, int side, struct error *err);
/* Offers the requests that got no response, and counts one that was cut off. */
int http1_connection_end(struct http1_connection *connection, struct error *err);
/* About how much memory it holds. */
size_t http1_connection_size(const struct http1_connection *connection);
void http1_connection_release(struct http1_connection *connection);
