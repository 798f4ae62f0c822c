#include "replay/service.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replay/dependency/dependencies.h"
#include "replay/load/tcp_stream.h"
#include "replay/port.h"
#include "replay/traffic/target.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/text.h"

#define SHORTEST_POLL_NS (2 * NS_PER_MS)
#define LONGEST_POLL_NS (100 * NS_PER_MS)
/* A crash resets the connection a moment before the process can be reaped. */
#define DYING_NS (300 * NS_PER_MS)
enum { EXIT_COMMAND_NOT_FOUND = 127 };

/* A build needs these to fetch private packages. A running service does not. */
static const char *const registry_credentials[] = {
    "NPM_*TOKEN",
    "NODE_AUTH_TOKEN",
    "NPM_CONFIG_*_AUTH*",
    "npm_config_*_auth*",
    "YARN_*AUTH*",
    "CARGO_REGISTR*_TOKEN",
    "*PYPI_*TOKEN*",
    "*PYPI_*PASSWORD",
    "TWINE_PASSWORD",
    "PIP_*INDEX_URL",
    "UV_*_PASSWORD",
    "UV_PUBLISH_TOKEN",
    "POETRY_HTTP_BASIC_*",
    "GEM_HOST_API_KEY",
    "RUBYGEMS_*KEY",
    "BUNDLE_*__COM",
    "BUNDLE_*__IO",
    "BUNDLE_*__ORG",
    "COMPOSER_AUTH",
    "NUGET_*KEY",
    "NUGET_*TOKEN",
    "MAVEN_*PASSWORD",
    "MAVEN_*TOKEN",
    "ARTIFACTORY_*TOKEN",
    "ARTIFACTORY_*PASSWORD",
    "NEXUS_PASSWORD",
    "CODEARTIFACT_AUTH_TOKEN",
    "DOCKERHUB_TOKEN",
    "DOCKER_PASSWORD",
    NULL,
};

struct service {
    const struct service_spec *spec;
    char *url;
    int port; /* 0 if it is on another machine */
    char *log_path;
    struct strlist environment;
    struct process *setup; /* kept, since it may have started a database */
    struct process *process;
    struct pid_list named; /* on the command line or by the pid command */
    bool needs_teardown;
};

static struct process_spec command_for(const struct service *service, const char *script)
{
    return (struct process_spec){
        .script = script, .folder = service->spec->folder, .environment = &service->environment};
}

/* 0 for another machine, and for a bad URL, which the HTTP client explains. */
static int loopback_port_of(const char *url)
{
    struct endpoint endpoint;
    struct error ignored;

    if (endpoint_parse(&endpoint, url, &ignored) < 0 || !endpoint_is_loopback(&endpoint))
        return 0;
    return (int)strtol(endpoint.port, NULL, 10);
}

static int choose_address(struct service *service, unsigned *port_cursor, struct error *err)
{
    const struct service_spec *spec = service->spec;

    service->port = spec->url ? loopback_port_of(spec->url) : spec->port;
    if (!spec->url && !spec->port && port_choose(port_cursor, &service->port, err) < 0)
        return -1;
    service->url =
        spec->url ? xstrdup(spec->url)
                  : xasprintf("http%s://127.0.0.1:%d", spec->uses_tls ? "s" : "", service->port);
    if (!spec->run || !service->port || !port_is_listening(service->port))
        return 0;
    error_set(err, "port %d is taken before the %s build has started", service->port, spec->side);
    return error_hint(err, "stop what listens there, or let the service take its port from $PORT");
}

static int set_up(struct service *service, struct error *err)
{
    const struct service_spec *spec = service->spec;
    struct process_spec command = command_for(service, spec->setup);
    int64_t deadline_ns = clock_now_ns() + spec->setup_timeout_ns;

    if (process_run_and_keep(&service->setup, &command, spec->setup_timeout_ns, err) == 0)
        return 0;
    if (clock_now_ns() >= deadline_ns)
        error_hint(err, "'setup' must end, so put '&' after a server that it starts; "
                        "'setup_timeout' allows it longer");
    return error_wrap(err, "the %s build's setup failed", spec->side);
}

static int prepare(struct service *service, const char *folder, unsigned *port_cursor,
                   struct error *err)
{
    const struct service_spec *spec = service->spec;
    AUTO_FREE char *state = path_join(folder, "state");

    if (folder_make(state, err) < 0 || choose_address(service, port_cursor, err) < 0)
        return -1;
    service->log_path = path_join(folder, "output.log");
    if (spec->dependencies &&
        dependencies_reset(spec->dependencies, &service->environment, err) < 0)
        return -1;
    if (service->port)
        strlist_addf(&service->environment, "PORT=%d", service->port);
    strlist_addf(&service->environment, "PROFDUEL_SIDE=%s", spec->side);
    strlist_addf(&service->environment, "STATE_DIR=%s", state);
    for (size_t i = 0; i < spec->running.count; i++)
        pid_list_add(&service->named, spec->running.pids[i]);
    service->needs_teardown = spec->teardown != NULL;
    return spec->setup ? set_up(service, err) : 0;
}

