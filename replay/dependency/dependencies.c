#include "replay/dependency/dependencies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/dependency/relay.h"
#include "replay/dependency/stub.h"
#include "replay/dependency/variables.h"
#include "util/file.h"
#include "util/log.h"
#include "util/secret.h"
#include "util/text.h"

struct dependency_kind {
    const char *name;
    const char *scheme;
    int default_port;
    const char *default_env;
    const struct protocol *protocol;
    /* By where the server comes from. */
    const struct server_type *installed;
    const struct server_type *at_url;
    const struct server_type *by_command;
};

static const struct dependency_kind kinds[] = {
    {"postgres", "postgresql", 5432, "DATABASE_URL", &postgres_protocol, &postgres_server,
     &postgres_server, &postgres_server},
    {"mysql", "mysql", 3306, "DATABASE_URL", &mysql_protocol, &mysql_server, &mysql_server,
     &mysql_server},
    {"redis", "redis", 6379, "REDIS_URL", &redis_protocol, &redis_server, &shared_redis_server,
     &command_server},
    {"http", "http", 0, NULL, &http_protocol, NULL, &external_server, &command_server},
    {"tcp", "tcp", 0, NULL, NULL, NULL, &external_server, &command_server},
};

static const char *env_of(const struct dependency *dependency)
{
    const struct dependency_settings *settings = dependency->settings;

    return settings->env || settings->variables.count ? settings->env
                                                      : dependency->kind->default_env;
}

static int check_settings(struct dependency *dependency, struct error *err)
{
    const struct dependency_settings *settings = dependency->settings;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (text_equal(kinds[i].name, settings->kind))
            dependency->kind = &kinds[i];
    if (!dependency->kind) {
        error_set(err, "it has no 'kind'");
        return error_hint(err, "add 'kind: postgres', or mysql, redis, http or tcp");
    }
    if (!env_of(dependency) && !settings->variables.count) {
        error_set(err, "the service has no way to learn its address");
        return error_hint(err, "add 'env', with the variable in which the service expects the URL");
    }
    if (settings->recording && dependency->kind->protocol != &http_protocol)
        return error_set(err, "only 'kind: http' can have a 'recording'");
    if (settings->recording && (settings->url || settings->run || settings->init))
        return error_set(err, "a 'recording' goes with none of 'url', 'run' and 'init'");
    if (dependency->kind->installed || settings->url || settings->run || settings->recording)
        return 0;
    error_set(err, "no installed program serves 'kind: %s'", settings->kind);
    return error_hint(err, "add 'run' with the command that starts it on $PORT, or its 'url'%s",
                      dependency->kind->protocol ? ", or a 'recording' of its answers" : "");
}

static int open_stub(struct dependency *dependency, const struct dependencies_spec *spec,
                     struct error *err)
{
    const struct dependency_settings *settings = dependency->settings;
    AUTO_FREE char *own = path_join(spec->folder, settings->recording);
    AUTO_FREE char *local = path_join(spec->local_folder, settings->recording);

    if (stub_new(&dependency->stub, file_exists(own) ? own : local, &settings->routes, err) < 0)
        return -1;
    dependency->server.seed = dependency->server.live =
        address_on_loopback("http", stub_port(dependency->stub));
    return 0;
}

static int describe_server(struct dependency *dependency, const struct dependencies_spec *spec,
                           struct error *err)
{
    const struct dependency_settings *settings = dependency->settings;
    const struct dependency_kind *kind = dependency->kind;
    struct server *server = &dependency->server;
    AUTO_BUFFER url = {0};

    *server = (struct server){
        .type = settings->run   ? kind->by_command
                : settings->url ? kind->at_url
                                : kind->installed,
        .address = address_on_loopback(kind->scheme, 0),
        .has_url = settings->url != NULL,
        .run = settings->run,
        .folder = spec->folder,
        .ready_timeout_ns = spec->ready_timeout_ns,
        .command_timeout_ns = spec->command_timeout_ns,
    };
    /* With `run`, the port is chosen later, so any will do here. */
    if (settings->url &&
        (variables_expand_url(&url, settings->url, settings->run, err) < 0 ||
         address_parse(&server->address, buffer_text(&url), settings->run ? 1 : kind->default_port,
                       &server->arena, err) < 0))
        return -1;
    /* The user's name is no secret, and CI's usual password is the same word. */
    if (!text_equal(server->address.password, server->address.user))
        secret_register_value(server->address.password);
    return server->type->find_programs ? server->type->find_programs(server, err) : 0;
}

