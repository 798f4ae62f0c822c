#include "gate/result/result_json.h"

#include <math.h>

static json_t *append_object(json_t *array)
{
    json_t *object = json_object();

    json_array_append_new(array, object);
    return object;
}

static json_t *numbers(const double *values, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_from_number(values[i]));
    return array;
}

static void put_sides(json_t *object, const char *key, const double values[SIDE_COUNT])
{
    json_t *sides = json_ensure_object(object, key);

    json_put_number(sides, "baseline", values[SIDE_BASELINE]);
    json_put_number(sides, "candidate", values[SIDE_CANDIDATE]);
}

static void put_line_number(json_t *object, const char *key, uint32_t line)
{
    json_put_number(object, key, line ? line : (double)NAN);
}

static void put_tristate(json_t *object, const char *key, enum tristate value)
{
    json_object_set_new(
        object, key, value == TRISTATE_UNKNOWN ? json_null() : json_boolean(value == TRISTATE_YES));
}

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

static void put_location(json_t *object, const struct code_location *location)
{
    json_put_text(object, "function", location->function);
    json_put_text(object, "file", location->file);
    put_line_number(object, "line", location->line);
    if (location->is_in_repository)
        json_put_flag(object, "in_repository", true);
}

static void put_shares(json_t *object, const char *key, const struct function_share *shares,
                       size_t count)
{
    json_t *array = json_ensure_array(object, key);

    for (size_t i = 0; i < count; i++) {
        json_t *entry = append_object(array);

        put_location(entry, &shares[i].location);
        json_put_number(entry, "share", shares[i].share);
        put_tristate(entry, "own", shares[i].is_own);
    }
}

static void put_hunk(json_t *object, const struct result_hunk *hunk)
{
    json_put_text(object, "file", hunk->file);
    json_object_set_new(object, "commit", hunk->commit ? json_object() : json_null());
    if (hunk->commit) {
        json_t *commit = json_object_get(object, "commit");

        json_put_text(commit, "id", hunk->commit);
        json_put_text(commit, "author", hunk->author);
        json_put_text(commit, "subject", hunk->subject);
    }
    for (size_t i = 0; i < hunk->line_count; i++) {
        const struct result_line *line = &hunk->lines[i];
        json_t *entry = append_object(json_ensure_array(object, "lines"));

        json_put_text(entry, "kind", (const char[]){line->kind, '\0'});
        put_line_number(entry, "old", line->old_line);
        put_line_number(entry, "new", line->new_line);
        json_put_text(entry, "text", line->text);
        json_put_number(entry, "before", line->cost[SIDE_BASELINE]);
        json_put_number(entry, "after", line->cost[SIDE_CANDIDATE]);
    }
}

static void put_package(json_t *object, const struct result_package *package)
{
    json_put_text(object, "name", package->name);
    json_put_text(object, "ecosystem", package->ecosystem);
    json_put_text(object, "baseline", package->versions[SIDE_BASELINE]);
    json_put_text(object, "candidate", package->versions[SIDE_CANDIDATE]);
    if (package->caller.function)
        put_location(json_ensure_object(object, "caller"), &package->caller);
}

static void put_finding_details(json_t *object, const struct result_finding *finding)
{
    json_t *path = json_ensure_array(object, "path");

    for (size_t i = 0; i < finding->path_length; i++)
        put_location(append_object(path), &finding->path[i]);
    put_shares(object, "callees", finding->callees, finding->callee_count);
    for (size_t i = 0; i < finding->label_count; i++) {
        json_t *label = append_object(json_ensure_array(object, "labels"));

        json_put_text(label, "label", finding->labels[i].label);
        json_put_text(label, "value", finding->labels[i].value);
        put_estimate(label, finding->labels[i].estimate);
    }
    for (size_t i = 0; i < finding->route_count; i++) {
        json_t *route = append_object(json_ensure_array(object, "routes"));

        json_put_text(route, "route", finding->routes[i].route);
        json_put_number(route, "part", finding->routes[i].part);
        json_put_number(route, "change", finding->routes[i].change);
    }
    for (int side = 0; side < SIDE_COUNT && finding->rounds[side]; side++)
        json_object_set_new(json_ensure_object(object, "rounds"),
                            side == SIDE_BASELINE ? "baseline" : "candidate",
                            numbers(finding->rounds[side], finding->round_count[side]));
    if (finding->package.name)
        put_package(json_ensure_object(object, "package"), &finding->package);
    if (finding->production.is_known) {
        json_t *production = json_ensure_object(object, "production");

        json_put_number(production, "baseline_share", finding->production.baseline_share);
        json_put_number(production, "share", finding->production.share);
        json_put_number(production, "cores", finding->production.cores);
    }
    for (size_t i = 0; i < finding->hunk_count; i++)
        put_hunk(append_object(json_ensure_array(object, "hunks")), &finding->hunks[i]);
}

