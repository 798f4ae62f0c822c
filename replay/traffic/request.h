/* One captured request, whichever format it came in. It owns nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/arena.h"
#include "util/buffer.h"
#include "util/strlist.h"

/* A larger body counts as lost, so that memory stays bounded. */
#define LARGEST_BODY ((size_t)16 << 20)

enum { MOST_HEADERS = 256, MOST_LINKS = 64 };

struct header {
    const char *name;
    const char *value;
};

/* The body is decoded, so no header tells of its length, framing or compression. */
struct captured_response {
    struct header *headers;
    size_t header_count;
    const char *body;
    size_t body_size;
    bool body_is_lost;
    int64_t latency_ns; /* from the request's first byte to the response's last; 0 if unknown */
};

/* A value that an earlier response gave. It is known by its places (field.h), and is not held. */
struct link {
    const char *to;   /* in this request */
    const char *from; /* in the response to the request whose id is `source` */
    uint64_t source;
};

struct request {
    const char *method;
    const char *target; /* path and query, byte for byte */
    const char *host;   /* NULL if unknown */
    struct header *headers;
    size_t header_count;
    const char *body; /* without chunk framing */
    size_t body_size;
    bool body_is_lost;
    bool is_cache_hit; /* the browser answered it, and no server saw it */
    int status;        /* of the captured response; 0 if unknown */
    int64_t time_ns;   /* since the epoch; 0 if unknown */
    /* Empty unless the sink keeps responses and the capture has this one. */
    struct captured_response response;
    /* From the linker, or from a capture that we wrote. 0 stands for none. */
    uint64_t id;
    struct link *links;
    size_t link_count;
    uint64_t session; /* shared by one user's requests */
    uint64_t chain;   /* shared by the requests that depend on one first response */
};

/* Borrows both texts. Headers beyond MOST_HEADERS are dropped. */
void request_add_header(struct request *request, const char *name, const char *value,
                        struct arena *arena);
/* The first header of that name, in any case; or NULL. */
const char *request_header(const struct request *request, const char *name);
void request_remove_header(struct request *request, const char *name);
/* Content-Length; -1 if there is none, or it is no number. */
int64_t request_declared_size(const struct request *request);
bool request_has_type(const struct request *request, const char *part_of_content_type);

/* Borrows the texts. It replaces a link to the same place; those beyond MOST_LINKS are dropped. */
void request_add_link(struct request *request, struct link link, struct arena *arena);

void response_add_header(struct captured_response *response, const char *name, const char *value,
                         struct arena *arena);
const char *response_header(const struct captured_response *response, const char *name);
/* The headers and the body in the form of a request, for code that treats both alike. */
struct request response_as_message(const struct captured_response *response);
void response_set_message(struct captured_response *response, const struct request *message);

/* Appends a flat copy, which only this process can read back. */
void request_pack(const struct request *request, struct buffer *out);
/* The request points into `packed` and the arena. */
void request_unpack(struct request *request, const char *packed, struct arena *arena);

/* In a list of name, value, name, value...: the value of that name, in any case; or NULL. */
const char *header_pairs_find(const struct strlist *pairs, const char *name);

/* One of the methods of HTTP itself, in capitals. The text may be NULL. */
bool method_is_standard(const char *text);
/* GET, HEAD and OPTIONS. */
bool method_only_reads(const char *method);
/* Whether such a request, as a rule, carries a body. */
bool method_takes_body(const char *method);
/* Whether the text may be a method or a header's name. */
bool http_is_token(const char *text);
/* Whether a comma-separated header value, which may be NULL, holds the word in any case. */
bool http_list_has(const char *list, const char *word);
/* Three digits, which may go on as in "200.0" or "200 OK". The text may be NULL. Else 0. */
int http_parse_status(const char *text);
/* The number that is all of the text, which may be NULL or end in ".0"; else -1. */
int64_t http_parse_size(const char *text);
