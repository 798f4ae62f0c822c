/*
 * Folds requests into routes such as "GET /items/{id}". A segment is an id if it looks like one,
 * or if many different names were seen in its place. A zeroed router is ready.
 */
#pragma once

#include <stdbool.h>

#include "util/buffer.h"
#include "util/intern.h"
#include "util/strlist.h"

struct router {
    /* Tried first, in order: "/users/{name}" takes any one segment, and a last "*" all the rest. */
    const struct strlist *patterns; /* borrowed; may be NULL */
    struct intern_table prefixes;
    size_t *child_counts; /* by prefix */
    size_t capacity;
    size_t crowded_count; /* of places that have been found to hold ids */
};

/* Whether a target fits a pattern of the kind that `patterns` holds. */
bool route_matches(const char *pattern, const char *path);
/*
 * Appends the route, and learns from the request. Routes given before `crowded_count` last rose
 * may have changed, so for final names go over the requests until it stays.
 */
void router_learn(struct router *router, const char *method, const char *target,
                  struct buffer *route);
void router_release(struct router *router);
