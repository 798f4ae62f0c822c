/* What only production's profiles can add to a verdict on two builds. */
#pragma once

#include "gate/analysis/analysis.h"
#include "stats/coverage.h"

/* A zeroed one stands for no production, and every function here accepts that. */
struct production {
    struct dataset *dataset; /* production against the base build */
    struct coverage coverage;
    struct intern_table names;
    double (*shares)[FUNCTION_MEASURES]; /* by name */
    double cores;                        /* of all instances; NaN if unknown */
};

/* Profiles that cannot be used leave a warning and no production. Fails only if interrupted. */
int production_load(struct production *production, const struct analysis_input *input,
                    const struct selection *selection, struct strlist *warnings, struct error *err);
void production_release(struct production *production);

/* The share of production of each of the dataset's functions, to be freed; or NULL. */
void *production_shares(const struct production *production, const struct dataset *dataset);
/* What a finding's rise will cost. */
struct production_impact production_impact(const struct production *production,
                                           const struct result_finding *finding);
/* Sets the result's `production`. */
void production_describe(const struct production *production, const struct analysis_input *input,
                         const struct selection *selection, const struct policy *across,
                         struct result *result);
