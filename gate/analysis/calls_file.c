/*
 * A pair is an array of the base's value and the candidate's. A request's calls are rows of
 * [statement, count, rows, bytes, nanoseconds], and its "cpu_ns" goes by dependency.
 */
#include "gate/analysis/calls_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"

#define LARGEST_NUMBER 1e18
enum { CALL_COLUMNS = 5, HIGHEST_STATUS = 999 };

static json_t *pair_of(const double values[SIDE_COUNT])
{
    return json_pack("[oo]", json_from_number(values[0]), json_from_number(values[1]));
}

static json_t *statement_to_json(const struct counted_statement *statement)
{
    return json_pack(
        "{si so so si so s[bb] so s[oo]}", "dependency", (int)statement->dependency, "text",
        json_from_text(statement->text), "subject", json_from_text(statement->subject),
        "least_repeats", (int)statement->least_repeats, "latency_ns",
        json_from_number(statement->latency_ns), "unrecorded", statement->is_unrecorded[0],
        statement->is_unrecorded[1], "idle_calls", pair_of(statement->idle_calls), "plans",
        json_from_strlist(&statement->plans[0]), json_from_strlist(&statement->plans[1]));
}

static json_t *served_to_json(const struct served_request *request, size_t dependency_count)
{
    json_t *rows = json_array();
    json_t *cpu_ns = json_array();

    for (size_t i = 0; i < dependency_count; i++)
        json_array_append_new(cpu_ns, json_from_number(request->cpu_ns[i]));
    for (size_t i = 0; i < request->call_count; i++) {
        const struct statement_calls *calls = &request->calls[i];

        json_array_append_new(
            rows, json_pack("[ioooo]", (int)calls->statement, json_from_number(calls->count),
                            json_from_number(calls->rows), json_from_number(calls->bytes),
                            json_from_number(calls->duration_ns)));
    }
    return json_pack("{si so so so so}", "status", request->status, "latency_ns",
                     json_from_number(request->latency_ns), "period_ns",
                     json_from_number(request->period_ns), "calls", rows, "cpu_ns", cpu_ns);
}

int calls_file_save(const struct call_counts *counts, const char *path, struct error *err)
{
    json_auto_t *document =
        json_pack("{si so so}", "format", CALLS_FORMAT, "idle_ns",
                  json_from_number(counts->idle_ns), "routes", json_from_strlist(&counts->routes));

    for (size_t i = 0; i < counts->dependency_count; i++) {
        const struct counted_dependency *dependency = &counts->dependencies[i];

        json_array_append_new(
            json_ensure_array(document, "dependencies"),
            json_pack("{ss ss}", "name", dependency->name, "kind", dependency->kind));
    }
    for (size_t i = 0; i < counts->statement_count; i++)
        json_array_append_new(json_ensure_array(document, "statements"),
                              statement_to_json(&counts->statements[i]));
    for (size_t i = 0; i < counts->request_count; i++) {
        const struct counted_request *request = &counts->requests[i];

        json_array_append_new(
            json_ensure_array(document, "requests"),
            json_pack("{si s[oo]}", "route", (int)request->route, "sides",
                      served_to_json(&request->sides[0], counts->dependency_count),
                      served_to_json(&request->sides[1], counts->dependency_count)));
    }

    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);

    return text ? file_write(path, text, strlen(text), err) : error_set(err, "out of memory");
}

/* A value that is missing or out of range spoils the whole file. */
struct reader {
    struct call_counts *counts;
    bool is_broken;
};

static double take_number(struct reader *reader, const json_t *value)
{
    double number = json_number_value(value);

    if (json_is_number(value) && number >= 0 && number <= LARGEST_NUMBER)
        return number;
    reader->is_broken = true;
    return 0;
}

static uint32_t take_below(struct reader *reader, const json_t *value, size_t limit)
{
    double number = take_number(reader, value);

    reader->is_broken |= number >= (double)limit;
    return number < (double)limit ? (uint32_t)number : 0;
}

static const char *take_text(struct reader *reader, const json_t *value)
{
    reader->is_broken |= !json_is_string(value);
    return arena_strdup(&reader->counts->arena,
                        json_is_string(value) ? json_string_value(value) : "");
}

static const json_t *side_of(const json_t *object, const char *key, int side)
{
    return json_array_get(json_object_get(object, key), (size_t)side);
}

static struct counted_dependency read_dependency(struct reader *reader, const json_t *object)
{
    return (struct counted_dependency){
        .name = take_text(reader, json_object_get(object, "name")),
        .kind = take_text(reader, json_object_get(object, "kind")),
    };
}

