#include "stats/model/measure_type.h"

#include "util/text.h"

#define MEBIBYTE (1024.0 * 1024.0)
#define CPU .is_time = true, .is_cpu = true
/* Waits depend on the scheduler, and live memory on when the collector last ran. */
#define WAITING .is_time = true, .least_rise = 20e3, .least_tolerance = 0.10
#define LEVEL .is_level = true, .least_tolerance = 0.05

/* The first row that matches applies. */
static const struct measure_type known[] = {
    {"cpu*", "*", CPU},
    {"samples", "*", CPU},
    {"*cycles*", "*", CPU},
    {"*-clock*", "*", CPU},
    {"wall*", "*", CPU},
    {"goroutine_leak", "*", .is_growth = true, .least_rise = 0.001},
    {"leak", "*", .is_growth = true, .least_rise = 16},
    {"goroutine*", "*", LEVEL, .least_rise = 10},
    {"inuse*", "bytes", LEVEL, .least_rise = MEBIBYTE},
    {"inuse*", "*", LEVEL, .least_rise = 10000},
    {"heap*", "bytes", LEVEL, .least_rise = MEBIBYTE},
    {"alloc*", "count", .least_rise = 0.5},
    {"contentions", "*", .least_rise = 0.1, .least_tolerance = 0.10},
    {"*", "bytes", .least_rise = 64},
    {"wait*", "nanoseconds", WAITING},
    {"delay", "nanoseconds", WAITING},
    {"off*cpu", "nanoseconds", WAITING},
};

const struct measure_type *measure_type_of(const struct dataset *dataset)
{
    static const struct measure_type plain = {0};

    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (text_matches(known[i].type, dataset->type) &&
            text_matches(known[i].unit, dataset->unit))
            return &known[i];
    return &plain;
}
