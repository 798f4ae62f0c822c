#include "replay/pilot.h"

#include "replay/budget.h"
#include "replay/generator_pilot.h"
#include "replay/load/request_list.h"
#include "replay/load/response_log.h"
#include "replay/turns.h"
#include "util/clock.h"

#define PROBE_NS (50 * NS_PER_MS)
enum { REFUSALS_TO_GIVE_UP = 1000 };

static const struct runtime *detect_runtime(const struct instance *instance)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    return runtime_detect(&family);
}

/* Bad credentials are reported now, since a service may delay each refusal for a long time. */
static int check_authorized(struct turns *turns, struct round_result *probe, struct error *err)
{
    size_t enough =
        MIN_OF(request_list_length(probe->response_log->request_list), REFUSALS_TO_GIVE_UP);
    AUTO_STRLIST ignored_warnings = {0};

    while (response_log_is_all_refusals(probe->response_log)) {
        if (probe->response_log->count >= enough)
            return response_log_check_against_capture(probe->response_log, &ignored_warnings, err);
        if (turns_play(turns, 0, PROBE_NS, &probe, err) < 0)
            return -1;
    }
    return 0;
}

/* The very first requests open connections and load code. */
static int play_first_requests(struct turns *turns, struct error *err)
{
    struct round_result probe = {
        .response_log = response_log_new(turns->instances->context->workload->request_list)};
    int status = turns_play(turns, 0, PROBE_NS, (struct round_result *[]){&probe}, err);

    if (status == 0)
        status = check_authorized(turns, &probe, err);
    round_result_release(&probe);
    return status;
}

static int pilot_requests(struct instance *instance, struct pilot_result *pilot, struct error *err)
{
    size_t connections = (size_t)instance->context->workload->http_client.connections;
    struct turns turns = {.instances = instance,
                          .count = 1,
                          .turn_requests = budget_turn_requests(NS_PER_MS, connections)};

    if (play_first_requests(&turns, err) < 0)
        return -1;

    size_t first = turns.position;
    int64_t start_cpu_ns = service_cpu_ns(instance->service);
    int64_t start_ns = clock_now_ns();

    if (turns_play(&turns, 0, PROBE_NS, NULL, err) < 0)
        return -1;

    double elapsed_ns = (double)(clock_now_ns() - start_ns);

    pilot->turn_requests =
        budget_turn_requests(elapsed_ns / (double)(turns.position - first), connections);
    pilot->busy_cores = (double)(service_cpu_ns(instance->service) - start_cpu_ns) / elapsed_ns;
    return 0;
}

static int pilot_under_load(struct instance *instance, int64_t limit_ns, struct pilot_result *pilot,
                            struct error *err)
{
    int64_t launch_ns = clock_now_ns();

    if (instance_connect(instance, err) < 0)
        return -1;
    pilot->start_ns = clock_now_ns() - launch_ns;

    int status = instance->context->workload->driver->interleaves_requests
                     ? pilot_requests(instance, pilot, err)
                     : generator_pilot_run(instance, limit_ns, pilot, err);

    pilot->runtime = detect_runtime(instance);
    return status;
}

static int pilot_command(struct instance *instance, int64_t limit_ns, struct pilot_result *pilot,
                         struct error *err)
{
    struct process *process = service_process(instance->service);
    struct load_batch batch = {.count = 1};
    int64_t start_ns = clock_now_ns();

    instance->context->command_limit_ns = limit_ns;
    pilot->runtime = detect_runtime(instance);
    if (instance_connect(instance, err) < 0 || instance_begin_batch(instance, &batch, err) < 0)
        return -1;
    /* The runtime is detected at doubling intervals, so the last time falls in the main work. */
    for (size_t turn = 1; !batch.is_done; turn++) {
        if ((turn & (turn - 1)) == 0) {
            const struct runtime *runtime = detect_runtime(instance);

            if (!process_has_ended(process, 0))
                pilot->runtime = runtime;
        }
        if (instance_play(instance, &batch, err) < 0)
            return -1;
    }
    pilot->start_ns = clock_now_ns() - start_ns;
    instance->context->command_limit_ns = limit_ns + PILOT_WORST_SLOWDOWN * pilot->start_ns;
    pilot->turn_requests = 1;
    pilot->busy_cores = (double)process_tree_cpu_ns(process) / (double)pilot->start_ns;
    return 0;
}

int pilot_service(struct run_context *context, const struct service_spec *spec, int64_t limit_ns,
                  struct pilot_result *pilot, struct error *err)
{
    struct instance instance;
    int status = instance_start(&instance, context, spec, NULL, err);

    pilot->unit = context->workload->driver->unit;
    if (status == 0)
        status = context->workload->driver->has_service
                     ? pilot_under_load(&instance, limit_ns, pilot, err)
                     : pilot_command(&instance, limit_ns, pilot, err);
    instance_release(&instance);
    return status;
}