static struct counted_statement read_statement(struct reader *reader, const json_t *object)
{
    struct counted_statement statement = {
        .dependency = take_below(reader, json_object_get(object, "dependency"),
                                 reader->counts->dependency_count),
        .text = take_text(reader, json_object_get(object, "text")),
        .subject = take_text(reader, json_object_get(object, "subject")),
        .least_repeats = take_below(reader, json_object_get(object, "least_repeats"), UINT32_MAX),
        .latency_ns = take_number(reader, json_object_get(object, "latency_ns")),
    };

    for (int side = 0; side < SIDE_COUNT; side++) {
        const json_t *plan = side_of(object, "plans", side);

        statement.is_unrecorded[side] = json_is_true(side_of(object, "unrecorded", side));
        statement.idle_calls[side] = take_number(reader, side_of(object, "idle_calls", side));
        for (size_t i = 0; i < json_array_size(plan); i++)
            strlist_add(&statement.plans[side], take_text(reader, json_array_get(plan, i)));
    }
    return statement;
}

static struct served_request read_served(struct reader *reader, const json_t *object)
{
    const json_t *rows = json_object_get(object, "calls");
    struct served_request request = {
        .status = (int)take_below(reader, json_object_get(object, "status"), HIGHEST_STATUS + 1),
        .latency_ns = take_number(reader, json_object_get(object, "latency_ns")),
        .period_ns = take_number(reader, json_object_get(object, "period_ns")),
        .calls = arena_alloc(&reader->counts->arena, json_array_size(rows),
                             sizeof(struct statement_calls)),
        .call_count = json_array_size(rows),
        .cpu_ns =
            arena_alloc(&reader->counts->arena, reader->counts->dependency_count, sizeof(double)),
    };

    for (size_t i = 0; i < reader->counts->dependency_count; i++) {
        const json_t *cpu_ns = json_array_get(json_object_get(object, "cpu_ns"), i);

        reader->is_broken |= !cpu_ns;
        request.cpu_ns[i] = json_is_number(cpu_ns) ? json_number_value(cpu_ns) : NAN;
    }
    for (size_t i = 0; i < request.call_count; i++) {
        const json_t *row = json_array_get(rows, i);
        double cells[CALL_COLUMNS];

        for (size_t column = 1; column < CALL_COLUMNS; column++)
            cells[column] = take_number(reader, json_array_get(row, column));
        request.calls[i] = (struct statement_calls){
            take_below(reader, json_array_get(row, 0), reader->counts->statement_count), cells[1],
            cells[2], cells[3], cells[4]};
    }
    return request;
}

int calls_file_parse(struct call_counts *counts, const json_t *document, struct error *err)
{
    struct reader reader = {counts, false};
    size_t i = 0;
    json_t *item = NULL;

    if (json_get_number(document, "format") != CALLS_FORMAT) {
        error_set(err, "it is not of format %d", CALLS_FORMAT);
        return error_hint(err, "read it with the release of profduel that wrote it");
    }
    counts->idle_ns = fmax(1, take_number(&reader, json_object_get(document, "idle_ns")));
    json_get_strlist(document, "routes", &counts->routes);
    json_array_foreach (json_object_get(document, "dependencies"), i, item)
        *ARRAY_PUSH(counts->dependencies, counts->dependency_count, counts->dependency_capacity) =
            read_dependency(&reader, item);
    json_array_foreach (json_object_get(document, "statements"), i, item)
        *ARRAY_PUSH(counts->statements, counts->statement_count, counts->statement_capacity) =
            read_statement(&reader, item);
    json_array_foreach (json_object_get(document, "requests"), i, item) {
        struct counted_request request = {
            .route = take_below(&reader, json_object_get(item, "route"), counts->routes.count)};

        for (int side = 0; side < SIDE_COUNT; side++)
            request.sides[side] = read_served(&reader, side_of(item, "sides", side));
        *ARRAY_PUSH(counts->requests, counts->request_count, counts->request_capacity) = request;
    }
    if (!reader.is_broken)
        return 0;
    error_set(err, "a value in it is missing or out of range");
    return error_hint(err, "the recording is damaged; run the check again");
}

int calls_file_load(struct call_counts *counts, const char *path, struct error *err)
{
    json_auto_t *document = NULL;

    if (json_read_file(path, &document, err) < 0)
        return -1;
    return calls_file_parse(counts, document, err) < 0 ? error_wrap(err, "'%s'", path) : 0;
}
