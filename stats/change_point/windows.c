#include "stats/change_point/windows.h"

#include <math.h>
#include <stdlib.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

/* Backfitting gains little after so many passes. */
enum { HOST_PASSES = 50, COVARIATE_PASSES = 3 };
#define SETTLED_MOVE 2e-4

void adjuster_init(struct adjuster *adjuster, const struct window_list *windows)
{
    size_t points = windows->point_count;
    double means[COVARIATES] = {0};

    *adjuster = (struct adjuster){
        .windows = windows,
        .covariates = xcalloc(windows->count, sizeof(*adjuster->covariates)),
        .costs = xcalloc(windows->count, sizeof(double)),
        .means = xcalloc(points, sizeof(double)),
        .logs = xcalloc(points, sizeof(double)),
        .variances = xcalloc(points, sizeof(double)),
        .fitted = xcalloc(points, sizeof(double)),
    };
    adjuster->series = (struct point_series){points, adjuster->logs, adjuster->variances, 1};
    adjuster->series.extra_df = fmin((double)(windows->count - points), MOST_WINDOW_DF);
    for (size_t w = 0; w < windows->count; w++) {
        double *row = adjuster->covariates[w];

        row[1] = sin(2 * M_PI * windows->items[w].time_of_day);
        row[2] = cos(2 * M_PI * windows->items[w].time_of_day);
        for (size_t c = 0; c < COVARIATES; c++)
            means[c] += row[c] / (double)windows->count;
    }
    for (size_t w = 0; w < windows->count; w++)
        for (size_t c = 0; c < COVARIATES; c++)
            adjuster->covariates[w][c] -= means[c];
}

void adjuster_release(struct adjuster *adjuster)
{
    free(adjuster->covariates);
    free(adjuster->costs);
    free(adjuster->means);
    free(adjuster->logs);
    free(adjuster->variances);
    free(adjuster->fitted);
}

static size_t end_of_point(const struct window_list *windows, size_t first)
{
    size_t end = first;

    while (end < windows->count && windows->items[end].point == windows->items[first].point)
        end++;
    return end;
}

/* Sets the point's mean and its variance from counting, and returns that from its scatter. */
static double summarize_point(struct adjuster *adjuster, size_t first, size_t end)
{
    const struct window *items = adjuster->windows->items;
    uint32_t point = items[first].point;
    double count = (double)(end - first);
    double samples = 0;
    double sum = 0;
    double squares = 0;

    for (size_t w = first; w < end; w++) {
        samples += items[w].samples;
        sum += items[w].samples * adjuster->costs[w];
    }

    double mean = sum / samples;
    double shifted = mean + adjuster->offset;

    for (size_t w = first; w < end; w++)
        squares += pow(items[w].samples * (adjuster->costs[w] - mean) / (samples * shifted), 2);
    adjuster->means[point] = mean;
    adjuster->logs[point] = log(shifted);
    adjuster->variances[point] = 1 / (samples * shifted);
    return count > 1 ? squares * count / (count - 1) : 0;
}

void adjuster_summarize(struct adjuster *adjuster)
{
    const struct window_list *windows = adjuster->windows;
    double samples = 0;

    for (size_t w = 0; w < windows->count; w++)
        samples += windows->items[w].samples;
    adjuster->offset = fmax((double)windows->point_count / samples, LEAST_LOG_OFFSET);
    for (size_t first = 0, end = 0; first < windows->count; first = end) {
        end = end_of_point(windows, first);

        double scatter = summarize_point(adjuster, first, end);
        double *variance = &adjuster->variances[windows->items[first].point];

        *variance = fmax(*variance, scatter) + DEPLOY_SPREAD * DEPLOY_SPREAD;
    }
}

/* Bounded, so that one wild window cannot set a slope. */
static double relative_residual(const struct adjuster *adjuster, size_t window, double log_level)
{
    return fmin((adjuster->costs[window] + adjuster->offset) * exp(-log_level) - 1, 1);
}

struct host_effect {
    double effect, residuals, samples;
};

/* Moves each host's effect by its mean residual within points. Returns the largest move. */
static double improve_effects(const struct window_list *windows, const double *residuals,
                              struct host_effect *hosts)
{
    const struct window *items = windows->items;
    double largest = 0;

    for (size_t first = 0, end = 0; first < windows->count; first = end) {
        double sum = 0;
        double samples = 0;

        end = end_of_point(windows, first);
        for (size_t w = first; w < end; w++) {
            double effect = items[w].host == NO_HOST ? 0 : hosts[items[w].host].effect;

            sum += items[w].samples * (residuals[w] - effect);
            samples += items[w].samples;
        }
        for (size_t w = first; w < end; w++) {
            struct host_effect *host = items[w].host == NO_HOST ? NULL : &hosts[items[w].host];

            if (host) {
                host->residuals += items[w].samples * (residuals[w] - host->effect - sum / samples);
                host->samples += items[w].samples;
            }
        }
    }
    for (size_t h = 0; h < windows->host_count; h++) {
        double move = hosts[h].residuals / hosts[h].samples;

        hosts[h] = (struct host_effect){hosts[h].effect + move};
        largest = fmax(largest, fabs(move));
    }
    return largest;
}

