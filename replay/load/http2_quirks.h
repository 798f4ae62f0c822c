/*
 * Two faults in the HTTP/2 of libcurl 7.88, which Debian 12 ships, and ways around them. With other
 * releases, and with HTTP/1.1, these functions do nothing.
 *
 * It breaks a cleartext connection that it reuses "with prior knowledge", but reuses it well
 * without. A new connection would then speak HTTP/1.1, so it is refused and the request restarted.
 *
 * It loses a response that comes between a request's head and its body, as a server's refusal may.
 * So the socket is corked until both are written.
 */
#pragma once

#include "replay/traffic/target.h"

/* For one handle with one connection. It must not move once it is set up. */
struct http2_quirks {
    CURL *handle; /* NULL where nothing is needed */
    bool is_cleartext;
    bool must_reuse;
    bool is_corked;
    curl_socket_t socket;
};

void http2_quirks_init(struct http2_quirks *quirks, CURL *handle, const char *url,
                       const struct target_options *options);
/* Around each call that lets libcurl write a request with a body. */
void http2_quirks_cork(struct http2_quirks *quirks, bool is_corked);
/* After each transfer: whether it never left, and must be started again. */
bool http2_quirks_must_restart(struct http2_quirks *quirks, CURLcode code);
