/* The config keys that say what to replay, and how. */
#pragma once

#include <stdint.h>

#include "replay/traffic/filter.h"
#include "util/options.h"

#define HOST_OF_TARGET "target"
#define HOST_AS_CAPTURED "captured"
#define PACE_AS_CAPTURED "captured"

struct login_settings {
    const char *path;
    const char *method;
    const char *body;
    struct strlist headers;
    const char *token;
    struct strlist token_headers;
};

struct traffic_settings {
    struct strlist captures;
    const char *load;
    const char *load_count;
    bool writes;
    bool overlap_writes;
    bool conditional_requests;
    bool tls; /* the service speaks https */
    int64_t connections;
    int64_t max_requests;
    int64_t timeout_ns;
    const char *pace;
    double speed;
    const char *http;
    const char *host;
    struct request_filter filter;
    struct strlist headers;
    struct strlist fields;
    struct strlist links;
    struct strlist routes;
    struct login_settings login;
};

extern const struct option traffic_keys[];

/* What the keys share with the flags that override them. */
extern const char *const pace_choices[];
extern const char *const http_choices[];
int settings_check_connections(const char *text, struct error *err);
int settings_check_speed(const char *text, struct error *err);
int settings_check_timeout(const char *text, struct error *err);
int settings_check_path(const char *text, struct error *err);
int settings_check_path_pattern(const char *text, struct error *err);

/* The rows' common parts. A flag has no default, so that it overrides only when it is given. */
#define CONNECTIONS_OPTION                                                                         \
    .type = OPTION_COUNT, .placeholder = "N", .check = settings_check_connections,                 \
    .help = "Connections to each build or server; with 1, the order is exact", .example = "8"
#define PACE_OPTION                                                                                \
    .type = OPTION_TEXT, .choices = pace_choices, .placeholder = "PACE",                           \
    .help = "Send as fast as the answers come, or with the capture's pauses",                      \
    .example = "captured"
#define SPEED_OPTION                                                                               \
    .type = OPTION_NUMBER, .check = settings_check_speed, .placeholder = "FACTOR",                 \
    .help = "Replay at this multiple of the captured pace", .example = "10"
#define HTTP_OPTION                                                                                \
    .type = OPTION_TEXT, .choices = http_choices, .placeholder = "VERSION",                        \
    .help = "The HTTP version to speak", .example = "2"
#define TIMEOUT_OPTION                                                                             \
    .type = OPTION_DURATION, .check = settings_check_timeout, .placeholder = "TIME",               \
    .help = "The longest that one request may take, to its last byte", .example = "30s"
#define HOST_OPTION                                                                                \
    .type = OPTION_TEXT, .placeholder = "NAME",                                                    \
    .help =                                                                                        \
        "The Host header: `target`, `captured`, or a name. It never changes where requests go",    \
    .example = "captured"
