#include "gate/result/calls.h"

static const char *const side_keys[SIDE_COUNT] = {"baseline", "candidate"};

static void put_sides(json_t *object, const char *key, const double values[SIDE_COUNT])
{
    for (int side = 0; side < SIDE_COUNT; side++)
        json_put_number(json_ensure_object(object, key), side_keys[side], values[side]);
}

static void put_usage(json_t *object, const struct result_calls *usage)
{
    json_put_text(object, "statement", usage->statement);
    put_sides(object, "calls", usage->calls);
    put_sides(object, "rows", usage->rows);
    put_sides(object, "bytes", usage->bytes);
    put_sides(object, "time", usage->duration_ns);
}

void call_details_put(const struct call_details *details, json_t *finding)
{
    json_put_text(finding, "dependency", details->usage.dependency);
    put_usage(finding, &details->usage);
    if (details->replaced.statement)
        put_usage(json_ensure_object(finding, "replaces"), &details->replaced);
    json_put_number(finding, "added_time", details->cost_ns);
    json_put_number(finding, "route_time", details->route_ns);
    json_put_number(finding, "call_latency", details->latency_ns);
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < details->plan_lengths[side]; i++)
            json_array_append_new(
                json_ensure_array(json_ensure_object(finding, "plans"), side_keys[side]),
                json_from_text(details->plans[side][i]));
}

json_t *result_dependency_to_json(const struct result_dependency *dependency)
{
    json_t *object = json_object();
    json_t *statements = json_ensure_array(object, "statements");

    json_put_text(object, "name", dependency->name);
    json_put_text(object, "kind", dependency->kind);
    put_sides(object, "cpu", dependency->cpu_ns);
    for (size_t i = 0; i < dependency->call_count; i++) {
        json_t *entry = json_object();

        json_put_text(entry, "route", dependency->calls[i].route);
        put_usage(entry, &dependency->calls[i]);
        json_array_append_new(statements, entry);
    }
    return object;
}
