/* What the stores that speak HTTP share: the address, credentials, and error messages. */
#pragma once

#include "gate/baseline/backend.h"
#include "util/http.h"
#include "util/json.h"

/* Makes the URL the store's root. */
int store_http_set_root(struct store *store, const char *url, struct error *err);
/*
 * Sends the request, whose `url` counts from the root, with the store's headers and, unless it is
 * signed, its credentials. Any status is a success.
 */
int store_http_send(struct store *store, const struct http_request *request,
                    struct http_reply *reply, struct error *err);
/* The same, but a status other than 2xx is a failure. */
int store_http_call(struct store *store, const struct http_request *request,
                    struct http_reply *reply, struct error *err);
/* The caller owns `*document`. A reply that is not a JSON object is an error. */
int store_http_read_json(const struct http_reply *reply, json_t **document, struct error *err);
bool store_http_has_type(const struct http_reply *reply, const char *content_type);
/* Sets the error for that status, with the server's own words. Returns -1. */
int store_http_error(const struct store *store, const struct http_reply *reply, struct error *err);
