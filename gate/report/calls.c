#include "gate/report/calls.h"

#include <math.h>
#include <string.h>

#include "gate/report/format.h"
#include "util/text.h"

enum { SHORT_COLUMNS = 80, FULL_COLUMNS = 600, LONGEST_SELECT_LIST = 24 };
enum { MOST_PLAN_LINES = 20, MOST_TABLE_ROWS = 40 };

static const char *const side_keys[] = {"baseline", "candidate"};

bool finding_is_on_calls(const json_t *finding)
{
    return text_equal(json_get_text(finding, "type"), "calls");
}

static double side_value(const json_t *usage, const char *key, int side)
{
    return json_get_number(json_object_get(usage, key), side_keys[side]);
}

/* An ORM names every column, and qualifies each name, so the telling part comes far back. */
static void add_abridged(struct buffer *out, const char *statement)
{
    const char *from = strcasestr(statement, " FROM ");
    size_t verb = strcspn(statement, " ");

    if (from && (size_t)(from - statement) > verb + LONGEST_SELECT_LIST) {
        buffer_printf(out, "%.*s …", (int)verb, statement);
        statement = from;
    }
    for (; *statement; statement++)
        if (*statement != '"' && *statement != '`')
            buffer_add_char(out, *statement);
}

static const char *format_statement(struct document *document, const json_t *usage, size_t columns)
{
    const char *statement = json_get_text(usage, "statement");
    AUTO_BUFFER text = {0};

    statement = statement && *statement ? statement : "?";
    if (inline_width(statement, strlen(statement)) > columns)
        add_abridged(&text, statement);
    else
        buffer_add_text(&text, statement);

    size_t kept = inline_fit(buffer_text(&text), text.length, columns);

    return document_printf(document, CODE("%.*s%s"), (int)kept, buffer_text(&text),
                           kept < text.length ? "…" : "");
}

static const char *format_count(struct document *document, double count)
{
    if (isnan(count))
        return "?";
    return count >= 100 ? document_printf(document, "%s", units_count(count).text)
                        : document_printf(document, "%.3g", round(count * 100) / 100);
}

static const char *format_time(struct document *document, double duration_ns)
{
    return duration_ns > 0 ? document_printf(document, "%s", units_duration(duration_ns).text)
                           : "0";
}

static const char *format_bytes(struct document *document, double bytes)
{
    return bytes > 0 ? document_printf(document, "%s", units_size(bytes).text) : "0";
}

static const char *before_and_after(struct document *document, const json_t *before,
                                    const json_t *after, const char *key,
                                    const char *(*format)(struct document *, double))
{
    return document_printf(document, "%s → %s", format(document, side_value(before, key, 0)),
                           format(document, side_value(after, key, 1)));
}

/* What the base did in the statement's place. */
static const json_t *earlier_form(const json_t *finding)
{
    const json_t *replaced = json_object_get(finding, "replaces");

    return json_is_object(replaced) ? replaced : finding;
}

const char *format_calls_summary(struct document *document, const json_t *finding)
{
    const char *measure = json_get_text(finding, "measure");
    const char *route = format_name(document, json_get_text(finding, "route"));
    const char *dependency = format_name(document, json_get_text(finding, "dependency"));
    const char *statement = format_statement(document, finding, SHORT_COLUMNS);
    const char *calls =
        before_and_after(document, earlier_form(finding), finding, "calls", format_count);

    if (text_equal(measure, "slower"))
        return document_printf(
            document, "on %s, %s got slower in %s, %s per request", route, statement, dependency,
            before_and_after(document, earlier_form(finding), finding, "time", format_time));
    if (text_equal(measure, "repeated"))
        return document_printf(document, "N+1 on %s, %s calls per request to %s: %s", route, calls,
                               dependency, statement);
    if (text_equal(measure, "unrecorded"))
        return document_printf(document, "%s makes a call to %s that was never recorded: %s", route,
                               dependency, statement);
    return document_printf(document, "%s makes %s calls to %s, %s per request: %s", route,
                           text_equal(measure, "removed") ? "fewer" : "more", dependency, calls,
                           statement);
}

