#include "stats/align/size_factor.h"

#include <math.h>
#include <string.h>

#include "stats/model/robust.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

/* Of a standard normal variable's square: its median. */
static const double MEDIAN_SQUARE = 0.4549;
/* A median's variance over a mean's. */
static const double MEDIAN_INEFFICIENCY = M_PI / 2;
enum { SPREAD_STEPS = 20 };

struct ratio {
    double logarithm, variance, weight;
};

static double square_of(const struct ratio *ratio, double spread)
{
    return pow(ratio->logarithm, 2) / (ratio->variance + spread * spread);
}

/* Whether most ratios lie further out than half of normal variables with that spread would. */
static bool exceed_in_median(const struct ratio *ratios, size_t count, double spread)
{
    double balance = 0;

    for (const struct ratio *ratio = ratios; ratio < ratios + count; ratio++)
        balance += square_of(ratio, spread) > MEDIAN_SQUARE ? ratio->weight : -ratio->weight;
    return balance > 0;
}

/* The same by the mean square, which also sees a minority that strays. */
static bool exceed_in_mean(const struct ratio *ratios, size_t count, double spread)
{
    double balance = 0;

    for (const struct ratio *ratio = ratios; ratio < ratios + count; ratio++)
        balance += ratio->weight * (fmin(square_of(ratio, spread), CLIPPED_SQUARE) - 1);
    return balance > 0;
}

static double solve_spread(const struct ratio *ratios, size_t count,
                           bool (*exceed)(const struct ratio *, size_t, double))
{
    double low = 0, high = 2;

    for (int step = 0; step < SPREAD_STEPS; step++) {
        double middle = (low + high) / 2;

        if (exceed(ratios, count, middle))
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void leave_out_worst(struct ratio *ratios, size_t count, double typical)
{
    struct ratio *worst = NULL;
    double most = 0;

    for (struct ratio *ratio = ratios; ratio < ratios + count; ratio++) {
        double square = square_of(ratio, typical);

        if (square > OUTLYING_SQUARE && ratio->weight * square > most) {
            worst = ratio;
            most = ratio->weight * square;
        }
    }
    if (worst)
        worst->weight = 0;
}

/*
 * A function that really changed must not widen the null that it is tested against, so the one that
 * stands out most is left out, and so are gross changes. The others all count: a busy neighbour or
 * another processor moves only the few functions that depend on the cache, which a median misses.
 */
static double find_spread(const struct ratio *ratios, size_t count)
{
    AUTO_FREE struct ratio *kept = xcalloc(count, sizeof(*kept));
    double typical = solve_spread(ratios, count, exceed_in_median);

    memcpy(kept, ratios, count * sizeof(*kept));
    leave_out_worst(kept, count, typical);
    for (struct ratio *ratio = kept; ratio < kept + count; ratio++)
        if (square_of(ratio, fmax(typical, INSTANCE_SPREAD)) > GROSS_SQUARE)
            ratio->weight = 0;
    return solve_spread(kept, count, exceed_in_mean);
}

struct size_factor size_factor_estimate(const struct noise *noise,
                                        const struct moments (*by_function)[FUNCTION_MEASURES],
                                        const struct ratio_prior *priors, size_t count)
{
    AUTO_FREE struct ratio *ratios = xcalloc(count, sizeof(*ratios));
    AUTO_FREE struct weighted *scratch = xcalloc(count, sizeof(*scratch));
    const double *service = noise->service.side;
    double weights = 0, variances = 0;
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        const double *mean = by_function[i][MEASURE_SELF].mean.side;
        double product = mean[SIDE_BASELINE] * mean[SIDE_CANDIDATE];

        if (product <= 0)
            continue;

        double ratio = mean[SIDE_CANDIDATE] / mean[SIDE_BASELINE];
        double variance = noise_moderated(noise, &by_function[i][MEASURE_SELF], ratio).variance /
                              pow(mean[SIDE_CANDIDATE], 2) +
                          pow(priors[i].spread, 2);
        double share = sqrt(product / (service[SIDE_BASELINE] * service[SIDE_CANDIDATE]));
        double weight = fmin(share, HEAVIEST_SHARE) / (1 + variance / USUAL_VARIANCE);
        double logarithm = log(ratio) - priors[i].bias;

        scratch[found] = (struct weighted){logarithm, weight};
        ratios[found++] = (struct ratio){logarithm, variance, weight};
        weights += weight;
    }
    if (found == 0)
        return (struct size_factor){.ratio = 1};

    double center = weighted_median(scratch, found);

    for (size_t i = 0; i < found; i++)
        ratios[i].logarithm -= center;

    double spread = find_spread(ratios, found);

    for (size_t i = 0; i < found; i++)
        variances += pow(ratios[i].weight / weights, 2) * (ratios[i].variance + spread * spread);
    return (struct size_factor){exp(center), MEDIAN_INEFFICIENCY * variances, spread};
}
