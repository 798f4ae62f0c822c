/*
 * The open streams of one captured HTTP/2 connection, each a request and its response. A request is
 * offered when its stream ends. Set `sink`, and zero the rest.
 *
 * Memory is bounded. Beyond 1,024 open streams the oldest is ended, a stream with over 256 KiB of
 * headers counts as corrupt, and bodies beyond 64 MiB in all count as lost.
 */
#pragma once

#include "replay/traffic/sink.h"

enum http2_role { HTTP2_CLIENT, HTTP2_SERVER };

struct http2_call;

struct http2_calls {
    struct sink *sink;
    struct http2_call **open; /* the oldest first */
    size_t count;
    uint32_t last_id;
    size_t held_bytes;
};

/* Does nothing for a stream that was opened before. */
int http2_calls_open(struct http2_calls *calls, uint32_t id, int64_t time_ns, struct error *err);
/* The next three ignore a stream that is not open. */
void http2_calls_add_header(struct http2_calls *calls, uint32_t id, enum http2_role from,
                            const char *name, const char *value);
/* NULL bytes stand for some that the capture lacks. */
void http2_calls_add_body(struct http2_calls *calls, uint32_t id, enum http2_role from,
                          const char *bytes, size_t size);
int http2_calls_end_message(struct http2_calls *calls, uint32_t id, enum http2_role from,
                            int64_t time_ns, struct error *err);
int http2_calls_reset(struct http2_calls *calls, uint32_t id, struct error *err);
/* Offers what can be replayed of the open streams, and counts the rest as cut off. */
int http2_calls_end_all(struct http2_calls *calls, struct error *err);
void http2_calls_release(struct http2_calls *calls);
