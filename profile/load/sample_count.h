/*
 * How many samples stand behind a profile's values, which sets their counting noise. Too high a
 * count would make noise look like change, so where it must be inferred it errs low.
 */
#pragma once

#include "profile/measure.h"

struct sample_counter {
    const struct profile *profile;
    const struct measure *measure;
    enum { COUNT_FROM_COLUMN, COUNT_FROM_WEIGHT, COUNT_FROM_OBJECTS, COUNT_ROWS } method;
    size_t column;       /* of counts, or of objects */
    size_t bytes_column; /* beside the objects */
    double weight;       /* the value of one sample */
};

void sample_counter_init(struct sample_counter *counter, const struct profile *profile,
                         const struct measure *measure);
/* The samples behind one row. 0 for a value that came from accounting instead. */
double sample_counter_count(const struct sample_counter *counter, size_t sample);
