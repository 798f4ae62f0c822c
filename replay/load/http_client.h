/*
 * Sends a request list's requests to one target, and to nothing else: no redirect, proxy variable
 * or captured host changes where they go. Connections stay open from one turn to the next.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "replay/load/login.h"
#include "replay/load/request_list.h"
#include "replay/load/response_log.h"
#include "replay/load/route_requests.h"
#include "replay/traffic/target.h"
#include "util/error.h"

struct http_client_options {
    int64_t connections;
    double speed; /* 0: as fast as the answers come; 1: the captured pace; 2: twice that */
    struct target_options target;
    struct strlist headers; /* name, value, name, value...: sent with every request */
    struct login login;
};

struct http_client;

/* `url` is scheme, host and port. Borrows the request list and the options. */
int http_client_new(struct http_client **client, const struct request_list *request_list,
                    const char *url, const struct http_client_options *options, struct error *err);
void http_client_free(struct http_client *client);

/* Runs the login step, if there is one. What it yields stays with this client. */
int http_client_log_in(struct http_client *client, struct error *err);

/*
 * Sends `count` requests from position `first`, wrapping at the end, and returns when all are
 * answered. Any status is an answer; a time-out, a reset or a stop signal is an error. The log
 * may be NULL. A request's position decides its connection. The pace starts afresh with each
 * call. Earlier requests whose responses these need, and which were passed over, are sent first
 * and not logged. After an error the client can only be freed.
 */
int http_client_send(struct http_client *client, size_t first, size_t count,
                     struct response_log *response_log, struct error *err);

/* From now on, positions count within these requests, which have no pace. NULL: the whole list. */
void http_client_select(struct http_client *client, const struct route_requests *requests);

/* Adds a warning if responses lacked values that later requests were to take from them. */
void http_client_warn_about_links(const struct http_client *client, struct strlist *warnings);

/* One request under the same rules. `body` may be NULL. No connection is ERROR_UNREACHABLE. */
int http_client_probe(const char *url, const struct request *request,
                      const struct http_client_options *options, int *status, struct buffer *body,
                      struct error *err);
