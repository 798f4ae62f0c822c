#include "replay/budget.h"

#include <math.h>

#include "util/clock.h"

/* Short enough that the machine's drift falls on both builds alike. */
#define TURN_NS (4 * NS_PER_MS)
#define SHORTEST_MEASURING_NS (100 * NS_PER_MS)
/* Counting noise in a function with 0.2% of these is 5%; less would be lost in other noise. */
#define WANTED_SAMPLES 200e3
/* A sample costs about 13 µs: 13% of the service's time at the top rate, on both sides alike. */
enum { LOWEST_RATE_HZ = 499, HIGHEST_RATE_HZ = 9999 };
/* The top rate adds about half to the total's noise, and a short run needs all its precision to
 * pass. */
#define SHORT_BUDGET_NS (20 * NS_PER_SECOND)
/* Each round is a degree of freedom, and up to ten they are worth half of the budget. */
enum { PREFERRED_ROUNDS = 10 };
/* Beyond this, a window's noise is small beside the difference between two JVMs. */
#define AMPLE_MEASURING_NS (4 * NS_PER_SECOND)
/* Only a plain command of a few milliseconds gets this far. */
enum { MOST_ROUNDS = 500 };
/* To get the least number of rounds, the budget may be overrun by this much, or doubled. */
#define OVERRUN_NS (15 * NS_PER_SECOND)

size_t budget_turn_requests(double request_ns, size_t connections)
{
    size_t fitting = (size_t)((double)TURN_NS / MAX_OF(request_ns, (double)NS_PER_US));

    return MAX_OF(fitting, 2 * connections);
}

int64_t budget_rate_hz(int64_t budget_ns, double busy_cores)
{
    double side_cpu_seconds = clock_seconds(budget_ns) / 2 * MAX_OF(busy_cores, 0.001);
    double highest = budget_ns < SHORT_BUDGET_NS ? HIGHEST_RATE_HZ / 2.0 : HIGHEST_RATE_HZ;
    double rate = CLAMP(WANTED_SAMPLES / side_cpu_seconds, LOWEST_RATE_HZ, highest);

    /* Off the round numbers, so that it cannot lock step with a timer in the service. */
    return llround(rate / 100) * 100 - 1;
}

int64_t budget_lower_rate_hz(int64_t rate_hz)
{
    return MAX_OF(rate_hz / 2, MIN_OF(rate_hz, LOWEST_RATE_HZ));
}

static int64_t shortest_measuring_ns(int64_t overhead_ns)
{
    return MAX_OF(SHORTEST_MEASURING_NS, overhead_ns / 4);
}

static int64_t planned_rounds(const struct budget *budget, int64_t overhead_ns)
{
    int64_t affordable = budget->budget_ns / MAX_OF(overhead_ns, NS_PER_MS);
    int64_t rounds = MAX_OF(MIN_OF(affordable / 2, PREFERRED_ROUNDS), affordable / 4);
    int64_t ample_ns = MAX_OF(AMPLE_MEASURING_NS, shortest_measuring_ns(overhead_ns));

    if (budget->varies_by_start)
        rounds = MAX_OF(rounds, budget->budget_ns / (overhead_ns + ample_ns));
    return CLAMP(rounds, BUDGET_LEAST_ROUNDS, (int64_t)budget->most_rounds);
}

int64_t budget_measuring_ns(const struct budget *budget, int64_t overhead_ns, int64_t now_ns)
{
    int64_t still_needed = MAX_OF(BUDGET_LEAST_ROUNDS - (int64_t)budget->rounds_done, 1);
    int64_t planned_ns = budget->budget_ns / planned_rounds(budget, overhead_ns);
    int64_t possible_ns = (budget->deadline_ns - now_ns + overhead_ns) / still_needed;
    /* A last round that is cut short would be noisier than the others, so it overruns instead. */
    int64_t round_ns = still_needed > 1 ? MIN_OF(planned_ns, possible_ns) : planned_ns;

    return MAX_OF(round_ns - overhead_ns, shortest_measuring_ns(overhead_ns));
}

bool budget_has_room(const struct budget *budget, int64_t last_round_ns, int64_t now_ns)
{
    int64_t left_ns = budget->deadline_ns - now_ns;

    if (budget->rounds_done < BUDGET_LEAST_ROUNDS)
        return budget->rounds_done < 2 || !budget->is_strict ||
               last_round_ns < left_ns + MAX_OF(budget->budget_ns, OVERRUN_NS);
    return left_ns > last_round_ns / 2 && budget->rounds_done < MOST_ROUNDS;
}
