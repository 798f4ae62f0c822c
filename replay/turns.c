#include "replay/turns.h"

#include "profile/dataset.h"
#include "util/clock.h"

#define PROBE_NS (100 * NS_PER_MS)
#define CHEAPEST_REQUEST_NS (2 * NS_PER_US)
/* An idle process's use of the CPU varies by about this much. */
#define IDLE_VARIATION 0.2
enum { MOST_PROBES = 3 };

/* Plays the same batch to every instance, in alternating turns until all are done. */
static int play_batch(struct turns *turns, size_t requests, struct round_result *const *results,
                      struct error *err)
{
    struct load_batch batches[SIDE_COUNT] = {0};
    size_t playing = turns->count;

    for (size_t i = 0; i < turns->count; i++) {
        batches[i] = (struct load_batch){
            .first = turns->position,
            .count = requests,
            .is_shared = turns->count > 1,
            .response_log = results ? results[i]->response_log : NULL,
            .other = turns->count > 1 ? &batches[!i] : NULL,
        };
        if (instance_begin_batch(&turns->instances[i], &batches[i], err) < 0)
            return -1;
    }
    /* The order is A B, B A, because the side that goes second finds the caches changed. */
    for (size_t turn = turns->batches_played; playing > 0; turn++) {
        size_t i = turn % turns->count;

        if (batches[i].is_done)
            continue;
        batches[i].is_shared = playing > 1;
        if (instance_play(&turns->instances[i], &batches[i], err) < 0)
            return -1;
        playing -= batches[i].is_done;
    }
    for (size_t i = 0; results && i < turns->count; i++)
        results[i]->requests += batches[i].operations;
    turns->batches_played++;
    turns->position += requests;
    return 0;
}

int turns_play(struct turns *turns, size_t requests, int64_t duration_ns,
               struct round_result *const *results, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + duration_ns;
    size_t end = requests ? turns->position + requests : SIZE_MAX;
    struct affinity_change changes[PINNED_THREADS];
    size_t change_count = pinning_apply(&turns->pinning, changes);
    int status;

    do
        status =
            play_batch(turns, MIN_OF(turns->turn_requests, end - turns->position), results, err);
    while (status == 0 && (requests ? turns->position < end : clock_now_ns() < deadline_ns));
    affinity_restore(changes, change_count);
    return status;
}

/* Whether the instance's processes use more CPU under requests than they do when left alone. */
static int probe_cpu_under_load(struct turns *turns, const struct instance *instance,
                                bool *does_work, struct error *err)
{
    size_t first = turns->position;
    int64_t start_cpu_ns = service_cpu_ns(instance->service);

    if (clock_sleep(PROBE_NS, err) < 0)
        return -1;

    int64_t rested_cpu_ns = service_cpu_ns(instance->service);
    int64_t start_ns = clock_now_ns();

    if (turns_play(turns, 0, PROBE_NS, NULL, err) < 0)
        return -1;

    double idle_ns = (double)(rested_cpu_ns - start_cpu_ns) * (double)(clock_now_ns() - start_ns) /
                     (double)PROBE_NS;
    double extra_ns = (double)(service_cpu_ns(instance->service) - rested_cpu_ns) -
                      (1 + IDLE_VARIATION) * idle_ns;

    *does_work = extra_ns > (double)(turns->position - first) * (double)CHEAPEST_REQUEST_NS;
    return 0;
}

static int check_sampled_processes(struct turns *turns, const struct instance *instance,
                                   struct error *err)
{
    bool does_work = service_owns_port(instance->service);

    for (int probe = 0; probe < MOST_PROBES && !does_work; probe++)
        if (probe_cpu_under_load(turns, instance, &does_work, err) < 0)
            return -1;
    if (does_work)
        return 0;
    error_set(err,
              "the %s build's sampled processes do not serve the requests: they use no more CPU "
              "under load than without",
              instance->spec->side);
    return error_hint(
        err, "name the process that does the work, not a launcher or a client such as docker");
}

static int check_distinct(const struct turns *turns, struct error *err)
{
    AUTO_PID_LIST first = {0};
    AUTO_PID_LIST second = {0};

    if (turns->count < SIDE_COUNT)
        return 0;
    service_list_processes(turns->instances[0].service, &first);
    service_list_processes(turns->instances[1].service, &second);
    for (size_t i = 0; i < second.count; i++) {
        if (pid_list_has(&first, second.pids[i])) {
            error_set(err, "process %d is sampled for both builds", second.pids[i]);
            return error_hint(err, "each side needs processes of its own; a 'pid' command can tell "
                                   "them apart by $PORT or $PROFDUEL_SIDE");
        }
    }
    return 0;
}

int turns_check_sampled_processes(struct turns *turns, struct error *err)
{
    if (check_distinct(turns, err) < 0)
        return -1;
    for (size_t i = 0; i < turns->count; i++)
        if (check_sampled_processes(turns, &turns->instances[i], err) < 0)
            return -1;
    return 0;
}
