#include <stdlib.h>

#include "replay/load/driver.h"
#include "replay/load/time_slice.h"

struct plain_command {
    struct load_target target;
    int64_t running_ns;
    struct pid_list tree;
};

static int open_command(void **client, UNUSED const struct workload *workload,
                        const struct load_target *target, UNUSED struct error *err)
{
    struct plain_command *command = xcalloc(1, sizeof(*command));

    command->target = *target;
    *client = command;
    return 0;
}

static int begin(void *client, struct load_batch *batch, UNUSED struct error *err)
{
    const struct plain_command *command = client;

    if (batch->is_shared)
        time_slice_pause(command->target.process);
    return 0;
}

static int check_exit(const struct load_target *target, struct error *err)
{
    if (process_exit_code(target->process) == 0)
        return 0;
    error_set(err, "the %s build's command %s", target->side,
              process_describe_end(target->process).text);
    error_hint(
        err,
        "without a 'traffic' key or 'load' the 'run' command is the workload, and must exit 0");
    return process_attach_log(target->process, err);
}

static int refuse_overdue(const struct load_target *target, int64_t limit_ns, struct error *err)
{
    error_set(err, "the %s build's command had not ended after %s", target->side,
              units_duration((double)limit_ns).text);
    error_hint(err,
               "a service needs a 'traffic' key or 'load'; without one, 'run' must do its work "
               "and exit, several times within the budget");
    return process_attach_log(target->process, err);
}

/* Tells whether the command ended. */
static bool take_turn(struct plain_command *command, struct load_batch *batch)
{
    struct process *process = command->target.process;

    same_cpu_continue(process, &batch->threads,
                      &(batch->is_shared ? batch->other : batch)->threads);
    if (process_has_ended(process, TIME_SLICE_NS))
        return true;
    if (batch->is_shared) {
        running_threads_note(&batch->threads, process, &command->tree);
        time_slice_pause(process);
    }
    return false;
}

static int play(void *client, struct load_batch *batch, struct error *err)
{
    struct plain_command *command = client;

    if (interrupt_check(err) < 0)
        return -1;
    if (command->running_ns > batch->limit_ns)
        return refuse_overdue(&command->target, batch->limit_ns, err);
    command->running_ns += TIME_SLICE_NS;
    batch->is_done = take_turn(command, batch);
    batch->operations = 1;
    return batch->is_done ? check_exit(&command->target, err) : 0;
}

static void close_command(void *client)
{
    struct plain_command *command = client;

    if (command)
        pid_list_release(&command->tree);
    free(command);
}

const struct load_driver plain_command_driver = {
    .name = "command",
    .unit = "run",
    .open = open_command,
    .begin = begin,
    .play = play,
    .close = close_command,
};
