/*
 * One direction of an HTTP/1 connection, cut into messages as its bytes arrive. Messages are framed
 * by Content-Length or chunks; a start line is searched for only after bytes were lost. Either
 * direction may carry the requests. A zeroed stream is ready.
 */
#pragma once

#include "replay/traffic/request.h"

enum http1_event {
    HTTP1_NEEDS_MORE,   /* all the given bytes are used up */
    HTTP1_REQUEST,      /* `request` is whole, and stays valid until the next call */
    HTTP1_RESPONSE,     /* `status` is that of a final response or a 101; its body comes next */
    HTTP1_RESPONSE_END, /* of a body that came next; `request` holds the response */
    HTTP1_MALFORMED,    /* where a request should have begun, something else did */
};

enum http1_state {
    HTTP1_AT_START,
    HTTP1_SEEKING,
    HTTP1_IN_HEAD,
    HTTP1_IN_BODY,
    HTTP1_AT_CHUNK_SIZE,
    HTTP1_IN_CHUNK,
    HTTP1_IN_TRAILER,
    HTTP1_IN_ENDLESS_BODY,
};

struct http1_stream {
    enum http1_state state;
    struct request request; /* also holds a response's headers */
    int status;             /* 0 in a request */
    bool carries_requests;
    bool keeps_response_bodies;
    uint64_t remaining; /* of the body or the chunk */
    int64_t line_time_ns;
    size_t head_size;
    struct buffer line;
    struct buffer body;
    struct arena arena;
};

/* Uses up bytes from `*bytes` until something happens. `time_ns` is when they were captured. */
enum http1_event http1_feed(struct http1_stream *stream, const char **bytes, const char *end,
                            int64_t time_ns);
/* Bytes that the capture lacks. Gives HTTP1_REQUEST if they end one, whose body is then lost. */
enum http1_event http1_skip(struct http1_stream *stream, uint64_t size);
/* After HTTP1_RESPONSE, if it answers a HEAD. */
void http1_expect_no_body(struct http1_stream *stream);
/* Whether a request has begun and not ended. */
bool http1_is_inside_request(const struct http1_stream *stream);
void http1_release(struct http1_stream *stream);

/*
 * Cuts "GET /path HTTP/1.1" up in place, and sets the method and the target. Anything else sets
 * nothing, and gives false.
 */
bool http1_parse_request_line(struct request *request, char *line, size_t length);
