#include "replay/load/settings.h"

#include <ctype.h>

#include "replay/load/operation_count.h"
#include "replay/traffic/link_rule.h"
#include "util/units.h"

#define KEY(field) .offset = offsetof(struct traffic_settings, field)
#define LOGIN_KEY(field) .offset = offsetof(struct login_settings, field)

enum { MOST_CONNECTIONS = 256 };

#define LOWEST_SPEED 0.001

const char *const pace_choices[] = {"fast", PACE_AS_CAPTURED, NULL};
const char *const http_choices[] = {"1.1", "2", NULL};

int settings_check_connections(const char *text, struct error *err)
{
    int64_t count = 0;

    if (units_parse_count(text, &count, err) < 0)
        return -1;
    if (count < 1 || count > MOST_CONNECTIONS)
        return error_set(err, "it takes 1 to %d connections", MOST_CONNECTIONS);
    return 0;
}

int settings_check_speed(const char *text, struct error *err)
{
    double speed = 0;

    if (units_parse_number(text, &speed, err) < 0)
        return -1;
    return speed < LOWEST_SPEED ? error_set(err, "the lowest speed is %g", LOWEST_SPEED) : 0;
}

int settings_check_timeout(const char *text, struct error *err)
{
    int64_t timeout_ns = 0;

    if (units_parse_duration(text, &timeout_ns, err) < 0)
        return -1;
    return timeout_ns > 0 ? 0 : error_set(err, "a time-out must be above 0");
}

int settings_check_path(const char *text, struct error *err)
{
    for (const char *at = text; *at; at++)
        if (*at == ' ' || iscntrl((unsigned char)*at))
            return error_set(err, "expected only a path, without a method or a space");
    return *text == '/' ? 0 : error_set(err, "the path '%s' must start with '/'", text);
}

int settings_check_path_pattern(const char *text, struct error *err)
{
    return *text == '*' ? 0 : settings_check_path(text, err);
}

static int check_method(const char *text, struct error *err)
{
    return http_is_token(text) ? 0 : error_set(err, "'%s' is not an HTTP method", text);
}

static const struct option login_keys[] = {
    {.name = "path",
     .type = OPTION_TEXT,
     LOGIN_KEY(path),
     .check = settings_check_path,
     .placeholder = "PATH",
     .help = "Where to send the login",
     .example = "/login"},
    {.name = "method",
     .type = OPTION_TEXT,
     LOGIN_KEY(method),
     .check = check_method,
     .placeholder = "METHOD",
     .fallback = "POST",
     .help = "The login's method",
     .example = "PUT"},
    {.name = "body",
     .type = OPTION_TEXT,
     LOGIN_KEY(body),
     .placeholder = "TEXT",
     .help = "JSON or a form; `${NAME}` is filled in from the environment, escaped to fit",
     .example = "user=ci&password=${SHOP_PASSWORD}"},
    {.name = "headers",
     .type = OPTION_MAP,
     LOGIN_KEY(headers),
     .placeholder = "NAME: VALUE",
     .help = "Headers of the login request",
     .example = "X-Tenant: acme"},
    {.name = "token",
     .type = OPTION_TEXT,
     LOGIN_KEY(token),
     .placeholder = "PLACE",
     .help = "Where the reply has its token: a JSON field, `header:NAME`, `cookie:NAME` or "
             "`body`. Cookies are kept in any case",
     .example = "data.access_token"},
    {.name = "token_headers",
     .type = OPTION_MAP,
     LOGIN_KEY(token_headers),
     .placeholder = "NAME: VALUE",
     .help = "How later requests carry the token; without it, `Authorization: Bearer {token}`",
     .example = "X-Session: '{token}'"},
    {0},
};

