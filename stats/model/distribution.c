#include "stats/model/distribution.h"

#include <math.h>

enum { MOST_STEPS = 2000 };
static const double PRECISION = 1e-13;
static const double TINY = 1e-300;

static double away_from_zero(double x)
{
    return fabs(x) < TINY ? TINY : x;
}

/* The incomplete beta function's continued fraction, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double c = 1;
    double d = 1 / away_from_zero(1 - (a + b) * x / (a + 1));
    double value = d;

    for (int step = 2; step < MOST_STEPS; step++) {
        double m = floor(step / 2.0);
        double term = step % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                               : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));

        d = 1 / away_from_zero(1 + term * d);
        c = away_from_zero(1 + term / c);
        value *= c * d;
        if (step % 2 && fabs(c * d - 1) < PRECISION)
            break;
    }
    return value;
}

static double log_gamma(double x)
{
    int sign;

    return lgamma_r(x, &sign);
}

/* Takes 1 - x as well, which the caller knows to more digits. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    if (x <= 0 || rest <= 0)
        return x <= 0 ? 0 : 1;

    double front = exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log(rest));

    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(a, b, x) / a;
    return 1 - front * beta_fraction(b, a, rest) / b;
}

double student_tail(double t, double df)
{
    double square = t * t;
    double tail = incomplete_beta(df / 2, 0.5, df / (df + square), square / (df + square)) / 2;

    return t > 0 ? tail : 1 - tail;
}

static double student_density(double t, double df)
{
    return exp(log_gamma((df + 1) / 2) - log_gamma(df / 2) - (df + 1) / 2 * log1p(t * t / df)) /
           sqrt(df * M_PI);
}

/* The tail is convex above 0, so Newton's steps from there rise to the root and never pass it. */
double student_quantile(double tail, double df)
{
    double t = 0;

    for (int step = 0; step < MOST_STEPS; step++) {
        double move = (student_tail(t, df) - tail) / student_density(t, df);

        t += move;
        if (move <= sqrt(PRECISION) * t)
            break;
    }
    return t;
}

double trigamma(double x)
{
    static const double series_from = 12;
    double sum = 0;

    while (x < series_from) {
        sum += 1 / (x * x);
        x += 1;
    }

    double r = 1 / (x * x);

    return sum + 1 / x + r / 2 + r / x * (1.0 / 6 - r * (1.0 / 30 - r * (1.0 / 42 - r / 30)));
}

double trigamma_inverse(double y)
{
    double low = 1 / y;
    double high = low + 1 / sqrt(y);

    while (high - low > PRECISION * high) {
        double middle = (low + high) / 2;

        if (trigamma(middle) > y)
            low = middle;
        else
            high = middle;
    }
    return low;
}