int service_new(struct service **out, const struct service_spec *spec, const char *folder,
                const struct strlist *environment, unsigned *port_cursor, struct error *err)
{
    struct service *service = xcalloc(1, sizeof(*service));

    service->spec = spec;
    strlist_add_all(&service->environment, environment);
    if (prepare(service, folder, port_cursor, err) < 0) {
        service_free(service);
        return -1;
    }
    *out = service;
    return 0;
}

/* They are emptied and not removed, since npm and Yarn stop if their config names an unset one. */
static void blank_registry_credentials(struct strlist *environment)
{
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

        if (patterns_match(registry_credentials, name))
            strlist_addf(environment, "%s=", name);
    }
}

int service_start(struct service *service, const struct strlist *prefix,
                  const struct strlist *environment, bool held, struct error *err)
{
    AUTO_STRLIST all = {0};
    AUTO_STRLIST argv = {0};
    struct process_spec command = command_for(service, service->spec->run);

    if (!command.script)
        return 0;
    blank_registry_credentials(&all);
    strlist_add_all(&all, &service->environment);
    strlist_add_all(&all, environment);
    if (prefix->count) {
        strlist_add_all(&argv, prefix);
        strlist_add(&argv, "/bin/sh");
        strlist_add(&argv, "-c");
        strlist_add(&argv, command.script);
        command.argv = (const char *const *)argv.items;
        command.script = NULL;
    }
    command.environment = &all;
    command.log_path = service->log_path;
    command.held = held;
    if (process_start(&service->process, &command, err) < 0)
        return error_wrap(err, "cannot start the %s build", service->spec->side);
    return 0;
}

/* A `run` that exits 0 may have left a daemon, or a container that the pid command finds. */
static bool run_has_failed(struct service *service, int64_t wait_ns)
{
    if (!service->process || !process_has_ended(service->process, wait_ns))
        return false;
    if (process_exit_code(service->process) != 0)
        return true;
    return !service->spec->pid_command &&
           process_tree_has_ended(service->process, MAX_OF(wait_ns, SHORTEST_POLL_NS));
}

static bool named_processes_are_gone(const struct service *service)
{
    for (size_t i = 0; i < service->named.count; i++)
        if (proctree_is_alive(service->named.pids[i]))
            return false;
    return service->named.count > 0;
}

static int attach_log(const struct service *service, struct error *err)
{
    /* The output of a command that failed says more than the service's. */
    return service->process && !err->output[0] ? process_attach_log(service->process, err) : -1;
}

static int check_alive(struct service *service, int64_t wait_ns, const char *when,
                       struct error *err)
{
    const char *side = service->spec->side;

    if (run_has_failed(service, wait_ns))
        error_set(err, "the %s build %s %s", side, process_describe_end(service->process).text,
                  when);
    else if (named_processes_are_gone(service))
        error_set(err, "the %s build's process %d is gone %s", side, service->named.pids[0], when);
    else
        return 0;
    error_hint(
        err, "it must keep serving until it gets SIGTERM; start it by hand to see why it does not");
    return attach_log(service, err);
}

int service_check_alive(struct service *service, struct error *err)
{
    return check_alive(service, 0, "during the replay", err);
}

int service_explain(struct service *service, struct error *err)
{
    if (err->kind == ERROR_INTERRUPTED ||
        check_alive(service, DYING_NS, "during the replay", err) < 0)
        return -1;
    error_wrap(err, "the %s build", service->spec->side);
    return attach_log(service, err);
}

static int run_pid_command(struct service *service, struct error *err)
{
    struct process_spec command = command_for(service, service->spec->pid_command);
    AUTO_BUFFER output = {0};

    if (process_run(&command, service->spec->ready_timeout_ns, &output, err) < 0)
        return -1;
    return pid_list_parse(&service->named, buffer_text(&output), err);
}

static enum port_owner find_port_owner(const struct service *service)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(service, &family);
    return port_find_owner(service->port, &family);
}

bool service_owns_port(const struct service *service)
{
    return find_port_owner(service) == PORT_OWNER_FAMILY;
}

static int find_processes(struct service *service, struct error *err)
{
    const struct service_spec *spec = service->spec;

    if (spec->pid_command && run_pid_command(service, err) < 0)
        return error_wrap(err, "the %s build's pid command failed", spec->side);
    if (service->named.count || find_port_owner(service) != PORT_OWNER_STRANGER)
        return 0;
    error_set(err,
              "port %d is served by a process that the %s build's 'run' did not start, so its work "
              "would go unmeasured",
              service->port, spec->side);
    error_hint(err, "for a container or a system service, add a 'pid' command that prints the "
                    "processes to sample");
    return attach_log(service, err);
}

static bool is_ready_command(const char *ready)
{
    return ready && !text_equal(ready, "tcp") && (*ready != '/' || strchr(ready, ' '));
}

