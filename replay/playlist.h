/*
 * Requests ready to send, each with its route. Once closed it never changes, so every player sends
 * the same bytes.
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

/* All is borrowed until the playlist is closed. A zeroed one gives the defaults. */
struct playlist_options {
    bool keeps_host;                        /* else the target's name is sent */
    bool keeps_conditions;                  /* If-None-Match and the like */
    bool overlaps_writes;                   /* makes all one phase */
    const struct strlist *replaced_headers; /* names that the player sends itself; may be NULL */
    const struct strlist *route_patterns;   /* may be NULL */
    const struct strlist *omitted_routes;   /* may be NULL */
};

struct playlist_entry {
    const char *method;
    const char *target;
    struct curl_slist *headers; /* all but Cookie, in libcurl's notation */
    const char *cookies;        /* NULL if there are none */
    const char *body;           /* NULL: not even a Content-Length is sent */
    size_t body_size;
    int captured_status; /* 0 if unknown */
    int64_t time_ns;     /* from the first request, with long pauses shortened */
    uint32_t route;      /* in `routes` */
    uint32_t identity;   /* shared by the entries of one method and target */
    bool starts_phase;
    bool is_deleted; /* the playlist holds a DELETE of this path, or of one above it */
};

struct playlist {
    struct playlist_entry *entries;
    size_t count;
    size_t capacity;
    struct intern_table routes;
    size_t identity_count;
    struct playlist_options options;
    struct arena arena;
};

struct playlist *playlist_new(const struct playlist_options *options);
void playlist_free(struct playlist *playlist);
/* Copies the request, whose body must not be lost. Requests come in time order. */
void playlist_add(struct playlist *playlist, const struct request *request);
/* Names the routes, drops the omitted ones, and works out phases and pace. */
void playlist_close(struct playlist *playlist);

size_t playlist_length(const struct playlist *playlist);
const char *playlist_route_name(const struct playlist *playlist, uint32_t route);

/* One line of a libcurl header list, in the arena. A NULL value stops libcurl's own header. */
struct curl_slist *header_line_new(const char *name, const char *value, struct arena *arena);
