#include "stats/test/metrics.h"

#include <math.h>

#include "stats/model/robust.h"
#include "stats/model/variance.h"
#include "util/alloc.h"
#include "util/text.h"

/* Timers and scheduling move a fast route by this much, whatever the code does. */
static const double LEAST_RISE_NS = 20e3;
/* No round's log ratio is taken to be steadier than this. */
static const double LEAST_DEVIATION = 0.01;
/* A few rounds say little about their own scatter, but a gross rise stands out of even a wild one.
 */
static const double WILD_DEVIATION = 0.4, WILD_DF = 10;
/* CPU time delays a request by more than itself once requests queue. */
static const double QUEUEING = 2;
enum { FEWEST_ROUTES_FOR_ONE_CAUSE = 3 };

struct log_ratio {
    double baseline;
    double logarithm; /* of the ratio */
    struct uncertainty uncertainty;
    size_t rounds;
};

static size_t take_logarithms(const struct metric *series, enum side side, bool is_paired,
                              double *out)
{
    size_t count = 0;

    for (size_t i = 0; i < series->count[side]; i++)
        if (series->values[side][i] > 0 && isfinite(series->values[side][i]) &&
            (!is_paired || (i < series->count[!side] && series->values[!side][i] > 0 &&
                            isfinite(series->values[!side][i]))))
            out[count++] = log(series->values[side][i]);
    return count;
}

static struct log_ratio compare(const struct metric *series, bool is_paired)
{
    AUTO_FREE double *base = xcalloc(series->count[SIDE_BASELINE], sizeof(*base));
    AUTO_FREE double *other = xcalloc(series->count[SIDE_CANDIDATE], sizeof(*other));
    size_t base_count = take_logarithms(series, SIDE_BASELINE, is_paired, base);
    size_t other_count = take_logarithms(series, SIDE_CANDIDATE, is_paired, other);
    struct log_ratio ratio = {.rounds = MIN_OF(base_count, other_count)};

    if (ratio.rounds < 2)
        return ratio;
    for (size_t i = 0; is_paired && i < other_count; i++)
        other[i] -= base[i];

    struct trimmed_mean from = trimmed_mean(base, base_count),
                        to = trimmed_mean(other, other_count);

    ratio.baseline = exp(from.mean);
    ratio.logarithm = is_paired ? to.mean : to.mean - from.mean;
    ratio.uncertainty =
        is_paired ? (struct uncertainty){to.variance, to.df}
                  : (struct uncertainty){from.variance + to.variance,
                                         combined_df(from.variance, from.df, to.variance, to.df)};
    ratio.uncertainty.variance =
        fmax(ratio.uncertainty.variance, pow(LEAST_DEVIATION, 2) / (double)ratio.rounds);
    return ratio;
}

static struct estimate estimate_of(struct log_ratio ratio)
{
    double margin = uncertainty_margin(ratio.uncertainty), baseline = ratio.baseline;
    double low = expm1(ratio.logarithm - margin), high = expm1(ratio.logarithm + margin);

    return (struct estimate){baseline,
                             baseline * exp(ratio.logarithm),
                             expm1(ratio.logarithm),
                             low,
                             high,
                             low * baseline,
                             high * baseline};
}

static bool is_latency(const struct metric *series)
{
    return text_equal(series->type, "latency");
}

/* The p-value of a change of `logarithm` beyond the tolerance and a relative allowance. */
static double p_beyond(struct log_ratio ratio, double logarithm, double tolerance, double allowed)
{
    if (ratio.rounds < LEAST_PAIRS || logarithm <= log1p(allowed + tolerance))
        return 1;
    double excess = logarithm - log1p(allowed + tolerance / 2);
    struct uncertainty own = ratio.uncertainty;
    double wild = pow(WILD_DEVIATION, 2) / (double)ratio.rounds;
    struct uncertainty cautious = uncertainty_moderate(own, (struct uncertainty){wild, WILD_DF});

    return 2 * fmin(uncertainty_p(own, excess), uncertainty_p(cautious, excess));
}

/*
 * The relative rise that a delay could cause, if all of it fell on this route; in the tail, if all
 * of it fell on the rarest route and others queued behind that.
 */
