#include "replay/round.h"

#include <math.h>

#include "replay/first_pass.h"
#include "replay/idle_pair.h"
#include "replay/route_windows.h"
#include "replay/warmup.h"
#include "util/clock.h"
#include "util/pipeline.h"

/* Ends the replay before a profiler that was told its duration stops by itself. */
#define WHOLE_SECONDS_MARGIN_NS (50 * NS_PER_MS)

/* A window of fewer requests says too little, and is extended towards this many. */
enum { FEWEST_WINDOW_REQUESTS = 300 };
#define LONGEST_EXTENSION_NS NS_PER_SECOND

/* The builds that run at the same time: both, or one in an exclusive round. */
struct round_part {
    const struct round_spec *spec;
    struct budget *budget;
    size_t parts_in_round;
    bool is_second;
    int64_t start_ns;
    struct instance instances[SIDE_COUNT];
    struct round_result *results[SIDE_COUNT];
    size_t count;
    bool has_started;
    /* The first part of a round sets these, and a second repeats them. */
    size_t first_pass_requests;
    size_t warmup_requests; /* with those */
    size_t window_requests;
    int64_t window_ns;
};

static void plan_windows(struct round_part *part)
{
    const struct budget *budget = part->budget;
    int64_t parts = (int64_t)part->parts_in_round;
    int64_t now_ns = clock_now_ns();
    int64_t overhead_ns = (now_ns - part->start_ns + budget->stopping_ns) * parts;

    part->window_ns =
        budget_measuring_ns(budget, overhead_ns, now_ns) / parts / (int64_t)budget->windows;
    if (part->spec->routes)
        part->window_ns = llround((double)part->window_ns * (1 - part->spec->routes->share));
    if (budget->whole_seconds)
        part->window_ns = MAX_OF(part->window_ns / NS_PER_SECOND, 1) * NS_PER_SECOND;
}

static int play_set_requests(struct round_part *part, struct turns *turns, struct error *err)
{
    size_t wanted = part->budget->window_requests;
    int64_t start_ns = clock_now_ns();

    do {
        size_t requests = MIN_OF(turns->turn_requests, wanted - part->window_requests);

        if (turns_play(turns, requests, 0, part->results, err) < 0)
            return -1;
        part->window_requests += requests;
    } while (part->window_requests < wanted &&
             clock_now_ns() - start_ns < part->budget->window_limit_ns);
    return 0;
}

/*
 * With writes, every round starts from the first request, so what one window does not reach is
 * never measured. It goes on through the whole capture, as long as enough rounds still fit.
 */
static int complete_capture(struct round_part *part, struct turns *turns, size_t first,
                            int64_t start_ns, struct error *err)
{
    const struct request_list *request_list = part->spec->context->workload->request_list;
    const struct budget *budget = part->budget;
    int64_t limit_ns = budget->budget_ns / (BUDGET_LEAST_ROUNDS - 1) /
                       (int64_t)(part->parts_in_round * budget->windows);

    if (!part->spec->has_state || !request_list)
        return 0;
    while ((turns->position - first) * budget->windows < request_list_length(request_list) &&
           clock_now_ns() - start_ns < limit_ns)
        if (turns_play(turns, turns->turn_requests, 0, part->results, err) < 0)
            return -1;
    return 0;
}

/* The round's first window runs by the clock, and sets the requests for the others. */
static int play_first_window(struct round_part *part, struct turns *turns, struct error *err)
{
    if (part->budget->window_requests)
        return play_set_requests(part, turns, err);

    bool is_timed = part->budget->whole_seconds;
    bool may_extend = !is_timed && part->spec->context->workload->driver->interleaves_requests;
    int64_t start_ns = clock_now_ns();
    int64_t latest_ns = start_ns + (may_extend ? LONGEST_EXTENSION_NS : 0);
    size_t first = turns->position;
    int status = turns_play(turns, 0, part->window_ns - (is_timed ? WHOLE_SECONDS_MARGIN_NS : 0),
                            part->results, err);

    while (status == 0 && turns->position - first < FEWEST_WINDOW_REQUESTS &&
           clock_now_ns() < latest_ns)
        status = turns_play(turns, turns->turn_requests, 0, part->results, err);
    if (status == 0 && may_extend)
        status = complete_capture(part, turns, first, start_ns, err);
    part->window_requests = turns->position - first;
    return status;
}

