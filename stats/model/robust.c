#include "stats/model/robust.h"

#include <math.h>
#include <stdlib.h>

#include "util/macros.h"

enum { TRIMMED_ONE_IN = 5 };
static const double ROUNDING = 1e-9;

/* Also orders `struct weighted`, by its first member. */
static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

double weighted_median(struct weighted *values, size_t count)
{
    double half = 0, below = 0;

    for (size_t i = 0; i < count; i++)
        half += values[i].weight / 2;
    if (half <= 0)
        return 0;
    qsort(values, count, sizeof(*values), compare_doubles);
    for (size_t i = 0; i + 1 < count; i++) {
        below += values[i].weight;
        if (fabs(below - half) <= ROUNDING * half)
            return (values[i].value + values[i + 1].value) / 2;
        if (below > half)
            return values[i].value;
    }
    return values[count - 1].value;
}

struct trimmed_mean trimmed_mean(double *values, size_t count)
{
    size_t cut = (count - 1) / TRIMMED_ONE_IN;
    double kept = (double)(count - 2 * cut);
    double sum = 0, squares = 0;

    qsort(values, count, sizeof(*values), compare_doubles);
    for (size_t i = cut; i < count - cut; i++)
        sum += values[i];

    double lowest = values[cut], highest = values[count - 1 - cut];
    double center = (sum + (double)cut * (lowest + highest)) / (double)count;

    for (size_t i = 0; i < count; i++)
        squares += pow(CLAMP(values[i], lowest, highest) - center, 2);
    return (struct trimmed_mean){sum / kept, squares / (kept * (kept - 1)), kept - 1};
}

double combined_df(double variance_a, double df_a, double variance_b, double df_b)
{
    double sum = variance_a + variance_b;

    if (sum <= 0)
        return df_a + df_b;
    return 1 / (pow(variance_a / sum, 2) / df_a + pow(variance_b / sum, 2) / df_b);
}
