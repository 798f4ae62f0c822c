#include "profile/measure_type.h"

#include "util/text.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STATISTICS(...) ((const struct measure_statistic[]){__VA_ARGS__, {0}})

#define MEBIBYTE (1024.0 * 1024.0)
/* Timers and scheduling move a fast route by this much, whatever the code does. */
#define TIMER_JITTER_NS 20e3
/* Readiness is polled, at intervals of up to a tenth of the time so far. */
#define STARTUP_TOLERANCE 0.2
#define STARTUP_JITTER_NS 2.5e8
/* A first pass runs cold code, whose cost varies far more than that of warm code. */
#define FIRST_TIME_TOLERANCE 0.5
#define FIRST_TIME_JITTER_NS 1e7
/* Of the base's idle CPU; and a hundredth of a core, which is more than timers and collectors use.
 */
#define IDLE_TOLERANCE 0.25
#define CORE_NS 1e9
#define IDLE_JITTER_NS (0.01 * CORE_NS)
/* Waits depend on the scheduler, and live memory on when the collector last ran. */
#define WAITING_TOLERANCE 0.10
#define LEVEL_TOLERANCE 0.05

#define CHURN "This is churn: memory that is allocated, whether or not it is freed again."
#define RETENTION "This is retention: memory that is still live after the same work."

const struct measure_type measure_types[] = {
    {.name = "cycles",
     .aliases = LIST("*cycles*"),
     .is_time = true,
     .is_cpu = true,
     .words = {"cycles", "has", "more cycles", "fewer cycles"}},
    {.name = "cpu",
     .aliases = LIST("cpu*", "samples", "*-clock*"),
     .family = FAMILY_CPU,
     .sources = LIST("cpu", "cpu?time", "cpu-clock*", "task-clock*", "jdk.CPUTimeSample",
                     "jdk.ExecutionSample", "cycles*", "cpu-cycles*", "cpu/cycles*",
                     "cpu_core/cycles*", "+cpu_atom/cycles*"),
     .is_time = true,
     .is_cpu = true,
     .words = {"CPU", "costs", "more CPU", "less CPU", .counted = " samples"},
     .pass = {"cpu", .weight = 6, .most_rounds = 40},
     .folder = "cpu"},
    {.name = "wall",
     .aliases = LIST("wall*"),
     .family = FAMILY_WALL,
     .sources = LIST("wall", "wall?time", "profiler.WallClockSample"),
     .is_time = true,
     .is_cpu = true,
     .words = {"wall time", "takes", "more wall time", "less wall time", .counted = " samples"}},
    {.name = "alloc",
     .unit = UNIT_BYTES,
     .aliases = LIST("alloc*"),
     .family = FAMILY_ALLOC,
     .sources = LIST("alloc", "alloc?space", "alloc?size", "alloc_in_new_tlab_bytes",
                     "+alloc_outside_tlab_bytes", "jdk.ObjectAllocationSample",
                     "jdk.ObjectAllocationInNewTLAB", "+jdk.ObjectAllocationOutsideTLAB",
                     "profiler.Malloc"),
     .least_rise = 64,
     .words = {"allocated memory", "allocates", "more memory", "less memory", CHURN},
     .pass = {"alloc", .weight = 1, .most_rounds = 10, .sample_bytes = 32768},
     .folder = "alloc"},
    {.name = "alloc_objects",
     .unit = UNIT_COUNT,
     .aliases = LIST("alloc*"),
     .family = FAMILY_ALLOC_OBJECTS,
     .sources = LIST("alloc?objects", "alloc?samples"),
     .least_rise = 0.5,
     .words = {"allocations", "makes", "more allocations", "fewer allocations", CHURN},
     .folder = "alloc",
     .is_optional = true},
    {.name = "heap",
     .unit = UNIT_BYTES,
     .aliases = LIST("heap*", "inuse*"),
     .family = FAMILY_HEAP,
     .sources = LIST("heap", "inuse?space", "heap?space", "heap-live-size", "space",
                     "profiler.LiveObject"),
     .is_level = true,
     .least_rise = MEBIBYTE,
     .least_tolerance = LEVEL_TOLERANCE,
     .words = {"live memory", "holds", "more live memory", "less live memory", RETENTION},
     /* A leak shows better in a few long rounds than in many short ones, and needs finer samples.
      */
     .pass = {"heap", .weight = 2, .most_rounds = 6, .sample_bytes = 1024},
     .folder = "heap"},
    {.name = "inuse_objects",
     .unit = UNIT_COUNT,
     .aliases = LIST("inuse*"),
     .family = FAMILY_HEAP_OBJECTS,
     .sources = LIST("inuse?objects", "objects"),
     .is_level = true,
     .least_rise = 10000,
     .least_tolerance = LEVEL_TOLERANCE,
     .words = {"live objects", "holds", "more live objects", "fewer live objects", RETENTION}},
    {.name = "leak",
     .is_growth = true,
     .least_rise = 16,
     .words = {"leaked memory", "leaks",
               .meaning = "This is a leak: live memory keeps growing with the requests served."},
     .folder = "leak",
     .growth_of = "heap"},
    {.name = "waiting",
     .unit = UNIT_NANOSECONDS,
     .aliases = LIST("wait*", "delay", "off*cpu", "block", "mutex"),
     .family = FAMILY_WAITING,
     .sources = LIST("waiting", "off?cpu", "delay", "block", "mutex", "lock?time",
                     "jdk.JavaMonitorEnter", "+jdk.ThreadPark"),
     .is_time = true,
     .least_rise = TIMER_JITTER_NS,
     .least_tolerance = WAITING_TOLERANCE,
     .words = {"waiting time", "waits", "longer", "less",
               "This is time off the CPU: on a lock, a sleep or I/O."},
     .pass = {"waiting", .weight = 1, .most_rounds = 10},
     .folder = "waiting"},
    {.name = "contentions",
     .least_rise = 0.1,
     .least_tolerance = WAITING_TOLERANCE,
     .words = {"contentions", "blocks", "more often", "less often"}},
    {.name = "goroutine",
     .aliases = LIST("goroutine*"),
     .is_level = true,
     .least_rise = 10,
     .least_tolerance = LEVEL_TOLERANCE,
     .words = {"goroutines", "keeps", "more goroutines", "fewer goroutines"},
     .pass = {"waiting", .weight = 1, .most_rounds = 6, .runtime = "go"}},
    {.name = "goroutine_leak",
     .is_growth = true,
     .least_rise = 0.001,
     .words = {"leaked goroutines", "leaks",
               .meaning = "This is a leak: goroutines keep piling up with the requests served.",
               .counted = " goroutines"},
     .folder = "goroutine_leak",
     .growth_of = "goroutine"},
    {.name = "instructions",
     .unit = UNIT_COUNT,
     .is_exact = true,
     .words = {"instructions", "runs", "more instructions", "fewer instructions",
               "This is an exact count. It does not see caches, locks or the kernel."},
     .pass = {"instructions", .weight = 2, .most_rounds = 6},
     .folder = "instructions"},
    {.name = "latency",
     .unit = UNIT_NANOSECONDS,
     .is_time = true,
     .least_rise = TIMER_JITTER_NS,
     .words = {"latency", "answers", "slower", "faster"},
     .statistics = STATISTICS({"median", "median_ns"}, {"tail", "tail_ns"}),
     .is_by_route = true},
    {.name = "route_cpu",
     .unit = UNIT_NANOSECONDS,
     .words = {"CPU", "costs", "more CPU per request", "less CPU per request"},
     .statistics = STATISTICS({"mean", "cpu_ns"}),
     .is_by_route = true},
    {.name = "startup",
     .unit = UNIT_NANOSECONDS,
     .least_rise = STARTUP_JITTER_NS,
     .least_tolerance = STARTUP_TOLERANCE,
     .words = {"start-up time", "starts", "slower", "faster"},
     .statistics = STATISTICS({"time", "startup_ns"}, {"cpu", "startup_cpu_ns"}),
     .is_phase = true},
    {.name = "first_time",
     .unit = UNIT_NANOSECONDS,
     .least_rise = FIRST_TIME_JITTER_NS,
     .least_tolerance = FIRST_TIME_TOLERANCE,
     .words = {"first-time cost", "has", "more first-time cost", "less first-time cost",
               "This is first-time cost: the CPU of a fresh process's first pass through the "
               "requests, before its caches are filled. Warm rounds do not show it."},
     .statistics = STATISTICS({"total", "first_time_ns"}),
     .is_phase = true},
    {.name = "idle_cpu",
     .unit = UNIT_NANOSECONDS,
     .least_rise = IDLE_JITTER_NS,
     .least_tolerance = IDLE_TOLERANCE,
     .words = {"idle CPU", "uses", "more CPU while idle", "less CPU while idle",
               "This is background work: CPU that the service uses while it gets no requests."},
     .statistics = STATISTICS({"total", "idle_cpu_ns"}),
     .is_phase = true,
     .whole = CORE_NS},
    {.name = "resident",
     .unit = UNIT_BYTES,
     .words = {"resident memory", "peaks at", "more resident memory", "less resident memory"},
     .statistics = STATISTICS({"peak", "peak_resident_bytes"}),
     .is_only_shown = true},
    {0},
};

