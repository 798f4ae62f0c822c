#include "replay/turns.h"

#include "profile/dataset.h"
#include "util/clock.h"

/* One block's cost varies by about this much on a shared machine. */
#define FLAT_WITHIN 0.1
/* Heavier requests than the ones that `least_requests` was measured with warm a JIT sooner. */
#define LIGHT_REQUEST_NS (500 * NS_PER_US)
#define GLANCE_NS (100 * NS_PER_MS)
#define CHEAPEST_REQUEST_NS (2 * NS_PER_US)
enum { WARMING_TURNS = 8 };
enum { GLANCES = 3, FIRST_BLOCK_TURNS = 4, PATIENCE_FOR_THE_LEAST = 3, FALLS_BEYOND_CHANCE = 3 };

static int take_turn(struct turns *turns, size_t requests, struct outcome *const *outcomes,
                     struct error *err)
{
    /* A B, B A: whoever goes second finds other caches, so that alternates too. */
    for (size_t i = 0; i < turns->count; i++) {
        size_t who = (turns->taken + i) % turns->count;

        if (entrant_play(&turns->entrants[who], turns->position, requests,
                         outcomes ? outcomes[who]->tally : NULL, err) < 0)
            return -1;
        if (outcomes)
            outcomes[who]->requests += requests;
    }
    turns->taken++;
    turns->position += requests;
    return 0;
}

int turns_play(struct turns *turns, size_t requests, int64_t duration_ns,
               struct outcome *const *outcomes, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + duration_ns;
    size_t end = requests ? turns->position + requests : SIZE_MAX;

    do {
        if (take_turn(turns, MIN_OF(turns->turn_requests, end - turns->position), outcomes, err) <
            0)
            return -1;
    } while (requests ? turns->position < end : clock_now_ns() < deadline_ns);
    return 0;
}

/* Gives each entrant's CPU per request over the block. */
static int play_block(struct turns *turns, size_t requests, double costs_ns[SIDE_COUNT],
                      struct error *err)
{
    int64_t before_ns[SIDE_COUNT] = {0};

    for (size_t i = 0; i < turns->count; i++)
        before_ns[i] = service_cpu_ns(turns->entrants[i].service);
    if (turns_play(turns, requests, 0, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < turns->count; i++)
        costs_ns[i] =
            (double)(service_cpu_ns(turns->entrants[i].service) - before_ns[i]) / (double)requests;
    return 0;
}

/* What the blocks so far say of the side that is furthest from warm. */
struct warmth {
    double costs_ns[SIDE_COUNT];
    size_t needed_requests;
    size_t falls; /* blocks in a row that were cheaper than the one before */
};

static void note_block(struct warmth *warmth, const double *costs_ns, size_t count,
                       int64_t least_requests)
{
    bool fell = false;

    warmth->needed_requests = 0;
    for (size_t i = 0; i < count; i++) {
        size_t needed =
            (size_t)((double)least_requests / MAX_OF(costs_ns[i] / (double)LIGHT_REQUEST_NS, 1));

        warmth->needed_requests = MAX_OF(warmth->needed_requests, needed);
        fell |= costs_ns[i] < (1 - FLAT_WITHIN) * warmth->costs_ns[i];
        warmth->costs_ns[i] = costs_ns[i];
    }
    warmth->falls = fell ? warmth->falls + 1 : 0;
}

/* Each block is half as long as all before it, so that a slow decline cannot pass for a plateau. */
static int find_warmup(struct turns *turns, struct warmup *warmup, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    struct warmth warmth = {0};
    size_t played = 0;
    size_t block = 0;

    for (bool goes_on = true; goes_on;) {
        double costs_ns[SIDE_COUNT] = {0};

        block = MAX_OF(played / 2, FIRST_BLOCK_TURNS * turns->turn_requests);
        if (play_block(turns, block, costs_ns, err) < 0)
            return -1;
        played += block;
        note_block(&warmth, costs_ns, turns->count, warmup->least_requests);

        int64_t elapsed_ns = clock_now_ns() - start_ns;

        if (played < warmth.needed_requests)
            goes_on = elapsed_ns < PATIENCE_FOR_THE_LEAST * MAX_OF(warmup->limit_ns, NS_PER_SECOND);
        else
            goes_on = played == block || (warmth.falls > 0 && elapsed_ns < warmup->limit_ns);
    }
    warmup->is_known = true;
    warmup->is_flat = played >= warmth.needed_requests && warmth.falls < FALLS_BEYOND_CHANCE;
    /* A last block that was no cheaper only proved the point; later rounds do without it. */
    warmup->requests =
        warmth.falls ? played : MAX_OF(played - block, MIN_OF(played, warmth.needed_requests));
    return 0;
}

int turns_warm_up(struct turns *turns, struct warmup *warmup, struct error *err)
{
    if (!warmup->is_known)
        return find_warmup(turns, warmup, err);

    /* Nothing is compared yet, and long turns keep the connections busier. */
    size_t end = turns->position + warmup->requests;
    size_t turn_requests = WARMING_TURNS * turns->turn_requests;

    while (turns->position < end)
        if (take_turn(turns, MIN_OF(turn_requests, end - turns->position), NULL, err) < 0)
            return -1;
    return 0;
}

/* Whether the entrant's processes use more CPU under requests than they do when left alone. */
static int glance_at_work(struct turns *turns, const struct entrant *entrant, bool *does_work,
                          struct error *err)
{
    size_t first = turns->position;
    int64_t start_cpu_ns = service_cpu_ns(entrant->service);

    if (clock_sleep(GLANCE_NS, err) < 0)
        return -1;

    int64_t rested_cpu_ns = service_cpu_ns(entrant->service);
    int64_t start_ns = clock_now_ns();

    if (turns_play(turns, 0, GLANCE_NS, NULL, err) < 0)
        return -1;

    double idle_ns = (double)(rested_cpu_ns - start_cpu_ns) * (double)(clock_now_ns() - start_ns) /
                     (double)GLANCE_NS;
    double extra_ns = (double)(service_cpu_ns(entrant->service) - rested_cpu_ns) -
                      (1 + 2 * FLAT_WITHIN) * idle_ns;

    *does_work = extra_ns > (double)(turns->position - first) * (double)CHEAPEST_REQUEST_NS;
    return 0;
}

static int check_sampled_processes(struct turns *turns, const struct entrant *entrant,
                                   struct error *err)
{
    bool does_work = service_owns_port(entrant->service);

    for (int glance = 0; glance < GLANCES && !does_work; glance++)
        if (glance_at_work(turns, entrant, &does_work, err) < 0)
            return -1;
    if (does_work)
        return 0;
    error_set(err,
              "the %s build's sampled processes do not serve the requests: they use no more CPU "
              "under load than without",
              entrant->recipe->side);
    return error_hint(
        err, "name the process that does the work, not a launcher or a client such as docker");
}

static int check_distinct(const struct turns *turns, struct error *err)
{
    AUTO_PID_LIST first = {0};
    AUTO_PID_LIST second = {0};

    if (turns->count < SIDE_COUNT)
        return 0;
    service_list_processes(turns->entrants[0].service, &first);
    service_list_processes(turns->entrants[1].service, &second);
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
        if (check_sampled_processes(turns, &turns->entrants[i], err) < 0)
            return -1;
    return 0;
}
