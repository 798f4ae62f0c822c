/*
 * Records a service's calls to one downstream API. The service calls 127.0.0.1 in plain HTTP, and
 * each call is made again to the API under that one's own name, over TLS if its URL says so.
 */
#pragma once

#include "replay/traffic/sink.h"

struct forwarder;

/* A port of 0 lets the kernel choose. Borrows the URL and the sink. */
int forwarder_new(struct forwarder **forwarder, int port, const char *url, struct sink *sink,
                  struct error *err);
void forwarder_free(struct forwarder *forwarder);
int forwarder_port(const struct forwarder *forwarder);

/* Waits a moment, and offers the calls that have been answered. The sink is used by no other
 * thread. */
int forwarder_step(struct forwarder *forwarder, struct error *err);
/* Closes all connections, and offers the last calls. */
int forwarder_drain(struct forwarder *forwarder, struct error *err);
