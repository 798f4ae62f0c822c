#include "stats/test/sequential.h"

#include <math.h>

#include "stats/model/tuning.h"

bool sequential_is_due(struct sequential *sequential, size_t rounds, double progress)
{
    static const double look_at[INTERIM_LOOKS] = {INTERIM_LOOKS_AT};

    if (sequential->looks == INTERIM_LOOKS || progress < look_at[sequential->looks] ||
        progress > LAST_INTERIM_LOOK || rounds < LEAST_PAIRS ||
        (double)rounds < GROWTH_BETWEEN_LOOKS * (double)sequential->last_rounds)
        return false;
    sequential->looks++;
    sequential->last_rounds = rounds;
    return true;
}

double sequential_extension(double margin, double resolution)
{
    if (!(margin > AMPLE_MARGIN * resolution && margin < HOPELESS_MARGIN * resolution))
        return 0;
    return CLAMP(pow(margin / (AMPLE_MARGIN * resolution), 2) - 1, LEAST_EXTENSION, MOST_EXTENSION);
}

bool sequential_is_hopeless(struct estimate estimate, double resolution, double progress)
{
    return estimate.change < EQUIVALENCE_PART * resolution &&
           (estimate.high - estimate.low) / 2 * sqrt(progress) > resolution;
}

bool sequential_is_large_rise(double change, double limit)
{
    return change > LARGE_RISE_LIMITS * limit;
}

bool sequential_retries_total(const struct comparison *comparison)
{
    const struct estimate *total = &comparison->total;

    return comparison->decision.kind == DECISION_UNDERPOWERED && comparison->has_total &&
           sequential_is_large_rise(total->change, comparison->resolution) &&
           total->change > RETRIED_MARGINS * (total->change - total->low);
}

/* A few suspects need about half the proof that a search of all functions does. */
double sequential_fresh_share(size_t rounds, enum decision_kind decision)
{
    if (decision != DECISION_CLEARED)
        return 1;
    return CLAMP(LEAST_PAIRS / fmax((double)rounds, 1), 0.5, 1);
}

struct decision sequential_combine(struct decision first, struct decision fresh)
{
    if (fresh.kind == DECISION_REGRESSED ||
        (first.kind == DECISION_DOUBTFUL && fresh.kind == DECISION_CLEARED))
        return (struct decision){fresh.kind, NULL, NAN};
    return first;
}
