/* Which requests of a capture are wanted. In patterns, `*` and `?` are special. */
#pragma once

#include "replay/traffic/request.h"
#include "util/strlist.h"

/* An empty list lets all through. */
struct request_filter {
    struct strlist hosts; /* with or without the port; a request of unknown host passes */
    struct strlist methods;
    struct strlist paths; /* without the query */
    struct strlist excluded_paths;
};

/* Why the request is not wanted, in a few words that never change; NULL if it is. */
const char *filter_exclusion(const struct request_filter *filter, const struct request *request);