const struct option traffic_keys[] = {
    {.name = "traffic",
     .type = OPTION_LIST,
     KEY(captures),
     .placeholder = "FILE",
     .help = "The captures to replay: files, or folders of them",
     .example = "perf/traffic.har"},
    {.name = "load",
     .type = OPTION_TEXT,
     KEY(load),
     .placeholder = "COMMAND",
     .help = "A load generator, in place of `traffic`: run by sh again and again, with the "
             "service's variables and PROFDUEL_URL. It is not sampled",
     .example = "redis-benchmark -p $PORT -n 20000 -q"},
    {.name = "load_count",
     .type = OPTION_TEXT,
     KEY(load_count),
     .check = operation_count_check_pattern,
     .placeholder = "REGEX",
     .help =
         "Finds the number of operations in the output of `load`, so that cost is per operation",
     .example = "'([0-9]+) jobs done'"},
    {.name = "writes",
     .type = OPTION_FLAG,
     KEY(writes),
     .help = "Replay other methods than GET, HEAD and OPTIONS too",
     .example = "true"},
    {.name = "overlap_writes",
     .type = OPTION_FLAG,
     KEY(overlap_writes),
     .help = "Let writes run beside any other request, where none depends on another",
     .example = "true"},
    {.name = "connections", KEY(connections), .fallback = "4", CONNECTIONS_OPTION},
    {.name = "pace", KEY(pace), .fallback = "fast", PACE_OPTION},
    {.name = "speed", KEY(speed), SPEED_OPTION},
    {.name = "http", KEY(http), .fallback = "1.1", HTTP_OPTION},
    {.name = "tls",
     .type = OPTION_FLAG,
     KEY(tls),
     .help = "The service speaks https; on loopback any certificate will do",
     .example = "true"},
    {.name = "request_timeout", KEY(timeout_ns), .fallback = "10s", TIMEOUT_OPTION},
    {.name = "host", KEY(host), .fallback = HOST_OF_TARGET, HOST_OPTION},
    {.name = "hosts",
     .type = OPTION_LIST,
     KEY(filter.hosts),
     .placeholder = "PATTERN",
     .help = "Replay only what was captured for these hosts",
     .example = "api.example.com"},
    {.name = "methods",
     .type = OPTION_LIST,
     KEY(filter.methods),
     .check = check_method,
     .placeholder = "METHOD",
     .help = "Replay only these methods",
     .example = "GET"},
    {.name = "only_paths",
     .type = OPTION_LIST,
     KEY(filter.paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Replay only these paths; `*` matches anything",
     .example = "/api/*"},
    {.name = "exclude_paths",
     .type = OPTION_LIST,
     KEY(filter.excluded_paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Leave these paths out",
     .example = "/events/*"},
    {.name = "max_requests",
     .type = OPTION_COUNT,
     KEY(max_requests),
     .placeholder = "N",
     .fallback = "100000",
     .help = "Cut a larger capture down to this many requests, with the same mix of routes",
     .example = "10000"},
    {.name = "conditional_requests",
     .type = OPTION_FLAG,
     KEY(conditional_requests),
     .help = "Keep If-None-Match, If-Modified-Since and If-Range",
     .example = "true"},
    {.name = "headers",
     .type = OPTION_MAP,
     KEY(headers),
     .placeholder = "NAME: VALUE",
     .help = "Headers that replace the captured ones; `${NAME}` is filled in from the "
             "environment, and an empty value removes the header",
     .example = "Authorization: Bearer ${SHOP_TOKEN}"},
    {.name = "login",
     .type = OPTION_SECTION,
     KEY(login),
     .children = login_keys,
     .help = "A request that signs in to each build before the replay"},
    {.name = "fields",
     .type = OPTION_MAP,
     KEY(fields),
     .placeholder = "NAME: VALUE",
     .help = "Values that replace captured query, form and JSON fields; `${NAME}` is filled in "
             "from the environment, and `{1..200}` gives each captured value a number of its own",
     .example = "email: user{1..200}@example.com"},
    {.name = "links",
     .type = OPTION_MAP,
     KEY(links),
     .check = link_rule_check_source,
     .placeholder = "PLACE: SOURCE",
     .help = "Values that requests take from an earlier response, beside those that are found",
     .example = "/orders/{id}: POST /checkout json:order.number"},
    {.name = "routes",
     .type = OPTION_LIST,
     KEY(routes),
     .check = settings_check_path,
     .placeholder = "PATTERN",
     .help = "Routes whose ids do not look like ids",
     .example = "/users/{name}"},
    {0},
};
