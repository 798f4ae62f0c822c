/* Summaries that a few wild values cannot move. Each sorts the values that it is given. */
#pragma once

#include <stddef.h>

struct weighted {
    double value;
    double weight;
};

/* Midway between two values where the weight splits evenly. 0 if there is no weight. */
double weighted_median(struct weighted *values, size_t count);

struct trimmed_mean {
    double mean;
    double variance; /* of the mean */
    double df;
};

/* Without nearly a fifth at each end (Yuen, Biometrika 61, 1974). Needs two values. */
struct trimmed_mean trimmed_mean(double *values, size_t count);

/* The degrees of freedom of a sum of two estimated variances (Welch and Satterthwaite). */
double combined_df(double variance_a, double df_a, double variance_b, double df_b);