static double rise_from(const struct metrics_input *input, const struct metric *series,
                        struct delay delay, double baseline)
{
    double share = series->share > 0 ? series->share : 1;

    for (size_t i = 0; text_equal(series->measure, "tail") && i < input->count; i++)
        if (input->series[i].share > 0)
            share = fmin(share, input->series[i].share);
    return QUEUEING * (delay.ns / share / baseline + delay.fraction);
}

static void judge_one(const struct metrics_input *input, const struct metric *series, double part,
                      struct metric_result *outcome)
{
    struct log_ratio ratio = compare(series, input->is_paired);

    *outcome = (struct metric_result){.is_known = ratio.rounds >= 2, .q = 1};
    if (!outcome->is_known)
        return;

    double baseline = ratio.baseline;
    double tolerance = fmax(input->tolerance, is_latency(series) ? LEAST_RISE_NS / baseline : 0);
    double allowed = rise_from(input, series, input->accepted, baseline) +
                     rise_from(input, series, input->explained, baseline);

    outcome->estimate = estimate_of(ratio);
    outcome->is_significant =
        p_beyond(ratio, fabs(ratio.logarithm), tolerance, 0) / part <= FALSE_ALARM_RATE;
    outcome->q = fmin(p_beyond(ratio, ratio.logarithm, tolerance, allowed) / part, 1);
    outcome->is_finding = is_latency(series) && outcome->q <= SUSPECT_RATE;
}

/* The whole service speaks for its routes, a median for its tail, and the surer for the less sure.
 */
static bool outranks(const struct metrics_input *input, const struct metric_result *outcomes,
                     size_t a, size_t b)
{
    const struct metric *x = &input->series[a], *y = &input->series[b];

    if ((outcomes[a].q <= FALSE_ALARM_RATE) != (outcomes[b].q <= FALSE_ALARM_RATE))
        return outcomes[a].q <= FALSE_ALARM_RATE;
    if (!x->route != !y->route)
        return !x->route;
    if (!text_equal(x->measure, y->measure))
        return text_equal(x->measure, "median");
    return outcomes[a].q != outcomes[b].q ? outcomes[a].q < outcomes[b].q : a < b;
}

/* One finding for a route, and one in all if many routes rose together. */
static void merge_findings(const struct metrics_input *input, struct metric_result *outcomes)
{
    AUTO_FREE bool *has_risen = xcalloc(input->count, sizeof(*has_risen));
    size_t routes = 0, best = 0;
    bool has_sure_route = false;

    for (size_t i = 0; i < input->count; i++)
        has_risen[i] = outcomes[i].is_finding;
    for (size_t i = 0; i < input->count; i++)
        for (size_t other = 0; has_risen[i] && other < input->count; other++)
            if (other != i && has_risen[other] && outranks(input, outcomes, other, i) &&
                text_equal(input->series[i].route, input->series[other].route))
                outcomes[i].is_finding = false;
    for (size_t i = 0; i < input->count; i++) {
        routes += outcomes[i].is_finding && input->series[i].route;
        has_sure_route |= outcomes[i].q <= FALSE_ALARM_RATE && input->series[i].route;
        if (outcomes[i].is_finding &&
            (!outcomes[best].is_finding || outranks(input, outcomes, i, best)))
            best = i;
    }
    for (size_t i = 0; routes > 0 && i < input->count; i++)
        outcomes[i].is_finding &= routes >= FEWEST_ROUTES_FOR_ONE_CAUSE
                                      ? i == best
                                      : input->series[i].route || (i == best && !has_sure_route);
    if (routes >= FEWEST_ROUTES_FOR_ONE_CAUSE)
        outcomes[best].other_routes = routes - (input->series[best].route != NULL);
}

void metrics_test(const struct metrics_input *input, struct metric_result *outcomes)
{
    size_t tests = 0;

    for (size_t i = 0; i < input->count; i++)
        tests += is_latency(&input->series[i]);
    for (size_t i = 0; i < input->count; i++)
        judge_one(input, &input->series[i],
                  input->alarm_rate / FALSE_ALARM_RATE / (double)MAX_OF(tests, 1), &outcomes[i]);
    merge_findings(input, outcomes);
}
