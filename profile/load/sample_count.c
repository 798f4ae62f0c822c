#include "profile/load/sample_count.h"

#include <math.h>
#include <stdlib.h>

#include "util/text.h"

/* A common divisor below these is a clock's resolution, or chance, and not a sampler's period. */
#define SHORTEST_PERIOD_NS 2e4
#define SMALLEST_PERIOD_IN_COUNTS 50001
/* No profile counts this many samples: such values are cycles or time. */
#define MOST_SAMPLES 1e8
#define LARGEST_EXACT_VALUE 9e15

static double column_value(const struct profile *profile, size_t sample, size_t column)
{
    return fabs(profile->values[sample * profile->type_count + column]);
}

static int find_count_column(const struct profile *profile, const struct measure *measure)
{
    AUTO_FREE char *own = xasprintf("%s" MEASURE_COUNT_SUFFIX, measure->type);
    int column = profile_find_type(profile, own);

    if (column >= 0 || measure_is_memory(measure->family))
        return column;
    column = MAX_OF(profile_find_type(profile, "samples"), profile_find_type(profile, "sample"));
    if (column < 0 || (size_t)column == measure->columns[0] ||
        !text_equal(profile->types[column].unit, UNIT_COUNT))
        return -1;
    /* Among several events, "samples" counts the main one. */
    return !profile->default_type || text_equal(profile->default_type, measure->type) ||
                   profile->type_count == 2
               ? column
               : -1;
}

static bool find_object_columns(struct sample_counter *counter)
{
    const struct profile *profile = counter->profile;
    enum measure_family family = counter->measure->family;
    bool is_alloc = family == FAMILY_ALLOC || family == FAMILY_ALLOC_OBJECTS;
    int objects = profile_find_type(profile, is_alloc ? "alloc_objects" : "inuse_objects");
    int bytes = profile_find_type(profile, is_alloc ? "alloc_space" : "inuse_space");

    counter->column = (size_t)objects;
    counter->bytes_column = (size_t)bytes;
    return objects >= 0 && bytes >= 0 && profile->period > 0;
}

/* At one fixed rate every value is a multiple of the period, and so is their common divisor. */
static double infer_weight(const struct profile *profile, const struct measure *measure)
{
    uint64_t divisor = 0;
    double total = 0;

    for (size_t s = 0; s < profile->sample_count; s++) {
        double value = fabs(measure_value(measure, profile, s));

        total += value;
        for (uint64_t next = (uint64_t)round(fmin(value, LARGEST_EXACT_VALUE));
             next > 0 && divisor != 1;) {
            uint64_t rest = divisor % next;

            divisor = next;
            next = rest;
        }
    }
    if (text_equal(measure->unit, UNIT_NANOSECONDS))
        return (double)divisor >= SHORTEST_PERIOD_NS ? (double)divisor : 0;
    if (divisor >= SMALLEST_PERIOD_IN_COUNTS)
        return (double)divisor;
    return text_equal(measure->unit, UNIT_COUNT) && total < MOST_SAMPLES ? 1 : 0;
}

static bool is_stated_period_within(const struct profile *profile, double weight)
{
    return text_equal(profile->period_type.unit, UNIT_NANOSECONDS) && weight > 0 &&
           (double)profile->period >= SHORTEST_PERIOD_NS &&
           fmod(weight, (double)profile->period) == 0;
}

void sample_counter_init(struct sample_counter *counter, const struct profile *profile,
                         const struct measure *measure)
{
    int column = find_count_column(profile, measure);
    const char *stored_unit = measure_base_unit(profile->types[measure->columns[0]].unit).name;

    *counter = (struct sample_counter){profile, measure, COUNT_ROWS};
    if (column >= 0) {
        counter->method = COUNT_FROM_COLUMN;
        counter->column = (size_t)column;
    } else if (measure_is_memory(measure->family)) {
        if (find_object_columns(counter))
            counter->method = COUNT_FROM_OBJECTS;
    } else {
        bool was_counted = !text_equal(stored_unit, measure->unit);

        counter->weight = was_counted ? measure->scale : infer_weight(profile, measure);
        /* With few stacks the divisor overshoots, and a stated period that divides it is better. */
        if (is_stated_period_within(profile, counter->weight))
            counter->weight = (double)profile->period;
        if (counter->weight > 0)
            counter->method = COUNT_FROM_WEIGHT;
    }
}

/* Heap profilers scale each sample by the inverse of the chance of taking it; this undoes that. */
static double unscaled_objects(const struct sample_counter *counter, size_t sample)
{
    double objects = column_value(counter->profile, sample, counter->column);
    double bytes = column_value(counter->profile, sample, counter->bytes_column);

    if (objects == 0)
        return 1;
    return fmax(1, objects * -expm1(-bytes / objects / (double)counter->profile->period));
}

double sample_counter_count(const struct sample_counter *counter, size_t sample)
{
    switch (counter->method) {
    case COUNT_FROM_COLUMN:
        return column_value(counter->profile, sample, counter->column);
    case COUNT_FROM_WEIGHT:
        return fabs(measure_value(counter->measure, counter->profile, sample)) / counter->weight;
    case COUNT_FROM_OBJECTS:
        return unscaled_objects(counter, sample);
    case COUNT_ROWS:
        break;
    }
    return 1;
}
