#include "gate/analysis/route_analysis.h"

#include <math.h>
#include <string.h>

#include "util/text.h"
#include "util/units.h"

double route_relative_cost(const struct dataset *route, const struct result *result)
{
    double cost = 0, requests = 0;

    for (size_t i = 0; i < route->replicate_count[SIDE_BASELINE]; i++) {
        cost += route->replicates[SIDE_BASELINE][i].total;
        requests += route->replicates[SIDE_BASELINE][i].requests;
    }

    double ratio = cost / requests / result->measures[0].cost[SIDE_BASELINE];

    return ratio > 0 && isfinite(ratio) ? ratio : 1;
}

void route_adopt_measure(struct result_measure *measure, const char *route, struct result *result)
{
    struct evidence *evidence = &measure->evidence, *mix = &result->measures[0].evidence;

    measure->route = arena_strdup(&result->arena, route);
    evidence->wants_counts &= evidence->decision.kind >= DECISION_DOUBTFUL;
    /* One round counts the mix and the routes. */
    mix->wants_counts |= evidence->wants_counts && mix->decision.kind != DECISION_REGRESSED;
    /* No function fails unless the route's total rose, so that alone can clear them all. */
    evidence->may_stop = evidence->decision.kind == DECISION_REGRESSED ||
                         (evidence->decision.kind == DECISION_CLEARED && !evidence->has_suspects);
    if (evidence->decision.kind != DECISION_UNDERPOWERED)
        return;

    AUTO_FREE char *reason =
        xasprintf("it runs edited code, and its own rounds cannot rule out a rise of %s in its CPU",
                  units_percent(measure->resolution).text);

    evidence->decision = (struct decision){DECISION_CLEARED};
    result_add_unmeasured(result, (struct unmeasured){UNMEASURED_ROUTE_ALONE, route, reason});
}

static bool is_about_same_code(const struct result_finding *a, const struct result_finding *b)
{
    return text_equal(a->type, b->type) && a->location.function &&
           text_equal(a->location.function, b->location.function);
}

static bool is_on_same_path(const struct result_finding *a, const struct result_finding *b)
{
    for (size_t i = 0; i < b->path_length; i++)
        if (a->location.function && text_equal(a->location.function, b->path[i].function))
            return true;
    return false;
}

/* A regression in the same function, above it or beneath it has told of this rise already. */
static bool make_room(const struct result_finding *finding, struct result *result)
{
    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *known = &result->findings[i];

        if (known->kind == FINDING_REGRESSION && text_equal(known->type, finding->type) &&
            (is_on_same_path(known, finding) || is_on_same_path(finding, known)))
            return false;
        if (!is_about_same_code(known, finding))
            continue;
        if (known->kind <= finding->kind)
            return false;
        /* The mix may be too noisy to show that a trailer's limit is broken. */
        if (known->kind == FINDING_SUSPECT ||
            (known->kind == FINDING_ACCEPTED && finding->kind == FINDING_REGRESSION)) {
            memmove(known, known + 1, (--result->finding_count - i) * sizeof(*known));
            break;
        }
    }
    return true;
}

bool route_adopt_finding(struct result_finding *finding, const char *route, double route_share,
                         struct result *result)
{
    double change = result_finding_share(finding);

    if (finding->kind == FINDING_IMPROVEMENT || !(change > 0) ||
        (finding->kind == FINDING_ACCEPTED && !finding->location.function) ||
        !make_room(finding, result))
        return false;
    finding->is_aimed = true;
    finding->route = arena_strdup(&result->arena, route);
    finding->routes = arena_copy(&result->arena, &(struct paying_route){finding->route, 1, change},
                                 sizeof(*finding->routes));
    finding->route_count = 1;
    finding->service_cost /= route_share;
    for (size_t i = 0; i < finding->callee_count; i++)
        finding->callees[i].share *= route_share;
    return true;
}
