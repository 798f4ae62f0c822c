#include "profile/measure.h"

#include <string.h>
#include <strings.h>

#include "profile/measure_type.h"
#include "util/text.h"

/* Stores invent periods of 1 ns and of 1 s; no sampler runs at either. */
#define SHORTEST_REAL_PERIOD_NS 1e4
#define LONGEST_REAL_PERIOD_NS 5e8

static const struct {
    const char *spellings[4];
    struct base_unit base;
} units[] = {
    {{"nanoseconds", "nanosecond", "ns", "nanos"}, {UNIT_NANOSECONDS, 1}},
    {{"microseconds", "microsecond", "us", "micros"}, {UNIT_NANOSECONDS, 1e3}},
    {{"milliseconds", "millisecond", "ms", "millis"}, {UNIT_NANOSECONDS, 1e6}},
    {{"seconds", "second", "s", "sec"}, {UNIT_NANOSECONDS, 1e9}},
    {{"bytes", "byte", "b"}, {UNIT_BYTES, 1}},
    {{"kilobytes", "kb", "kib"}, {UNIT_BYTES, 1 << 10}},
    {{"megabytes", "mb", "mib"}, {UNIT_BYTES, 1 << 20}},
    {{"count", "samples", "none", ""}, {UNIT_COUNT, 1}},
};

/* Types that say nothing of what was sampled. */
static const char *const plain_types[] = {"samples", "sample", ""};

struct base_unit measure_base_unit(const char *unit)
{
    for (size_t u = 0; u < ARRAY_LEN(units); u++)
        for (size_t i = 0; i < ARRAY_LEN(units[u].spellings) && units[u].spellings[i]; i++)
            if (strcasecmp(unit, units[u].spellings[i]) == 0)
                return units[u].base;
    return (struct base_unit){unit, 1};
}

bool measure_is_memory(enum measure_family family)
{
    return family >= FAMILY_ALLOC && family <= FAMILY_HEAP_OBJECTS;
}

static const struct measure_type *family_type(enum measure_family family)
{
    const struct measure_type *type = measure_types;

    while (type->family != family)
        type++;
    return type;
}

static enum measure_family family_of(const char *name)
{
    for (const struct measure_type *type = measure_types; type->name; type++)
        for (const char *const *source = type->sources; source && *source; source++)
            if (text_matches(*source + (**source == '+'), name))
                return type->family;
    return FAMILY_OTHER;
}

static bool has_values(const struct profile *profile, size_t column)
{
    for (size_t s = 0; s < profile->sample_count; s++)
        if (profile->values[s * profile->type_count + column] != 0)
            return true;
    return false;
}

static void add_column(struct measure *measure, const struct profile *profile, size_t column)
{
    if (measure->column_count == 0) {
        struct base_unit unit = measure_base_unit(profile->types[column].unit);

        measure->type = profile->types[column].name;
        measure->unit = unit.name;
        measure->scale = unit.scale;
    }
    if (measure->column_count < MEASURE_MAX_COLUMNS)
        measure->columns[measure->column_count++] = column;
}

static bool find_sources(struct measure *measure, const struct profile *profile,
                         enum measure_family family, bool needs_values)
{
    for (const char *const *source = family_type(family)->sources; *source; source++) {
        bool adds_to_previous = **source == '+';

        if (measure->column_count > 0 && !adds_to_previous)
            break;
        for (size_t t = 0; t < profile->type_count; t++) {
            if (text_matches(*source + adds_to_previous, profile->types[t].name) &&
                (!needs_values || has_values(profile, t))) {
                add_column(measure, profile, t);
                break;
            }
        }
    }
    return measure->column_count > 0;
}

/* Bare samples are taken for CPU samples, unless the profile tells of anything else. */
static bool find_plain(struct measure *measure, const struct profile *profile)
{
    for (size_t i = 0; profile->type_count == 1 && i < ARRAY_LEN(plain_types); i++)
        if (text_equal(profile->types[0].name, plain_types[i]) &&
            !text_equal(measure_base_unit(profile->types[0].unit).name, UNIT_BYTES))
            add_column(measure, profile, 0);
    return measure->column_count > 0;
}