static int run_ready_command(const struct service *service, struct error *err)
{
    AUTO_FREE char *log_path = xasprintf("%s.ready", service->log_path);
    struct process_spec command = command_for(service, service->spec->ready);
    struct process *process = NULL;

    command.log_path = log_path;
    unlink(log_path);
    if (process_start(&process, &command, err) < 0)
        return -1;

    int status = process_wait(process, service->spec->ready_timeout_ns, err);

    if (status == 0 && process_exit_code(process) != 0) {
        bool is_missing = process_exit_code(process) == EXIT_COMMAND_NOT_FOUND;

        error_set_kind(err, is_missing ? ERROR_NOT_FOUND : ERROR_FAILED,
                       "the 'ready' command '%s' %s", command.script,
                       is_missing ? "was not found" : process_describe_end(process).text);
        status = process_attach_log(process, err);
    }
    process_free(process);
    return status;
}

static int probe_ready(const struct service *service, const struct workload *workload,
                       struct error *err)
{
    const char *ready = service->spec->ready;

    if (is_ready_command(ready))
        return run_ready_command(service, err);
    if (text_equal(ready, "tcp"))
        return tcp_probe(service->url, err);
    return workload->driver->probe(workload, service->url, ready, err);
}

static int give_up_waiting(const struct service *service, struct error *err)
{
    const struct service_spec *spec = service->spec;

    error_wrap(err, "the %s build was not ready after %s", spec->side,
               units_duration((double)spec->ready_timeout_ns).text);
    if (is_ready_command(spec->ready))
        error_hint(
            err,
            "that command must exit 0 once the service is ready; 'ready_timeout' allows it longer");
    else
        error_hint(
            err,
            "it must listen at %s (the port is in $PORT; a fixed one goes in the 'port' key) "
            "and answer the 'ready' path, unless 'ready' is 'tcp' or a command; 'ready_timeout' "
            "allows it longer",
            service->url);
    return attach_log(service, err);
}

int service_await_ready(struct service *service, const struct workload *workload, struct error *err)
{
    const struct service_spec *spec = service->spec;
    int64_t start_ns = clock_now_ns();

    for (;;) {
        if (check_alive(service, 0, "before it was ready", err) < 0)
            return -1;
        if (probe_ready(service, workload, err) == 0)
            return find_processes(service, err);
        if (is_ready_command(spec->ready) && err->kind == ERROR_NOT_FOUND)
            return error_hint(err, "'ready' takes a path such as /health, 'tcp', or a command");

        int64_t waited_ns = clock_now_ns() - start_ns;

        if (waited_ns > spec->ready_timeout_ns)
            return give_up_waiting(service, err);
        if (clock_sleep(CLAMP(waited_ns / 10, SHORTEST_POLL_NS, LONGEST_POLL_NS), err) < 0)
            return -1;
    }
}

/* The teardown must also run after a stop signal, so it does not check for one. */
static int tear_down(struct service *service, struct error *err)
{
    AUTO_FREE char *log_path = xasprintf("%s.teardown", service->log_path);
    struct process_spec command = command_for(service, service->spec->teardown);
    struct process *teardown = NULL;

    service->needs_teardown = false;
    command.log_path = log_path;
    if (process_start(&teardown, &command, err) < 0)
        return -1;

    bool has_ended = process_has_ended(teardown, service->spec->setup_timeout_ns);
    int status = 0;

    if (!has_ended || process_exit_code(teardown) != 0) {
        error_set(err, "the %s build's teardown %s", service->spec->side,
                  has_ended ? process_describe_end(teardown).text
                            : "did not end within 'setup_timeout'");
        status = process_attach_log(teardown, err);
    }
    process_free(teardown);
    return status;
}

int service_stop(struct service *service, int64_t grace_ns, struct error *err)
{
    if (service->process)
        process_stop(service->process, SIGTERM, grace_ns);
    process_free(service->process);
    service->process = NULL;
    return service->needs_teardown ? tear_down(service, err) : 0;
}

void service_free(struct service *service)
{
    struct error ignored;

    if (!service)
        return;
    service_stop(service, NS_PER_SECOND, &ignored);
    if (service->setup)
        process_stop(service->setup, SIGTERM, NS_PER_SECOND);
    process_free(service->setup);
    pid_list_release(&service->named);
    strlist_release(&service->environment);
    free(service->log_path);
    free(service->url);
    free(service);
}

const char *service_url(const struct service *service)
{
    return service->url;
}

const struct strlist *service_environment(const struct service *service)
{
    return &service->environment;
}

struct process *service_process(const struct service *service)
{
    return service->process;
}

void service_list_processes(const struct service *service, struct pid_list *list)
{
    for (size_t i = 0; i < service->named.count; i++)
        pid_list_add(list, service->named.pids[i]);
    if (service->named.count)
        proctree_add_descendants(list);
    else if (service->process)
        process_list_tree(service->process, list);
}

int64_t service_cpu_ns(const struct service *service)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(service, &family);
    return proctree_cpu_ns(&family);
}
