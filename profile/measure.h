/*
 * What a profile's columns mean. Producers name the same thing differently ("cpu", "cpu-clock",
 * "jdk.ExecutionSample"), so sample types are grouped into families, and units are brought to
 * nanoseconds and bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "profile/profile.h"
#include "util/error.h"

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"
/* The type "X.samples" counts the samples behind the type "X". */
#define MEASURE_COUNT_SUFFIX ".samples"

struct base_unit {
    const char *name;
    double scale; /* base units in one of the given unit */
};

/* An unknown unit is its own base. */
struct base_unit measure_base_unit(const char *unit);

enum measure_family {
    FAMILY_OTHER,
    FAMILY_CPU,
    FAMILY_WALL,
    FAMILY_ALLOC,
    FAMILY_ALLOC_OBJECTS,
    FAMILY_HEAP,
    FAMILY_HEAP_OBJECTS,
    FAMILY_WAITING,
};

enum { MEASURE_MAX_COLUMNS = 4 };

/* One quantity in one profile: the sum of some columns. Text is borrowed from the profile. */
struct measure {
    enum measure_family family;
    const char *type; /* the first column's name */
    const char *unit; /* a base unit */
    size_t columns[MEASURE_MAX_COLUMNS];
    size_t column_count;
    double scale;
    bool is_wall_for_cpu; /* the profile has only wall time, which stands in */
};

/* What to ask other profiles for, when the user named no type and this one came first. */
const char *measure_default_type(const struct profile *profile);
/* `wanted` is a family or a type; a type that is absent may be met by another of its family. */
int measure_find(struct measure *measure, const struct profile *profile, const char *wanted,
                 struct error *err);
/* Undoes the conversion of units. */
void measure_keep_raw(struct measure *measure, const struct profile *profile);
bool measure_is_memory(enum measure_family family);

static inline double measure_value(const struct measure *measure, const struct profile *profile,
                                   size_t sample)
{
    const double *values = profile->values + sample * profile->type_count;
    double sum = 0;

    for (size_t i = 0; i < measure->column_count; i++)
        sum += values[measure->columns[i]];
    return sum * measure->scale;
}
