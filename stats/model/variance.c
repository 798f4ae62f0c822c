#include "stats/model/variance.h"

#include <math.h>

#include "stats/model/distribution.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

enum { FIT_STEPS = 40, UNCLIPPED_STEPS = 8 };
static const double FIRST_SCATTER = 0.02 * 0.02;
static const double MISS_RATE = 0.2;
static const double ROUNDING = 1e-9;

struct point {
    struct uncertainty observed;
    double sampling, scatter; /* the trend's terms */
    bool is_notable;
};

static double side_factor(int side, double ratio)
{
    return side == SIDE_BASELINE ? ratio * ratio : 1;
}

/* A side that shows few samples may just have missed some, so the pooled rate is a lower bound. */
static double poisson_variance(const struct scale *scale, struct costs mean, double ratio)
{
    const struct scaled_side *sides = scale->sides;
    double base = sides[SIDE_BASELINE].sample_cost / sides[SIDE_BASELINE].weight * ratio;
    double candidate = sides[SIDE_CANDIDATE].sample_cost / sides[SIDE_CANDIDATE].weight;
    double from = mean.side[SIDE_BASELINE] * ratio, to = mean.side[SIDE_CANDIDATE];

    return fmax(base * from + candidate * to, candidate * from + base * to);
}

/* A function with most of the samples cannot vary as freely as a small one. */
static double sampling_term(const struct noise *noise, struct costs mean, double ratio)
{
    double service = noise->service.side[SIDE_BASELINE] + noise->service.side[SIDE_CANDIDATE];
    double share =
        service > 0 ? (mean.side[SIDE_BASELINE] + mean.side[SIDE_CANDIDATE]) / service : 0;

    return poisson_variance(noise->scale, mean, ratio) * fmax(1 - share, LEAST_SAMPLING_FREEDOM);
}

static double scatter_term(const struct scale *scale, struct costs mean, double ratio)
{
    double sum = 0;

    for (int side = 0; side < SIDE_COUNT; side++)
        sum += side_factor(side, ratio) * pow(mean.side[side], 2) / scale->sides[side].weight;
    return sum;
}

double noise_expected(const struct noise *noise, struct costs mean, double ratio)
{
    return noise->dispersion * sampling_term(noise, mean, ratio) +
           noise->scatter * scatter_term(noise->scale, mean, ratio);
}

static struct uncertainty observe_pairs(const struct scale *scale, const struct moments *moments,
                                        double ratio)
{
    const struct scaled_side *side = &scale->sides[SIDE_BASELINE];
    double df = (double)side->count - 1;
    double apart = ratio * ratio * moments->squares.side[SIDE_BASELINE] +
                   moments->squares.side[SIDE_CANDIDATE];
    double squares = apart - 2 * ratio * moments->products;

    return (struct uncertainty){
        df > 0 && squares > ROUNDING * apart ? squares / df / side->weight : 0, df};
}

/* Welch's estimate. A side with one replicate is taken to scatter like the other side. */
static struct uncertainty observe(const struct scale *scale, const struct moments *moments,
                                  double ratio)
{
    struct uncertainty sides[SIDE_COUNT] = {0};

    if (scale->is_paired)
        return observe_pairs(scale, moments, ratio);
    for (int side = 0; side < SIDE_COUNT; side++) {
        sides[side].df = (double)scale->sides[side].count - 1;
        if (sides[side].df > 0)
            sides[side].variance = side_factor(side, ratio) * moments->squares.side[side] /
                                   sides[side].df / scale->sides[side].weight;
    }
    for (int side = 0; side < SIDE_COUNT; side++)
        if (sides[!side].df == 0)
            return (struct uncertainty){sides[side].variance * (1 + scale->sides[side].weight),
                                        sides[side].df};
    return (struct uncertainty){
        sides[0].variance + sides[1].variance,
        combined_df(sides[0].variance, sides[0].df, sides[1].variance, sides[1].df)};
}

static double trend_at(const struct noise *noise, const struct point *point)
{
    return noise->dispersion * point->sampling + noise->scatter * point->scatter;
}

/* A gamma regression by multiplicative steps, which keep both coefficients positive. */
static void fit_step(struct noise *noise, const struct point *points, size_t count, bool clips)
{
    double sampling_seen = 0, sampling_due = 0, scatter_seen = 0, scatter_due = 0;

    for (const struct point *point = points; point < points + count; point++) {
        double trend = trend_at(noise, point);
        double ratio = point->observed.variance / trend;

        if (clips)
            ratio = fmin(ratio, 1 + CLIP_DEVIATIONS * sqrt(2 / point->observed.df));
        sampling_seen += point->sampling / trend * ratio;
        sampling_due += point->sampling / trend;
        scatter_seen += point->scatter / trend * ratio;
        scatter_due += point->scatter / trend;
    }
    if (sampling_due > 0)
        noise->dispersion *= sampling_seen / sampling_due;
    noise->scatter = fmax(noise->scatter * scatter_seen / scatter_due, LEAST_SCATTER);
}

