#include "stats/change_point/segmentation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/model/distribution.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"

/* The median of a squared standard normal variable. */
#define MEDIAN_CHI_SQUARE 0.455
/* Of a column's own sum of squares: with less left, the model already has that column. */
#define LEAST_NEW_PART 1e-7

/* A step adds 1 from `first` on. A drift adds 1 at `first`, 2 at the next point, and so on. */
struct term {
    enum change_kind kind;
    size_t first;
};

struct spline {
    const struct point_series *series;
    double *weights;
    double *residuals;
    double *gains[2]; /* by kind and point: the fall in the sum of squares if that term is added */
    struct term terms[MOST_COLUMNS]; /* the first is the constant */
    size_t count;
    struct least_squares fit;
};

static void fill_row(const struct spline *spline, size_t point, double *row)
{
    for (size_t i = 0; i < spline->count; i++) {
        struct term term = spline->terms[i];

        if (point < term.first)
            row[i] = 0;
        else
            row[i] = term.kind == CHANGE_STEP ? 1 : (double)(point - term.first + 1);
    }
}

static void refit(struct spline *spline)
{
    const struct point_series *series = spline->series;
    double row[MOST_COLUMNS];

    spline->fit = (struct least_squares){.count = spline->count};
    for (size_t p = 0; p < series->count; p++) {
        fill_row(spline, p, row);
        least_squares_add(&spline->fit, row, series->values[p], spline->weights[p]);
    }
    least_squares_solve(&spline->fit);
    for (size_t p = 0; p < series->count; p++) {
        fill_row(spline, p, row);
        spline->residuals[p] = series->values[p] - least_squares_predict(&spline->fit, row);
    }
}

/* The weighted products of a new column with itself, the residuals and the model's columns. */
struct column_sums {
    double squares, residuals, columns[MOST_COLUMNS];
};

static double gain_of(const struct spline *spline, const struct column_sums *sums)
{
    double left = sums->squares - least_squares_variance(&spline->fit, sums->columns);

    return left > LEAST_NEW_PART * sums->squares ? sums->residuals * sums->residuals / left : 0;
}

/* A step's sums are those of a tail, and a drift is the sum of all later steps. */
static void find_gains(struct spline *spline)
{
    size_t count = spline->series->count;
    struct column_sums step = {0};
    struct column_sums drift = {0};
    double drift_weight = 0;
    double row[MOST_COLUMNS];

    for (size_t p = count; p-- > 1;) {
        fill_row(spline, p, row);
        step.squares += spline->weights[p];
        step.residuals += spline->weights[p] * spline->residuals[p];
        drift.squares += 2 * drift_weight + step.squares;
        drift_weight += step.squares;
        drift.residuals += step.residuals;
        for (size_t i = 0; i < spline->count; i++) {
            step.columns[i] += spline->weights[p] * row[i];
            drift.columns[i] += step.columns[i];
        }
        spline->gains[CHANGE_STEP][p] = gain_of(spline, &step);
        spline->gains[CHANGE_DRIFT][p] = count - p >= SHORTEST_DRIFT ? gain_of(spline, &drift) : 0;
    }
}

/* Bends close together would only imitate a step. */
static bool crowds_a_drift(const struct spline *spline, struct term term)
{
    for (size_t i = 1; i < spline->count && term.kind == CHANGE_DRIFT; i++)
        if (spline->terms[i].kind == CHANGE_DRIFT &&
            labs((long)spline->terms[i].first - (long)term.first) < SHORTEST_DRIFT)
            return true;
    return false;
}

static bool add_best_term(struct spline *spline, double least_gain)
{
    struct term best = {0};

    find_gains(spline);
    for (enum change_kind kind = CHANGE_STEP; kind <= CHANGE_DRIFT; kind++) {
        for (size_t p = 1; p < spline->series->count; p++) {
            if (spline->gains[kind][p] > least_gain &&
                !crowds_a_drift(spline, (struct term){kind, p})) {
                least_gain = spline->gains[kind][p];
                best = (struct term){kind, p};
            }
        }
    }
    if (best.first == 0)
        return false;
    spline->terms[spline->count++] = best;
    refit(spline);
    return true;
}