static bool has_unit(const struct measure_type *type, const char *unit)
{
    return !unit || !type->unit || text_equal(type->unit, unit);
}

const struct measure_type *measure_type_find(const char *name, const char *unit)
{
    static const struct measure_type unknown = {0}, unknown_bytes = {.least_rise = 64};

    for (const struct measure_type *type = measure_types; type->name; type++)
        if (text_equal(type->name, name) && has_unit(type, unit))
            return type;
    for (const struct measure_type *type = measure_types; type->name; type++)
        for (const char *const *alias = type->aliases; alias && *alias; alias++)
            if (text_matches(*alias, name) && has_unit(type, unit))
                return type;
    return text_equal(unit, UNIT_BYTES) ? &unknown_bytes : &unknown;
}

const struct measure_type *measure_type_of(const struct dataset *dataset)
{
    return measure_type_find(dataset->type, dataset->unit);
}

const struct measure_type *measure_type_growth(const struct measure_type *type)
{
    for (const struct measure_type *growth = measure_types; growth->name; growth++)
        if (growth->growth_of && text_equal(growth->growth_of, type->name))
            return growth;
    return NULL;
}

int measure_type_check_key(const char *key, struct error *err)
{
    AUTO_STRLIST keys = {0};

    for (const struct measure_type *type = measure_types; type->name; type++)
        if (type->pass.key)
            strlist_addf_once(&keys, "%s", type->pass.key);

    AUTO_FREE char *known = strlist_join(&keys, ", ");

    return strlist_has(&keys, key) ? 0 : error_set(err, "'%s' is not one of %s", key, known);
}
