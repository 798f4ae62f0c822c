/*
 * One HTTP/2 connection of a client, which carries one exchange at a time. It is built on nghttp2,
 * because libcurl 7.88 resets every finished stream, which servers take for a rapid-reset attack.
 */
#pragma once

#include <poll.h>

#include "replay/load/exchange.h"
#include "replay/traffic/target.h"

struct http2_session;

/* Borrows both. It connects when it is first used. */
struct http2_session *http2_session_new(const struct endpoint *endpoint,
                                        const struct target_options *options);
void http2_session_free(struct http2_session *session);

int http2_session_start(struct http2_session *session, struct exchange *exchange,
                        struct error *err);
/* NULL while it is idle. */
const struct exchange *http2_session_exchange(const struct http2_session *session);
/* What to poll for; no descriptor while it is idle. */
struct pollfd http2_session_interest(const struct http2_session *session);
/* Call it after each poll, with the events that came, until the exchange is done. */
int http2_session_advance(struct http2_session *session, short events, struct error *err);
