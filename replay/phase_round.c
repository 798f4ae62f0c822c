#include "replay/phase_round.h"

#include "replay/cpu_meter.h"
#include "replay/turns.h"
#include "util/clock.h"

/* The instances that run at the same time: whole pairs, or one side of an exclusive round. */
struct group {
    const struct phase_plan *plan;
    struct instance *instances;
    struct phase_result *results;
    size_t count;
};

static int begin_windows(const struct group *group, struct error *err)
{
    for (size_t i = 0; i < group->count && group->plan->is_sampled; i++)
        if (instance_begin_window(&group->instances[i], group->plan->idle_ns, err) < 0)
            return -1;
    return 0;
}

static int end_windows(const struct group *group, struct error *err)
{
    for (size_t i = 0; i < group->count && group->plan->is_sampled; i++)
        if (instance_end_window(&group->instances[i], err) < 0)
            return -1;
    return 0;
}

static int play_first_pass(const struct group *group, struct error *err)
{
    for (size_t i = 0; i < group->count; i += SIDE_COUNT) {
        struct turns turns = {.instances = &group->instances[i],
                              .count = MIN_OF(group->count, SIDE_COUNT),
                              .turn_requests = group->plan->turn_requests};

        if (turns_play(&turns, group->plan->requests, 0, NULL, err) < 0)
            return -1;
    }
    return 0;
}

static int leave_idle(const struct group *group, struct error *err)
{
    AUTO_FREE struct cpu_meter *meters = xcalloc(group->count, sizeof(*meters));

    for (size_t i = 0; i < group->count; i++)
        cpu_meter_start(&meters[i], &group->instances[i]);

    int status = clock_sleep(group->plan->idle_ns, err);

    for (size_t i = 0; i < group->count; i++) {
        group->results[i].idle_cpu_ns =
            (double)cpu_meter_read_ns(&meters[i], &group->instances[i]) /
            clock_seconds(group->plan->idle_ns);
        cpu_meter_release(&meters[i]);
        if (status == 0)
            status = service_check_alive(group->instances[i].service, err);
    }
    return status;
}

/* Each window opened at its launch. The sides start one after the other, so that it ends in time.
 */
static int record_startup(const struct group *group, struct error *err)
{
    for (size_t i = 0; i < group->count; i++)
        if (instance_launch(&group->instances[i], err) < 0 ||
            instance_await_ready(&group->instances[i], err) < 0 ||
            instance_end_window(&group->instances[i], err) < 0)
            return -1;
    return 0;
}

static int record_phase(const struct group *group, struct error *err)
{
    bool is_idle = group->plan->phase == PHASE_IDLE;

    if (group->plan->phase == PHASE_STARTUP)
        return record_startup(group, err);
    for (size_t i = 0; i < group->count; i++)
        if (instance_launch(&group->instances[i], err) < 0)
            return -1;
    for (size_t i = 0; i < group->count; i++)
        if (instance_connect(&group->instances[i], err) < 0)
            return -1;
    /* A service may start its jobs at the first request. */
    if ((is_idle && play_first_pass(group, err) < 0) || begin_windows(group, err) < 0 ||
        (is_idle ? leave_idle(group, err) : play_first_pass(group, err)) < 0)
        return -1;
    return end_windows(group, err);
}

static int take_window(const struct group *group, size_t index, struct error *err)
{
    struct profile_list *windows = &group->results[index].round.windows;

    if (recorder_finish(group->instances[index].recorder, windows, err) < 0)
        return -1;
    for (size_t i = 0; i < windows->count; i++)
        windows->items[i]->origin.requests =
            group->plan->phase == PHASE_IDLE ? clock_seconds(group->plan->idle_ns) : 1;
    return 0;
}

static int run_group(const struct round_spec *spec, struct group *group, size_t first_side,
                     struct error *err)
{
    AUTO_FREE struct instance *instances = xcalloc(group->count, sizeof(*instances));
    struct record_settings record = spec->record;
    int status = 0;

    group->instances = instances;
    record.is_whole_run = group->plan->phase == PHASE_STARTUP;
    for (size_t i = 0; i < group->count && status == 0; i++)
        status = instance_prepare(&instances[i], spec->context,
                                  spec->services[(first_side + i) % SIDE_COUNT], &record, err);
    if (status == 0)
        status = record_phase(group, err);
    for (size_t i = 0; i < group->count; i++) {
        if (status == 0)
            status = take_window(group, i, err);
        instance_release(&instances[i]);
    }
    return status;
}

int phase_round_run(const struct round_spec *spec, const struct phase_plan *plan,
                    struct phase_result (*results)[SIDE_COUNT], struct error *err)
{
    size_t count = spec->is_exclusive ? 1 : plan->pairs * SIDE_COUNT;
    struct phase_result *flat = (struct phase_result *)results;

    spec->context->round++;
    for (size_t first = 0; first < plan->pairs * SIDE_COUNT; first += count)
        if (run_group(spec, &(struct group){plan, NULL, flat + first, count}, first, err) < 0)
            return -1;
    return 0;
}
