/* Puts replicates on one scale, and says how much each counts. */
#pragma once

#include "stats/model/comparison.h"

enum basis {
    BASIS_REPLICATE, /* values as they are */
    BASIS_REQUEST,
    BASIS_SHARE, /* of the replicate's total */
};

struct scaled_replicate {
    const struct replicate *replicate;
    double factor; /* from its values to costs */
    double weight; /* 1, or less for one with far fewer samples than its peers */
};

struct scaled_side {
    struct scaled_replicate *replicates;
    size_t count;
    double weight;      /* of all */
    double sample_cost; /* the cost of one sample in a replicate of weight 1 */
};

struct scale {
    enum basis basis;
    bool is_exact;  /* costs were counted, so one replicate tells all that more would */
    bool is_paired; /* then the sides have the same counts and weights */
    struct scaled_side sides[SIDE_COUNT];
};

/*
 * Takes the most telling basis that the design and the profiles allow. Leaves out, with a warning,
 * replicates that failed or have no partner, and fails if none remain.
 */
int scale_init(struct scale *scale, enum design design, const struct dataset *dataset,
               struct strlist *warnings, struct error *err);
/* The same replicates, with each one's total made `totals[side]`. */
void scale_init_shares(struct scale *scale, const struct scale *from,
                       const double totals[SIDE_COUNT]);
void scale_release(struct scale *scale);

/* About how many samples stand behind a mean cost. Infinite for costs that are not sampled. */
double scale_samples(const struct scale *scale, enum side side, double cost);
/* The candidate's requests a second over the baseline's; 1 if unknown. */
double scale_load_ratio(const struct scale *scale);
