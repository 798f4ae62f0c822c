#include "stats/level.h"

#include <math.h>

#include "stats/robust.h"
#include "util/alloc.h"

/* No one function may set the level. */
static const double HEAVIEST_SHARE = 0.03;
/* A ratio that is noisier than this, in its logarithm, counts for less. */
static const double USUAL_VARIANCE = 0.1 * 0.1;
/* A normal variable's median distance from its mean, and a median's variance over a mean's. */
static const double MEDIAN_DEVIATION = 0.6745;
static const double MEDIAN_INEFFICIENCY = M_PI / 2;
enum { SPREAD_STEPS = 20 };

struct ratio {
    double logarithm, variance, weight;
};

static double median_distance(const struct ratio *ratios, size_t count, double center,
                              double spread, struct weighted *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = (struct weighted){fabs(ratios[i].logarithm - center) /
                                           sqrt(ratios[i].variance + spread * spread),
                                       ratios[i].weight};
    return weighted_median(scratch, count);
}

/* The spread at which the ratios lie as far from the center as normal variables would. */
static double find_spread(const struct ratio *ratios, size_t count, double center,
                          struct weighted *scratch)
{
    double low = 0, high = 2;

    for (int step = 0; step < SPREAD_STEPS; step++) {
        double middle = (low + high) / 2;

        if (median_distance(ratios, count, center, middle, scratch) > MEDIAN_DEVIATION)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct level level_estimate(const struct noise *noise,
                            const struct moments (*ledger)[FUNCTION_MEASURES],
                            const double *own_spreads, size_t count)
{
    AUTO_FREE struct ratio *ratios = xcalloc(count, sizeof(*ratios));
    AUTO_FREE struct weighted *scratch = xcalloc(count, sizeof(*scratch));
    const double *service = noise->service.side;
    double weights = 0, variances = 0;
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        const double *mean = ledger[i][MEASURE_SELF].mean.side;
        double product = mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];

        if (product <= 0)
            continue;

        double ratio = mean[SIDE_CANDIDATE] / mean[SIDE_BASELINE];
        double variance = noise_moderated(noise, &ledger[i][MEASURE_SELF], ratio).variance /
                              pow(mean[SIDE_CANDIDATE], 2) +
                          pow(own_spreads[i], 2);
        double share = sqrt(product / (service[SIDE_BASELINE] * service[SIDE_CANDIDATE]));
        double weight = fmin(share, HEAVIEST_SHARE) / (1 + variance / USUAL_VARIANCE);

        scratch[found] = (struct weighted){log(ratio), weight};
        ratios[found++] = (struct ratio){log(ratio), variance, weight};
        weights += weight;
    }
    if (found == 0)
        return (struct level){.ratio = 1};

    double center = weighted_median(scratch, found);
    double spread = find_spread(ratios, found, center, scratch);

    for (size_t i = 0; i < found; i++)
        variances += pow(ratios[i].weight / weights, 2) * (ratios[i].variance + spread * spread);
    return (struct level){exp(center), MEDIAN_INEFFICIENCY * variances, spread};
}
