/* One request and its response, whichever version of HTTP carries them. A zeroed one is ready. */
#pragma once

#include <curl/curl.h>

#include "replay/load/error_body.h"
#include "replay/traffic/request.h"

struct exchange {
    /* The request, which borrows its texts or has them in the arena. */
    const char *method;
    const char *target;
    struct curl_slist *headers; /* in libcurl's notation */
    const char *body;           /* NULL: not even a Content-Length is sent */
    size_t body_size;
    bool is_grpc;
    bool keeps_headers; /* of the response, which is otherwise only counted */
    bool keeps_body;

    /* The transport sets these. */
    bool is_done;
    int status;
    uint64_t received_bytes;
    char body_head[BODY_HEAD_SIZE]; /* the first of those bytes */
    int64_t latency_ns;
    struct request response; /* its headers, if they are kept */
    struct buffer response_body;
    struct arena arena;
};

/* These keep a copy if the exchange asks for one. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
void exchange_add_body(struct exchange *exchange, const char *bytes, size_t size);
bool exchange_has_error_body(const struct exchange *exchange);
/* Leaves it zeroed. */
void exchange_release(struct exchange *exchange);
