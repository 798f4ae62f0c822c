#include "gate/history/request_rates.h"

#include <math.h>
#include <stdlib.h>

#include "util/clock.h"
#include "util/http.h"
#include "util/json.h"
#include "util/secret.h"
#include "util/text.h"
#include "util/url.h"

/* Prometheus refuses more than 11,000 steps. */
enum { MOST_STEPS = 5000, MOST_SERIES = 200, MOST_REPLY_BYTES = 32 << 20 };

/* The times that are asked for, in seconds. */
struct grid {
    int64_t start, step, count;
};

static int64_t end_second(const struct timeline_entry *entry)
{
    return (entry->stored.start_ns + MIN_OF(entry->duration_ns, NS_PER_DAY)) / NS_PER_SECOND;
}

static struct grid grid_of(const struct timeline *timeline)
{
    int64_t start = timeline->entries[0].stored.start_ns / NS_PER_SECOND;
    int64_t end = start;

    for (size_t i = 0; i < timeline->count; i++)
        end = MAX_OF(end, end_second(&timeline->entries[i]));

    int64_t step = (end - start) / MOST_STEPS + 1;

    return (struct grid){start, step, (end - start) / step + 1};
}

static int ask(const char *url, const char *query, struct grid grid, json_t **answer,
               struct error *err)
{
    const char *token = secret_from_environment(PROMETHEUS_TOKEN_VARIABLE);
    AUTO_STRLIST headers = {0};
    AUTO_BUFFER address = {0};
    AUTO_REPLY reply = {0};

    if (url_has_password(url)) {
        error_set(err, "the URL holds a password");
        return error_hint(err, "put a bearer token into $" PROMETHEUS_TOKEN_VARIABLE);
    }
    if (token)
        strlist_addf(&headers, "Authorization: Bearer %s", token);
    buffer_printf(&address, "%s%sapi/v1/query_range?start=%lld&end=%lld&step=%lld&query=", url,
                  text_ends_with(url, "/") ? "" : "/", (long long)grid.start,
                  (long long)grid.start + (grid.count - 1) * grid.step, (long long)grid.step);
    text_add_url_encoded(&address, query, "");

    struct http_request request = {
        .url = address.data, .headers = &headers, .size_limit = MOST_REPLY_BYTES};

    if (http_send(&request, &reply, err) < 0)
        return -1;
    *answer = json_loads(buffer_text(&reply.body), 0, NULL);
    if (text_equal(json_get_text(*answer, "status"), "success"))
        return 0;
    if (json_get_text(*answer, "error"))
        return error_set(err, "%s", json_get_text(*answer, "error"));
    error_set(err, "it answers with status %ld, and not as Prometheus does", reply.status);
    return error_hint(err, "give the URL that comes before /api/v1, and any bearer token in "
                           "$" PROMETHEUS_TOKEN_VARIABLE);
}

static const char *name_of(json_t *labels, struct arena *arena)
{
    AUTO_BUFFER name = {0};
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (labels, key, value)
        if (json_is_string(value) && !text_equal(key, "__name__"))
            buffer_printf(&name, "%s%s=%s", name.length ? ", " : "", key, json_string_value(value));
    return arena_strdup(arena, buffer_text(&name));
}

/* A rate looks back in time, so a window takes the steps inside it, or else the one after it. */
static void read_values(const json_t *pairs, struct grid grid, const struct timeline *timeline,
                        double *values)
{
    AUTO_FREE double *steps = xcalloc((size_t)grid.count, sizeof(double));
    json_t *pair = NULL;
    size_t index = 0;

    for (int64_t i = 0; i < grid.count; i++)
        steps[i] = NAN;
    json_array_foreach (pairs, index, pair) {
        double at = round((json_number_value(json_array_get(pair, 0)) - (double)grid.start) /
                          (double)grid.step);
        const char *text = json_string_value(json_array_get(pair, 1));

        if (text && at >= 0 && at < (double)grid.count)
            steps[(size_t)at] = strtod(text, NULL);
    }
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_entry *entry = &timeline->entries[i];
        int64_t first = (entry->stored.start_ns / NS_PER_SECOND - grid.start) / grid.step + 1;
        double sum = 0;
        double count = 0;

        first = CLAMP(first, 0, grid.count - 1);
        for (int64_t s = first; s <= MAX_OF(first, (end_second(entry) - grid.start) / grid.step);
             s++) {
            sum += isfinite(steps[s]) ? fmax(steps[s], 0) : 0;
            count += isfinite(steps[s]) != 0;
        }
        values[i] = count > 0 ? sum / count : NAN;
    }
}

static int read_rates(struct request_rates *rates, const json_t *results, struct grid grid,
                      const struct timeline *timeline, struct error *err)
{
    size_t count = json_array_size(results);

    if (count == 0 || count > MOST_SERIES) {
        error_set(err, "the query gives %zu series for the time of the profiles", count);
        return error_hint(err, "it must give 1 to %d, as 'sum by (route) (rate(NAME[5m]))' does",
                          MOST_SERIES);
    }
    rates->items = arena_alloc(&rates->arena, count + 1, sizeof(*rates->items));
    rates->count = count > 1 ? count + 1 : 1;
    for (size_t r = 0; r <= count; r++)
        rates->items[r].values = arena_alloc(&rates->arena, timeline->count, sizeof(double));
    rates->items[0].name = "all requests";

    double *sums = rates->items[0].values;

    for (size_t i = 0; i < timeline->count; i++)
        sums[i] = NAN;
    for (size_t r = 1; r <= count; r++) {
        const json_t *result = json_array_get(results, r - 1);
        double *values = rates->items[r].values;

        rates->items[r].name = name_of(json_object_get(result, "metric"), &rates->arena);
        read_values(json_object_get(result, "values"), grid, timeline, values);
        for (size_t i = 0; i < timeline->count; i++)
            if (!isnan(values[i]))
                sums[i] = values[i] + (isnan(sums[i]) ? 0 : sums[i]);
    }
    return 0;
}

int request_rates_fetch(struct request_rates *rates, const char *url, const char *query,
                        const struct timeline *timeline, struct error *err)
{
    struct grid grid = grid_of(timeline);
    json_t *answer = NULL;
    int status = ask(url, query, grid, &answer, err);

    if (status == 0)
        status = read_rates(rates, json_object_get(json_object_get(answer, "data"), "result"), grid,
                            timeline, err);
    json_decref(answer);
    return status < 0 ? error_wrap(err, "cannot get the request rate from '%s'", url) : 0;
}
