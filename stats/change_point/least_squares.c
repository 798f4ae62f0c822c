#include "stats/change_point/least_squares.h"

/* Of a column's own sum of squares: what is left below this is rounding. */
#define SINGULAR_PIVOT 1e-10

void least_squares_add(struct least_squares *fit, const double *row, double value, double weight)
{
    for (size_t i = 0; i < fit->count; i++) {
        fit->products[i] += weight * row[i] * value;
        for (size_t j = 0; j < fit->count; j++)
            fit->matrix[i][j] += weight * row[i] * row[j];
    }
}

/* One step of Gauss-Jordan inversion in place (Goodnight, The American Statistician 33, 1979). */
static void sweep(struct least_squares *fit, size_t k)
{
    double pivot = fit->matrix[k][k];

    fit->matrix[k][k] = 1;
    for (size_t j = 0; j < fit->count; j++)
        fit->matrix[k][j] /= pivot;
    for (size_t i = 0; i < fit->count; i++) {
        double factor = fit->matrix[i][k];

        if (i == k)
            continue;
        fit->matrix[i][k] = 0;
        for (size_t j = 0; j < fit->count; j++)
            fit->matrix[i][j] -= factor * fit->matrix[k][j];
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void least_squares_solve(struct least_squares *fit)
{
    double squares[MOST_COLUMNS] = {0};

    for (size_t k = 0; k < fit->count; k++)
        squares[k] = fit->matrix[k][k];
    for (size_t k = 0; k < fit->count; k++) {
        if (fit->matrix[k][k] > SINGULAR_PIVOT * squares[k]) {
            sweep(fit, k);
            continue;
        }
        for (size_t j = 0; j < fit->count; j++)
            fit->matrix[k][j] = fit->matrix[j][k] = 0;
    }
    for (size_t i = 0; i < fit->count; i++)
        fit->coefficients[i] = dot(fit->matrix[i], fit->products, fit->count);
}

double least_squares_predict(const struct least_squares *fit, const double *row)
{
    return dot(fit->coefficients, row, fit->count);
}

double least_squares_variance(const struct least_squares *fit, const double *row)
{
    double sum = 0;

    for (size_t i = 0; i < fit->count; i++)
        sum += row[i] * dot(fit->matrix[i], row, fit->count);
    return sum;
}
