#include "stats/level.h"

#include <math.h>

#include "stats/robust.h"
#include "util/alloc.h"

/* No one function may set the level. */
static const double HEAVIEST_SHARE = 0.03;
/* A ratio that is noisier than this, in its logarithm, counts for less. */
static const double USUAL_VARIANCE = 0.1 * 0.1;
/* Of a standard normal variable's square: the median, and the mean once it is clipped. */
static const double MEDIAN_SQUARE = 0.4549, CLIPPED_SQUARE = 2.25, CLIPPED_MEAN_SQUARE = 0.7785;
static const double LEAST_BEYOND = 0.5;
static const double OUTLYING_SQUARE = 6.25;
/* A median's variance over a mean's. */
static const double MEDIAN_INEFFICIENCY = M_PI / 2;
enum { SPREAD_STEPS = 20 };

struct ratio {
    double logarithm, variance, weight;
};

/*
 * Whether the ratios lie further from the center than normal variables with that spread would. The
 * clipped mean square (Huber's proposal 2) is the more precise sign, and the median the more
 * robust.
 */
static bool exceed(const struct ratio *ratios, size_t count, double center, double spread)
{
    double squares = 0, beyond = 0, weights = 0;

    for (const struct ratio *ratio = ratios; ratio < ratios + count; ratio++) {
        double square = pow(ratio->logarithm - center, 2) / (ratio->variance + spread * spread);

        squares += ratio->weight * fmin(square, CLIPPED_SQUARE);
        beyond += square > MEDIAN_SQUARE ? ratio->weight : 0;
        weights += ratio->weight;
    }
    return squares > CLIPPED_MEAN_SQUARE * weights && beyond > weights * LEAST_BEYOND;
}

static double solve_spread(const struct ratio *ratios, size_t count, double center)
{
    double low = 0, high = 2;

    for (int step = 0; step < SPREAD_STEPS; step++) {
        double middle = (low + high) / 2;

        if (exceed(ratios, count, center, middle))
            low = middle;
        else
            high = middle;
    }
    return low;
}

/*
 * A function that really changed must not widen the null that it is tested against, so the one that
 * stands out most is left out. Where several stand out, that is how these sides differ.
 */
static double find_spread(struct ratio *ratios, size_t count, double center)
{
    double first = solve_spread(ratios, count, center), most = 0;
    size_t worst = count;

    for (size_t i = 0; i < count; i++) {
        double square = pow(ratios[i].logarithm - center, 2) / (ratios[i].variance + first * first);

        if (square > OUTLYING_SQUARE && ratios[i].weight * square > most) {
            worst = i;
            most = ratios[i].weight * square;
        }
    }
    if (worst == count)
        return first;

    struct ratio outlier = ratios[worst];

    ratios[worst] = ratios[count - 1];
    ratios[count - 1] = outlier;
    return solve_spread(ratios, count - 1, center);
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
    double spread = find_spread(ratios, found, center);

    for (size_t i = 0; i < found; i++)
        variances += pow(ratios[i].weight / weights, 2) * (ratios[i].variance + spread * spread);
    return (struct level){exp(center), MEDIAN_INEFFICIENCY * variances, spread};
}