/* The more the variances stray from the trend, beyond chance, the less the trend is worth. */
static double fit_trend_df(const struct noise *noise, const struct point *points, size_t count)
{
    double n = 0, sum = 0, squares = 0, by_chance = 0;

    for (const struct point *point = points; point < points + count; point++) {
        if (!point->is_notable)
            continue;

        double stray = log(point->observed.variance / trend_at(noise, point));

        n++;
        sum += stray;
        squares += stray * stray;
        by_chance += trigamma(point->observed.df / 2);
    }
    if (n < FEWEST_FOR_TREND)
        return LEAST_TREND_DF;

    double excess = (squares - sum * sum / n) / (n - 1) - by_chance / n;

    return excess > 0 ? fmin(fmax(2 * trigamma_inverse(excess), LEAST_TREND_DF), MOST_TREND_DF)
                      : MOST_TREND_DF;
}

static size_t collect_points(const struct noise *noise, const struct moments *moments, size_t count,
                             double fewest_samples, struct point *points)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        struct costs mean = moments[i].mean;
        struct uncertainty observed = observe(noise->scale, &moments[i], 1);
        double samples = scale_samples(noise->scale, SIDE_BASELINE, mean.side[SIDE_BASELINE]) +
                         scale_samples(noise->scale, SIDE_CANDIDATE, mean.side[SIDE_CANDIDATE]);

        if (observed.variance > 0 && costs_larger(mean) > 0 && samples >= fewest_samples)
            points[found++] = (struct point){
                observed, sampling_term(noise, mean, 1), scatter_term(noise->scale, mean, 1),
                costs_larger(mean) >= TREND_LEAST_SHARE * costs_larger(noise->service)};
    }
    return found;
}

void noise_fit(struct noise *noise, const struct scale *scale, struct costs service,
               const struct moments *moments, size_t count)
{
    AUTO_FREE struct point *points = xcalloc(count, sizeof(*points));

    *noise = (struct noise){scale, service, 1, LEAST_SCATTER, KNOWN_DF};

    /* Growth swings about zero, so one function's scatter says nothing about another's. */
    if (scale->sides[SIDE_BASELINE].sample_cost == 0) {
        noise->trend_df = 1;
        return;
    }

    if (scale->is_exact)
        return;

    size_t found = collect_points(noise, moments, count, TREND_FEWEST_SAMPLES, points);

    if (found < FEWEST_FOR_TREND)
        found = collect_points(noise, moments, count, 0, points);
    if (MAX_OF(scale->sides[SIDE_BASELINE].count, scale->sides[SIDE_CANDIDATE].count) == 1) {
        noise->scatter = UNSEEN_SCATTER;
        noise->dispersion = UNSEEN_DISPERSION;
    }
    if (found == 0)
        return;
    noise->scatter = FIRST_SCATTER;
    for (int step = 0; step < FIT_STEPS; step++)
        fit_step(noise, points, found, step >= UNCLIPPED_STEPS);
    noise->trend_df = fit_trend_df(noise, points, found);
    /* A dispersion under 1 means that samples were undercounted, or luck, so it is doubled. */
    noise->dispersion = fmax(noise->dispersion, fmin(1, 2 * noise->dispersion));
}

struct uncertainty uncertainty_moderate(struct uncertainty own, struct uncertainty usual)
{
    if (own.variance > usual.variance)
        return (struct uncertainty){own.variance,
                                    own.df + usual.df * usual.variance / own.variance};
    return (struct uncertainty){(usual.df * usual.variance + own.df * own.variance) /
                                    (usual.df + own.df),
                                own.df + usual.df};
}

struct uncertainty noise_moderated(const struct noise *noise, const struct moments *moments,
                                   double ratio)
{
    struct uncertainty trend = {noise_expected(noise, moments->mean, ratio), noise->trend_df};

    return uncertainty_moderate(observe(noise->scale, moments, ratio), trend);
}

struct uncertainty noise_of_total(const struct scale *scale, const struct moments *moments,
                                  double ratio)
{
    struct uncertainty own = observe(scale, moments, ratio);

    if (own.variance > 0)
        return own;
    return (struct uncertainty){poisson_variance(scale, moments->mean, ratio) +
                                    LEAST_SCATTER * scatter_term(scale, moments->mean, ratio),
                                KNOWN_DF};
}

struct uncertainty uncertainty_add(struct uncertainty uncertainty, double variance)
{
    if (variance <= 0)
        return uncertainty;
    return (struct uncertainty){
        uncertainty.variance + variance,
        combined_df(uncertainty.variance, uncertainty.df, variance, KNOWN_DF)};
}

double uncertainty_p(struct uncertainty uncertainty, double excess)
{
    return uncertainty.variance > 0
               ? student_tail(excess / sqrt(uncertainty.variance), uncertainty.df)
               : 1;
}

double uncertainty_margin(struct uncertainty uncertainty)
{
    return uncertainty_margin_at(uncertainty, NOMINAL_P);
}

double uncertainty_margin_at(struct uncertainty uncertainty, double tail)
{
    return student_quantile(tail, uncertainty.df) * sqrt(uncertainty.variance);
}

double uncertainty_detectable(struct uncertainty uncertainty, double alpha)
{
    return (student_quantile(alpha, uncertainty.df) + student_quantile(MISS_RATE, uncertainty.df)) *
           sqrt(uncertainty.variance);
}
