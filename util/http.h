/*
 * One HTTP exchange with a forge, a store or a profiling endpoint. Every call has a time-out and
 * bounded retries that honour Retry-After, verifies TLS, and sends its headers and credentials to
 * no other host than the URL's. Threads may call it at once. The replay has a client of its own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/strlist.h"

struct http_request {
    const char *method; /* NULL: GET */
    const char *url;
    const struct strlist *headers; /* "Name: value"; may be NULL */
    const void *body;
    size_t body_size;
    const char *user; /* with `password`: Basic, or the key pair for `aws_sigv4` */
    const char *password;
    const char *aws_sigv4; /* "aws:amz:REGION:s3", or NULL */
    const char *ca_file;   /* NULL: the system's, or $SSL_CERT_FILE */
    int64_t timeout_ns;    /* for one attempt; 0: 30 s */
    int attempts;          /* 0: 4 */
    size_t size_limit;     /* of the reply; 0: 256 MiB */
    bool not_repeatable;   /* tried again only when the server surely did nothing */
    bool no_proxy;
};

enum http_status {
    STATUS_OK = 200,
    STATUS_REDIRECT = 300,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_CONFLICT = 409,
    STATUS_PRECONDITION_FAILED = 412,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_SERVER_ERROR = 500,
    STATUS_NOT_IMPLEMENTED = 501,
};

struct http_reply {
    long status;
    struct strlist headers; /* "Name: value" */
    struct buffer body;     /* Content-Encoding undone */
};

/* Any status is a success. No answer is ERROR_UNREACHABLE. Release `reply` in either case. */
int http_send(const struct http_request *request, struct http_reply *reply, struct error *err);
/* The value of the first header of that name, in any case; or NULL. Borrowed. */
const char *http_reply_header(const struct http_reply *reply, const char *name);
/* Whether its status is 2xx. */
bool http_reply_is_success(const struct http_reply *reply);
void http_reply_release(struct http_reply *reply);
#define AUTO_REPLY __attribute__((cleanup(http_reply_release))) struct http_reply