static void put_finding(json_t *object, const struct result_finding *finding)
{
    json_put_text(object, "kind", finding_kind_names[finding->kind]);
    put_location(object, &finding->location);
    json_put_text(object, "type", finding->type);
    json_put_text(object, "measure", finding->measure);
    json_put_text(object, "route", finding->route);
    json_put_text(object, "unit", finding->unit);
    json_put_text(object, "per", finding->per);
    put_estimate(object, finding->estimate);
    json_put_number(object, "rise_low", finding->estimate.rise_low);
    json_put_number(object, "rise_high", finding->estimate.rise_high);
    json_put_number(object, "share", result_finding_share(finding));
    json_put_number(object, "share_low", finding->estimate.rise_low / finding->service_cost);
    json_put_number(object, "share_high", finding->estimate.rise_high / finding->service_cost);
    json_put_number(object, "q", finding->q);
    json_put_text(object, "moved_from", finding->moved_from);
    json_put_text(object, "reason", finding->reason);
    json_put_text(object, "exemption", finding->exemption);
    put_tristate(object, "touched", finding->is_edited);
    put_tristate(object, "own", finding->is_own);
    if (finding->kind == FINDING_SUSPECT)
        json_put_flag(object, "confirmable", finding->is_confirmable);
    if (finding->is_aimed)
        json_put_flag(object, "aimed", true);
    if (finding->calls)
        call_details_put(finding->calls, object);
    put_finding_details(object, finding);
}

static void put_findings(json_t *object, const struct result_finding *findings, size_t count)
{
    json_t *array = json_ensure_array(object, "findings");

    for (size_t i = 0; i < count; i++)
        put_finding(append_object(array), &findings[i]);
}

static void put_measure(json_t *object, const struct result_measure *measure)
{
    json_put_text(object, "type", measure->type);
    json_put_text(object, "unit", measure->unit);
    json_put_text(object, "per", measure->per);
    json_object_set_new(object, "total", measure->has_total ? json_object() : json_null());
    if (measure->has_total)
        put_change(json_object_get(object, "total"), measure->total);
    put_sides(object, "cost", measure->cost);
    json_put_number(object, "detectable", measure->detectable);
}

static void put_metric(json_t *object, const struct result_metric *metric)
{
    json_put_text(object, "type", metric->type);
    json_put_text(object, "unit", metric->unit);
    json_put_text(object, "measure", metric->measure);
    json_put_text(object, "route", metric->route);
    json_put_number(object, "share", metric->share);
    put_estimate(object, metric->estimate);
    json_put_flag(object, "significant", metric->is_significant);
}

static void put_overview(json_t *object, const struct result_overview *overview)
{
    json_t *functions = json_ensure_array(object, "functions");
    json_t *flame = json_ensure_object(object, "flame");
    json_t *names = json_ensure_array(flame, "names"), *nodes = json_ensure_array(flame, "nodes");

    for (size_t i = 0; i < overview->function_count; i++) {
        const struct result_function *function = &overview->functions[i];
        json_t *row = append_object(functions);

        put_location(row, &function->location);
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++) {
            json_t *cell = json_ensure_object(row, cost_measure_names[measure]);

            put_estimate(cell, function->estimates[measure]);
            json_put_flag(cell, "significant", function->is_significant[measure]);
        }
    }
    for (size_t i = 0; i < overview->flame_name_count; i++)
        json_array_append_new(names, json_from_text(overview->flame_names[i]));
    for (size_t i = 0; i < overview->flame_count; i++) {
        const struct flame_entry *node = &overview->flame[i];
        const double cells[] = {node->parent, node->function, node->self[SIDE_BASELINE],
                                node->self[SIDE_CANDIDATE]};

        json_array_append_new(nodes, numbers(cells, ARRAY_LEN(cells)));
    }
}

