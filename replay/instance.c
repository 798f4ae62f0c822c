#include "replay/instance.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/stack/symbolizer.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* The profiles are in hand by then, so the service need not end in good order. */
#define STOP_GRACE_NS (500 * NS_PER_MS)

/* One page, within which the padding moves whatever follows the environment. */
enum { PADDING_RANGE = 4096, PADDING_STEP = 2531 };

static const struct load_driver *driver_of(const struct instance *instance)
{
    return instance->context->workload->driver;
}

/*
 * The environment's size shifts the stack, and the heap of any runtime that copies it, which can
 * change a program's speed (Mytkowicz et al., "Producing wrong data without doing anything
 * obviously wrong", 2009). The sides' names and folders differ in length, so the padding evens the
 * sizes out modulo a page, and moves both to a new offset in every round.
 */
static void add_round_variables(const struct instance *instance, struct strlist *environment)
{
    const struct service_spec *spec = instance->spec;
    unsigned round = instance->context->round;
    size_t uneven = strlen(spec->side) + (spec->folder ? strlen(spec->folder) : 0);
    size_t padding = ((size_t)round * PADDING_STEP - uneven) % PADDING_RANGE;

    strlist_addf(environment, "PROFDUEL_ROUND=%u", round);
    strlist_addf(environment, "PROFDUEL_PADDING=%0*d", (int)padding + 1, 0);
    /* Each seed makes other keys collide in Python's dictionaries, so a pair shares one. */
    if (!getenv("PYTHONHASHSEED"))
        strlist_addf(environment, "PYTHONHASHSEED=%u", round);
}

static int open_recorder(struct instance *instance, const struct record_settings *record,
                         struct strlist *environment, struct error *err)
{
    instance->recorder_folder = path_join(instance->folder, "recorder");
    instance->record = *record;
    instance->record.scratch = instance->recorder_folder;
    instance->record.is_whole_run |= !driver_of(instance)->has_service;
    if (folder_make(instance->recorder_folder, err) < 0)
        return -1;
    return recorder_new(&instance->recorder, &instance->record,
                        instance->spec->run ? environment : NULL, err);
}

int instance_prepare(struct instance *instance, struct run_context *context,
                     const struct service_spec *spec, const struct record_settings *record,
                     struct error *err)
{
    AUTO_STRLIST environment = {0};

    *instance =
        (struct instance){.context = context,
                          .spec = spec,
                          .folder = xasprintf("%s/%04u", context->scratch, ++context->starts)};
    strlist_add_all(&environment, &context->environment);
    add_round_variables(instance, &environment);
    if (service_new(&instance->service, spec, instance->folder, &environment, &context->port_cursor,
                    err) < 0)
        return -1;
    return record ? open_recorder(instance, record, &instance->profiler_environment, err) : 0;
}

/* A native sampler misses nothing from the exec on; a runtime's profiler needs its runtime up. */
static int launch_command(struct instance *instance, struct error *err)
{
    struct process *process = service_process(instance->service);

    if (!instance->recorder)
        return process_resume(process, err);
    if (recorder_sampler(instance->recorder)->is_native)
        return instance_begin_window(instance, 0, err) < 0 ? -1 : process_resume(process, err);
    return process_resume(process, err) < 0 ? -1 : instance_begin_window(instance, 0, err);
}

int instance_launch(struct instance *instance, struct error *err)
{
    bool has_service = driver_of(instance)->has_service;
    bool is_held = !has_service || instance->record.is_whole_run;
    AUTO_STRLIST prefix = {0};

    if (instance->recorder)
        recorder_prefix_command(instance->recorder, &prefix);
    instance->launch_ns = clock_now_ns();
    if (service_start(instance->service, &prefix, &instance->profiler_environment, is_held, err) <
        0)
        return -1;
    return is_held && has_service ? launch_command(instance, err) : 0;
}

int instance_start(struct instance *instance, struct run_context *context,
                   const struct service_spec *spec, const struct record_settings *record,
                   struct error *err)
{
    if (instance_prepare(instance, context, spec, record, err) < 0)
        return -1;
    return instance_launch(instance, err);
}

int instance_await_ready(struct instance *instance, struct error *err)
{
    if (instance->is_ready || !driver_of(instance)->has_service)
        return 0;
    if (service_await_ready(instance->service, instance->context->workload, err) < 0)
        return -1;
    instance->is_ready = true;
    if (instance->spec->run)
        instance->startup = (struct startup){clock_now_ns() - instance->launch_ns,
                                             service_cpu_ns(instance->service)};
    return 0;
}

