#include "replay/pilot.h"

#include "replay/budget.h"
#include "replay/load/request_list.h"
#include "replay/load/response_log.h"
#include "replay/plain_command.h"
#include "replay/turns.h"
#include "util/clock.h"

#define GLANCE_NS (50 * NS_PER_MS)
#define FIRST_LOOK_NS (5 * NS_PER_MS)
/* A command that takes the budget and this many times as long as the scouted one is stuck. */
enum { WORST_SLOWDOWN = 20 };
enum { REFUSALS_TO_GIVE_UP = 1000 };

static const struct runtime *detect_runtime(const struct instance *instance)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(instance->service, &family);
    return runtime_detect(&family);
}

/* Else only the rounds would tell, and a service that refuses may be slow about it. */
static int check_admitted(struct turns *turns, struct round_result *glance, struct error *err)
{
    size_t enough =
        MIN_OF(request_list_length(glance->response_log->request_list), REFUSALS_TO_GIVE_UP);
    AUTO_STRLIST left_to_the_rounds = {0};

    while (response_log_is_all_refusals(glance->response_log)) {
        if (glance->response_log->count >= enough)
            return response_log_check_against_capture(glance->response_log, &left_to_the_rounds,
                                                      err);
        if (turns_play(turns, 0, GLANCE_NS, &glance, err) < 0)
            return -1;
    }
    return 0;
}

/* The very first requests open connections and load code. */
static int play_first_requests(struct turns *turns, struct error *err)
{
    struct round_result glance = {.response_log =
                                      response_log_new(turns->instances->context->request_list)};
    int status = turns_play(turns, 0, GLANCE_NS, (struct round_result *[]){&glance}, err);

    if (status == 0)
        status = check_admitted(turns, &glance, err);
    round_result_release(&glance);
    return status;
}

static int pilot_traffic(struct instance *instance, struct pilot_result *found, struct error *err)
{
    struct turns turns = {.instances = instance,
                          .count = 1,
                          .turn_requests = budget_turn_requests(
                              NS_PER_MS, (size_t)instance->context->http_client->connections)};
    int64_t launch_ns = clock_now_ns();

    if (instance_connect(instance, err) < 0)
        return -1;
    found->start_ns = clock_now_ns() - launch_ns;
    if (play_first_requests(&turns, err) < 0)
        return -1;

    size_t first = turns.position;
    int64_t start_cpu_ns = service_cpu_ns(instance->service);
    int64_t start_ns = clock_now_ns();

    if (turns_play(&turns, 0, GLANCE_NS, NULL, err) < 0)
        return -1;

    double elapsed_ns = (double)(clock_now_ns() - start_ns);

    found->request_ns = elapsed_ns / (double)(turns.position - first);
    found->busy_cores = (double)(service_cpu_ns(instance->service) - start_cpu_ns) / elapsed_ns;
    found->runtime = detect_runtime(instance);
    return 0;
}

static int pilot_command(struct instance *instance, int64_t patience_ns, struct pilot_result *found,
                         struct error *err)
{
    struct process *process = service_process(instance->service);
    int64_t start_ns = clock_now_ns();

    instance->context->command_limit_ns = patience_ns;
    found->runtime = detect_runtime(instance);
    if (process_resume(process, err) < 0)
        return -1;
    /* Ever rarer looks, of which the last falls in the command's main work. */
    for (int64_t wait_ns = FIRST_LOOK_NS; !process_has_ended(process, wait_ns);
         wait_ns = MIN_OF(2 * wait_ns, NS_PER_SECOND)) {
        if (interrupt_check(err) < 0 ||
            plain_command_check_time(instance, clock_now_ns() - start_ns, err) < 0)
            return -1;

        const struct runtime *runtime = detect_runtime(instance);

        if (!process_has_ended(process, 0))
            found->runtime = runtime;
    }
    found->start_ns = clock_now_ns() - start_ns;
    instance->context->command_limit_ns = patience_ns + WORST_SLOWDOWN * found->start_ns;
    found->request_ns = (double)found->start_ns;
    found->busy_cores = (double)process_tree_cpu_ns(process) / found->request_ns;
    return plain_command_check_end(instance, err);
}

int pilot_service(struct run_context *context, const struct service_spec *recipe,
                  int64_t patience_ns, struct pilot_result *found, struct error *err)
{
    struct instance instance;
    int status = instance_start(&instance, context, recipe, NULL, err);

    if (status == 0)
        status = context->request_list ? pilot_traffic(&instance, found, err)
                                       : pilot_command(&instance, patience_ns, found, err);
    instance_release(&instance);
    return status;
}