static int check_distinct(const struct dependencies *dependencies, size_t index, struct error *err)
{
    const char *env = env_of(&dependencies->items[index]);

    for (size_t i = 0; env && i < index; i++)
        if (text_equal(env_of(&dependencies->items[i]), env))
            return error_set(err, "'%s' has %s as its 'env' too",
                             dependencies->items[i].settings->name, env);
    return 0;
}

static int name_culprit(const struct dependencies *dependencies,
                        const struct dependency *dependency, struct error *err)
{
    return error_wrap(err, "the %s's dependency '%s'", dependencies->spec.side,
                      dependency->settings->name);
}

int dependencies_new(struct dependencies **out, const struct dependencies_spec *spec,
                     struct error *err)
{
    const struct dependency_settings *settings = spec->settings->items;
    struct dependencies *dependencies = xcalloc(1, sizeof(*dependencies));

    dependencies->spec = *spec;
    dependencies->count = spec->settings->count;
    dependencies->items = xcalloc(dependencies->count, sizeof(*dependencies->items));
    for (size_t i = 0; i < dependencies->count; i++) {
        struct dependency *dependency = &dependencies->items[i];

        dependency->settings = &settings[i];
        if (check_settings(dependency, err) < 0 || check_distinct(dependencies, i, err) < 0 ||
            (settings[i].recording ? open_stub : describe_server)(dependency, spec, err) < 0) {
            name_culprit(dependencies, dependency, err);
            dependencies_free(dependencies);
            return -1;
        }
    }
    *out = dependencies;
    return 0;
}

void dependencies_free(struct dependencies *dependencies)
{
    if (!dependencies)
        return;
    dependencies_end_counting(dependencies);
    for (size_t i = 0; i < dependencies->count; i++) {
        call_log_free(dependencies->items[i].log);
        stub_free(dependencies->items[i].stub);
        pid_list_release(&dependencies->items[i].processes);
        server_release(&dependencies->items[i].server);
    }
    free(dependencies->items);
    free(dependencies);
}

struct dependency *dependencies_find(const struct dependencies *dependencies, const char *name)
{
    for (size_t i = 0; i < dependencies->count; i++)
        if (text_equal(dependencies->items[i].settings->name, name))
            return &dependencies->items[i];
    return NULL;
}

/* Drivers prefer TLS where a server offers it, which on one machine only hides the statements. */
static void add_variables(const struct dependency *dependency, const struct address *address,
                          struct strlist *environment)
{
    if (dependency->kind->protocol == &postgres_protocol &&
        address_is_loopback(&dependency->server.address))
        strlist_addf_once(environment, "PGSSLMODE=disable");
    variables_add(environment, env_of(dependency), &dependency->settings->variables, address);
}

/* It gets the variables of all the dependencies, since a framework's tools load all its settings.
 */
static int run_init(const struct dependencies *dependencies, const struct dependency *dependency,
                    const struct strlist *common, struct error *err)
{
    AUTO_STRLIST environment = {0};
    const struct process_spec spec = {.script = dependency->settings->init,
                                      .folder = dependencies->spec.folder,
                                      .environment = &environment};

    strlist_add_all(&environment, common);
    strlist_addf(&environment, "PROFDUEL_SIDE=%s", dependencies->spec.side);
    strlist_add_all(&environment, &dependency->server.seed_variables);
    for (size_t i = 0; i < dependencies->count; i++)
        add_variables(&dependencies->items[i], &dependencies->items[i].server.seed, &environment);
    if (process_run(&spec, dependencies->spec.command_timeout_ns, NULL, err) < 0)
        return error_wrap(err, "its 'init' failed");
    return 0;
}

int dependencies_prepare(struct dependencies *dependencies, const struct strlist *environment,
                         struct error *err)
{
    struct dependency *end = dependencies->items + dependencies->count;

