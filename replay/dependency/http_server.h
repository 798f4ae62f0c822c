/* The server's half of an HTTP/1 connection, for the stub and the forwarder. */
#pragma once

#include "replay/traffic/request.h"

/*
 * Reads requests from the socket until it ends, and sends for each what `answer` appends to `out`:
 * a whole response, whose body is left off for a HEAD.
 */
void http_serve(int fd,
                void (*answer)(void *context, const struct request *request, struct buffer *out),
                void *context);
/* Appends a response, with framing of its own in place of any that the headers tell of. */
void http_add_response(struct buffer *out, int status, const struct captured_response *response);
/* Whether a header is about one connection or one encoding, and so must not be passed on. */
bool http_is_hop_header(const char *name);
/* A request's target without the scheme and host that a client may put before it. */
const char *http_target_path(const char *target);