static void put_measures(json_t *object, const struct result *result)
{
    const struct result_measure *first = &result->measures[0];

    put_measure(object, first);
    json_put_number(object, "resolution", first->resolution);
    put_sides(object, "replicates", first->replicates);
    put_sides(object, "samples", first->samples);
    for (const struct result_measure *at = first; at < first + result->measure_count; at++) {
        if (at->route)
            json_array_append_new(json_ensure_array(object, "aimed"), json_from_text(at->route));
        else
            put_measure(append_object(json_ensure_array(object, "measures")), at);
    }
    for (size_t i = 0; i < result->metric_count; i++)
        put_metric(append_object(json_ensure_array(object, "series")), &result->metrics[i]);
    put_overview(object, &result->overview);
}

static void put_production(json_t *object, const struct result_production *production)
{
    json_t *drift = json_ensure_array(object, "drift");

    json_put_number(object, "replicates", production->replicates);
    json_put_number(object, "cores", production->cores);
    json_put_number(object, "coverage", production->coverage);
    put_shares(object, "gaps", production->gaps, production->gap_count);
    put_shares(object, "missed", production->missed, production->missed_count);
    for (size_t i = 0; i < production->drift_count; i++) {
        json_t *entry = append_object(drift);

        json_put_text(entry, "function", production->drift[i].function);
        json_put_number(entry, "change", production->drift[i].change);
    }
    if (production->across) {
        json_t *across = json_ensure_object(object, "across");

        json_put_text(across, "verdict", verdict_names[production->across->verdict]);
        json_put_text(across, "reason", production->across->reason);
        json_put_number(across, "detectable", production->across->detectable);
        put_findings(across, production->across->findings, production->across->finding_count);
    }
}

static void put_calibration(json_t *object, const struct result_calibration *calibration)
{
    json_put_number(object, "noise", calibration->noise);
    for (size_t i = 0; i < calibration->budget_count; i++) {
        json_t *budget = append_object(json_ensure_array(object, "budgets"));

        json_put_number(budget, "seconds", calibration->budgets[i].seconds);
        json_put_number(budget, "detectable", calibration->budgets[i].detectable);
    }
    json_put_number(object, "resolution", calibration->resolution);
}

static void put_unmeasured(json_t *object, const struct result *result)
{
    json_t *array = json_ensure_array(object, "unmeasured");

    for (size_t i = 0; i < result->unmeasured_count; i++) {
        json_t *entry = append_object(array);

        json_put_text(entry, "what", result->unmeasured[i].what);
        json_put_text(entry, "name", result->unmeasured[i].name);
        json_put_text(entry, "reason", result->unmeasured[i].reason);
    }
}

static void put_invocation(json_t *object, const struct result *result)
{
    json_put_text(object, "command", result->command);
    json_put_text(object, "service", result->service);
    json_put_text(object, "version", PACKAGE_VERSION);
    if (!isnan(result->started))
        json_put_number(object, "started", result->started);
    if (result->repeat)
        json_put_text(object, "repeat", result->repeat);
    json_put_number(object, "exit_code", result->exit_code);
    json_put_flag(object, "warn_only", result->is_warn_only);
}

json_t *result_to_json(const struct result *result)
{
    json_t *object =
        json_pack("{si ss ss sn}", "schema", RESULT_SCHEMA, "verdict",
                  verdict_names[result->verdict], "design", design_names[result->design], "total");

    json_put_text(object, "reason", result->reason);
    json_put_number(object, "more_data", result->more_data);
    if (result->skipped)
        json_put_text(object, "skipped", result->skipped);
    json_object_set_new(object, "warnings", json_from_strlist(&result->warnings));
    put_findings(object, result->findings, result->finding_count);
    put_unmeasured(object, result);
    for (size_t i = 0; i < result->dependency_count; i++)
        json_array_append_new(json_ensure_array(object, "dependencies"),
                              result_dependency_to_json(&result->dependencies[i]));
    if (result->measure_count)
        put_measures(object, result);
    if (result->production)
        put_production(json_ensure_object(object, "production"), result->production);
    if (result->baseline.commit)
        baseline_summary_put(&result->baseline, json_ensure_object(object, "production"));
    if (result->has_run)
        json_object_set_new(object, "run", run_summary_to_json(&result->run));
    if (result->calibration)
        put_calibration(json_ensure_object(object, "calibration"), result->calibration);
    put_invocation(object, result);
    return object;
}
