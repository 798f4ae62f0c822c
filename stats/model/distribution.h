/* The few distributions that the tests need, good to about nine digits. */
#pragma once

/* The chance that Student's t with `df` degrees of freedom (any real above 0) exceeds `t`. */
double student_tail(double t, double df);
/* The t that is exceeded with that chance, which is above 0 and at most one half. */
double student_quantile(double tail, double df);

/* The variance of the logarithm of a gamma variable of shape `x`, and the way back. */
double trigamma(double x);
double trigamma_inverse(double y);
