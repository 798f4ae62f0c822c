#include "replay/instance.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/stack/symbolizer.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* The profiles are in hand by then, so the service need not end in good order. */
#define STOP_GRACE_NS (500 * NS_PER_MS)

static int open_recorder(struct instance *instance, const struct record_settings *record,
                         struct strlist *environment, struct error *err)
{
    instance->recorder_folder = path_join(instance->folder, "recorder");
    instance->record = *record;
    instance->record.scratch = instance->recorder_folder;
    instance->record.is_whole_run = !instance->context->request_list;
    if (folder_make(instance->recorder_folder, err) < 0)
        return -1;
    return recorder_new(&instance->recorder, &instance->record,
                        instance->recipe->run ? environment : NULL, err);
}

int instance_start(struct instance *instance, struct run_context *context,
                   const struct service_spec *recipe, const struct record_settings *record,
                   struct error *err)
{
    AUTO_STRLIST environment = {0};

    *instance =
        (struct instance){.context = context,
                          .recipe = recipe,
                          .folder = xasprintf("%s/%04u", context->scratch, ++context->starts)};
    if (service_new(&instance->service, recipe, instance->folder, &context->environment,
                    &context->port_cursor, err) < 0)
        return -1;
    if (record && open_recorder(instance, record, &environment, err) < 0)
        return -1;
    return service_start(instance->service, &environment, !context->request_list, err);
}

int instance_connect(struct instance *instance, struct error *err)
{
    const struct run_context *context = instance->context;

    if (service_await_ready(instance->service, context->http_client, err) < 0)
        return -1;
    if (http_client_new(&instance->http_client, context->request_list,
                        service_url(instance->service), context->http_client, err) < 0)
        return -1;
    return http_client_log_in(instance->http_client, err) < 0
               ? service_explain(instance->service, err)
               : 0;
}

int instance_play(struct instance *instance, size_t first, size_t count,
                  struct response_log *response_log, struct error *err)
{
    if (http_client_send(instance->http_client,
                         first % request_list_length(instance->context->request_list), count,
                         response_log, err) < 0)
        return service_explain(instance->service, err);
    return 0;
}

static struct record_target find_target(const struct instance *instance, struct pid_list *family,
                                        int64_t expected_ns)
{
    service_list_processes(instance->service, family);
    return (struct record_target){
        .pids = family,
        .url = instance->http_client ? service_url(instance->service) : NULL,
        .expected_ns = expected_ns,
        .launched = instance->recipe->pid_command ? NULL : service_process(instance->service),
        .ends_at_rest = instance->http_client && instance->recipe->run,
    };
}

int instance_prime(struct instance *instance, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(instance, &family, NS_PER_SECOND);

    if (recorder_prime(instance->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->recipe->side);
    return 0;
}

int instance_begin_window(struct instance *instance, int64_t expected_ns, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(instance, &family, expected_ns);

    if (recorder_begin(instance->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->recipe->side);
    return 0;
}

int instance_end_window(struct instance *instance, struct error *err)
{
    if (instance->http_client && service_check_alive(instance->service, err) < 0)
        return -1;
    if (recorder_end(instance->recorder, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->recipe->side);
    return 0;
}

static void list_archives(pid_t pid, struct strlist *archives)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
    AUTO_STRLIST fds = {0};
    struct error ignored;

    folder_list(folder, &fds, &ignored);
    for (size_t i = 0; i < fds.count; i++) {
        char target[PATH_MAX] = "";
        struct stat info;

        if (readlink(fds.items[i], target, sizeof(target) - 1) > 0 &&
            text_ends_with(target, ".jar") && stat(fds.items[i], &info) == 0)
            strlist_addf_once(archives, "%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    }
}

void instance_list_files(const struct instance *instance, struct round_result *outcome)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    symbolizer_list_binaries(instance->record.symbols, &family, &outcome->binaries);
    for (size_t i = 0; i < family.count; i++)
        list_archives(family.pids[i], &outcome->archives);
}

int instance_finish(struct instance *instance, struct round_result *outcome, struct error *err)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    outcome->peak_resident_bytes = proctree_peak_resident_bytes(&family);
    /* A graceful shutdown would wait for our open connections. */
    http_client_free(instance->http_client);
    instance->http_client = NULL;
    if (service_stop(instance->service, STOP_GRACE_NS, err) < 0)
        return -1;
    if (recorder_finish(instance->recorder, &outcome->windows, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->recipe->side);
    for (size_t i = 0; i < outcome->windows.count; i++)
        outcome->windows.items[i]->origin.requests =
            (double)outcome->requests / (double)outcome->windows.count;
    return 0;
}

void instance_release(struct instance *instance)
{
    struct error ignored;

    http_client_free(instance->http_client);
    recorder_free(instance->recorder);
    service_free(instance->service);
    if (instance->folder)
        folder_remove(instance->folder, &ignored);
    free(instance->folder);
    free(instance->recorder_folder);
    *instance = (struct instance){0};
}

void round_result_release(struct round_result *outcome)
{
    profile_list_release(&outcome->windows);
    response_log_free(outcome->response_log);
    strlist_release(&outcome->binaries);
    strlist_release(&outcome->archives);
    *outcome = (struct round_result){0};
}