/* Sample counts become time, where the profile has a period that a sampler could have had. */
static void apply_period(struct measure *measure, const struct profile *profile)
{
    if (!profile->period_type.name || !text_equal(measure->unit, UNIT_COUNT) ||
        strstr(measure->type, "cycles"))
        return;

    struct base_unit unit = measure_base_unit(profile->period_type.unit);
    double period_ns = (double)profile->period * unit.scale;
    bool is_of_other_family = family_of(profile->period_type.name) != FAMILY_OTHER &&
                              family_of(profile->period_type.name) != measure->family;

    if (text_equal(unit.name, UNIT_NANOSECONDS) && !is_of_other_family &&
        period_ns >= SHORTEST_REAL_PERIOD_NS && period_ns <= LONGEST_REAL_PERIOD_NS) {
        measure->unit = UNIT_NANOSECONDS;
        measure->scale = period_ns;
    }
}

static bool find_family(struct measure *measure, const struct profile *profile,
                        enum measure_family family)
{
    *measure = (struct measure){.family = family};
    if (!find_sources(measure, profile, family, true) &&
        !find_sources(measure, profile, family, false) && family == FAMILY_CPU &&
        !find_plain(measure, profile))
        measure->is_wall_for_cpu = find_sources(measure, profile, FAMILY_WALL, false);
    if (measure->column_count > 0 && (family == FAMILY_CPU || family == FAMILY_WALL))
        apply_period(measure, profile);
    return measure->column_count > 0;
}

/* The family's name where it would select this very column, so that other producers match. */
static const char *general_name(const struct profile *profile, size_t column)
{
    const char *type = profile->types[column].name;
    enum measure_family family = family_of(type);
    struct measure measure;

    if (family == FAMILY_OTHER || !find_family(&measure, profile, family))
        return type;
    for (size_t i = 0; i < measure.column_count; i++)
        if (measure.columns[i] == column)
            return family_type(family)->name;
    return type;
}

const char *measure_default_type(const struct profile *profile)
{
    int named = profile->default_type ? profile_find_type(profile, profile->default_type) : -1;
    struct measure cpu;
    bool has_cpu = find_family(&cpu, profile, FAMILY_CPU);

    if (named >= 0 && has_values(profile, (size_t)named) &&
        !(has_cpu && text_equal(profile->default_type, "samples")))
        return general_name(profile, (size_t)named);
    if (has_cpu && (has_values(profile, cpu.columns[0]) || profile->sample_count == 0))
        return family_type(cpu.is_wall_for_cpu ? FAMILY_WALL : FAMILY_CPU)->name;
    for (size_t t = profile->type_count; t-- > 0;)
        if (has_values(profile, t) && !text_ends_with(profile->types[t].name, MEASURE_COUNT_SUFFIX))
            return general_name(profile, t);
    return profile->type_count ? general_name(profile, profile->type_count - 1)
                               : family_type(FAMILY_CPU)->name;
}

static int fail_missing(const struct profile *profile, const char *wanted, struct error *err)
{
    AUTO_STRLIST names = {0};

    for (size_t t = 0; t < profile->type_count; t++)
        strlist_addf(&names, "'%s'", profile->types[t].name);

    AUTO_FREE char *known = strlist_join(&names, ", ");

    error_set_kind(err, ERROR_NOT_FOUND, "it has no sample type '%s', only %s", wanted,
                   names.count ? known : "no data");
    return error_hint(err, "all profiles must measure the same thing; --type takes one of a "
                           "profile's own types, or cpu, alloc, heap or waiting");
}

int measure_find(struct measure *measure, const struct profile *profile, const char *wanted,
                 struct error *err)
{
    enum measure_family family = family_of(wanted);
    int exact = profile_find_type(profile, wanted);
    bool names_family = family != FAMILY_OTHER && text_equal(wanted, family_type(family)->name);

    if (exact >= 0 && !names_family) {
        *measure = (struct measure){.family = family};
        add_column(measure, profile, (size_t)exact);
        return 0;
    }
    if (family != FAMILY_OTHER && find_family(measure, profile, family))
        return 0;
    return fail_missing(profile, wanted, err);
}

void measure_keep_raw(struct measure *measure, const struct profile *profile)
{
    measure->unit = profile->types[measure->columns[0]].unit;
    measure->scale = 1;
}
