#include "replay/warmup.h"

#include "profile/dataset.h"
#include "util/clock.h"
#include "util/pipeline.h"

/* One block's cost varies by about this much on a shared machine. */
#define FLAT_WITHIN 0.1
/* Heavier requests than the ones that `least_requests` was measured with warm a JIT sooner. */
#define LIGHT_REQUEST_NS (500 * NS_PER_US)
/* A run of a load generator is taken to consist of requests of this cost. */
#define GENERATED_REQUEST_NS (100 * NS_PER_US)
/* The sides wait for each other after so many turns' requests, so that a failure ends both soon. */
enum { BATCH_TURNS = 64 };
/* The profiler is primed a sixteenth into the warm-up, before a JIT has optimized much. */
enum { PRIMING_DIVISOR = 16 };
enum { FIRST_BLOCK_TURNS = 4, FALLS_BEYOND_CHANCE = 3 };
/* A service that is still cold at the limit would spoil the run, so its limit is longer. */
enum { COLD_LIMIT_FACTOR = 3 };

struct parallel_batch {
    struct turns *turns;
    size_t requests;
};

static int play_side(void *context, size_t side, struct error *err)
{
    const struct parallel_batch *shared = context;
    struct instance *instance = &shared->turns->instances[side];
    struct load_batch batch = {.first = shared->turns->position, .count = shared->requests};
    int status = instance_begin_batch(instance, &batch, err);

    while (status == 0 && !batch.is_done)
        status = instance_play(instance, &batch, err);
    return status;
}

/* Nothing is compared yet, so the sides need not take turns. */
static int play_side_by_side(struct turns *turns, size_t requests, struct error *err)
{
    while (requests > 0) {
        struct parallel_batch batch = {turns, MIN_OF(requests, BATCH_TURNS * turns->turn_requests)};

        if (pipeline_run_tasks(turns->count, play_side, &batch, err) < 0)
            return -1;
        turns->position += batch.requests;
        requests -= batch.requests;
    }
    return 0;
}

static int prime_profilers(struct turns *turns, struct error *err)
{
    for (size_t i = 0; i < turns->count; i++)
        if (instance_prime_profiler(&turns->instances[i], err) < 0)
            return -1;
    return 0;
}

int warmup_repeat(struct turns *turns, size_t requests, struct error *err)
{
    size_t early = requests / PRIMING_DIVISOR;
    struct pinning_search search;

    if (requests == 0)
        return 0;
    if (play_side_by_side(turns, early, err) < 0 || prime_profilers(turns, err) < 0)
        return -1;
    pinning_search_start(&search, turns->instances, turns->count);

    int status = play_side_by_side(turns, requests - early, err);

    turns->pinning = pinning_search_finish(&search);
    return status;
}

/* Gives each instance's CPU per request over the block. */
static int play_block(struct turns *turns, size_t requests, double costs_ns[SIDE_COUNT],
                      struct error *err)
{
    int64_t before_ns[SIDE_COUNT] = {0};

    for (size_t i = 0; i < turns->count; i++)
        before_ns[i] = service_cpu_ns(turns->instances[i].service);
    if (play_side_by_side(turns, requests, err) < 0)
        return -1;
    for (size_t i = 0; i < turns->count; i++)
        costs_ns[i] =
            (double)(service_cpu_ns(turns->instances[i].service) - before_ns[i]) / (double)requests;
    return 0;
}

/* What the blocks so far say of the side that is furthest from warm. */
struct warmup_state {
    double light_request_ns;
    double costs_ns[SIDE_COUNT];
    size_t needed_requests;
    size_t falls; /* blocks in a row that were cheaper than the one before */
};

static void note_block(struct warmup_state *state, const double *costs_ns, size_t count,
                       int64_t least_requests)
{
    bool fell = false;

    state->needed_requests = 0;
    for (size_t i = 0; i < count; i++) {
        size_t needed =
            (size_t)((double)least_requests / MAX_OF(costs_ns[i] / state->light_request_ns, 1));

        state->needed_requests = MAX_OF(state->needed_requests, needed);
        fell |= costs_ns[i] < (1 - FLAT_WITHIN) * state->costs_ns[i];
        state->costs_ns[i] = costs_ns[i];
    }
    state->falls = fell ? state->falls + 1 : 0;
}

static bool is_cold(const struct warmup_state *state, size_t played)
{
    return played < state->needed_requests || state->falls >= FALLS_BEYOND_CHANCE;
}

/* Each block is half as long as all before it, so that a slow decline cannot pass for a plateau. */
static int play_until_flat(struct turns *turns, struct warmup *warmup, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    bool has_requests = turns->instances->context->workload->driver->interleaves_requests;
    size_t first_block = has_requests ? FIRST_BLOCK_TURNS * turns->turn_requests : 1;
    struct warmup_state state = {.light_request_ns =
                                     has_requests ? LIGHT_REQUEST_NS : GENERATED_REQUEST_NS};
    size_t played = 0;
    size_t block = 0;
    bool is_primed = false;

    for (bool goes_on = true; goes_on;) {
        double costs_ns[SIDE_COUNT] = {0};

        block = MAX_OF(played / 2, first_block);
        if (play_block(turns, block, costs_ns, err) < 0)
            return -1;
        played += block;
        note_block(&state, costs_ns, turns->count, warmup->least_requests);
        if (!is_primed && (warmup->cut_ns || played >= state.needed_requests / PRIMING_DIVISOR)) {
            if (prime_profilers(turns, err) < 0)
                return -1;
            is_primed = true;
        }

        int64_t elapsed_ns = clock_now_ns() - start_ns;

        if (is_cold(&state, played))
            goes_on = elapsed_ns < COLD_LIMIT_FACTOR * MAX_OF(warmup->limit_ns, NS_PER_SECOND);
        else
            goes_on = played == block || (state.falls > 0 && elapsed_ns < warmup->limit_ns);
        if (goes_on && warmup->cut_ns && elapsed_ns >= warmup->cut_ns) {
            warmup->is_known = warmup->is_flat = warmup->is_cut = true;
            warmup->requests = played;
            return 0;
        }
    }
    warmup->is_cut = false;
    warmup->is_known = true;
    warmup->is_flat = !is_cold(&state, played);
    /* A last block that was no cheaper only showed the plateau, so later rounds skip it. */
    warmup->requests =
        state.falls ? played : MAX_OF(played - block, MIN_OF(played, state.needed_requests));
    return 0;
}

int warmup_find(struct turns *turns, struct warmup *warmup, struct error *err)
{
    struct pinning_search search;

    pinning_search_start(&search, turns->instances, turns->count);

    int status = play_until_flat(turns, warmup, err);

    turns->pinning = pinning_search_finish(&search);
    return status;
}
