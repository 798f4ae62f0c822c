#include "replay/plain_command.h"

#include <signal.h>

#include "profile/dataset.h"
#include "util/clock.h"
#include "util/units.h"

#define TURN_NS (10 * NS_PER_MS)

int plain_command_check_end(const struct entrant *entrant, struct error *err)
{
    const struct process *process = service_process(entrant->service);

    if (process_exit_code(process) == 0)
        return 0;
    error_set(err, "the %s build's command %s", entrant->recipe->side,
              process_describe_end(process).text);
    error_hint(err, "without a 'traffic' key the 'run' command is the workload, and must exit 0");
    return process_attach_log(process, err);
}

int plain_command_check_time(const struct entrant *entrant, int64_t running_ns, struct error *err)
{
    int64_t limit_ns = entrant->stage->command_limit_ns;

    if (running_ns <= limit_ns)
        return 0;
    error_set(err, "the %s build's command had not ended after %s", entrant->recipe->side,
              units_duration((double)limit_ns).text);
    error_hint(err, "a service needs a 'traffic' key; without one, 'run' must do its work "
                    "and exit, several times within the budget");
    return process_attach_log(service_process(entrant->service), err);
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
static int launch(struct entrant *entrant, bool has_rival, struct error *err)
{
    struct process *process = service_process(entrant->service);
    bool is_native = recorder_sampler(entrant->recorder)->is_native;

    if (is_native && entrant_begin_window(entrant, 0, err) < 0)
        return -1;
    if (process_resume(process, err) < 0 ||
        (!is_native && entrant_begin_window(entrant, 0, err) < 0))
        return -1;
    if (has_rival)
        kill(-process_pid(process), SIGSTOP);
    return 0;
}

int plain_commands_run(struct entrant *entrants, size_t count, struct error *err)
{
    bool has_ended[SIDE_COUNT] = {false};
    size_t running = count;

    for (size_t i = 0; i < count; i++)
        if (launch(&entrants[i], count > 1, err) < 0)
            return -1;
    for (size_t turn = 0; running > 0; turn++) {
        struct entrant *entrant = &entrants[turn % count];
        struct process *process = service_process(entrant->service);

        if (has_ended[turn % count])
            continue;
        if (interrupt_check(err) < 0 ||
            plain_command_check_time(entrant, (int64_t)(turn / count) * TURN_NS, err) < 0)
            return -1;
        if (!ends_in_turn(process, running > 1))
            continue;
        has_ended[turn % count] = true;
        running--;
        if (plain_command_check_end(entrant, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < count; i++)
        if (entrant_end_window(&entrants[i], err) < 0)
            return -1;
    return 0;
}
