#include "gate/history/example_traces.h"

#include <string.h>

#include "gate/history/timeline_load.h"
#include "profile/load/dataset_load.h"
#include "util/text.h"

enum { TRACE_PROFILES = 8, MOST_TRACES = 3 };

/* Other braces may belong to the URL, as in Grafana's, which holds JSON. */
static const char *find_label(const char *url_template, size_t *length)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.- ";

    for (const char *at = url_template; (at = strchr(at, '{')); at++) {
        *length = strspn(at + 1, letters);
        if (*length > 0 && at[*length + 1] == '}')
            return at + 1;
    }
    return NULL;
}

int example_traces_check_template(const char *url_template, struct error *err)
{
    size_t length;

    if (text_matches("http*://*", url_template) && find_label(url_template, &length))
        return 0;
    error_set(err, "'%s' is not a URL with a label's name in braces", url_template);
    return error_hint(err, "as in https://jaeger.example.com/trace/{trace_id}");
}

static void sum_by_label(const struct dataset *dataset, const char *function, double *costs)
{
    AUTO_FREE bool *is_inside = xcalloc(dataset->stack_count, sizeof(bool));

    for (size_t n = 1; n < dataset->stack_count; n++)
        is_inside[n] = !function || is_inside[dataset->nodes[n].parent] ||
                       text_equal(dataset->functions[dataset->nodes[n].function].name, function);
    for (size_t r = 0; r < dataset->replicate_count[SIDE_BASELINE]; r++) {
        const struct replicate *replicate = &dataset->replicates[SIDE_BASELINE][r];

        for (size_t i = 0; i < replicate->cost_count; i++)
            if (is_inside[replicate->costs[i].stack] && replicate->costs[i].label != 0)
                costs[replicate->costs[i].label] += replicate->costs[i].value;
    }
}

int example_traces_find(json_t *urls, struct timeline *timeline, const struct cause *cause,
                        const char *url_template, struct error *err)
{
    size_t length = 0;
    const char *place = find_label(url_template, &length);
    AUTO_FREE char *label = xstrndup(place, length);
    size_t numbers[TRACE_PROFILES];
    /* Trace stores forget soon, so the newest windows that have the change are best. */
    struct point_range points = {cause->change->place.to - 1, cause->change->place.to};
    struct entry_list sides[SIDE_COUNT] = {
        timeline_pick(timeline, points, numbers, TRACE_PROFILES)};
    struct dataset *dataset = NULL;

    if (timeline_load(timeline, sides, label, &dataset, err) < 0)
        return -1;

    AUTO_FREE double *costs = xcalloc(dataset->label_value_count, sizeof(double));

    sum_by_label(dataset, cause->function.name, costs);
    if (dataset->label_value_count == 1)
        strlist_addf_once(&timeline->warnings, "no sample has the label '%s' to link traces by",
                          label);
    while (json_array_size(urls) < MOST_TRACES) {
        AUTO_BUFFER url = {0};
        size_t best = 0;

        for (size_t i = 1; i < dataset->label_value_count; i++)
            best = costs[i] > costs[best] ? i : best;
        if (best == 0)
            break;
        costs[best] = 0;
        buffer_add(&url, url_template, (size_t)(place - 1 - url_template));
        text_add_url_encoded(&url, dataset->label_values[best], "");
        buffer_add_text(&url, place + length + 1);
        json_array_append_new(urls, json_from_text(url.data));
    }
    dataset_free(dataset);
    return 0;
}
