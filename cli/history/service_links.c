#include "cli/history/service_links.h"

#include "gate/history/example_traces.h"

#define FIELD(name) offsetof(struct service_links, name)

const struct option service_link_flags[] = {
    {.name = "prometheus",
     .type = OPTION_TEXT,
     .offset = FIELD(prometheus),
     .placeholder = "URL",
     .help = "The server that knows the request rate, to tell code from traffic",
     .example = "https://prometheus.example.com"},
    {.name = "rate-query",
     .type = OPTION_TEXT,
     .offset = FIELD(rate_query),
     .placeholder = "PROMQL",
     .help = "The requests a second of the profiled instances, best with a series for each route",
     .example = "sum by (route) (rate(http_requests_total[5m]))"},
    {.name = "trace-url",
     .type = OPTION_TEXT,
     .offset = FIELD(trace_url),
     .placeholder = "URL",
     .check = example_traces_check_template,
     .help = "Link example traces; the name in braces is the samples' label that holds their id",
     .example = "https://jaeger.example.com/trace/{trace_id}"},
    {0},
};