static int explain_failure(struct instance *instance, struct error *err)
{
    return driver_of(instance)->has_service ? service_explain(instance->service, err) : -1;
}

int instance_connect(struct instance *instance, struct error *err)
{
    const struct workload *workload = instance->context->workload;
    struct load_target target = {
        .side = instance->spec->side,
        .url = service_url(instance->service),
        .environment = service_environment(instance->service),
        .scratch = instance->folder,
        .process = service_process(instance->service),
    };

    if (instance_await_ready(instance, err) < 0)
        return -1;
    if (workload->driver->open(&instance->client, workload, &target, err) < 0)
        return explain_failure(instance, err);
    return 0;
}

static void disconnect(struct instance *instance)
{
    if (instance->client)
        driver_of(instance)->close(instance->client);
    instance->client = NULL;
}

int instance_begin_batch(struct instance *instance, struct load_batch *batch, struct error *err)
{
    const struct load_driver *driver = driver_of(instance);

    batch->limit_ns = instance->context->command_limit_ns;
    if (!driver->has_service && launch_command(instance, err) < 0)
        return -1;
    if (driver->begin && driver->begin(instance->client, batch, err) < 0)
        return explain_failure(instance, err);
    return 0;
}

int instance_play(struct instance *instance, struct load_batch *batch, struct error *err)
{
    if (driver_of(instance)->play(instance->client, batch, err) < 0)
        return explain_failure(instance, err);
    return 0;
}

static struct record_target find_target(const struct instance *instance, struct pid_list *family,
                                        int64_t expected_ns)
{
    service_list_processes(instance->service, family);
    return (struct record_target){
        .pids = family,
        .url = driver_of(instance)->has_service ? service_url(instance->service) : NULL,
        .expected_ns = expected_ns,
        .launched = instance->spec->pid_command ? NULL : service_process(instance->service),
        .ends_at_rest = driver_of(instance)->has_service && instance->spec->run,
    };
}

int instance_prime_profiler(struct instance *instance, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(instance, &family, NS_PER_SECOND);

    if (recorder_prime(instance->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->spec->side);
    return 0;
}

int instance_begin_window(struct instance *instance, int64_t expected_ns, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct record_target target = find_target(instance, &family, expected_ns);

    if (recorder_begin(instance->recorder, &target, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->spec->side);
    return 0;
}

int instance_end_window(struct instance *instance, struct error *err)
{
    if (driver_of(instance)->has_service && service_check_alive(instance->service, err) < 0)
        return -1;
    if (recorder_end(instance->recorder, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->spec->side);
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

void instance_list_files(const struct instance *instance, struct round_result *result)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    symbolizer_list_binaries(instance->record.symbols, &family, &result->binaries);
    for (size_t i = 0; i < family.count; i++)
        list_archives(family.pids[i], &result->archives);
}

int instance_finish(struct instance *instance, struct round_result *result, struct error *err)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    result->peak_resident_bytes = proctree_peak_resident_bytes(&family);
    if (driver_of(instance)->summarize_routes)
        result->routes = driver_of(instance)->summarize_routes(result->response_log);
    /* A graceful shutdown would wait for our open connections. */
    disconnect(instance);
    if (!instance->outlives_round && service_stop(instance->service, STOP_GRACE_NS, err) < 0)
        return -1;
    if (recorder_finish(instance->recorder, &result->windows, err) < 0)
        return error_wrap(err, "cannot record the %s build", instance->spec->side);
    for (size_t i = 0; i < result->windows.count; i++)
        result->windows.items[i]->origin.requests =
            (double)result->requests / (double)result->windows.count;
    return 0;
}

void instance_release(struct instance *instance)
{
    struct error ignored;

    disconnect(instance);
    recorder_free(instance->recorder);
    service_free(instance->service);
    if (instance->folder)
        folder_remove(instance->folder, &ignored);
    strlist_release(&instance->profiler_environment);
    free(instance->folder);
    free(instance->recorder_folder);
    *instance = (struct instance){0};
}

void round_result_release(struct round_result *result)
{
    profile_list_release(&result->windows);
    response_log_free(result->response_log);
    json_decref(result->routes);
    strlist_release(&result->binaries);
    strlist_release(&result->archives);
    *result = (struct round_result){0};
}