static void add_cost(struct document *document, const json_t *finding)
{
    double added_ns = json_get_number(finding, "added_time");
    double route_ns = json_get_number(finding, "route_time");
    double latency_ns = json_get_number(finding, "call_latency");

    if (!(added_ns > 0 && route_ns > 0))
        return;
    document_add_row(document, ROW_ITEM, STRONG("Impact:") " +%s on the route's %s (%s), %s",
                     format_time(document, added_ns), format_time(document, route_ns),
                     format_change(added_ns / route_ns).text,
                     latency_ns > 0 ? document_printf(document, "at production's %s for each call",
                                                      format_time(document, latency_ns))
                                    : "without production's network");
}

static void add_plan(struct document *document, const json_t *finding, int side)
{
    const json_t *lines = json_object_get(json_object_get(finding, "plans"), side_keys[side]);

    if (json_array_size(lines) > 0)
        document_add_row(document, ROW_HUNK, "The query plan %s", side == 0 ? "before" : "after");
    for (size_t i = 0; i < json_array_size(lines) && i < MOST_PLAN_LINES; i++)
        if (json_is_string(json_array_get(lines, i)))
            document_add_row(document, ROW_DIFF, "  %s",
                             json_string_value(json_array_get(lines, i)));
}

void document_add_calls_evidence(struct document *document, const json_t *finding)
{
    const json_t *before = earlier_form(finding);
    const char *place = format_location(document, finding);
    const char *whole = format_statement(document, finding, FULL_COLUMNS);
    bool has_rows = side_value(before, "rows", 0) > 0 || side_value(finding, "rows", 1) > 0;

    if (!text_equal(whole, format_statement(document, finding, SHORT_COLUMNS)))
        document_add_row(document, ROW_ITEM, STRONG("Statement:") " %s", whole);
    if (before != finding)
        document_add_row(document, ROW_ITEM, STRONG("In place of:") " %s",
                         format_statement(document, before, FULL_COLUMNS));
    document_add_row(document, ROW_ITEM, STRONG("Per request:") " %s calls, %s%s, %s",
                     before_and_after(document, before, finding, "calls", format_count),
                     before_and_after(document, before, finding, has_rows ? "rows" : "bytes",
                                      has_rows ? format_count : format_bytes),
                     has_rows ? " rows" : "",
                     before_and_after(document, before, finding, "time", format_time));
    add_cost(document, finding);
    if (*place)
        document_add_row(document, ROW_ITEM, STRONG("Likeliest edit:") " %s", place);
    add_plan(document, finding, 0);
    add_plan(document, finding, 1);
}

static void add_dependency(struct document *document, const json_t *dependency)
{
    const json_t *statements = json_object_get(dependency, "statements");
    const char *name = format_name(document, json_get_text(dependency, "name"));
    size_t count = json_array_size(statements);

    if (side_value(dependency, "cpu", 0) >= 0 && side_value(dependency, "cpu", 1) >= 0)
        document_add_row(document, ROW_PARAGRAPH,
                         "The server of %s used %s of CPU per request, which is no part of the "
                         "service's.",
                         name,
                         before_and_after(document, dependency, dependency, "cpu", format_time));
    if (count > 0)
        document_add_row(document, ROW_TABLE_HEAD,
                         "Per request to %s" NEXT_CELL "Calls" NEXT_CELL "Rows" NEXT_CELL "Time",
                         name);
    for (size_t i = 0; i < count && i < MOST_TABLE_ROWS; i++) {
        const json_t *usage = json_array_get(statements, i);

        document_add_row(document, ROW_TABLE, "%s %s" NEXT_CELL "%s" NEXT_CELL "%s" NEXT_CELL "%s",
                         format_name(document, json_get_text(usage, "route")),
                         format_statement(document, usage, SHORT_COLUMNS / 2),
                         before_and_after(document, usage, usage, "calls", format_count),
                         before_and_after(document, usage, usage, "rows", format_count),
                         before_and_after(document, usage, usage, "time", format_time));
    }
    if (count > MOST_TABLE_ROWS)
        document_add_row(document, ROW_PARAGRAPH, "The JSON result has %zu more.",
                         count - MOST_TABLE_ROWS);
}

void document_add_dependencies(struct document *document)
{
    const json_t *dependencies = json_object_get(document->result, "dependencies");

    document_add_row(document, ROW_FOLD, "Calls to dependencies");
    for (size_t i = 0; i < json_array_size(dependencies); i++)
        add_dependency(document, json_array_get(dependencies, i));
    document_end_fold(document);
}
