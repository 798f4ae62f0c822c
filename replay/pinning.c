#include "replay/pinning.h"

#include <string.h>

#include "util/procfs.h"

#define MOST_OF_THE_WORK 0.5

void pinning_search_start(struct pinning_search *search, const struct instance *instances,
                          size_t count)
{
    static const char *const all_threads[] = {"*", NULL};

    *search = (struct pinning_search){0};
    /* A service that was already running is not ours to change. */
    if (count < SIDE_COUNT || !instances[0].spec->run || !instances[1].spec->run)
        return;
    search->pair = instances;
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        const struct recorder *recorder = instances[i].recorder;
        AUTO_PID_LIST family = {0};

        service_list_processes(instances[i].service, &family);
        thread_meter_start(&search->uncounted[i],
                           recorder ? recorder_sampler(recorder)->uncounted_threads : NULL,
                           &family);
        thread_meter_start(&search->meters[i], all_threads, &family);
        search->start_cpu_ns[i] = proctree_cpu_ns(&family);
    }
}

/* 0 if no thread did most of the work. */
static pid_t find_main_thread(const struct pinning_search *search, size_t side)
{
    AUTO_PID_LIST family = {0};

    service_list_processes(search->pair[side].service, &family);

    const struct thread_meter *uncounted = &search->uncounted[side];
    struct thread_time busiest = thread_meter_busiest(&search->meters[side], uncounted, &family);
    int64_t used_ns = proctree_cpu_ns(&family) - search->start_cpu_ns[side] -
                      thread_meter_read_ns(uncounted, &family);

    return (double)busiest.run_ns > MOST_OF_THE_WORK * (double)used_ns ? busiest.id : 0;
}

struct pinning pinning_search_finish(struct pinning_search *search)
{
    struct pinning pinning = {0};
    struct procfs_stat stat;

    for (size_t i = 0; search->pair && i < SIDE_COUNT; i++) {
        pinning.threads[i] = find_main_thread(search, i);
        thread_meter_release(&search->meters[i]);
        thread_meter_release(&search->uncounted[i]);
    }
    if (!pinning.threads[0] || !pinning.threads[1] || !procfs_read_stat(&stat, pinning.threads[0]))
        return (struct pinning){0};
    /* The scheduler's own choice keeps clear of busy CPUs, and of other checks on the machine. */
    pinning.cpu = stat.cpu;
    return pinning;
}

size_t pinning_apply(const struct pinning *pinning, struct affinity_change changes[PINNED_THREADS])
{
    cpu_set_t chosen, others;
    size_t count = 0;

    if (!pinning->threads[0])
        return 0;
    CPU_ZERO(&chosen);
    CPU_SET((size_t)pinning->cpu, &chosen);
    memset(&others, 0xFF, sizeof(others));
    CPU_CLR((size_t)pinning->cpu, &others);
    while (count < SIDE_COUNT && affinity_narrow(&changes[count], pinning->threads[count], &chosen))
        count++;
    if (count == SIDE_COUNT && affinity_narrow(&changes[count], 0, &others))
        return PINNED_THREADS;
    affinity_restore(changes, count);
    return 0;
}
