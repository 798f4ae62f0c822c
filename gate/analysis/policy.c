#include "gate/analysis/policy.h"

#include <math.h>

#include "profile/measure_type.h"
#include "util/text.h"
#include "util/units.h"

static double fraction_or(const char *text, double fallback)
{
    struct error unused;
    double fraction;

    return text && units_parse_percent(text, &fraction, &unused) == 0 ? fraction : fallback;
}

struct policy policy_resolve(const struct policy_settings *settings, enum design design,
                             struct arena *arena)
{
    struct policy policy = policy_default(design);
    size_t count = settings->tolerances.count / 2;
    struct limit *tolerances = arena_alloc(arena, count, sizeof(*tolerances));

    policy.tolerance = fraction_or(settings->tolerance, policy.tolerance);
    policy.floor = fraction_or(settings->floor, policy.floor);
    policy.total_tolerance = fraction_or(settings->total_tolerance, policy.total_tolerance);
    policy.latency_tolerance = fraction_or(settings->latency_tolerance, policy.latency_tolerance);
    policy.route_tolerance = fraction_or(settings->route_tolerance, policy.route_tolerance);
    /* A rise that is tolerated must not be one that a pass has to rule out. */
    policy.resolution =
        fraction_or(settings->resolution, fmax(policy.resolution, 2 * policy.total_tolerance));
    for (size_t i = 0; i < count; i++)
        tolerances[i] = (struct limit){settings->tolerances.items[2 * i],
                                       fraction_or(settings->tolerances.items[2 * i + 1], 0)};
    policy.tolerances = tolerances;
    policy.tolerance_count = count;
    return policy;
}

double policy_phase_tolerance(const struct policy_settings *settings, const char *metric)
{
    const struct measure_type *type = measure_type_find(metric, NULL);
    const char *given = text_equal(metric, "startup")      ? settings->startup_tolerance
                        : text_equal(metric, "first_time") ? settings->first_time_tolerance
                                                           : settings->idle_tolerance;

    return fraction_or(given,
                       type->whole > 0 ? type->least_rise / type->whole : type->least_tolerance);
}

/* By the floor, a cost that every request pays counts no sooner in a cheap route than in the mix.
 */
struct policy policy_for_route(struct policy policy, double relative_cost)
{
    policy.floor =
        fmax(fmax(policy.route_tolerance, policy.total_tolerance), policy.floor / relative_cost);
    policy.total_tolerance = policy.floor;
    policy.resolution = fmax(policy.resolution, 2 * policy.floor);
    return policy;
}

void policy_set_exit_code(const struct policy_settings *settings, struct result *result)
{
    enum exit_code code = result->verdict == VERDICT_REGRESSION ? EXIT_REGRESSION : EXIT_PASS;

    if (result->verdict == VERDICT_INCONCLUSIVE && !text_equal(settings->inconclusive, "pass"))
        code = text_equal(settings->inconclusive, "fail") ? EXIT_REGRESSION : EXIT_INCONCLUSIVE;
    result->exit_code = settings->warn_only ? EXIT_PASS : code;
    result->is_warn_only = settings->warn_only;
}
