#include "gate/check/latencies.h"

#include <math.h>
#include <stdlib.h>

#define PEAK_RESIDENT "peak_resident_bytes"

static const struct {
    const char *measure;
    const char *key;
} quantiles[] = {{"median", "median_ns"}, {"tail", "tail_ns"}};

void latencies_add_round(struct recording *recording,
                         const struct round_result outcomes[SIDE_COUNT])
{
    json_t *round = json_object();

    for (int side = 0; side < SIDE_COUNT; side++) {
        json_t *entry = json_ensure_object(round, side_names[side]);

        if (outcomes[side].routes)
            json_object_set(entry, "routes", outcomes[side].routes);
        if (outcomes[side].peak_resident_bytes)
            json_put_number(entry, PEAK_RESIDENT, (double)outcomes[side].peak_resident_bytes);
    }
    json_array_append_new(json_ensure_array(recording->manifest, "rounds"), round);
}

/* Takes `key` from each round's entry for the series' route, or for the whole side if it has none.
 */
static void add_series(struct metric_set *set, const json_t *rounds, struct metric series,
                       const char *key)
{
    size_t count = json_array_size(rounds);
    bool has_value = false;

    for (int side = 0; side < SIDE_COUNT; side++) {
        double *values = arena_alloc(&set->arena, count, sizeof(*values));

        for (size_t i = 0; i < count; i++) {
            const json_t *entry = json_object_get(json_array_get(rounds, i), side_names[side]);

            if (series.route)
                entry = json_object_get(json_object_get(entry, "routes"), series.route);
            values[i] = json_get_number(entry, key);
            has_value |= side == SIDE_BASELINE && isfinite(values[i]);
        }
        series.values[side] = values;
        series.count[side] = count;
    }
    if (has_value)
        *ARRAY_PUSH(set->items, set->count, set->capacity) = series;
}

/* Gives {route: requests}, and their sum. */
static double count_requests(const json_t *rounds, json_t *counts)
{
    double total = 0;

    for (size_t i = 0; i < json_array_size(rounds); i++) {
        json_t *routes = json_object_get(
            json_object_get(json_array_get(rounds, i), side_names[SIDE_CANDIDATE]), "routes");
        const char *route = NULL;
        const json_t *summary = NULL;

        json_object_foreach (routes, route, summary) {
            double requests = fmax(json_get_number(summary, "requests"), 0);

            json_put_number(counts, route, fmax(json_get_number(counts, route), 0) + requests);
            total += requests;
        }
    }
    return total;
}

void latencies_collect(struct metric_set *set, const struct recording *recordings, size_t count)
{
    json_t *rounds = json_array();
    json_t *counts = json_object();
    const char *route = NULL;
    const json_t *requests = NULL;

    for (size_t i = 0; i < count; i++)
        json_array_extend(rounds, json_object_get(recordings[i].manifest, "rounds"));

    double total = count_requests(rounds, counts);

    json_object_foreach (counts, route, requests) {
        struct metric latency = {
            .type = "latency",
            .unit = "nanoseconds",
            .route = arena_strdup(&set->arena, route),
            .share = json_number_value(requests) / fmax(total, 1),
        };

        for (size_t q = 0; q < ARRAY_LEN(quantiles); q++) {
            latency.measure = quantiles[q].measure;
            add_series(set, rounds, latency, quantiles[q].key);
        }
    }
    add_series(set, rounds,
               (struct metric){.type = "resident", .unit = "bytes", .measure = "peak", .share = 1},
               PEAK_RESIDENT);
    json_decref(counts);
    json_decref(rounds);
}

void series_set_release(struct metric_set *set)
{
    free(set->items);
    arena_release(&set->arena);
    *set = (struct metric_set){0};
}
