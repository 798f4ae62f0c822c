/*
 * Reads a copy of one connection's bytes, and enters the calls in a log. It cannot change what
 * either end gets. From the first bytes that its protocol cannot read, it counts round trips and
 * bytes only, as for plain TCP, and leaves a warning.
 */
#pragma once

#include "replay/dependency/protocol/call_log.h"

enum peer { FROM_CLIENT, FROM_SERVER };

struct protocol;
struct connection;

extern const struct protocol postgres_protocol;
extern const struct protocol mysql_protocol;
extern const struct protocol redis_protocol;
extern const struct protocol http_protocol;

/* A NULL protocol is plain TCP. Borrows the log. */
struct connection *connection_new(const struct protocol *protocol, struct call_log *log);
void connection_free(struct connection *connection);
/* `time_ns` is when the bytes arrived. They may be cut anywhere. */
void connection_feed(struct connection *connection, enum peer peer, const void *bytes, size_t size,
                     int64_t time_ns);