/*
 * Replaces each window's value with its host's part of it. Hosts are compared only within a point,
 * so that no change of the code is taken for a host's.
 */
static void keep_host_effects(const struct window_list *windows, double *values)
{
    AUTO_FREE struct host_effect *hosts = xcalloc(windows->host_count, sizeof(*hosts));

    for (int pass = 0; pass < HOST_PASSES; pass++)
        if (improve_effects(windows, values, hosts) < SETTLED_MOVE)
            break;
    for (size_t w = 0; w < windows->count; w++)
        values[w] = windows->items[w].host == NO_HOST ? 0 : hosts[windows->items[w].host].effect;
}

static void remove_hosts(struct adjuster *adjuster)
{
    const struct window_list *windows = adjuster->windows;
    AUTO_FREE double *effects = xcalloc(windows->count, sizeof(double));

    for (size_t w = 0; w < windows->count; w++)
        effects[w] = relative_residual(adjuster, w, adjuster->logs[windows->items[w].point]);
    keep_host_effects(windows, effects);
    for (size_t w = 0; w < windows->count; w++)
        adjuster->costs[w] *= exp(-effects[w]);
    adjuster_summarize(adjuster);
}

/* A slower host spends more on the same load. */
void adjuster_set_load(struct adjuster *adjuster, const double *loads)
{
    const struct window_list *windows = adjuster->windows;
    AUTO_FREE double *effects = xcalloc(windows->count, sizeof(double));
    double mean = 0;

    for (size_t w = 0; w < windows->count; w++)
        effects[w] = log(loads[w]);
    keep_host_effects(windows, effects);
    for (size_t w = 0; w < windows->count; w++)
        mean += (log(loads[w]) - effects[w]) / (double)windows->count;
    for (size_t w = 0; w < windows->count; w++)
        adjuster->covariates[w][0] = log(loads[w]) - effects[w] - mean;
}

/* Covariates are centred between steps, so that a load that rose with a step cannot explain it. */
static void add_segment(const struct adjuster *adjuster, size_t first, size_t end,
                        struct least_squares *fit, double *squares)
{
    double means[COVARIATES] = {0};

    for (size_t w = first; w < end; w++)
        for (size_t c = 0; c < COVARIATES; c++)
            means[c] += adjuster->covariates[w][c] / (double)(end - first);
    for (size_t w = first; w < end; w++) {
        double level = adjuster->fitted[adjuster->windows->items[w].point];
        double residual = relative_residual(adjuster, w, level);
        double row[COVARIATES];

        for (size_t c = 0; c < COVARIATES; c++)
            row[c] = adjuster->covariates[w][c] - means[c];
        least_squares_add(fit, row, residual, 1);
        *squares += residual * residual;
    }
}

/* Returns false, and adjusts nothing, if the covariates explain no more than chance would. */
static bool remove_covariates(struct adjuster *adjuster, const struct segmentation *found)
{
    const struct window_list *windows = adjuster->windows;
    struct least_squares fit = {.count = COVARIATES};
    double df = (double)windows->count - (double)(found->count + 1 + COVARIATES);
    double squares = 0;

    for (size_t i = 0, first = 0, end = 0; i <= found->count; i++, first = end) {
        size_t limit = i < found->count ? found->changes[i].first : windows->point_count;

        while (end < windows->count && windows->items[end].point < limit)
            end++;
        add_segment(adjuster, first, end, &fit, &squares);
    }
    /* The ridge keeps a covariate that hardly varies from getting a steep slope. */
    for (size_t c = 0; c < COVARIATES; c++)
        fit.matrix[c][c] += COVARIATE_RIDGE * (double)windows->count;
    least_squares_solve(&fit);

    double explained = least_squares_predict(&fit, fit.products);

    if (df < COVARIATES || explained * df <= LEAST_COVARIATE_F * COVARIATES * (squares - explained))
        return false;
    for (size_t w = 0; w < windows->count; w++)
        adjuster->costs[w] *= exp(-least_squares_predict(&fit, adjuster->covariates[w]));
    adjuster_summarize(adjuster);
    return true;
}

struct segmentation adjuster_fit(struct adjuster *adjuster)
{
    adjuster_summarize(adjuster);
    if (adjuster->windows->host_count > 1)
        remove_hosts(adjuster);

    struct segmentation found = segmentation_find(&adjuster->series, adjuster->fitted);

    for (int pass = 0; pass < COVARIATE_PASSES && remove_covariates(adjuster, &found); pass++)
        found = segmentation_find(&adjuster->series, adjuster->fitted);
    return found;
}
