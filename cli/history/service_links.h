/* The flags that lead from a history to the service's metrics and traces. */
#pragma once

#include "util/options.h"

struct service_links {
    const char *prometheus;
    const char *rate_query;
    const char *trace_url;
};

/* For an OPTION_GROUP over a struct service_links. */
extern const struct option service_link_flags[];
