/*
 * A seeded history for the change point tests and their benchmark: 100 deploys, one every six
 * hours, of 2,000 functions whose shares follow Zipf's law. Each deploy has two windows from each
 * of four of six unlike hosts, with about 30,000 samples. Load swings threefold over the day.
 */
#pragma once

#include <stdlib.h>

#include "stats/change_point/change_point.h"
#include "util/random.h"

enum {
    DEPLOYS = 100,
    FUNCTIONS = 2000,
    HOSTS = 6,
    DEPLOY_WINDOWS = 8,
    WINDOWS = DEPLOYS * DEPLOY_WINDOWS,
    /* Each of these has 2% of the CPU. */
    STEPPED = 5,
    DRIFTING = 6,
};

#define SIMULATED_TOLERANCE 0.03
#define SIMULATED_FLOOR 0.001

struct planted {
    size_t first, end; /* the deploys that have the step */
    double step;
    double drift; /* for each deploy */
};

struct simulated_history {
    struct window items[WINDOWS];
    struct window_list windows;
    struct share_series series[FUNCTIONS];
    packed_share shares[FUNCTIONS][WINDOWS];
};

struct simulated_function {
    double share;
    double load_exponent; /* a fifth of the functions do not simply follow the load */
    double of_host[HOSTS];
    double of_deploy;
};

static inline double simulated_normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

static inline double simulated_count(struct random *random, double mean)
{
    double count = 0;

    if (mean > 20)
        return fmax(round(mean + sqrt(mean) * simulated_normal(random)), 0);

    double left = exp(mean) * random_fraction(random);

    while (left > 1) {
        left *= random_fraction(random);
        count++;
    }
    return count;
}

static inline void simulate_window(struct simulated_history *history, size_t w,
                                   const struct simulated_function *functions,
                                   struct random *random)
{
    size_t deploy = w / DEPLOY_WINDOWS;
    double day = (double)deploy / 4 + (double)(w % DEPLOY_WINDOWS >= 4) / 8;
    double log_load = log(1 + 0.5 * sin(2 * M_PI * day)) + 0.1 * simulated_normal(random);
    /* The slowest hosts join, and others leave, as time goes on. */
    uint32_t host = (uint32_t)(w % 4 + deploy * 3 / DEPLOYS);
    double counts[FUNCTIONS];
    double total = 0;

    for (size_t f = 0; f < FUNCTIONS; f++) {
        const struct simulated_function *function = &functions[f];
        double scatter = function->load_exponent * log_load + function->of_host[host] +
                         function->of_deploy + 0.03 * simulated_normal(random);

        counts[f] = simulated_count(random, 30000 * function->share * exp(log_load + scatter));
        total += counts[f];
    }
    for (size_t f = 0; f < FUNCTIONS; f++)
        history->shares[f][w] = share_pack(counts[f] / total);
    history->items[w] = (struct window){(uint32_t)deploy, host, total, total, fmod(day, 1)};
}

/* The caller frees it. */
static inline struct simulated_history *simulate_history(uint64_t seed, struct planted planted)
{
    struct simulated_history *history = xcalloc(1, sizeof(*history));
    AUTO_FREE struct simulated_function *functions = xcalloc(FUNCTIONS, sizeof(*functions));
    struct random random = {seed};

    for (size_t f = 0; f < FUNCTIONS; f++) {
        functions[f].share = 0.122 / (double)(f + 1);
        functions[f].load_exponent = random_below(&random, 5) ? 0 : 0.3 * simulated_normal(&random);
        for (size_t host = 0; host < HOSTS; host++)
            functions[f].of_host[host] = 0.05 * ((double)host + simulated_normal(&random));
        history->series[f] = (struct share_series){history->shares[f], true};
    }
    for (size_t deploy = 0; deploy < DEPLOYS; deploy++) {
        bool has_step = deploy >= planted.first && deploy < planted.end;

        for (size_t f = 0; f < FUNCTIONS; f++)
            functions[f].of_deploy = 0.01 * simulated_normal(&random);
        functions[STEPPED].share = 0.02 * (1 + (has_step ? planted.step : 0));
        functions[DRIFTING].share = 0.02 * pow(1 + planted.drift, (double)deploy);
        for (size_t w = 0; w < DEPLOY_WINDOWS; w++)
            simulate_window(history, deploy * DEPLOY_WINDOWS + w, functions, &random);
    }
    history->windows = (struct window_list){history->items, WINDOWS, DEPLOYS, HOSTS};
    return history;
}

static inline struct change_points simulated_changes(struct simulated_history *history)
{
    struct series_list series = {history->series, FUNCTIONS};
    struct change_point_input input = {&history->windows,   series,         series, NULL,
                                       SIMULATED_TOLERANCE, SIMULATED_FLOOR};
    struct change_points found;

    change_points_find(&input, &found);
    return found;
}
