#include "replay/dependency/http_server.h"

#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "replay/traffic/http1.h"
#include "util/text.h"
#include "util/url.h"

#define END_OF_HEAD "\r\n\r\n"
enum { CHUNK_SIZE = 16384, NO_CONTENT = 204, NOT_MODIFIED = 304 };

struct http_server {
    int fd;
    void (*answer)(void *context, const struct request *request, struct buffer *out);
    void *context;
    struct http1_stream stream;
};

bool http_is_hop_header(const char *name)
{
    static const char *const names[] = {
        "Connection",        "Keep-Alive", "Content-Length", "Expect",
        "Transfer-Encoding", "Upgrade",    "Alt-Svc",        "Host"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

const char *http_target_path(const char *target)
{
    return *target == '/' ? target : target + url_split(target).path;
}

void http_add_response(struct buffer *out, int status, const struct captured_response *response)
{
    size_t size = status == NO_CONTENT || status == NOT_MODIFIED ? 0 : response->body_size;

    buffer_printf(out, "HTTP/1.1 %d Recorded\r\n", status);
    for (size_t i = 0; i < response->header_count; i++) {
        const struct header *header = &response->headers[i];

        if (!http_is_hop_header(header->name) && http_is_token(header->name) &&
            !strpbrk(header->value, "\r\n"))
            buffer_printf(out, "%s: %s\r\n", header->name, header->value);
    }
    buffer_printf(out, "Content-Length: %zu" END_OF_HEAD, size);
    if (size > 0)
        buffer_add(out, response->body, size);
}

static bool send_all(int fd, const char *bytes, size_t size)
{
    return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* False if the connection is to end. */
static bool respond(const struct http_server *server, const struct request *request)
{
    AUTO_BUFFER out = {0};

    server->answer(server->context, request, &out);

    const char *head_end = strstr(buffer_text(&out), END_OF_HEAD);

    if (head_end && text_equal(request->method, "HEAD"))
        buffer_set_length(&out, (size_t)(head_end - out.data) + strlen(END_OF_HEAD));
    return send_all(server->fd, buffer_text(&out), out.length) &&
           !http_list_has(request_header(request, "Connection"), "close");
}

static bool feed(struct http_server *server, const char *at, const char *end)
{
    static const char go_on[] = "HTTP/1.1 100 Continue" END_OF_HEAD;
    struct http1_stream *stream = &server->stream;
    bool was_in_body = stream->state > HTTP1_IN_HEAD;

    while (at < end) {
        enum http1_event event = http1_feed(stream, &at, end, 0);

        if (stream->state == HTTP1_SEEKING || stream->status ||
            (event == HTTP1_REQUEST && !respond(server, &stream->request)))
            return false;
    }
    if (!was_in_body && stream->state > HTTP1_IN_HEAD && request_header(&stream->request, "Expect"))
        return send_all(server->fd, go_on, strlen(go_on));
    return true;
}

void http_serve(int fd,
                void (*answer)(void *context, const struct request *request, struct buffer *out),
                void *context)
{
    struct http_server server = {.fd = fd, .answer = answer, .context = context};
    char bytes[CHUNK_SIZE];
    ssize_t size = 0;

    do
        size = recv(fd, bytes, sizeof(bytes), 0);
    while (size > 0 && feed(&server, bytes, bytes + size));
    http1_release(&server.stream);
}
