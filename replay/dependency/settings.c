#include "replay/dependency/settings.h"

#include <ctype.h>
#include <string.h>

static const char *const kind_names[] = {"postgres", "mysql", "redis", "http", "tcp", NULL};

int dependency_check_name(const char *name, struct error *err)
{
    bool is_name = *name;

    for (const char *at = name; *at; at++)
        is_name = is_name && (isalnum((unsigned char)*at) || strchr("-_.", *at));
    if (is_name)
        return 0;
    return error_set(err, "a dependency's name takes letters, digits, '-', '_' and '.', not '%s'",
                     name);
}

static int check_variable_name(const char *text, struct error *err)
{
    bool is_name = *text && !isdigit((unsigned char)*text);

    for (const char *at = text; *at; at++)
        is_name = is_name && (isalnum((unsigned char)*at) || *at == '_');
    return is_name ? 0 : error_set(err, "'%s' is not a variable's name such as DATABASE_URL", text);
}

static int check_route(const char *text, struct error *err)
{
    return text[0] == '/' ? 0 : error_set(err, "'%s' is not a path such as /users/{name}", text);
}

#define FIELD(name) .offset = offsetof(struct dependency_settings, name), .per_commit = true

const struct option dependency_keys[] = {
    {.name = "kind",
     .type = OPTION_TEXT,
     FIELD(kind),
     .choices = kind_names,
     .help = "The protocol of a server that the service calls",
     .example = "postgres"},
    {.name = "env",
     .type = OPTION_TEXT,
     FIELD(env),
     .check = check_variable_name,
     .help = "The variable that gets this side's address as a URL; DATABASE_URL or REDIS_URL if "
             "there is neither this key nor `variables`",
     .example = "DATABASE_URL"},
    {.name = "variables",
     .type = OPTION_MAP,
     FIELD(variables),
     .help = "More variables, made from $URL, $HOST, $PORT, $DATABASE, $USER and $PASSWORD",
     .example = "{DB_HOST: $HOST, DB_PORT: $PORT}"},
    {.name = "init",
     .type = OPTION_TEXT,
     FIELD(init),
     .help = "Makes the state that every start gets back: run by sh once for each commit, after "
             "`build`",
     .example = "psql \"$DATABASE_URL\" -f db/schema.sql"},
    {.name = "url",
     .type = OPTION_TEXT,
     FIELD(url),
     .help = "A server that is already there, in which profduel makes databases of its own. "
             "${NAME} is taken from the environment",
     .example = "postgresql://postgres:${PGPASSWORD}@127.0.0.1:5432"},
    {.name = "run",
     .type = OPTION_TEXT,
     FIELD(run),
     .help = "Starts the server in place of the installed program: run by sh, with its own PORT "
             "and STATE_DIR",
     .example = "memcached -l 127.0.0.1 -p $PORT"},
    {.name = "recording",
     .type = OPTION_TEXT,
     FIELD(recording),
     .help = "A capture with responses, from which a stub answers the HTTP calls",
     .example = "perf/shipping.har"},
    {.name = "routes",
     .type = OPTION_LIST,
     FIELD(routes),
     .check = check_route,
     .help = "Patterns for the HTTP calls whose ids do not look like ids",
     .example = "[\"/users/{name}\"]"},
    {.name = "latency",
     .type = OPTION_DURATION,
     FIELD(latency_ns),
     .help = "What one call takes in production beyond the time that is measured here; without "
             "it, the recorded latency or none",
     .example = "1ms"},
    {0},
};
