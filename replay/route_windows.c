#include "replay/route_windows.h"

#include <math.h>
#include <stdlib.h>

#include "record/runtime/runtime.h"
#include "replay/budget.h"
#include "util/clock.h"

/* A function with a twentieth of the route is missing from so many samples once in 20,000 times. */
#define ROUGH_PROFILE_SAMPLES 200
#define SHORTEST_ROUTE_NS (30 * NS_PER_MS)
/* Ends the replay before a profiler that was told its duration stops by itself. */
#define TIMED_WINDOW_PART 0.9
/* Of a route's time. The mix has hardly run a rare route, which matters most to a JIT. */
#define WARMUP_PART 0.15
#define JIT_WARMUP_PART 0.4

void route_windows_add(struct route_windows *windows, const struct request_list *list,
                       uint32_t route)
{
    struct route_window *window = ARRAY_PUSH(windows->items, windows->count, windows->capacity);

    *window = (struct route_window){0};
    route_requests_init(&window->requests, list, route);
}

void route_windows_release(struct route_windows *windows)
{
    for (size_t i = 0; i < windows->count; i++) {
        route_requests_release(&windows->items[i].requests);
        for (int side = 0; side < SIDE_COUNT; side++)
            round_result_release(&windows->items[i].results[side]);
    }
    free(windows->items);
    *windows = (struct route_windows){0};
}

/*
 * For one route, with its warm-up and for all instances together. Half of a limit is left for
 * starting and stopping the profilers.
 */
static int64_t planned_ns(const struct route_windows *windows, const struct route_stage *stage)
{
    const struct instance *instance = stage->turns.instances;
    int64_t rate_hz =
        MIN_OF(instance->record.rate_hz, recorder_sampler(instance->recorder)->highest_rate_hz);
    int64_t rough_ns = NS_PER_SECOND * ROUGH_PROFILE_SAMPLES * SIDE_COUNT / MAX_OF(rate_hz, 1);
    double all_ns = (double)stage->mixed_ns * windows->share / (1 - windows->share);
    int64_t each_ns = windows->share > 0
                          ? (int64_t)all_ns / (int64_t)windows->count
                          : MIN_OF(rough_ns, windows->limit_ns / (int64_t)(2 * windows->count));

    return MAX_OF(each_ns, SHORTEST_ROUTE_NS);
}

/* Batches double, and the last one shows how many requests make a turn. */
static int warm_up(struct route_window *window, struct turns *turns, int64_t duration_ns,
                   struct error *err)
{
    const struct workload *workload = turns->instances->context->workload;
    int64_t end_ns = clock_now_ns() + duration_ns;
    double request_ns = 0;

    do {
        size_t requests = window->warmup_requests / 2 + 1;
        int64_t start_ns = clock_now_ns();

        turns->turn_requests = requests;
        if (turns_play(turns, requests, 0, NULL, err) < 0)
            return -1;
        window->warmup_requests += requests;
        request_ns = (double)(clock_now_ns() - start_ns) / (double)(requests * turns->count);
    } while (clock_now_ns() < end_ns);
    window->turn_requests =
        budget_turn_requests(request_ns, (size_t)workload->http_client.connections);
    /* Slow requests get shorter turns than would keep every connection busy. */
    window->turn_requests = MIN_OF(window->turn_requests, window->warmup_requests);
    return 0;
}

static size_t count_own_requests(const struct route_window *window, const struct response_log *log)
{
    size_t count = 0;

    for (size_t i = 0; i < log->count; i++)
        count +=
            log->request_list->entries[log->responses[i].entry].route == window->requests.route;
    return count;
}

static int record(struct route_window *window, const struct route_stage *stage, struct turns *turns,
                  int64_t window_ns, struct error *err)
{
    struct round_result *results[SIDE_COUNT] = {0};
    size_t first = turns->position;

    if (stage->whole_seconds)
        window_ns = MAX_OF(window_ns / NS_PER_SECOND, 1) * NS_PER_SECOND;
    for (size_t i = 0; i < turns->count; i++) {
        results[i] = &window->results[(stage->first_side + i) % SIDE_COUNT];
        results[i]->response_log =
            response_log_new(turns->instances->context->workload->request_list);
        if (instance_begin_window(&turns->instances[i], window_ns, err) < 0)
            return -1;
    }
    if (stage->whole_seconds)
        window_ns = (int64_t)(TIMED_WINDOW_PART * (double)window_ns);
    if (turns_play(turns, window->window_requests, window_ns, results, err) < 0)
        return -1;
    window->window_requests = turns->position - first;
    for (size_t i = 0; i < turns->count; i++) {
        if (instance_end_window(&turns->instances[i], err) < 0 ||
            recorder_finish(turns->instances[i].recorder, &results[i]->windows, err) < 0)
            return -1;
        results[i]->windows.items[0]->origin.requests =
            (double)count_own_requests(window, results[i]->response_log);
    }
    return 0;
}

