#include "replay/idle_pair.h"

#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* A process may grow, and the runner has other work. */
enum { MEMORY_MARGIN = 2 };
/* Processes that spin would take the cores from the rounds. A shorter burst is a job. */
#define BUSY_SHARE 0.5
#define SHORTEST_SPIN_NS (2 * NS_PER_SECOND)

/* The number that follows `label` in a file; INT64_MAX if there is none, as for "max". */
static int64_t read_amount(const char *path, const char *label, int64_t unit)
{
    AUTO_BUFFER text = {0};
    struct error ignored;
    const char *at =
        file_read(path, &text, &ignored) == 0 ? strstr(buffer_text(&text), label) : NULL;
    int64_t amount = at ? strtoll(at + strlen(label), NULL, 10) : 0;

    return amount > 0 ? amount * unit : INT64_MAX;
}

/* A container's use includes the page cache, so half of its limit is taken to be free. */
static int64_t free_memory_bytes(void)
{
    int64_t machine = read_amount("/proc/meminfo", "MemAvailable:", 1024);
    int64_t unified = read_amount("/sys/fs/cgroup/memory.max", "", 1);
    int64_t legacy = read_amount("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1);
    int64_t container = MIN_OF(unified, legacy) / 2;

    return MIN_OF(machine, container);
}

bool idle_pair_has_room(const struct idle_pair *pair, size_t pairs)
{
    return MEMORY_MARGIN * (int64_t)pairs * pair->resident_bytes <= free_memory_bytes();
}

bool idle_pair_wants(struct idle_pair *pair, const struct instance instances[SIDE_COUNT])
{
    AUTO_PID_LIST family = {0};

    if (!pair || pair->is_kept || pair->obstacle || !text_equal(instances->record.type, "cpu"))
        return false;
    for (int i = 0; i < SIDE_COUNT; i++)
        service_list_processes(instances[i].service, &family);
    pair->resident_bytes = proctree_peak_resident_bytes(&family);
    if (!idle_pair_has_room(pair, 1))
        pair->obstacle = "the machine has no memory to spare for a second pair of processes";
    return !pair->obstacle;
}

void idle_pair_keep(struct idle_pair *pair, struct instance *base, struct instance *candidate)
{
    pair->instances[SIDE_BASELINE] = *base;
    pair->instances[SIDE_CANDIDATE] = *candidate;
    *base = *candidate = (struct instance){0};
    for (int side = 0; side < SIDE_COUNT; side++)
        cpu_meter_start(&pair->meters[side], &pair->instances[side]);
    pair->kept_ns = clock_now_ns();
    pair->is_kept = true;
}

static bool is_spinning(const struct idle_reading *reading)
{
    return reading->idle_ns >= SHORTEST_SPIN_NS &&
           (double)reading->cpu_ns[SIDE_BASELINE] > BUSY_SHARE * (double)reading->idle_ns;
}

void idle_pair_read(struct idle_pair *pair)
{
    if (!pair || !pair->is_kept)
        return;

    int64_t now_ns = clock_now_ns();
    struct idle_reading reading = {now_ns - pair->instances->launch_ns, now_ns - pair->kept_ns};
    struct error ignored;

    for (int side = 0; side < SIDE_COUNT; side++) {
        if (service_check_alive(pair->instances[side].service, &ignored) < 0) {
            idle_pair_stop(pair, "a build ended while it was idle beside another start of itself");
            return;
        }
        reading.cpu_ns[side] = cpu_meter_read_ns(&pair->meters[side], &pair->instances[side]);
    }
    *ARRAY_PUSH(pair->readings, pair->reading_count, pair->reading_capacity) = reading;
    if (is_spinning(&reading))
        idle_pair_stop(pair, "the base is busy without requests");
}

bool idle_pair_give_way(struct idle_pair *pair, const struct error *failure)
{
    if (!pair || !pair->is_kept || pair->reading_count > 0 || failure->kind == ERROR_INTERRUPTED)
        return false;
    idle_pair_stop(pair, "a build does not start beside another start of itself");
    return true;
}

void idle_pair_stop(struct idle_pair *pair, const char *obstacle)
{
    for (int side = 0; side < SIDE_COUNT && pair->is_kept; side++) {
        cpu_meter_release(&pair->meters[side]);
        instance_release(&pair->instances[side]);
    }
    pair->is_kept = false;
    if (!pair->obstacle)
        pair->obstacle = obstacle;
}

void idle_pair_release(struct idle_pair *pair)
{
    idle_pair_stop(pair, NULL);
    free(pair->readings);
    *pair = (struct idle_pair){0};
}
