#include "replay/round.h"

#include "replay/plain_command.h"
#include "replay/warmup.h"
#include "util/clock.h"

/* Ends the replay before a profiler that was told its duration stops by itself. */
#define WHOLE_SECONDS_MARGIN_NS (50 * NS_PER_MS)

/* A window of fewer requests says too little, and is drawn out towards this many for a while. */
enum { FEWEST_WINDOW_REQUESTS = 300 };
#define DRAWING_OUT_NS NS_PER_SECOND

/* The builds that run at the same time: both, or one in an exclusive round. */
struct heat {
    const struct round_spec *spec;
    struct budget *budget;
    size_t heats_in_round;
    bool is_second;
    int64_t start_ns;
    struct instance instances[SIDE_COUNT];
    struct round_result *outcomes[SIDE_COUNT];
    size_t count;
    /* The first heat of a round sets these, and a second repeats them. */
    size_t lead_in_requests;
    size_t window_requests;
    int64_t window_ns;
};

static void plan_windows(struct heat *heat)
{
    const struct budget *budget = heat->budget;
    int64_t heats = (int64_t)heat->heats_in_round;
    int64_t now_ns = clock_now_ns();
    int64_t overhead_ns = (now_ns - heat->start_ns + budget->stopping_ns) * heats;

    heat->window_ns =
        budget_measuring_ns(budget, overhead_ns, now_ns) / heats / (int64_t)budget->windows;
    if (budget->whole_seconds)
        heat->window_ns = MAX_OF(heat->window_ns / NS_PER_SECOND, 1) * NS_PER_SECOND;
}

/* The round's first window runs by the clock, and sets the requests for the others. */
static int play_first_window(struct heat *heat, struct turns *turns, struct error *err)
{
    bool is_timed = heat->budget->whole_seconds;
    int64_t latest_ns = clock_now_ns() + (is_timed ? 0 : DRAWING_OUT_NS);
    size_t first = turns->position;
    int status = turns_play(turns, 0, heat->window_ns - (is_timed ? WHOLE_SECONDS_MARGIN_NS : 0),
                            heat->outcomes, err);

    while (status == 0 && turns->position - first < FEWEST_WINDOW_REQUESTS &&
           clock_now_ns() < latest_ns)
        status = turns_play(turns, turns->turn_requests, 0, heat->outcomes, err);
    heat->window_requests = turns->position - first;
    return status;
}

static int record_window(struct heat *heat, struct turns *turns, struct error *err)
{
    for (size_t i = 0; i < heat->count; i++)
        if (instance_begin_window(&heat->instances[i], heat->window_ns, err) < 0)
            return -1;

    int status = heat->window_requests
                     ? turns_play(turns, heat->window_requests, 0, heat->outcomes, err)
                     : play_first_window(heat, turns, err);

    if (status < 0)
        return -1;
    for (size_t i = 0; i < heat->count; i++)
        if (instance_end_window(&heat->instances[i], err) < 0)
            return -1;
    return 0;
}

static int lead_in(struct heat *heat, struct turns *turns, struct error *err)
{
    struct budget *budget = heat->budget;

    if (heat->is_second)
        return warmup_repeat(turns, heat->lead_in_requests, err);
    if ((budget->warmup.is_known ? warmup_repeat(turns, budget->warmup.requests, err)
                                 : warmup_find(turns, &budget->warmup, err)) < 0)
        return -1;
    if (budget->rounds_done == 0 && turns_check_sampled_processes(turns, err) < 0)
        return -1;
    heat->lead_in_requests = turns->position - budget->position;
    plan_windows(heat);
    return 0;
}

static int replay_traffic(struct heat *heat, struct error *err)
{
    struct turns turns = {
        .instances = heat->instances,
        .count = heat->count,
        .turn_requests = heat->budget->turn_requests,
        .position = heat->budget->position,
    };

    for (size_t i = 0; i < heat->count; i++) {
        heat->outcomes[i]->response_log = response_log_new(heat->spec->context->request_list);
        if (instance_connect(&heat->instances[i], err) < 0)
            return -1;
    }
    if (lead_in(heat, &turns, err) < 0)
        return -1;
    for (size_t window = 0; window < heat->budget->windows; window++)
        if (record_window(heat, &turns, err) < 0)
            return -1;
    if (heat->budget->rounds_done > 0)
        return 0;
    for (size_t i = 0; i < heat->count; i++)
        instance_list_files(&heat->instances[i], heat->outcomes[i]);
    /* Only now, since the check may send requests that the first heat's build never got. */
    return heat->is_second ? turns_check_sampled_processes(&turns, err) : 0;
}

static int run_commands(struct heat *heat, struct error *err)
{
    for (size_t i = 0; i < heat->count; i++)
        heat->outcomes[i]->requests = 1;
    return plain_commands_run(heat->instances, heat->count, err);
}

/* The sides go round, so that either can lead. */
static int run_heat(struct heat *heat, size_t first_side, struct round_result outcomes[SIDE_COUNT],
                    struct error *err)
{
    const struct round_spec *spec = heat->spec;
    int status = 0;

    heat->start_ns = clock_now_ns();
    for (size_t i = 0; i < heat->count && status == 0; i++) {
        size_t side = (first_side + i) % SIDE_COUNT;

        heat->outcomes[i] = &outcomes[side];
        status = instance_start(&heat->instances[i], spec->context, spec->recipes[side],
                                &spec->record, err);
    }
    if (status == 0)
        status = spec->context->request_list ? replay_traffic(heat, err) : run_commands(heat, err);

    int64_t stop_ns = clock_now_ns();

    for (size_t i = 0; i < heat->count; i++) {
        if (status == 0)
            status = instance_finish(&heat->instances[i], heat->outcomes[i], err);
        instance_release(&heat->instances[i]);
    }
    heat->budget->stopping_ns = clock_now_ns() - stop_ns;
    return status;
}

int round_run(const struct round_spec *spec, struct budget *budget,
              struct round_result outcomes[SIDE_COUNT], struct error *err)
{
    bool is_paired = spec->recipes[SIDE_BASELINE] != NULL;
    enum side leader = is_paired && budget->rounds_done % 2 == 0 ? SIDE_BASELINE : SIDE_CANDIDATE;
    struct heat heat = {
        .spec = spec,
        .budget = budget,
        .heats_in_round = is_paired && spec->is_exclusive ? SIDE_COUNT : 1,
        .count = is_paired && !spec->is_exclusive ? SIDE_COUNT : 1,
    };

    for (size_t i = 0; i < heat.heats_in_round; i++) {
        heat.is_second = i > 0;
        if (run_heat(&heat, leader + i, outcomes, err) < 0)
            return -1;
    }
    budget->rounds_done++;
    /* Successive rounds work their way through a long capture. */
    if (!spec->has_state)
        budget->position += outcomes[SIDE_CANDIDATE].requests;
    /* A service that was already running stays warm. */
    if (!spec->recipes[SIDE_CANDIDATE]->run)
        budget->warmup.requests = 0;
    return 0;
}
