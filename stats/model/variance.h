/*
 * How uncertain a difference between the sides is. A function's variance between replicates is
 * raised toward a trend fitted over all functions, and gains degrees of freedom from it (Smyth,
 * Stat. Appl. Genet. Mol. Biol. 3, 2004). It is never lowered: one function's JIT or hash seed can
 * make it far noisier than its peers.
 */
#pragma once

#include "stats/model/moments.h"

struct noise {
    const struct scale *scale;
    struct costs service;
    double dispersion; /* variance from sampling, over Poisson's */
    double scatter;    /* squared relative deviation of one replicate, beyond sampling */
    double trend_df;   /* what the trend is worth */
};

struct uncertainty {
    double variance;
    double df;
};

/* The scale must outlive the noise. */
void noise_fit(struct noise *noise, const struct scale *scale, struct costs service,
               const struct moments *moments, size_t count);

/* Each of these is about the candidate's mean less `ratio` times the baseline's. */
double noise_expected(const struct noise *noise, struct costs mean, double ratio);
struct uncertainty noise_moderated(const struct noise *noise, const struct moments *moments,
                                   double ratio);
/* From the replicates alone, since totals vary far less than sample counts would suggest. */
struct uncertainty noise_of_total(const struct scale *scale, const struct moments *moments,
                                  double ratio);

/* Raises a variance toward the usual one, and never lowers it. */
struct uncertainty uncertainty_moderate(struct uncertainty own, struct uncertainty usual);
/* Adds a variance that is taken as known. */
struct uncertainty uncertainty_add(struct uncertainty uncertainty, double variance);
/* The chance of so large an excess where there is none. */
double uncertainty_p(struct uncertainty uncertainty, double excess);
/* Half the width of a 95% interval. */
double uncertainty_margin(struct uncertainty uncertainty);
/* The same, where each end of the interval is wrong with the chance `tail`. */
double uncertainty_margin_at(struct uncertainty uncertainty, double tail);
/* The excess that a test at level `alpha` finds four times in five. */
double uncertainty_detectable(struct uncertainty uncertainty, double alpha);
