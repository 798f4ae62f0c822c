#include "gate/bisect/search.h"

#include <math.h>
#include <stdlib.h>

#include "util/alloc.h"

enum { MOST_RUNS = 4 };
/* Standard errors that settle a turn of the search, and that confirm a rise. */
#define TURN_ERRORS 2.0
#define RISE_ERRORS 2.6
/* Parts of the whole rise: a commit with the first is a cause, and with the second the only one. */
#define CULPRIT_PART 0.2
#define SOLE_PART 0.7

struct search {
    rise_meter meter;
    void *context;
    bool *is_skipped;  /* by commit */
    size_t least_runs; /* of each pair */
    struct search_outcome *outcome;
};

/* Measures until the mean is `errors` standard errors from `threshold`, or the runs are used up. */
static int measure(const struct search *search, struct commit_pair pair, double threshold,
                   double errors, struct rise *mean, struct error *err)
{
    double sum = 0;
    double variance = 0;

    for (pair.run = 0; pair.run < MOST_RUNS; pair.run++) {
        double runs = (double)pair.run + 1;
        struct rise rise;

        if (search->meter(search->context, pair, &rise, err) < 0)
            return -1;
        sum += rise.size;
        variance += rise.error * rise.error;
        *mean = (struct rise){sum / runs, sqrt(variance) / runs};
        if (pair.run + 1 >= search->least_runs &&
            fabs(mean->size - threshold) >= errors * mean->error)
            break;
    }
    return 0;
}

static bool is_sure(struct rise rise)
{
    return rise.size > RISE_ERRORS * rise.error;
}

/* The commit nearest to the middle that may be measured, or 0. */
static size_t choose_middle(const struct search *search, struct commit_pair range)
{
    long middle = (long)(range.older + range.newer) / 2;
    size_t best = 0;

    for (size_t i = range.older + 1; i < range.newer; i++)
        if (!search->is_skipped[i] && (!best || labs((long)i - middle) < labs((long)best - middle)))
            best = i;
    return best;
}

/* Narrows the range to the neighbours between which half of the rise is reached. */
static int narrow(const struct search *search, struct commit_pair *range, double size,
                  double *before, struct error *err)
{
    size_t good = range->older;

    *before = 0;
    for (size_t middle; (middle = choose_middle(search, *range));) {
        struct rise rise;

        if (measure(search, (struct commit_pair){good, middle}, size / 2, TURN_ERRORS, &rise, err) <
            0) {
            if (err->kind != ERROR_NOT_FOUND)
                return -1;
            search->is_skipped[middle] = true;
        } else if (rise.size > size / 2) {
            range->newer = middle;
        } else {
            range->older = middle;
            *before = rise.size;
        }
    }
    return 0;
}

static int search_range(struct search *search, struct commit_pair range, double size,
                        struct error *err);

/* For what a culprit leaves unexplained on one of its sides. */
static int search_beside(struct search *search, struct commit_pair range, struct error *err)
{
    double least = CULPRIT_PART * search->outcome->whole.size;
    struct rise rise;

    if (range.older == range.newer)
        return 0;
    if (measure(search, range, least, TURN_ERRORS, &rise, err) < 0)
        return -1;
    if (!is_sure(rise) || rise.size < least)
        return 0;
    search->outcome->is_spread = true;
    return search_range(search, range, rise.size, err);
}

static int search_range(struct search *search, struct commit_pair range, double size,
                        struct error *err)
{
    struct search_outcome *outcome = search->outcome;
    double least = CULPRIT_PART * outcome->whole.size;
    struct culprit found = {range};
    double before = 0;

    if (narrow(search, &found.pair, size, &before, err) < 0 ||
        measure(search, found.pair, 0, RISE_ERRORS, &found.rise, err) < 0)
        return -1;

    bool is_culprit = is_sure(found.rise) && found.rise.size >= least;
    bool leaves_more = found.rise.size < SOLE_PART * size;

    /* Half of the rise is reached here, but not made here: many commits each add a little. */
    if (!is_culprit) {
        outcome->is_spread |= before >= least;
        return 0;
    }
    if (leaves_more &&
        search_beside(search, (struct commit_pair){range.older, found.pair.older}, err) < 0)
        return -1;
    if (outcome->culprit_count == MOST_CULPRITS)
        return 0;
    outcome->culprits[outcome->culprit_count++] = found;
    return leaves_more
               ? search_beside(search, (struct commit_pair){found.pair.newer, range.newer}, err)
               : 0;
}

int bisect_search(size_t last, rise_meter meter, void *context, struct search_outcome *outcome,
                  struct error *err)
{
    AUTO_FREE bool *is_skipped = xcalloc(last + 1, sizeof(bool));
    struct search search = {meter, context, is_skipped, 1, outcome};
    struct commit_pair all = {0, last};

    *outcome = (struct search_outcome){0};
    if (measure(&search, all, 0, RISE_ERRORS, &outcome->whole, err) < 0)
        return -1;
    outcome->has_rise = is_sure(outcome->whole);
    if (!outcome->has_rise)
        return 0;
    if (search_range(&search, all, outcome->whole.size, err) < 0)
        return -1;
    if (outcome->culprit_count > 0)
        return 0;
    /* One wild run may have turned the search the wrong way, so it is repeated with more. */
    search.least_runs = 3;
    outcome->is_spread = false;
    return search_range(&search, all, outcome->whole.size, err);
}
