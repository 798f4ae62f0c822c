#include "gate/setup/trial.h"

#include <stdlib.h>
#include <string.h>

#include "gate/check/calls.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/sockets.h"
#include "util/text.h"

#define PORT_POLL_NS (50 * NS_PER_MS)
#define ONE_REQUEST "127.0.0.1 - - [01/Jan/2024:00:00:00 +0000] \"GET / HTTP/1.1\" 200 0\n"

static bool lacks_capture(const struct config *config)
{
    if (!config->traffic.captures.count)
        return false;

    AUTO_FREE char *path = path_join(config->folder, config->traffic.captures.items[0]);

    return !file_exists(path);
}

static int use_one_request(struct config *config, const struct scratch *scratch, struct error *err)
{
    AUTO_FREE char *path = path_join(scratch_path(scratch), "access.log");

    strlist_release(&config->traffic.captures);
    strlist_add(&config->traffic.captures, path);
    return file_write(path, ONE_REQUEST, strlen(ONE_REQUEST), err);
}

static void list_ports(const struct service *service, struct strlist *ports)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(service, &family);
    for (size_t i = 0; i < family.count; i++)
        sockets_list_ports(family.pids[i], ports);
}

static int await_port(struct trial *trial, const struct instance *instance, struct error *err)
{
    const char *expected = strrchr(service_url(instance->service), ':') + 1;
    int64_t deadline_ns = clock_now_ns() + instance->spec->ready_timeout_ns;

    for (;;) {
        AUTO_STRLIST ports = {0};

        list_ports(instance->service, &ports);
        if (strlist_has(&ports, expected))
            return 0;
        if (service_check_alive(instance->service, err) < 0) {
            struct process *process = service_process(instance->service);

            trial->has_ended_without_port = true;
            error_set(err, "'run' %s, and opened no port", process_describe_end(process).text);
            error_hint(err, "a service must listen on $PORT; for a tool, remove the key `traffic`");
            return process_attach_log(process, err);
        }
        if (ports.count && trial->port_grace_ns)
            deadline_ns = MIN_OF(deadline_ns, clock_now_ns() + trial->port_grace_ns);
        if (clock_now_ns() > deadline_ns && ports.count) {
            trial->other_port = (int)strtol(ports.items[0], NULL, 10);
            error_set(err, "it listens on port %d, and not on the one in $PORT", trial->other_port);
            return error_hint(err, "let it take $PORT, or add 'port: %d'", trial->other_port);
        }
        if (clock_now_ns() > deadline_ns) {
            error_set(err, "it opened no port within 'ready_timeout'");
            return process_attach_log(service_process(instance->service), err);
        }
        if (clock_sleep(PORT_POLL_NS, err) < 0)
            return -1;
    }
}

static int try_port(struct trial *trial, struct experiment *experiment,
                    struct diagnostics *diagnostics, struct error *err)
{
    const struct service_spec *spec = &experiment->services[SIDE_CANDIDATE];
    struct instance instance;

    /* The port of a container or another machine belongs to no process of ours. */
    if (!experiment->workload.request_list || spec->url || spec->pid_command)
        return 0;

    bool failed = instance_start(&instance, &experiment->context, spec, NULL, err) < 0 ||
                  await_port(trial, &instance, err) < 0;

    trial->has_opened_port = !failed;
    if (!failed)
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "it listens on %s",
                        spec->port ? "the port that the config names" : "$PORT");
    instance_release(&instance);
    return failed ? -1 : 0;
}

static int try_service(struct trial *trial, struct check *check, struct diagnostics *diagnostics,
                       struct error *err)
{
    bool has_capture = !lacks_capture(diagnostics->config);
    struct experiment experiment = {0};
    int status = -1;

    diagnostics->topic = "start";
    if (!has_capture && use_one_request(diagnostics->config, check->scratch, err) < 0)
        return -1;
    if (experiment_prepare(&experiment, check, err) < 0 ||
        calls_find_dependencies(&experiment, err) < 0 ||
        calls_start_dependencies(&experiment, err) < 0 ||
        try_port(trial, &experiment, diagnostics, err) < 0)
        goto out;
    if (experiment.workload.driver->has_service)
        diagnostics->topic = "request";
    status = experiment_pilot(&experiment, err);
    trial->has_worked = status == 0;
    if (status == 0 && !experiment.workload.driver->has_service) {
        trial->cpu_ns = (double)experiment.found.start_ns * experiment.found.busy_cores;
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "the command ran in %s",
                        units_duration((double)experiment.found.start_ns).text);
    } else if (status == 0) {
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "it answers %s",
                        has_capture ? "the first requests" : "GET /");
    }
out:
    calls_release_dependencies(&experiment);
    experiment_release(&experiment);
    return status;
}

static int try_build(struct trial *trial, struct check *check, struct diagnostics *diagnostics,
                     struct error *err)
{
    const char *build = diagnostics->config->check.build;

    diagnostics->topic = "build";
    if (build && !trial->is_built) {
        if (check_build(check, err) < 0)
            return -1;
        diagnostics_add(diagnostics, HEALTH_OK, NULL, "%s", build);
    }
    trial->is_built = true;
    return 0;
}

void trial_run(struct trial *trial, struct diagnostics *diagnostics)
{
    struct config *config = diagnostics->config;
    AUTO_FREE char *folder = xstrdup(config->folder);
    const struct check_options options = {.no_base_build = true};
    struct check check = {.options = &options, .cache_lock = -1};
    struct error err = {0};

    trial->has_worked = false;
    check.policy = &check.sides[SIDE_CANDIDATE];
    *check.policy = (struct check_side){.config = config, .folder = folder};
    if (scratch_new(&check.scratch, &err) < 0 || try_build(trial, &check, diagnostics, &err) < 0 ||
        (config->check.run && !trial->only_builds &&
         try_service(trial, &check, diagnostics, &err) < 0))
        diagnostics_add_error(diagnostics, HEALTH_PROBLEM, &err, "correct 'build' or 'run'");
    strlist_release(&check.warnings);
    scratch_free(check.scratch);
}
