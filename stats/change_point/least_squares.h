/* Weighted least squares with a handful of columns, by the normal equations. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_COLUMNS = 12 };

/* A zeroed fit with its `count` set is ready for rows. */
struct least_squares {
    size_t count;
    /* X'WX while rows are added; once solved, its inverse, which is the unscaled covariance. */
    double matrix[MOST_COLUMNS][MOST_COLUMNS];
    double products[MOST_COLUMNS]; /* X'Wy */
    double coefficients[MOST_COLUMNS];
};

void least_squares_add(struct least_squares *fit, const double *row, double value, double weight);
/* A column that the earlier ones already explain gets the coefficient 0. */
void least_squares_solve(struct least_squares *fit);
double least_squares_predict(const struct least_squares *fit, const double *row);
/* The variance of that prediction, if the weights were the inverse variances of the values. */
double least_squares_variance(const struct least_squares *fit, const double *row);