static void remove_term(struct spline *spline, size_t index)
{
    spline->count--;
    memmove(&spline->terms[index], &spline->terms[index + 1],
            (spline->count - index) * sizeof(*spline->terms));
    refit(spline);
}

/* A term that was chosen before the others may have a better place beside them. */
static void move_terms(struct spline *spline)
{
    for (size_t left = spline->count - 1; left > 0 && spline->count > 1; left--) {
        remove_term(spline, 1);
        add_best_term(spline, 0);
    }
}

double segmentation_dispersion(const struct point_series *series)
{
    AUTO_FREE struct weighted *jumps = xcalloc(series->count, sizeof(*jumps));

    for (size_t p = 1; p < series->count; p++)
        jumps[p] = (struct weighted){pow(series->values[p] - series->values[p - 1], 2) /
                                         (series->variances[p] + series->variances[p - 1]),
                                     1};
    return fmax(weighted_median(jumps, series->count) / MEDIAN_CHI_SQUARE, 1);
}

/* Hampel's filter. A running median follows a step, so only short excursions lose their weight. */
static void weigh_points(struct spline *spline, double dispersion)
{
    enum { REACH = 2 };
    const struct point_series *series = spline->series;

    for (size_t p = 0; p < series->count; p++) {
        size_t reach = MIN_OF(MIN_OF(p, series->count - 1 - p), REACH);
        struct weighted near[2 * REACH + 1];

        for (size_t i = 0; i <= 2 * reach; i++)
            near[i] = (struct weighted){series->values[p - reach + i], 1};

        double distance = series->values[p] - weighted_median(near, 2 * reach + 1);
        bool is_spike = fabs(distance) > SPIKE_DEVIATIONS * sqrt(dispersion * series->variances[p]);

        spline->weights[p] = is_spike ? 0 : 1 / series->variances[p];
    }
}

static double residual_df(const struct spline *spline)
{
    double df = -(double)spline->count;

    for (size_t p = 0; p < spline->series->count; p++)
        df += spline->weights[p] > 0;
    return fmax(df, 0);
}

/* The factor on a coefficient's variance: the residuals' scale, widened by their correlation. */
static double error_scale(const struct spline *spline)
{
    double df = residual_df(spline);
    double squares = 0;
    double products = 0;
    double last = 0;

    for (size_t p = 0; p < spline->series->count; p++) {
        double residual = spline->residuals[p] * sqrt(spline->weights[p]);

        squares += residual * residual;
        products += residual * last;
        last = residual;
    }

    /* Each fitted term lowers the correlation that the residuals show. */
    double seen = squares > 0 ? products / squares : 0;
    double correlation = seen + (double)spline->count * (1 + seen) / (double)spline->series->count;
    double scale = (squares + USUAL_DISPERSION_DF * spline->series->usual_dispersion) /
                   (df + USUAL_DISPERSION_DF);

    correlation = CLAMP(correlation * df / (df + USUAL_DISPERSION_DF), 0, MOST_CORRELATION);
    return fmax(scale * (1 + correlation) / (1 - correlation), 1);
}

static double error_df(const struct spline *spline)
{
    return residual_df(spline) + USUAL_DISPERSION_DF + spline->series->extra_df;
}

/* Bonferroni's bound over both kinds of term, both signs and every place. */
static bool is_significant(const struct spline *spline, double size, double error)
{
    return error > 0 && student_tail(fabs(size) / error, error_df(spline)) * 4 *
                                (double)(spline->series->count - 1) <=
                            spline->series->alarm_rate;
}