static void select_requests(const struct turns *turns, const struct route_requests *requests)
{
    for (size_t i = 0; i < turns->count; i++)
        turns->instances[i].context->workload->driver->select(turns->instances[i].client, requests);
}

static int play_window(struct route_window *window, const struct route_stage *stage,
                       int64_t duration_ns, struct error *err)
{
    const double golden_ratio = 1.618033988749895;
    struct turns turns = stage->turns;
    const struct runtime *runtime = turns.instances->record.runtime;
    double warmup_part = runtime && runtime->sampler ? JIT_WARMUP_PART : WARMUP_PART;
    int64_t warmup_ns = (int64_t)(warmup_part * (double)duration_ns);

    /* Each round starts elsewhere, so that the rounds cover more of the route's requests. */
    turns.position = (size_t)(fmod(golden_ratio * turns.instances->context->round, 1) *
                              (double)window->requests.count);
    turns.turn_requests = window->turn_requests;
    if ((stage->is_repeat ? turns_play(&turns, window->warmup_requests, 0, NULL, err)
                          : warm_up(window, &turns, warmup_ns, err)) < 0)
        return -1;
    turns.turn_requests = window->turn_requests;
    return record(window, stage, &turns, duration_ns - warmup_ns, err);
}

int route_windows_play(struct route_windows *windows, const struct route_stage *stage,
                       struct error *err)
{
    const struct request_list *list = stage->turns.instances->context->workload->request_list;
    int64_t end_ns = windows->share > 0 ? INT64_MAX : clock_now_ns() + windows->limit_ns;
    int status = 0;

    /* From here on, each profile that a recorder hands over is a route's. */
    for (size_t i = 0; i < stage->turns.count; i++)
        if (recorder_finish(stage->turns.instances[i].recorder, &stage->mixed[i]->windows, err) < 0)
            return -1;
    for (size_t i = 0; i < windows->count && status == 0; i++) {
        struct route_window *window = &windows->items[i];
        int64_t start_ns = clock_now_ns();

        if (stage->is_repeat ? window->window_requests == 0 : start_ns > end_ns)
            break;
        select_requests(&stage->turns, &window->requests);
        status = play_window(window, stage, planned_ns(windows, stage), err);
        window->elapsed_ns += clock_now_ns() - start_ns;
        if (status < 0)
            error_record_attempt(err, "with %s alone",
                                 request_list_route_name(list, window->requests.route));
    }
    select_requests(&stage->turns, NULL);
    windows->has_failed = status < 0;
    return status;
}

static bool has_mostly_failed(const struct response_log *log)
{
    size_t failures = 0;

    for (size_t i = 0; i < log->count; i++)
        failures += response_has_failed(log, &log->responses[i]);
    return 2 * failures > log->count;
}

bool route_window_is_usable(const struct route_window *window, const struct workload *workload)
{
    AUTO_STRLIST warnings = {0};
    struct error unequal;

    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct round_result *result = &window->results[side];

        if (result->windows.count == 0 || result->windows.items[0]->origin.requests == 0 ||
            result->windows.items[0]->sample_count == 0 || has_mostly_failed(result->response_log))
            return false;
    }
    return workload_check_work(workload, window->results[SIDE_BASELINE].response_log,
                               window->results[SIDE_CANDIDATE].response_log, &warnings,
                               &unequal) == 0;
}

double route_window_cpu_ns(const struct route_window *window, enum side side)
{
    const struct profile *profile = window->results[side].windows.items[0];
    int type = profile_find_type(profile, "cpu");

    return type < 0 ? (double)NAN : profile_total(profile, (size_t)type) / profile->origin.requests;
}
