/*
 * Requests ready to send, each with its route. Once closed it never changes, so every client
 * sends the same bytes.
 *
 * Requests are grouped into phases. Those of one phase may be in flight together; a phase starts
 * when the one before it is answered. A phase is a run of reads, or a run of writes to one route
 * that do not depend on each other, so the service's state does not hang on a race.
 */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "replay/traffic/request.h"
#include "util/intern.h"
#include "util/strlist.h"

/* All is borrowed until the request list is closed. A zeroed one gives the defaults. */
struct request_list_options {
    bool keeps_host;                        /* else the target's name is sent */
    bool keeps_conditions;                  /* If-None-Match and the like */
    bool overlaps_writes;                   /* makes all one phase */
    const struct strlist *replaced_headers; /* names that the client sends itself; may be NULL */
    const struct strlist *route_patterns;   /* may be NULL */
    const struct strlist *omitted_routes;   /* may be NULL */
};

struct request_list_entry {
    const char *method;
    const char *target;
    struct curl_slist *headers; /* all but Cookie, in libcurl's notation */
    const char *cookies;        /* NULL if there are none */
    const char *body;           /* NULL: not even a Content-Length is sent */
    size_t body_size;
    int captured_status;       /* 0 if unknown */
    int64_t time_ns;           /* from the first request, with long pauses shortened */
    uint32_t route;            /* in `routes` */
    uint32_t identity;         /* shared by the entries of one route and target */
    uint64_t id;               /* by which links name it; may be 0 */
    struct entry_links *links; /* NULL if it neither takes nor gives a value (link_plan.h) */
    bool is_link_source;       /* a later request takes a value from its response */
    bool is_grpc;
    bool starts_phase;
    bool is_deleted; /* the request list holds a DELETE of this path, or of one above it */
};

struct request_list {
    struct request_list_entry *entries;
    size_t count;
    size_t capacity;
    struct intern_table routes;
    bool has_grpc;
    size_t identity_count;
    size_t link_slot_count;
    struct request_list_options options;
    struct arena arena;
};

struct request_list *request_list_new(const struct request_list_options *options);
void request_list_free(struct request_list *request_list);
/* Copies the request, whose body must not be lost. Requests come in time order. */
void request_list_add(struct request_list *request_list, const struct request *request);
/* Names the routes, drops the omitted ones, and works out phases and pace. */
void request_list_close(struct request_list *request_list);

size_t request_list_length(const struct request_list *request_list);
const char *request_list_route_name(const struct request_list *request_list, uint32_t route);
/* A name may leave out the route's method, its operation, or both. */
bool route_is_named_by(const char *route, const char *name);

/* One line of a libcurl header list, in the arena. A NULL value stops libcurl's own header. */
struct curl_slist *header_line_new(const char *name, const char *value, struct arena *arena);
