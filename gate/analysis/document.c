#include "gate/analysis/document.h"

#include <math.h>

#include "util/alloc.h"
#include "util/text.h"

static void put_change(json_t *object, struct estimate estimate)
{
    json_put_number(object, "change", estimate.change);
    json_put_number(object, "low", estimate.low);
    json_put_number(object, "high", estimate.high);
}

static void put_estimate(json_t *object, struct estimate estimate)
{
    json_put_number(object, "baseline", estimate.baseline);
    json_put_number(object, "candidate", estimate.candidate);
    put_change(object, estimate);
}

static void put_function(json_t *object, const struct dataset *dataset, uint32_t number)
{
    const struct dataset_function *function =
        number == NO_FUNCTION ? NULL : &dataset->functions[number];

    json_put_text(object, "function", function ? function->name : NULL);
    json_put_text(object, "file", function && *function->file ? function->file : NULL);
    json_put_number(object, "line",
                    function && function->start_line ? (double)function->start_line : NAN);
}

static json_t *append_object(json_t *array)
{
    json_t *object = json_object();

    json_array_append_new(array, object);
    return object;
}

json_t *document_total(const struct comparison *comparison)
{
    if (!comparison->has_total)
        return json_null();

    json_t *total = json_object();

    put_change(total, comparison->total);
    return total;
}

json_t *document_sides(double baseline, double candidate)
{
    return json_pack("{so so}", "baseline", json_from_number(baseline), "candidate",
                     json_from_number(candidate));
}

json_t *document_measure(const struct dataset *dataset, const struct comparison *comparison)
{
    json_t *measure = json_object();

    json_put_text(measure, "type", dataset->type);
    json_put_text(measure, "unit", dataset->unit);
    json_put_text(measure, "per", comparison->per);
    json_object_set_new(measure, "total", document_total(comparison));
    json_object_set_new(
        measure, "cost",
        document_sides(comparison->cost[SIDE_BASELINE], comparison->cost[SIDE_CANDIDATE]));
    json_put_number(measure, "detectable", comparison->detectable);
    return measure;
}

static json_t *numbers(const double *values, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_from_number(values[i]));
    return array;
}

static void put_rounds(json_t *object, const double *const values[SIDE_COUNT],
                       const size_t counts[SIDE_COUNT])
{
    if (values[SIDE_BASELINE])
        json_object_set_new(
            object, "rounds",
            json_pack("{so so}", "baseline", numbers(values[SIDE_BASELINE], counts[SIDE_BASELINE]),
                      "candidate", numbers(values[SIDE_CANDIDATE], counts[SIDE_CANDIDATE])));
}

static void put_evidence(json_t *object, const struct dataset *dataset,
                         const struct comparison *comparison, const struct finding *finding)
{
    json_t *path = json_ensure_array(object, "path"),
           *callees = json_ensure_array(object, "callees");

    for (size_t i = 0; i < finding->path_length; i++)
        put_function(append_object(path), dataset, finding->path[i]);
    for (size_t i = 0; i < finding->callee_count; i++) {
        json_t *callee = append_object(callees);

        json_put_text(callee, "function", dataset->functions[finding->callees[i].function].name);
        json_put_number(callee, "share",
                        finding->callees[i].rise / comparison->cost[SIDE_BASELINE]);
    }
    for (size_t i = 0; i < finding->label_cost_count; i++) {
        json_t *label_cost = append_object(json_ensure_array(object, "labels"));

        json_put_text(label_cost, "value", dataset->label_values[finding->label_costs[i].label]);
        put_estimate(label_cost, finding->label_costs[i].estimate);
    }
    put_rounds(object, finding->rounds, comparison->replicates);
}

/* The members that every finding has, in the order in which people read them. */
static json_t *new_finding(enum finding_kind kind, const char *type, const char *measure,
                           const char *route)
{
    json_t *object = json_pack("{ss sn}", "kind", finding_kind_names[kind], "function");

    json_put_text(object, "type", type);
    json_put_text(object, "measure", measure);
    json_put_text(object, "route", route);
    put_change(object, (struct estimate){.change = NAN, .low = NAN, .high = NAN});
    put_function(object, NULL, NO_FUNCTION);
    return object;
}

