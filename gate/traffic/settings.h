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
    struct filter filter;
    struct strlist headers;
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
