#include "gate/check/round_metrics.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/accept.h"
#include "profile/measure_type.h"
#include "replay/load/request_list.h"
#include "util/intern.h"
#include "util/text.h"

static void add_if_known(struct manifest *manifest, size_t round, enum side side, const char *key,
                         int64_t value)
{
    if (value > 0)
        manifest_add_value(manifest, (struct round_value){round, side, NULL, key, (double)value});
}

/* A generator's run may hold more operations on one side, so both are scaled to the base's. */
static int64_t first_pass_cpu_ns(const struct round_result results[SIDE_COUNT], enum side side)
{
    const struct first_pass *own = &results[side].first_pass;

    return llround((double)own->cpu_ns * (double)results[SIDE_BASELINE].first_pass.operations /
                   (double)MAX_OF(own->operations, 1));
}

void round_metrics_add(struct manifest *manifest, const struct round_result results[SIDE_COUNT])
{
    size_t round = manifest->round_count++;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct round_result *result = &results[side];

        manifest_add_routes(manifest, round, side, result->routes);
        add_if_known(manifest, round, side, "peak_resident_bytes", result->peak_resident_bytes);
        add_if_known(manifest, round, side, "startup_ns", result->startup.elapsed_ns);
        add_if_known(manifest, round, side, "startup_cpu_ns", result->startup.cpu_ns);
        add_if_known(manifest, round, side, "first_time_ns", first_pass_cpu_ns(results, side));
    }
}

struct collector {
    struct metric_set *set;
    size_t round_count;
    struct intern_table keys; /* of the metrics, by their number */
    double *(*values)[SIDE_COUNT];
    size_t value_capacity;
    struct intern_table routes;
    double *requests; /* by the number of a route */
    size_t request_capacity;
    double all_requests;
};

/* False if no measure has the value's key. */
static bool name_metric(struct metric *metric, const struct round_value *value)
{
    for (const struct measure_type *type = measure_types; type->name; type++) {
        for (const struct measure_statistic *at = type->statistics; at && at->name; at++) {
            if (type->is_by_route == (value->route != NULL) && text_equal(at->key, value->key)) {
                *metric = (struct metric){type->name, type->unit, at->name, value->route};
                return true;
            }
        }
    }
    return false;
}

static void start_metric(struct collector *collector, struct metric metric)
{
    struct metric_set *set = collector->set;

    collector->values = array_reserve(collector->values, &collector->value_capacity, set->count + 1,
                                      sizeof(*collector->values));
    for (int side = 0; side < SIDE_COUNT; side++) {
        double *values = arena_alloc(&set->arena, collector->round_count, sizeof(*values));

        for (size_t round = 0; round < collector->round_count; round++)
            values[round] = NAN;
        metric.values[side] = collector->values[set->count][side] = values;
        metric.count[side] = collector->round_count;
    }
    *ARRAY_PUSH(set->items, set->count, set->capacity) = metric;
}

static double *requests_of(struct collector *collector, const char *route)
{
    size_t known = collector->routes.count;
    uint32_t number = intern_add_text(&collector->routes, route);

    collector->requests = array_reserve(collector->requests, &collector->request_capacity,
                                        number + 1, sizeof(*collector->requests));
    if (number == known)
        collector->requests[number] = 0;
    return &collector->requests[number];
}

static void collect_value(struct collector *collector, const struct round_value *value,
                          size_t first_round)
{
    struct metric metric;

    if (value->route && value->side == SIDE_CANDIDATE && text_equal(value->key, "requests")) {
        *requests_of(collector, value->route) += fmax(value->value, 0);
        collector->all_requests += fmax(value->value, 0);
    }
    if (!name_metric(&metric, value))
        return;

    AUTO_FREE char *key = xasprintf("%s %s", value->key, value->route ? value->route : "");
    uint32_t number = intern_add_text(&collector->keys, key);

    if (number == collector->set->count)
        start_metric(collector, metric);
    collector->values[number][value->side][first_round + value->round] = value->value;
}

void metric_set_collect(struct metric_set *set, const struct recording *recordings, size_t count)
{
    struct collector collector = {set};
    size_t first_round = 0;

    for (size_t i = 0; i < count; i++)
        collector.round_count += recordings[i].manifest.round_count;
    for (size_t i = 0; i < count; i++) {
        const struct manifest *manifest = &recordings[i].manifest;

        for (size_t k = 0; k < manifest->value_count; k++)
            collect_value(&collector, &manifest->values[k], first_round);
        first_round += manifest->round_count;
    }
    for (size_t i = 0; i < set->count; i++) {
        const char *route = set->items[i].route;

        set->items[i].share =
            route ? *requests_of(&collector, route) / fmax(collector.all_requests, 1) : 1;
    }
    intern_release(&collector.keys);
    intern_release(&collector.routes);
    free(collector.values);
    free(collector.requests);
}

void metric_set_allow(struct metric_set *set, const struct strlist *trailers)
{
    AUTO_STRLIST warned_of_later = {0};
    struct accepts accepts = accepts_parse(trailers, &set->arena, &warned_of_later);

    for (struct metric *metric = set->items; metric && metric < set->items + set->count; metric++) {
        for (size_t i = 0; i < accepts.phase_count; i++)
            if (text_equal(metric->type, accepts.phases[i].pattern))
                metric->allowed = fmax(metric->allowed, accepts.phases[i].limit);
        for (size_t i = 0; metric->route && i < accepts.route_count; i++)
            if (route_is_named_by(metric->route, accepts.routes[i].pattern))
                metric->allowed = fmax(metric->allowed, accepts.routes[i].limit);
    }
}

void metric_set_release(struct metric_set *set)
{
    free(set->items);
    arena_release(&set->arena);
    *set = (struct metric_set){0};
}