static bool remove_weakest_term(struct spline *spline)
{
    size_t weakest = 0;
    double least = INFINITY;

    for (size_t i = 1; i < spline->count; i++) {
        double variance = spline->fit.matrix[i][i];
        double strength = variance > 0 ? fabs(spline->fit.coefficients[i]) / sqrt(variance) : 0;

        if (strength < least) {
            least = strength;
            weakest = i;
        }
    }
    if (weakest == 0 || is_significant(spline, least, sqrt(error_scale(spline))))
        return false;
    remove_term(spline, weakest);
    return true;
}

static int compare_terms(const void *a, const void *b)
{
    const struct term *first = a;
    const struct term *second = b;

    if (first->first != second->first)
        return first->first < second->first ? -1 : 1;
    return (int)first->kind - (int)second->kind;
}

/* The places whose likelihood is near the best one's (Siegmund, Int. Stat. Review 56, 1988). */
static void bound_place(struct spline *spline, size_t index, struct level_change *change)
{
    struct spline without = *spline;
    const double *gains = spline->gains[change->kind];
    double margin = PLACE_MARGIN * error_scale(spline);

    remove_term(&without, index);
    find_gains(&without);
    change->earliest = change->latest = change->first;
    for (size_t p = change->from + 1; p < change->to; p++) {
        if (gains[p] >= gains[change->first] - margin) {
            change->earliest = MIN_OF(change->earliest, p);
            change->latest = MAX_OF(change->latest, p);
        }
    }
    refit(spline);
}

/* A drift lasts until the next bend, and its slope is that of all bends so far. */
static struct level_change describe(const struct spline *spline, size_t index)
{
    struct term term = spline->terms[index];
    struct level_change change = {.kind = term.kind,
                                  .first = term.first,
                                  .to = spline->series->count,
                                  .df = error_df(spline)};
    double contrast[MOST_COLUMNS] = {0};

    for (size_t i = 1; i < spline->count; i++) {
        if (spline->terms[i].kind == term.kind && i < index)
            change.from = spline->terms[i].first;
        if (spline->terms[i].kind == term.kind && i > index)
            change.to = MIN_OF(change.to, spline->terms[i].first);
    }
    contrast[index] = 1;
    for (size_t i = 1; i <= index && term.kind == CHANGE_DRIFT; i++)
        if (spline->terms[i].kind == CHANGE_DRIFT)
            contrast[i] = (double)(change.to - change.first);
    change.size = least_squares_predict(&spline->fit, contrast);
    change.error = sqrt(least_squares_variance(&spline->fit, contrast) * error_scale(spline));
    change.level = spline->series->values[term.first - 1] - spline->residuals[term.first - 1];
    return change;
}

struct segmentation segmentation_find(const struct point_series *series, double *fitted)
{
    size_t count = series->count;
    AUTO_FREE double *memory = xcalloc(4 * count, sizeof(double));
    struct spline spline = {.series = series,
                            .weights = memory,
                            .residuals = memory + count,
                            .gains = {memory + 2 * count, memory + 3 * count},
                            .count = 1};
    struct segmentation found = {0};
    /* Among a few points, the typical jump may be the step itself. */
    double dispersion = count >= SHORTEST_DRIFT
                            ? fmax(segmentation_dispersion(series), series->usual_dispersion)
                            : series->usual_dispersion;

    weigh_points(&spline, dispersion);
    refit(&spline);
    while (spline.count < MOST_COLUMNS && add_best_term(&spline, LEAST_TERM_GAIN * dispersion))
        move_terms(&spline);
    while (remove_weakest_term(&spline))
        move_terms(&spline);
    qsort(spline.terms, spline.count, sizeof(*spline.terms), compare_terms);
    refit(&spline);
    for (size_t i = 1; i < spline.count; i++) {
        struct level_change change = describe(&spline, i);

        if (is_significant(&spline, change.size, change.error)) {
            bound_place(&spline, i, &change);
            found.changes[found.count++] = change;
        }
    }
    for (size_t p = 0; p < count; p++)
        fitted[p] = series->values[p] - spline.residuals[p];
    return found;
}
