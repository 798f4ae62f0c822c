/* The one place where a verdict is reached: from the decisions on all that was measured. */
#pragma once

#include <stddef.h>

#include "stats/model/comparison.h"

struct verdict_reached {
    enum verdict verdict;
    const char *reason; /* why it is inconclusive; borrowed from a decision */
    double more_data;   /* the factor that would settle it, or NaN */
};

/* The gravest decision counts, and of equally grave ones the first. */
struct verdict_reached decide_verdict(const struct decision *decisions, size_t count);
