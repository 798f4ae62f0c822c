#include "replay/generator_pilot.h"

#include "replay/load/time_slice.h"

/* A throttled generator gets one time slice in ten. */
#define THROTTLE_PAUSE_NS (9 * TIME_SLICE_NS)
/* Throttled, a run of fixed length does far less than this share of its work. */
#define LEAST_EQUAL_WORK 0.5
/* Less CPU than this in a run is mostly noise. */
#define LEAST_COMPARABLE_CPU_NS (10 * NS_PER_MS)
/* However short the budget is, a generator may need this long to start on a busy machine. */
#define SHORTEST_LIMIT_NS (5 * NS_PER_SECOND)
enum { THROTTLED_ATTEMPTS = 2 };

struct generator_run {
    int64_t elapsed_ns;
    int64_t service_cpu_ns;
    bool is_counted;
};

static int run_generator(struct instance *instance, int64_t throttled_ns, struct generator_run *run,
                         struct error *err)
{
    struct load_batch batch = {.count = 1};
    int64_t start_cpu_ns = service_cpu_ns(instance->service);
    int64_t start_ns = clock_now_ns();

    if (instance_begin_batch(instance, &batch, err) < 0)
        return -1;
    while (!batch.is_done) {
        batch.is_shared = clock_now_ns() - start_ns < throttled_ns;
        if (instance_play(instance, &batch, err) < 0 ||
            (batch.is_shared && clock_sleep(THROTTLE_PAUSE_NS, err) < 0))
            return -1;
    }
    *run = (struct generator_run){
        .elapsed_ns = clock_now_ns() - start_ns,
        .service_cpu_ns = service_cpu_ns(instance->service) - start_cpu_ns,
        .is_counted = batch.is_counted,
    };
    return 0;
}

/*
 * A generator that runs for a fixed time keeps a slower build busy for just as long, so any change
 * would pass. It shows itself when it is paused for most of a run: the service then does less work
 * than in the runs before and after.
 */
static int check_fixed_work(struct instance *instance, const struct generator_run *first,
                            struct error *err)
{
    for (int attempt = 0; attempt < THROTTLED_ATTEMPTS; attempt++) {
        struct generator_run throttled;
        struct generator_run after;

        if (run_generator(instance, first->elapsed_ns, &throttled, err) < 0)
            return -1;
        if ((double)throttled.service_cpu_ns >= LEAST_EQUAL_WORK * (double)first->service_cpu_ns)
            return 0;
        if (run_generator(instance, 0, &after, err) < 0)
            return -1;
        if (after.service_cpu_ns < LEAST_COMPARABLE_CPU_NS ||
            (double)throttled.service_cpu_ns >= LEAST_EQUAL_WORK * (double)after.service_cpu_ns)
            return 0;
    }
    error_set(err, "the 'load' command runs for a fixed time, so a slower build would just do less "
                   "work and pass");
    return error_hint(err, "give it a number of operations to do, or set 'load_count' to a pattern "
                           "for the count in its output, such as '([0-9]+) jobs done'");
}

int generator_pilot_run(struct instance *instance, int64_t limit_ns, struct pilot_result *pilot,
                        struct error *err)
{
    struct generator_run first;

    limit_ns = MAX_OF(limit_ns, SHORTEST_LIMIT_NS);
    instance->context->command_limit_ns = limit_ns;
    if (run_generator(instance, 0, &first, err) < 0)
        return -1;
    instance->context->command_limit_ns = limit_ns + PILOT_WORST_SLOWDOWN * first.elapsed_ns;
    pilot->turn_requests = 1;
    pilot->busy_cores = (double)first.service_cpu_ns / (double)first.elapsed_ns;
    if (!first.is_counted)
        return check_fixed_work(instance, &first, err);
    pilot->unit = "operation";
    return 0;
}