static int end_windows(struct round_part *part, struct error *err)
{
    for (size_t i = 0; i < part->count; i++)
        if (instance_end_window(&part->instances[i], err) < 0)
            return -1;
    return 0;
}

static int record_window(struct round_part *part, struct turns *turns, struct error *err)
{
    for (size_t i = 0; i < part->count; i++)
        if (instance_begin_window(&part->instances[i], part->window_ns, err) < 0)
            return -1;

    int status = part->window_requests
                     ? turns_play(turns, part->window_requests, 0, part->results, err)
                     : play_first_window(part, turns, err);

    return status < 0 ? -1 : end_windows(part, err);
}

/*
 * With the same warm-up in every round, a garbage collector would be at the same point of its cycle
 * whenever a window opens, and a change that only shifts the cycle would look like a lasting cost.
 * So each round warms up for longer, by up to a quarter of a window. Multiples of the golden ratio
 * spread those amounts evenly, however few rounds there are.
 */
static size_t extra_warmup_requests(const struct round_part *part)
{
    const double golden_ratio = 1.618033988749895;
    double fraction = fmod(golden_ratio * part->spec->context->round, 1);

    return (size_t)(fraction * (double)part->budget->last_window_requests / 4);
}

static int warm_up(struct round_part *part, struct turns *turns, struct error *err)
{
    struct budget *budget = part->budget;

    if (!part->is_second)
        part->first_pass_requests = first_pass_within(turns, &budget->warmup);
    if (first_pass_play(turns, part->first_pass_requests, part->results, err) < 0)
        return -1;
    if (part->is_second)
        return warmup_repeat(turns, part->warmup_requests - part->first_pass_requests, err);

    size_t requests =
        budget->warmup.requests + extra_warmup_requests(part) - part->first_pass_requests;

    if ((budget->warmup.is_known ? warmup_repeat(turns, requests, err)
                                 : warmup_find(turns, &budget->warmup, err)) < 0)
        return -1;
    if (budget->rounds_done == 0 && turns_check_sampled_processes(turns, err) < 0)
        return -1;
    part->warmup_requests = turns->position - budget->position;
    plan_windows(part);
    return 0;
}

static int record_routes(struct round_part *part, const struct turns *turns, struct error *err)
{
    const struct round_spec *spec = part->spec;
    struct route_stage stage = {
        .turns = *turns,
        .mixed = part->results,
        .first_side =
            part->instances->spec == spec->services[SIDE_BASELINE] ? SIDE_BASELINE : SIDE_CANDIDATE,
        .is_repeat = part->is_second,
        .whole_seconds = part->budget->whole_seconds,
        .mixed_ns = part->window_ns,
    };

    return spec->routes && spec->routes->count ? route_windows_play(spec->routes, &stage, err) : 0;
}

static int drive_services(struct round_part *part, struct turns *turns, struct error *err)
{
    if (warm_up(part, turns, err) < 0)
        return -1;
    for (size_t window = 0; window < part->budget->windows; window++)
        if (record_window(part, turns, err) < 0)
            return -1;
    if (record_routes(part, turns, err) < 0)
        return -1;
    if (part->budget->rounds_done > 0)
        return 0;
    for (size_t i = 0; i < part->count; i++)
        instance_list_files(&part->instances[i], part->results[i]);
    /* This check comes last, since it may send requests that the first part's build never got. */
    return part->is_second ? turns_check_sampled_processes(turns, err) : 0;
}

/* Each command's window opens when it is launched. */
static int run_commands(struct round_part *part, struct turns *turns, struct error *err)
{
    part->window_requests = 1;
    if (turns_play(turns, 1, 0, part->results, err) < 0)
        return -1;
    return end_windows(part, err);
}

