/*
 * Carries exchanges to one server over a fixed number of connections, one at a time on each. A
 * connection opens when it is first needed, and again after the server has closed it.
 */
#pragma once

#include "replay/load/exchange.h"
#include "replay/traffic/target.h"

struct transport {
    /* Borrows the URL and the options. Close `*pool` whether or not this succeeds. */
    int (*open)(void **pool, const char *url, const struct target_options *options,
                size_t connection_count, struct error *err);
    /* The exchange must stay in place until it is done. ERROR_NOT_FOUND: try another version. */
    int (*start)(void *pool, size_t connection, struct exchange *exchange, struct error *err);
    /*
     * Moves the exchanges on, and waits up to `wait_ms` unless one is done. On an error, `*failed`
     * is the exchange that met it, if there is one.
     */
    int (*step)(void *pool, int wait_ms, const struct exchange **failed, struct error *err);
    void (*close)(void *pool);
};

extern const struct transport http1_transport; /* by libcurl */
extern const struct transport http2_transport; /* by nghttp2 */
