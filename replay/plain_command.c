#include "replay/plain_command.h"

#include <signal.h>

#include "profile/dataset.h"
#include "util/clock.h"
#include "util/units.h"

#define TURN_NS (10 * NS_PER_MS)

int plain_command_check_end(const struct instance *instance, struct error *err)
{
    const struct process *process = service_process(instance->service);

    if (process_exit_code(process) == 0)
        return 0;
    error_set(err, "the %s build's command %s", instance->recipe->side,
              process_describe_end(process).text);
    error_hint(err, "without a 'traffic' key the 'run' command is the workload, and must exit 0");
    return process_attach_log(process, err);
}

int plain_command_check_time(const struct instance *instance, int64_t running_ns, struct error *err)
{
    int64_t limit_ns = instance->context->command_limit_ns;

    if (running_ns <= limit_ns)
        return 0;
    error_set(err, "the %s build's command had not ended after %s", instance->recipe->side,
              units_duration((double)limit_ns).text);
    error_hint(err, "a service needs a 'traffic' key; without one, 'run' must do its work "
                    "and exit, several times within the budget");
    return process_attach_log(service_process(instance->service), err);
}

/* The first process leads the group that the command's children are in. */
static bool ends_in_turn(struct process *process, bool has_rival)
{
    kill(-process_pid(process), SIGCONT);
    if (process_has_ended(process, TURN_NS))
        return true;
    if (has_rival)
        kill(-process_pid(process), SIGSTOP);
    return false;
}

/* A native sampler misses nothing from the exec on; a runtime's profiler needs its runtime up. */
static int launch(struct instance *instance, bool has_rival, struct error *err)
{
    struct process *process = service_process(instance->service);
    bool is_native = recorder_sampler(instance->recorder)->is_native;

    if (is_native && instance_begin_window(instance, 0, err) < 0)
        return -1;
    if (process_resume(process, err) < 0 ||
        (!is_native && instance_begin_window(instance, 0, err) < 0))
        return -1;
    if (has_rival)
        kill(-process_pid(process), SIGSTOP);
    return 0;
}

int plain_commands_run(struct instance *instances, size_t count, struct error *err)
{
    bool has_ended[SIDE_COUNT] = {false};
    size_t running = count;

    for (size_t i = 0; i < count; i++)
        if (launch(&instances[i], count > 1, err) < 0)
            return -1;
    for (size_t turn = 0; running > 0; turn++) {
        struct instance *instance = &instances[turn % count];
        struct process *process = service_process(instance->service);

        if (has_ended[turn % count])
            continue;
        if (interrupt_check(err) < 0 ||
            plain_command_check_time(instance, (int64_t)(turn / count) * TURN_NS, err) < 0)
            return -1;
        if (!ends_in_turn(process, running > 1))
            continue;
        has_ended[turn % count] = true;
        running--;
        if (plain_command_check_end(instance, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < count; i++)
        if (instance_end_window(&instances[i], err) < 0)
            return -1;
    return 0;
}
