/* What the tests must know about a kind of cost. */
#pragma once

#include <stdbool.h>

#include "profile/dataset.h"

struct measure_type {
    const char *type; /* patterns */
    const char *unit;
    bool is_time;      /* it delays requests */
    bool is_cpu;       /* so a profile without any has failed */
    bool is_level;     /* held at one moment, so not to be divided by requests */
    bool is_growth;    /* worked out from other profiles, so not made of samples */
    double least_rise; /* that counts: for each request, or of a level */
    double least_tolerance;
};

const struct measure_type *measure_type_of(const struct dataset *dataset);
