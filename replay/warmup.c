#include "replay/warmup.h"

#include "profile/dataset.h"
#include "util/clock.h"
#include "util/pipeline.h"

/* One block's cost varies by about this much on a shared machine. */
#define FLAT_WITHIN 0.1
/* Heavier requests than the ones that `least_requests` was measured with warm a JIT sooner. */
#define LIGHT_REQUEST_NS (500 * NS_PER_US)
/* The sides wait for each other after so many turns' requests, so that a failure ends both soon. */
enum { STRETCH_TURNS = 64 };
/* After this part of the warm-up, a JIT notes what its code meets but has yet to rely on it. */
enum { REHEARSAL_PART = 16 };
enum { FIRST_BLOCK_TURNS = 4, FALLS_BEYOND_CHANCE = 3 };
/* A service that is still cold at the limit would spoil the whole run, so it gets this much more.
 */
enum { PATIENCE_WITH_THE_COLD = 3 };

struct stretch {
    struct turns *turns;
    size_t requests;
};

static int play_side(void *context, size_t who, struct error *err)
{
    const struct stretch *stretch = context;

    return instance_play(&stretch->turns->instances[who], stretch->turns->position,
                         stretch->requests, NULL, err);
}

/* Nothing is compared yet, so the sides need not take turns. */
static int play_side_by_side(struct turns *turns, size_t requests, struct error *err)
{
    while (requests > 0) {
        struct stretch stretch = {turns, MIN_OF(requests, STRETCH_TURNS * turns->turn_requests)};

        if (pipeline_run_tasks(turns->count, play_side, &stretch, err) < 0)
            return -1;
        turns->position += stretch.requests;
        requests -= stretch.requests;
    }
    return 0;
}

static int prime(struct turns *turns, struct error *err)
{
    for (size_t i = 0; i < turns->count; i++)
        if (instance_prime(&turns->instances[i], err) < 0)
            return -1;
    return 0;
}

int warmup_repeat(struct turns *turns, size_t requests, struct error *err)
{
    size_t early = requests / REHEARSAL_PART;

    if (requests == 0)
        return 0;
    if (play_side_by_side(turns, early, err) < 0 || prime(turns, err) < 0)
        return -1;
    return play_side_by_side(turns, requests - early, err);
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

static bool is_cold(const struct warmth *warmth, size_t played)
{
    return played < warmth->needed_requests || warmth->falls >= FALLS_BEYOND_CHANCE;
}

/* Each block is half as long as all before it, so that a slow decline cannot pass for a plateau. */
int warmup_find(struct turns *turns, struct warmup *warmup, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    struct warmth warmth = {0};
    size_t played = 0;
    size_t block = 0;
    bool has_rehearsed = false;

    for (bool goes_on = true; goes_on;) {
        double costs_ns[SIDE_COUNT] = {0};

        block = MAX_OF(played / 2, FIRST_BLOCK_TURNS * turns->turn_requests);
        if (play_block(turns, block, costs_ns, err) < 0)
            return -1;
        played += block;
        note_block(&warmth, costs_ns, turns->count, warmup->least_requests);
        if (!has_rehearsed && played >= warmth.needed_requests / REHEARSAL_PART) {
            if (prime(turns, err) < 0)
                return -1;
            has_rehearsed = true;
        }

        int64_t elapsed_ns = clock_now_ns() - start_ns;

        if (is_cold(&warmth, played))
            goes_on = elapsed_ns < PATIENCE_WITH_THE_COLD * MAX_OF(warmup->limit_ns, NS_PER_SECOND);
        else
            goes_on = played == block || (warmth.falls > 0 && elapsed_ns < warmup->limit_ns);
    }
    warmup->is_known = true;
    warmup->is_flat = !is_cold(&warmth, played);
    /* A last block that was no cheaper only proved the point; later rounds do without it. */
    warmup->requests =
        warmth.falls ? played : MAX_OF(played - block, MIN_OF(played, warmth.needed_requests));
    return 0;
}