json_t *document_finding(const struct comparison_input *input, const struct comparison *comparison,
                         const struct finding *finding)
{
    const struct dataset *dataset = input->dataset;
    struct estimate estimate = finding->estimate;
    double service = comparison->cost[SIDE_BASELINE];
    json_t *object =
        new_finding(finding->kind, dataset->type, cost_measure_names[finding->subject.measure],
                    finding->label ? dataset->label_values[finding->label] : NULL);

    put_function(object, dataset, finding->subject.function);
    json_put_text(object, "unit", dataset->unit);
    json_put_text(object, "per", comparison->per);
    put_estimate(object, estimate);
    json_put_number(object, "rise_low", estimate.rise_low);
    json_put_number(object, "rise_high", estimate.rise_high);
    json_put_number(object, "share", (estimate.candidate - estimate.baseline) / service);
    json_put_number(object, "share_low", estimate.rise_low / service);
    json_put_number(object, "share_high", estimate.rise_high / service);
    json_put_number(object, "q", finding->q);
    json_put_text(
        object, "moved_from",
        finding->moved_from == NO_FUNCTION ? NULL : dataset->functions[finding->moved_from].name);
    json_put_text(object, "reason", finding->reason);
    json_object_set_new(object, "touched",
                        input->has_edits && finding->subject.function != NO_FUNCTION
                            ? json_boolean(finding->facts.edit == EDIT_FUNCTION)
                            : json_null());
    if (finding->kind == FINDING_SUSPECT)
        json_put_flag(object, "confirmable", finding->wants_confirming);
    put_evidence(object, dataset, comparison, finding);
    return object;
}

json_t *document_functions(const struct dataset *dataset, const struct comparison *comparison)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < comparison->function_count; i++) {
        const struct function_row *row = &comparison->functions[i];
        json_t *object = append_object(rows);

        put_function(object, dataset, row->function);
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++) {
            json_t *cell = json_ensure_object(object, cost_measure_names[measure]);

            put_estimate(cell, row->estimates[measure]);
            json_put_flag(cell, "significant", row->is_significant[measure]);
        }
    }
    return rows;
}

json_t *document_flame(const struct dataset *dataset, const struct comparison *comparison)
{
    json_t *names = json_array(), *nodes = json_array();
    AUTO_FREE size_t *name_of = xcalloc(dataset->function_count, sizeof(*name_of)); /* from 1 */

    for (size_t i = 0; i < comparison->flame_count; i++) {
        const struct flame_entry *node = &comparison->flame[i];

        if (!name_of[node->function]) {
            json_array_append_new(names, json_from_text(dataset->functions[node->function].name));
            name_of[node->function] = json_array_size(names);
        }

        const double cells[] = {node->parent, (double)name_of[node->function] - 1,
                                node->self[SIDE_BASELINE], node->self[SIDE_CANDIDATE]};

        json_array_append_new(nodes, numbers(cells, ARRAY_LEN(cells)));
    }
    return json_pack("{so so}", "names", names, "nodes", nodes);
}

json_t *document_series(const struct metric *series, const struct metric_result *outcome)
{
    json_t *object = json_object();

    json_put_text(object, "type", series->type);
    json_put_text(object, "unit", series->unit);
    json_put_text(object, "measure", series->measure);
    json_put_text(object, "route", series->route);
    json_put_number(object, "share", series->share);
    put_estimate(object, outcome->estimate);
    json_put_flag(object, "significant", outcome->is_significant);
    return object;
}

json_t *document_series_finding(const struct metric *series, const struct metric_result *outcome)
{
    bool is_certain = outcome->q <= FALSE_ALARM_RATE;
    json_t *object = new_finding(is_certain ? FINDING_REGRESSION : FINDING_SUSPECT, series->type,
                                 series->measure, series->route);

    json_put_text(object, "unit", series->unit);
    json_put_text(object, "per", "request");
    put_estimate(object, outcome->estimate);
    json_put_number(object, "rise_low", outcome->estimate.rise_low);
    json_put_number(object, "rise_high", outcome->estimate.rise_high);
    json_put_number(object, "q", outcome->q);
    if (!is_certain) {
        json_put_text(object, "reason", "not certain; more rounds would tell");
    } else if (outcome->other_routes) {
        AUTO_FREE char *reason = xasprintf("%zu %sroutes got slower too", outcome->other_routes,
                                           series->route ? "other " : "");

        json_put_text(object, "reason", reason);
    }
    put_rounds(object, series->values, series->count);
    return object;
}

json_t *document_accepted_route(const struct limit *route)
{
    json_t *object = new_finding(FINDING_ACCEPTED, "latency", "total", route->pattern);

    json_put_text(object, "reason", route->reason);
    return object;
}

void document_sort_findings(json_t *findings)
{
    json_t *sorted = json_array(), *finding;
    size_t i;

    for (const char *const *kind = finding_kind_names; *kind; kind++)
        for (int is_whole = 0; is_whole <= 1; is_whole++)
            json_array_foreach (findings, i, finding)
                if (text_equal(json_get_text(finding, "kind"), *kind) &&
                    is_whole == !json_get_text(finding, "function"))
                    json_array_append(sorted, finding);
    json_array_clear(findings);
    json_array_extend(findings, sorted);
    json_decref(sorted);
}
