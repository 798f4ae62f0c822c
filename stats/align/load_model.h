/*
 * How much of each function's cost depends on the conditions and not on the code. System calls
 * differ from machine to machine. And a quieter instance pays more for each request: its threads
 * sleep and wake more often, and code that runs briefly finds cold caches. A hot loop warms its
 * own.
 */
#pragma once

#include "stats/model/moments.h"

/* Parts of a cost, from 0 to 1. */
struct exposure {
    double kernel;
    double load;
};

/* Fills an element for each function, and returns the whole service's. */
struct exposure exposure_measure(const struct dataset *dataset, const struct calltree *tree,
                                 const struct scale *scale,
                                 struct exposure (*exposures)[FUNCTION_MEASURES]);
