#include "stats/test/metrics.h"

#include <math.h>

#include "profile/measure_type.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"
#include "stats/model/variance.h"
#include "stats/test/sequential.h"
#include "util/alloc.h"
#include "util/text.h"

struct log_ratio {
    double baseline;
    double logarithm; /* of the ratio */
    struct uncertainty uncertainty;
    size_t rounds;
};

static size_t take_logarithms(const struct metric *metric, enum side side, bool is_paired,
                              double *out)
{
    size_t count = 0;

    for (size_t i = 0; i < metric->count[side]; i++)
        if (metric->values[side][i] > 0 && isfinite(metric->values[side][i]) &&
            (!is_paired || (i < metric->count[!side] && metric->values[!side][i] > 0 &&
                            isfinite(metric->values[!side][i]))))
            out[count++] = log(metric->values[side][i]);
    return count;
}

static struct log_ratio compare(const struct metric *metric, bool is_paired)
{
    AUTO_FREE double *base = xcalloc(metric->count[SIDE_BASELINE], sizeof(*base));
    AUTO_FREE double *other = xcalloc(metric->count[SIDE_CANDIDATE], sizeof(*other));
    size_t base_count = take_logarithms(metric, SIDE_BASELINE, is_paired, base);
    size_t other_count = take_logarithms(metric, SIDE_CANDIDATE, is_paired, other);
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
        fmax(ratio.uncertainty.variance, pow(LEAST_METRIC_SPREAD, 2) / (double)ratio.rounds);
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

/* The p-value of a change of `logarithm` beyond the tolerance and a relative allowance. */
static double p_beyond(struct log_ratio ratio, double logarithm, double tolerance, double allowed)
{
    if (logarithm <= log1p(allowed + tolerance))
        return 1;
    double excess = logarithm - log1p(allowed + tolerance / 2);
    struct uncertainty own = ratio.uncertainty;
    double wild = pow(WILD_METRIC_SPREAD, 2) / (double)ratio.rounds;
    struct uncertainty cautious =
        uncertainty_moderate(own, (struct uncertainty){wild, WILD_METRIC_DF});

    return 2 * fmin(uncertainty_p(own, excess), uncertainty_p(cautious, excess));
}

static const struct measure_type *type_of(const struct metric *metric)
{
    return measure_type_find(metric->type, NULL);
}

static bool is_tested(const struct metrics_input *input, size_t index)
{
    return !type_of(&input->metrics[index])->is_only_shown && (!input->only || input->only[index]);
}

static bool is_latency(const struct metric *metric)
{
    return type_of(metric)->is_time && type_of(metric)->is_by_route;
}

static bool is_tail(const struct metric *metric)
{
    return text_equal(metric->measure, "tail");
}

/* What each of a route's requests would take longer, if all of the accounted cost fell on it. */
static double route_delay_ns(const struct metrics_input *input, const struct metric *metric)
{
    return input->accounted.ns / (metric->share > 0 ? metric->share : 1);
}

/*
 * A request in any route's tail may have queued behind the route that pays the accounted cost. Only
 * a route whose own median rose can be that one, and only by as much as it rose.
 */
static double longest_blocking_ns(const struct metrics_input *input, const struct log_ratio *ratios)
{
    double longest = 0;

    for (size_t i = 0; i < input->count; i++) {
        const struct metric *metric = &input->metrics[i];

        if (is_latency(metric) && !is_tail(metric))
            longest = fmax(longest, fmin(route_delay_ns(input, metric),
                                         ratios[i].baseline * expm1(ratios[i].logarithm)));
    }
    return longest;
}

/* The relative rise that the accounted cost explains. */
static double allowance_of(const struct metrics_input *input, const struct metric *metric,
                           double baseline, double blocking_ns)
{
    double delay_ns = fmax(route_delay_ns(input, metric), is_tail(metric) ? blocking_ns : 0);
    double whole = type_of(metric)->whole;

    if (text_equal(metric->type, "first_time"))
        return metric->allowed + COLD_CODE_FACTOR * input->warm_rise;
    if (metric->allowed > 0)
        return metric->allowed * (whole > 0 ? whole / baseline : 1);
    return is_latency(metric) ? QUEUEING_FACTOR * (delay_ns / baseline + input->accounted.fraction)
                              : 0;
}

static double tolerance_of(const struct metrics_input *input, const struct metric *metric,
                           double baseline)
{
    const struct measure_type *type = type_of(metric);
    double tolerance = type->is_phase ? type->least_tolerance : input->latency_tolerance;
    double least_rise = type->least_rise;

    for (size_t i = 0; i < input->tolerance_count; i++) {
        if (!text_equal(input->tolerances[i].pattern, type->name))
            continue;
        if (type->whole > 0)
            least_rise = input->tolerances[i].limit * type->whole;
        else
            tolerance = input->tolerances[i].limit;
    }
    return fmax(tolerance, least_rise / baseline);
}

/*
 * A median covers its tail, the whole service its routes, and a smaller q a larger one. A start's
 * CPU covers its time, which on a busy machine is mostly a wait for a core.
 */
static bool covers(const struct metrics_input *input, const struct metric_result *results, size_t a,
                   size_t b)
{
    const struct metric *x = &input->metrics[a], *y = &input->metrics[b];

    if (results[a].is_regression != results[b].is_regression)
        return results[a].is_regression;
    if (!x->route != !y->route)
        return !x->route;
    if (is_tail(x) != is_tail(y))
        return is_tail(y);
    if (text_equal(x->measure, "cpu") != text_equal(y->measure, "cpu"))
        return text_equal(x->measure, "cpu");
    return results[a].q != results[b].q ? results[a].q < results[b].q : a < b;
}

static bool has_risen(const struct metric_result *result)
{
    return result->is_regression || result->is_suspect;
}

static void report_one_for_each_route(const struct metrics_input *input,
                                      struct metric_result *results)
{
    for (size_t i = 0; i < input->count; i++) {
        results[i].is_reported = has_risen(&results[i]);
        for (size_t other = 0; results[i].is_reported && other < input->count; other++)
            if (other != i && has_risen(&results[other]) && covers(input, results, other, i) &&
                text_equal(input->metrics[i].type, input->metrics[other].type) &&
                text_equal(input->metrics[i].route, input->metrics[other].route))
                results[i].is_reported = false;
    }
}

static bool is_reported_latency(const struct metrics_input *input,
                                const struct metric_result *results, size_t index)
{
    return results[index].is_reported && is_latency(&input->metrics[index]);
}

static void merge_slower_routes(const struct metrics_input *input, struct metric_result *results)
{
    size_t routes = 0, best = 0;

    for (size_t i = 0; i < input->count; i++)
        if (is_reported_latency(input, results, i) &&
            (routes++ == 0 || covers(input, results, i, best)))
            best = i;
    if (routes < FEWEST_ROUTES_FOR_ONE_CAUSE)
        return;
    for (size_t i = 0; i < input->count; i++)
        if (is_reported_latency(input, results, i))
            results[i].is_reported = i == best;
    results[best].other_routes = routes - 1;
}

/* A route that too few rounds played can only be a suspect, which gets it fresh rounds. */
static void test_one(const struct metrics_input *input, size_t index, struct log_ratio ratio,
                     double weight, double blocking_ns, struct metric_result *result)
{
    const struct metric *metric = &input->metrics[index];
    double tolerance = tolerance_of(input, metric, ratio.baseline);
    double allowed = allowance_of(input, metric, ratio.baseline, blocking_ns);
    bool has_rounds = ratio.rounds >= LEAST_PAIRS;

    result->estimate = estimate_of(ratio);
    result->is_significant =
        has_rounds &&
        p_beyond(ratio, fabs(ratio.logarithm), tolerance, 0) / weight <= FALSE_ALARM_RATE;
    if (!is_tested(input, index))
        return;
    result->q = fmin(p_beyond(ratio, ratio.logarithm, tolerance, allowed) / weight, 1);
    result->is_regression = has_rounds && result->q <= FALSE_ALARM_RATE;

    double excess = result->estimate.change - allowed;

    /* A tail is so noisy that its estimate alone says nothing. */
    result->is_large_rise = !is_tail(metric) && sequential_is_large_rise(excess, tolerance);

    /* A slow start leaves few rounds, whose test can miss what their interval shows. */
    bool is_likely_in_phase = type_of(metric)->is_phase && excess > tolerance &&
                              result->estimate.low > allowed + tolerance / 2;

    result->is_suspect =
        !result->is_regression && (result->q <= SUSPECT_RATE || is_likely_in_phase ||
                                   (result->is_large_rise && result->estimate.low > 0));
    result->may_be_rising = excess > tolerance && (!is_tail(metric) || result->estimate.low > 0);
}

struct metrics_outcome metrics_test(const struct metrics_input *input,
                                    struct metric_result *results)
{
    AUTO_FREE struct log_ratio *ratios = xcalloc(input->count, sizeof(*ratios));
    struct metrics_outcome outcome = {0};
    size_t tests = 0;

    for (size_t i = 0; i < input->count; i++) {
        ratios[i] = compare(&input->metrics[i], input->is_paired);
        tests += is_tested(input, i);
    }

    double weight = input->alarm_rate / FALSE_ALARM_RATE / (double)MAX_OF(tests, 1);
    double blocking_ns = longest_blocking_ns(input, ratios);

    for (size_t i = 0; i < input->count; i++) {
        results[i] = (struct metric_result){.is_known = ratios[i].rounds >= 2, .q = 1};
        if (results[i].is_known)
            test_one(input, i, ratios[i], weight, blocking_ns, &results[i]);
        outcome.has_regression |= results[i].is_regression;
        outcome.has_suspects |= results[i].is_suspect;
        outcome.has_large_rise |= results[i].is_large_rise;
        outcome.may_be_rising |= results[i].may_be_rising || results[i].is_suspect;
    }
    report_one_for_each_route(input, results);
    merge_slower_routes(input, results);
    return outcome;
}
