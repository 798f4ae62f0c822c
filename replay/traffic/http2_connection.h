/*
 * Both directions of a cleartext HTTP/2 connection, cut into frames (RFC 9113). Headers are
 * compressed against earlier ones, so a connection can be read only from its start, and only up to
 * the first gap outside a body. The limits are those of http2_calls.h, and 1 MiB for HPACK's table.
 */
#pragma once

#include "replay/traffic/sink.h"

struct http2_connection;

/* Whether the bytes start with the SETTINGS frame that a server sends first. */
bool http2_is_server_preface(const char *bytes, size_t size);

/* `has_preface_line` says that the client's "PRI * HTTP/2.0" and the empty line were read already.
 */
struct http2_connection *http2_connection_new(struct sink *sink, int client_side,
                                              bool has_preface_line);
void http2_connection_free(struct http2_connection *connection);

/* These four are as in http1_connection.h. */
int http2_connection_feed(struct http2_connection *connection, int side, const char *bytes,
                          size_t size, int64_t time_ns, struct error *err);
int http2_connection_skip(struct http2_connection *connection, int side, uint64_t size,
                          struct error *err);
int http2_connection_end(struct http2_connection *connection, struct error *err);
size_t http2_connection_size(const struct http2_connection *connection);

bool http2_connection_has_open_streams(const struct http2_connection *connection);
