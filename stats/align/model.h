/* One dataset, aligned and fitted: its stacks, its scale and its variance. */
#pragma once

#include "profile/measure_type.h"
#include "stats/align/counts.h"
#include "stats/align/load_model.h"
#include "stats/align/moves.h"

enum { MOST_LABELS = 20 };

struct model {
    const struct comparison_input *input;
    const struct dataset *dataset;
    const struct measure_type *type;
    struct scale totals;          /* as measured */
    struct scale shares;          /* levelled; empty unless functions are compared that way */
    const struct scale *scale;    /* one of the two: what functions are compared on */
    struct function_facts *facts; /* a function that stands for others has their edits too */
    struct count_change *counts;  /* NULL without usable counts of instructions */
    uint32_t *cut_callers;
    bool *is_folded; /* the libraries that are charged to their callers; NULL for none */
    struct calltree tree;
    struct moves moves;
    struct noise noise;
    struct moments (*by_function)[FUNCTION_MEASURES];

    bool is_cross_environment; /* nothing says that the sides ran under like conditions */

    /* Differences that more replicates would not shrink, as deviations of a log ratio. */
    double spread; /* measured among the big functions */
    double level_error;
    double least_spread; /* that the design allows for, whatever was measured */
    double total_spread;
    double load_gap; /* the logarithm of the baseline's requests a second over the candidate's */
    struct exposure (*exposures)[FUNCTION_MEASURES]; /* NULL where conditions do not matter */
    struct exposure service_exposure;

    struct costs unnamed;         /* the share of cost whose leaf has no name */
    struct costs cut;             /* and of that in stacks with a FUNCTION_CUT frame */
    uint32_t labels[MOST_LABELS]; /* the most expensive values */
    size_t label_count;
};

/* Release the model whether or not this fails. It must not be copied. */
int model_init(struct model *model, const struct comparison_input *input, struct strlist *warnings,
               struct error *err);
void model_release(struct model *model);
/* Gives libraries their own cost back, for a table of all functions. */
void model_restore_libraries(struct model *model);

/* False where only shares are known. */
bool model_has_total(const struct model *model);
/* The service's cost as measured, less the stacks in `excluded`, which may be NULL. */
struct moments model_total(const struct model *model, const bool *excluded);
/* By how much more than the others the subject's log ratio may stray, for its exposure. */
double model_own_spread(const struct model *model, struct subject subject);
/* The change in the subject's cost per request, as a fraction, that unequal load could explain. */
double model_load_allowance(const struct model *model, struct subject subject);
bool model_is_edited(const struct model *model, uint32_t function);
bool model_is_library(const struct model *model, uint32_t function);
/* Whether the sides look like different programs. */
bool model_shares_few_functions(const struct model *model);
/* Whether one side has so many more unnamed frames that functions cannot be compared. */
bool model_names_differ(const struct model *model);
/* Whether a trailer or a tolerance of the policy names it. */
bool model_has_limit(const struct model *model, uint32_t function);
/* The first limit whose pattern matches, or NULL. */
const struct limit *limit_find(const struct limit *limits, size_t count, const char *name);
/* The least rise, as a cost, that counts for this type. */
double model_least_rise(const struct model *model);
/* A function with next to no callees is tested on its self cost alone. */
struct subject model_tested_as(const struct model *model, struct subject subject);

/* Adds what more replicates would not shrink. `product` is that of the two sides' costs. */
struct uncertainty model_add_spread(const struct model *model, struct subject subject,
                                    struct uncertainty noise, double product);
/* Of the candidate's total less `ratio` times the baseline's. */
struct uncertainty model_total_uncertainty(const struct model *model, const struct moments *moments,
                                           double ratio);