    log_note("Starting the %s's dependencies", dependencies->spec.side);
    for (struct dependency *each = dependencies->items; each < end; each++)
        if (each->server.type && each->server.type->open(&each->server, err) < 0)
            return name_culprit(dependencies, each, err);
    for (struct dependency *each = dependencies->items; each < end; each++)
        if (each->settings->init && run_init(dependencies, each, environment, err) < 0)
            return name_culprit(dependencies, each, err);
    for (struct dependency *each = dependencies->items; each < end; each++)
        if (each->server.type && each->server.type->keep_seed &&
            each->server.type->keep_seed(&each->server, err) < 0)
            return name_culprit(dependencies, each, err);
    return 0;
}

/* A client that checks the server's certificate would refuse the relay's address. */
static bool verifies_host(const struct address *address)
{
    return text_equal(address->scheme, "https") || text_equal(address->scheme, "rediss") ||
           strstr(address->query, "sslmode=verify-full");
}

static int lead_through_relay(struct dependency *dependency, struct address *address,
                              struct error *err)
{
    if (verifies_host(address)) {
        call_log_warn(dependency->log, "is called over TLS, so its calls are not counted");
        return 0;
    }
    if (relay_new(&dependency->relay, &dependency->server.live, dependency->kind->protocol,
                  dependency->log, err) < 0)
        return -1;
    address->host = "127.0.0.1";
    address->port = relay_port(dependency->relay);
    return 0;
}

static int reset(struct dependency *dependency, bool is_counting, struct strlist *environment,
                 struct error *err)
{
    struct server *server = &dependency->server;

    relay_free(dependency->relay);
    dependency->relay = NULL;
    pid_list_release(&dependency->processes);
    if (server->type && server->type->reset && server->type->reset(server, err) < 0)
        return error_wrap(err, "cannot bring its state back");

    struct address address = server->live;

    if (is_counting && lead_through_relay(dependency, &address, err) < 0)
        return -1;
    add_variables(dependency, &address, environment);
    return 0;
}

int dependencies_reset(struct dependencies *dependencies, struct strlist *environment,
                       struct error *err)
{
    for (size_t i = 0; i < dependencies->count; i++)
        if (reset(&dependencies->items[i], dependencies->is_counting, environment, err) < 0)
            return name_culprit(dependencies, &dependencies->items[i], err);
    return 0;
}

void dependencies_begin_counting(struct dependencies *dependencies)
{
    dependencies_end_counting(dependencies);
    dependencies->is_counting = true;
    for (size_t i = 0; i < dependencies->count; i++) {
        call_log_free(dependencies->items[i].log);
        dependencies->items[i].log = call_log_new();
    }
}

void dependencies_set_period(struct dependencies *dependencies, uint32_t period)
{
    for (size_t i = 0; i < dependencies->count; i++)
        call_log_set_period(dependencies->items[i].log, period);
}

void dependencies_end_counting(struct dependencies *dependencies)
{
    dependencies->is_counting = false;
    for (size_t i = 0; i < dependencies->count; i++) {
        relay_free(dependencies->items[i].relay);
        dependencies->items[i].relay = NULL;
    }
}

/* Listing processes takes milliseconds, and a server starts lasting ones only for a connection. */
double dependency_cpu_ns(struct dependency *dependency)
{
    if (!dependency->server.process || !dependency->relay)
        return NAN;

    size_t connections = relay_connection_count(dependency->relay);

    if (dependency->processes.count == 0 || connections != dependency->listed_connections) {
        pid_list_release(&dependency->processes);
        process_list_tree(dependency->server.process, &dependency->processes);
        dependency->listed_connections = connections;
    }
    return (double)proctree_cpu_ns(&dependency->processes);
}

void dependency_explain(struct dependency *dependency, const char *statement, struct strlist *plan)
{
    struct server *server = &dependency->server;
    uint32_t number = intern_find_text(&dependency->log->statements, statement);
    struct error ignored; /* It may quote the statement with its values. */

    if (server->type && server->type->explain && number != INTERN_ABSENT &&
        *dependency->log->examples.items[number])
        server->type->explain(server, dependency->log->examples.items[number], plan, &ignored);
}
