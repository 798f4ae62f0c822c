/* Passes connections on to one server, byte for byte, and logs the calls in them. */
#pragma once

#include "replay/dependency/protocol/connection.h"
#include "replay/dependency/server/address.h"

struct relay;

/* Listens on 127.0.0.1. Borrows the server's address and the log. */
int relay_new(struct relay **relay, const struct address *server, const struct protocol *protocol,
              struct call_log *log, struct error *err);
void relay_free(struct relay *relay);
int relay_port(const struct relay *relay);
/* Of the connections so far on which the server has answered. */
size_t relay_connection_count(const struct relay *relay);
