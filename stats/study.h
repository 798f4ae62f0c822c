/* One dataset under test: its stacks, its scale and its noise, and the tests that follow from them.
 */
#pragma once

#include "stats/exposure.h"
#include "stats/moves.h"
#include "stats/traits.h"

enum { MOST_LABELS = 20 };

struct study {
    const struct question *question;
    const struct dataset *dataset;
    const struct traits *traits;
    struct scale totals;       /* as measured */
    struct scale shares;       /* levelled; empty unless functions are compared that way */
    const struct scale *scale; /* one of the two: what functions are compared on */
    struct calltree tree;
    struct moves moves;
    struct noise noise;
    struct moments (*ledger)[FUNCTION_MEASURES];

    bool is_foreign; /* nothing says that the sides ran under like conditions */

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

/* Release the study whether or not this fails. It must not be copied. */
int study_init(struct study *study, const struct question *question, struct strlist *warnings,
               struct error *err);
void study_release(struct study *study);

/* False where only shares are known. */
bool study_has_total(const struct study *study);
/* The service's cost as measured, less the stacks in `excluded`, which may be NULL. */
struct moments study_total(const struct study *study, const bool *excluded);
/* By how much more than the others the subject's log ratio may stray, for its exposure. */
double study_own_spread(const struct study *study, struct subject subject);
/* The change in the subject's cost per request, as a fraction, that unequal load could explain. */
double study_load_allowance(const struct study *study, struct subject subject);
bool study_is_touched(const struct study *study, uint32_t function);
bool study_is_library(const struct study *study, uint32_t function);
/* Whether the sides look like different programs. */
bool study_is_of_strangers(const struct study *study);
/* Whether one side has so many more unnamed frames that functions cannot be compared. */
bool study_names_differ(const struct study *study);
