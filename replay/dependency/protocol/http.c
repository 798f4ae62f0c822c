/*
 * HTTP/1. A statement is the method and the path. The path's ids are still in it, since they can be
 * told only from all the calls together; the query is not.
 */
#include <string.h>

#include "replay/dependency/protocol/protocol.h"
#include "replay/traffic/http1.h"
#include "util/text.h"
#include "util/url.h"

enum { TAG_HEAD = 1, TAG_OTHER };
enum { SWITCHING_PROTOCOLS = 101, LONGEST_PATH = 1024 };

struct http {
    struct http1_stream streams[2];
};

static void open_call(struct connection *connection, const struct request *request)
{
    const char *path = request->target;

    if (*path != '/')
        path += url_split(path).path;

    AUTO_FREE char *statement = xasprintf(
        "%s %.*s", request->method, (int)MIN_OF(strcspn(path, "?#;"), (size_t)LONGEST_PATH), path);

    connection_open_call(connection, text_equal(request->method, "HEAD") ? TAG_HEAD : TAG_OTHER,
                         statement, NULL);
}

static int64_t read_bytes(struct connection *connection, void *state, enum peer peer,
                          const uint8_t *bytes, size_t size)
{
    struct http1_stream *stream = &((struct http *)state)->streams[peer];
    const char *at = (const char *)bytes;

    for (;;) {
        enum http1_event event = http1_feed(stream, &at, (const char *)bytes + size, 0);

        /* HTTP/2 opens with what looks like a request. */
        if (stream->state == HTTP1_SEEKING || stream->status == SWITCHING_PROTOCOLS ||
            (event == HTTP1_REQUEST && text_equal(stream->request.method, "PRI")))
            return MESSAGE_UNREADABLE;
        if (event == HTTP1_NEEDS_MORE)
            return (int64_t)size;
        if (event == HTTP1_REQUEST && peer == FROM_CLIENT) {
            open_call(connection, &stream->request);
        } else if (event == HTTP1_RESPONSE && peer == FROM_SERVER) {
            if (connection_oldest_tag(connection) == TAG_HEAD)
                http1_expect_no_body(stream);
            connection_close_call(connection);
        }
    }
}

static void release(void *state)
{
    struct http *http = state;

    http1_release(&http->streams[FROM_CLIENT]);
    http1_release(&http->streams[FROM_SERVER]);
}

const struct protocol http_protocol = {"HTTP/1", sizeof(struct http), read_bytes, release};
