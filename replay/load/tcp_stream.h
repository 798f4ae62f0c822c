/* A client's non-blocking TCP connection, with or without TLS, for HTTP/2 and for readiness. */
#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include "replay/traffic/target.h"

struct tcp_stream {
    int fd; /* -1 while it is closed */
    SSL *tls;
};

/*
 * Connects within the options' time-out; no connection is ERROR_UNREACHABLE. Over TLS the server
 * must agree to HTTP/2, and its certificate is verified by the rules of struct target_options.
 */
int tcp_stream_open(struct tcp_stream *stream, const struct endpoint *endpoint,
                    const struct target_options *options, struct error *err);
void tcp_stream_close(struct tcp_stream *stream);

/* These give the bytes moved, 0 if they would have to wait, and -1 once the connection is gone. */
ssize_t tcp_stream_read(struct tcp_stream *stream, void *data, size_t size);
ssize_t tcp_stream_write(struct tcp_stream *stream, const void *data, size_t size);

/* Succeeds if the URL's port accepts a connection. */
int tcp_probe(const char *url, struct error *err);