static int await_ready(void *context, size_t index, struct error *err)
{
    return instance_await_ready(&((struct round_part *)context)->instances[index], err);
}

static int play_workload(struct round_part *part, struct error *err)
{
    const struct workload *workload = part->spec->context->workload;
    struct turns turns = {
        .instances = part->instances,
        .count = part->count,
        .turn_requests = part->budget->turn_requests,
        .position = part->budget->position,
    };

    /* Both are watched at once, or the quicker would seem to start as slowly as the other. */
    if (pipeline_run_tasks(part->count, await_ready, part, err) < 0)
        return -1;
    part->has_started = true;
    for (size_t i = 0; i < part->count; i++) {
        part->results[i]->startup = part->instances[i].startup;
        part->results[i]->response_log = response_log_new(workload->request_list);
        if (instance_connect(&part->instances[i], err) < 0)
            return -1;
    }
    return workload->driver->has_service ? drive_services(part, &turns, err)
                                         : run_commands(part, &turns, err);
}

/* The sides start in order from `first_side`, which alternates between rounds. */
static int run_part(struct round_part *part, size_t first_side,
                    struct round_result results[SIDE_COUNT], struct error *err)
{
    const struct round_spec *spec = part->spec;
    int status = 0;

    part->start_ns = clock_now_ns();
    for (size_t i = 0; i < part->count && status == 0; i++) {
        size_t side = (first_side + i) % SIDE_COUNT;

        part->results[i] = &results[side];
        status = instance_prepare(&part->instances[i], spec->context, spec->services[side],
                                  &spec->record, err);
    }
    for (size_t i = 0; i < part->count && status == 0; i++)
        status = instance_launch(&part->instances[i], err);
    if (status == 0)
        status = play_workload(part, err);

    int64_t stop_ns = clock_now_ns();
    bool stays_idle = status == 0 && part->count == SIDE_COUNT &&
                      idle_pair_wants(spec->context->idle_pair, part->instances);

    for (size_t i = 0; i < part->count && status == 0; i++) {
        part->instances[i].outlives_round = stays_idle;
        status = instance_finish(&part->instances[i], part->results[i], err);
    }
    if (status == 0 && stays_idle)
        idle_pair_keep(spec->context->idle_pair, &part->instances[first_side],
                       &part->instances[!first_side]);
    else if (status == 0)
        idle_pair_read(spec->context->idle_pair);
    for (size_t i = 0; i < part->count; i++)
        instance_release(&part->instances[i]);
    part->budget->stopping_ns = clock_now_ns() - stop_ns;
    return status;
}

int round_run(const struct round_spec *spec, struct budget *budget,
              struct round_result results[SIDE_COUNT], struct error *err)
{
    bool is_paired = spec->services[SIDE_BASELINE] != NULL;
    enum side first_side =
        is_paired && budget->rounds_done % 2 == 0 ? SIDE_BASELINE : SIDE_CANDIDATE;
    struct round_part part = {
        .spec = spec,
        .budget = budget,
        .parts_in_round = is_paired && spec->is_exclusive ? SIDE_COUNT : 1,
        .count = is_paired && !spec->is_exclusive ? SIDE_COUNT : 1,
    };

    spec->context->round++;
    for (size_t i = 0; i < part.parts_in_round; i++) {
        part.is_second = i > 0;
        while (run_part(&part, first_side + i, results, err) < 0) {
            if (part.has_started || !idle_pair_give_way(spec->context->idle_pair, err))
                return -1;
            *err = (struct error){0};
        }
    }
    budget->rounds_done++;
    /* Successive rounds work their way through a long capture. */
    if (!spec->has_state)
        budget->position += part.window_requests * budget->windows;
    /* A service that was already running stays warm. */
    if (!spec->services[SIDE_CANDIDATE]->run)
        budget->warmup.requests = 0;
    else
        budget->last_window_requests = part.window_requests;
    return 0;
}
