#include "gate/check/reach.h"

#include <math.h>

#include "replay/load/request_selection.h"
#include "replay/load/response_log.h"
#include "util/text.h"
#include "util/units.h"

/* One route's numbers, summed over the rounds. `bytes` is a sum of each round's mean. */
struct route_totals {
    double rounds;
    double requests[SIDE_COUNT];
    double failures[SIDE_COUNT];
    double bytes[SIDE_COUNT];
};

static void add_value(struct route_totals *totals, const struct round_value *value)
{
    if (text_equal(value->key, "requests")) {
        totals->requests[value->side] += value->value;
        totals->rounds += value->side == SIDE_CANDIDATE;
    } else if (text_equal(value->key, "failures")) {
        totals->failures[value->side] += value->value;
    } else if (text_equal(value->key, "bytes")) {
        totals->bytes[value->side] += value->value;
    }
}

static struct route_totals sum_route(const struct recordings *recordings, const char *route)
{
    struct route_totals totals = {0};

    for (size_t i = 0; i < recordings->count; i++) {
        const struct manifest *manifest = &recordings->items[i].manifest;

        for (size_t k = 0; k < manifest->value_count; k++)
            if (text_equal(manifest->values[k].route, route))
                add_value(&totals, &manifest->values[k]);
    }
    return totals;
}

static void describe_shrinking(struct result *result, const char *route,
                               const struct route_totals *totals)
{
    double before = totals->bytes[SIDE_BASELINE] / totals->rounds;
    double after = totals->bytes[SIDE_CANDIDATE] / totals->rounds;

    if (!(after < before) || !response_size_differs(before, after))
        return;

    AUTO_FREE char *reason = xasprintf("its answers shrank from %s to %s, so it may do less work",
                                       units_size(before).text, units_size(after).text);

    result_add_unmeasured(result, (struct unmeasured){"answers", route, reason});
    for (size_t i = 0; i < result->finding_count; i++)
        if (result->findings[i].kind == FINDING_IMPROVEMENT && !result->findings[i].reason)
            result->findings[i].reason = arena_printf(
                &result->arena, "this may be less work, as the answers of %s shrank", route);
}

static bool escaped_survey(const struct manifest *manifest, const char *route)
{
    return manifest->surveyed.count > 0 &&
           route_list_find(&manifest->surveyed, route) == manifest->surveyed.count;
}

static void describe_routes(struct result *result, const struct recordings *recordings,
                            bool has_edits)
{
    const struct strlist *routes = &recordings->items->manifest.routes;
    double all = 0, failing = 0;

    for (size_t i = 0; i < routes->count; i++) {
        const char *route = routes->items[i];
        struct route_totals totals = sum_route(recordings, route);
        double requests = totals.requests[SIDE_CANDIDATE];

        all += requests;
        if (requests == 0) {
            result_add_unmeasured(
                result, (struct unmeasured){"route", route, "the budget did not reach it"});
        } else if (totals.failures[SIDE_CANDIDATE] == requests) {
            result_add_unmeasured(
                result, (struct unmeasured){"route", route, "it answered only with errors"});
            failing += requests;
        } else {
            describe_shrinking(result, route, &totals);
            if (has_edits && escaped_survey(&recordings->items->manifest, route))
                result_add_unmeasured(
                    result, (struct unmeasured){UNMEASURED_ROUTE_ALONE, route,
                                                "it gave errors without the other routes, or the "
                                                "time for playing each alone ran out"});
        }
    }
    /* A handler that fails at once is in the profiles, and has still not done its work. */
    if (result->production && failing > 0)
        result->production->coverage = fmin(result->production->coverage, 1 - failing / all);
}

void reach_describe(struct result *result, const struct recordings *recordings,
                    const struct change_record *change)
{
    double writes =
        json_get_number(json_object_get(result->run.traffic, "reasons"), WRITES_ARE_OFF);

    if (writes > 0) {
        AUTO_FREE char *name =
            xasprintf("%s request%s", units_count(writes).text, text_plural((size_t)writes));

        result_add_unmeasured(
            result, (struct unmeasured){"writes", name, "they are sent only with 'writes: true'"});
    }
    describe_routes(result, recordings, change->edit_count > 0);
}
