/*
 * A recording reverse proxy for plain HTTP. It relays each connection's bytes as they are, so that
 * it cannot change what either end sees, and reads a copy as HTTP/1 or 2. A request is offered when
 * its response has arrived, before the client gets the end of it.
 */
#pragma once

#include "replay/traffic/sink.h"
#include "replay/traffic/target.h"

struct proxy;

/* A port of "0" lets the kernel choose. Borrows the sink, whose warnings it adds to. */
int proxy_new(struct proxy **proxy, const struct endpoint *listen, const struct endpoint *upstream,
              struct sink *sink, struct error *err);
void proxy_free(struct proxy *proxy);
int proxy_port(const struct proxy *proxy);

/* Waits a moment for traffic, and relays what has come. A signal only cuts the wait short. */
int proxy_step(struct proxy *proxy, struct error *err);
/* Takes no more connections, lets responses under way end within `grace_ns`, and closes all. */
int proxy_drain(struct proxy *proxy, int64_t grace_ns, struct error *err);
