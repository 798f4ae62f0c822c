/*
 * The links of a request list, resolved to its entries: where each request takes a value, and from
 * which response. It never changes once it is closed; the values are in each client's link state.
 */
#pragma once

#include "replay/load/request_list.h"
#include "replay/traffic/field.h"

enum { MOST_WRITERS = 16 };

/* One value of one response. */
struct link_slot {
    size_t number; /* among all slots of the list */
    size_t source; /* the entry's index */
    const char *from;
    const char *captured; /* as a request had it */
    struct link_slot *next;
};

enum link_part { LINK_IN_TARGET, LINK_IN_BODY, LINK_IN_HEADER, LINK_IN_COOKIE };

struct link_use {
    struct link link;
    const struct link_slot *slot;
    enum link_part part;
    const char *name;   /* of the header or the cookie */
    const char *header; /* its captured value */
    const char *captured;
    size_t offset; /* in the target, the body or the header's value */
    size_t size;
    enum field_encoding encoding;
};

struct entry_links {
    struct link_use *uses; /* in the order of the request's text */
    size_t use_count;
    struct link_slot *slots; /* what later requests take from the response */
    /* The first writes that use those values, such as a login that follows its form. */
    uint32_t writers[MOST_WRITERS];
    size_t writer_count;
};

/* Notes where the request's links go. NULL if it has none. */
struct entry_links *link_plan_locate(const struct request *request, struct arena *arena);
/*
 * Resolves the links of a closed list, and starts a phase wherever a request needs a response of
 * the present one. A link into one of `fixed_headers` (name, value...) is dropped. Gives the number
 * of requests with a link whose source is not in the list.
 */
size_t link_plan_close(struct request_list *list, const struct strlist *fixed_headers);
