/* One finding: its summary, the evidence, and the changed lines with their cost. */
#include <math.h>
#include <string.h>

#include "gate/report/calls.h"
#include "gate/report/document.h"
#include "gate/report/format.h"
#include "util/text.h"

/* A long call path keeps its root and its end. */
#define PATH_HEAD_FRAMES 1
#define PATH_TAIL_FRAMES 6
#define MOST_LISTED 5
#define COST_COLUMNS 8

static const char *change_in_words(struct document *document, const json_t *finding)
{
    double change = json_get_number(finding, "change");
    double rise = json_get_number(finding, "candidate") - json_get_number(finding, "baseline");

    if (estimate_is_absolute(document, finding))
        return document_printf(document, "%s%s", rise > 0 ? "+" : "",
                               format_amount(document, finding, rise));
    return document_printf(document, "%s", format_change(change).text);
}

/* A function is charged with the library code that it calls, which its callees then list. */
static const char *scope_in_words(const json_t *finding)
{
    const char *measure = json_get_text(finding, "measure");

    if (!text_equal(measure, "self"))
        return text_equal(measure, "inclusive") ? ", with its callees" : "";
    return json_array_size(json_object_get(finding, "callees"))
               ? ", with the library code that it calls"
               : ", in its own code";
}

/* A suspect can be why a verdict is inconclusive, which some teams count as a failure. */
static const char *reason_title(const struct document *document, const json_t *finding)
{
    if (!finding_is(finding, "suspect"))
        return "Reason:";
    return text_equal(json_get_text(document->result, "verdict"), "inconclusive")
               ? "Why only a suspect:"
               : "Does not fail the gate:";
}

static void add_size(struct document *document, const json_t *finding)
{
    const char *interval = format_interval(document, finding);
    const char *before = format_amount(document, finding, json_get_number(finding, "baseline"));
    double candidate = candidate_amount(document, finding, json_get_number(finding, "candidate"));
    const char *after = format_amount(document, finding, candidate);
    const char *scope = scope_in_words(finding);
    AUTO_STRLIST parts = {0};

    if (*interval)
        strlist_addf(&parts, "%s (95%% interval %s)", change_in_words(document, finding), interval);
    if (*before && *after)
        strlist_addf(&parts, "%s → %s%s%s%s", before, after, format_counted(document, finding),
                     format_per(document, finding), scope);

    AUTO_FREE char *size = strlist_join(&parts, "; ");

    if (parts.count)
        document_add_row(document, ROW_ITEM, STRONG("Change:") " %s", size);
}

static void add_impact(struct document *document, const json_t *finding)
{
    const json_t *production = json_object_get(finding, "production");
    const char *service_cost = format_service_cost(document, finding);
    const char *cores = format_cores(document, json_get_number(production, "cores"));
    double share = json_get_number(production, "share");
    AUTO_STRLIST parts = {0};

    if (*service_cost)
        strlist_add(&parts, service_cost);
    if (!isnan(share))
        strlist_addf(&parts, "%s on production's CPU%s%s", format_change(share).text,
                     *cores ? ", " : "", cores);

    AUTO_FREE char *impact = strlist_join(&parts, "; ");

    if (parts.count)
        document_add_row(document, ROW_ITEM, STRONG("Impact:") " %s", impact);
}

/* Without a source file, an edit can hide behind a macro or in a function that was inlined. */
static const char *edit_in_words(const json_t *finding, bool has_file)
{
    const json_t *touched = json_object_get(finding, "touched");

    if (is_library_code(finding))
        return "outside this repository";
    if (json_is_true(touched))
        return "this change edits the function";
    return json_is_false(touched) && has_file ? "this change does not edit the function" : "";
}

static const char *update_in_words(struct document *document, const json_t *package)
{
    const json_t *caller = json_object_get(package, "caller");
    const char *function = json_get_text(caller, "function");
    const char *place = format_location(document, caller);

    if (!function)
        return "this change updates the package";
    return document_printf(document, "this change updates the package, which is called from %s%s%s",
                           format_name(document, function), *place ? " at " : "", place);
}

static void add_place(struct document *document, const json_t *finding)
{
    const char *place = format_location(document, finding);
    const json_t *package = json_object_get(finding, "package");
    const char *edit = json_is_object(package) ? update_in_words(document, package)
                                               : edit_in_words(finding, *place);

    if (*place || *edit)
        document_add_row(document, ROW_ITEM, STRONG("Where:") " %s%s%s", place,
                         *place && *edit ? "; " : "", edit);
}

static void add_path(struct document *document, const json_t *finding)
{
    const json_t *path = json_object_get(finding, "path");
    size_t depth = json_array_size(path);
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < depth; i++) {
        if (i < PATH_HEAD_FRAMES || i + PATH_TAIL_FRAMES >= depth)
            strlist_add(&names,
                        format_name(document, json_get_text(json_array_get(path, i), "function")));
        else if (i == PATH_HEAD_FRAMES)
            strlist_add(&names, "…");
    }

    AUTO_FREE char *chain = strlist_join(&names, " › ");

    if (depth > 1)
        document_add_row(document, ROW_ITEM, STRONG("Call path:") " %s", chain);
}

static const char *describe_callee(struct document *document, const json_t *callee)
{
    const char *name = format_name(document, json_get_text(callee, "function"));
    double share = json_get_number(callee, "share");

    if (is_library_code(callee))
        name = document_printf(document, "%s (library)", name);
    return isnan(share) ? name
                        : document_printf(document, "%s %s", name, format_change(share).text);
}

static const char *describe_label(struct document *document, const json_t *label)
{
    const char *name = json_get_text(label, "label");
    const char *value = json_get_text(label, "value");
    const char *interval = format_interval(document, label);
    const char *pair = document_printf(document, "%s=%s", name ? name : "", value ? value : "");
    double change = json_get_number(label, "change");

    return document_printf(document, "%s %s%s", format_name(document, pair),
                           isnan(change) ? "(new)" : format_change(change).text,
                           *interval ? document_printf(document, " (%s)", interval) : "");
}

static const char *describe_route(struct document *document, const json_t *route)
{
    return document_printf(document, "%s %s of it (%s on its CPU)",
                           format_name(document, json_get_text(route, "route")),
                           units_percent(json_get_number(route, "part")).text,
                           format_change(json_get_number(route, "change")).text);
}

static void add_list(struct document *document, const char *title, const json_t *list,
                     const char *(*describe)(struct document *document, const json_t *entry))
{
    size_t count = json_array_size(list);
    AUTO_STRLIST entries = {0};

    for (size_t i = 0; i < MIN_OF(count, MOST_LISTED); i++)
        strlist_add(&entries, describe(document, json_array_get(list, i)));
    if (count > MOST_LISTED)
        strlist_addf(&entries, "and %zu more", count - MOST_LISTED);

    AUTO_FREE char *joined = strlist_join(&entries, ", ");

    if (count)
        document_add_row(document, ROW_ITEM, STRONG("%s") " %s", title, joined);
}

static const char *finding_title(const json_t *finding)
{
    const struct finding_style *style = finding_style_of(finding);

    if (finding_is(finding, "moved") && finding_has_exemption(finding, "trade"))
        return "Trade";
    if (finding_is(finding, "moved") && finding_has_exemption(finding, "placement"))
        return "Code placement";
    return style ? style->title : "Finding";
}

void document_add_finding(struct document *document, const json_t *finding)
{
    const struct finding_style *kind = finding_style_of(finding);
    const char *meaning = cost_words_of(document, finding)->meaning;
    const char *reason = json_get_text(finding, "reason");
    struct document_row *heading = document_add_row(
        document, ROW_FINDING, "%s: %s", finding_title(finding), format_summary(document, finding));

    heading->tone = kind ? kind->tone : TONE_NEUTRAL;
    heading->finding = finding;
    if (reason)
        document_add_row(document, ROW_ITEM, STRONG("%s") " %s", reason_title(document, finding),
                         reason);
    if (finding_is_on_calls(finding)) {
        document_add_calls_evidence(document, finding);
        return;
    }
    add_size(document, finding);
    add_impact(document, finding);
    add_place(document, finding);
    add_path(document, finding);
    add_list(document,
             document_printf(document, "Lands in (of the %s):", format_workload(document)),
             json_object_get(finding, "callees"), describe_callee);
    add_list(document, "Who pays:", json_object_get(finding, "labels"), describe_label);
    add_list(document, "Routes that pay:", json_object_get(finding, "routes"), describe_route);
    /* Growth is called a leak only once that is sure. */
    if (meaning &&
        !(finding_is(finding, "suspect") && cost_words_of(document, finding)->kind == COST_GROWTH))
        document_add_row(document, ROW_ITEM, "%s", meaning);
}

static const char *cost_column(struct document *document, const char *text)
{
    size_t columns = inline_width(text, strlen(text));

    return document_printf(document, "%*s%s", (int)(COST_COLUMNS - MIN_OF(columns, COST_COLUMNS)),
                           "", text);
}

static const char *line_cost(struct document *document, const json_t *finding, const json_t *line,
                             const char *key)
{
    double cost = json_get_number(line, key);

    return cost_column(document, cost > 0 ? format_amount(document, finding, cost) : "");
}

static void add_line(struct document *document, const json_t *finding, const json_t *hunk,
                     const json_t *line)
{
    const char *kind = json_get_text(line, "kind");
    const char *text = json_get_text(line, "text");
    bool is_added = text_equal(kind, "+");
    bool is_removed = text_equal(kind, "-");
    bool is_blamed = is_added && json_get_number(line, "new") == json_get_number(finding, "line") &&
                     text_equal(json_get_text(hunk, "file"), json_get_text(finding, "file"));
    const char *costs =
        finding_is_on_calls(finding)
            ? ""
            : document_printf(document, " %s %s", line_cost(document, finding, line, "before"),
                              line_cost(document, finding, line, "after"));
    struct document_row *row =
        document_add_row(document, ROW_DIFF, "%s%5u%s %s %s", is_added || is_removed ? kind : " ",
                         finding_line_number(line, is_removed ? "old" : "new"), costs,
                         is_blamed ? "►" : "│", text ? text : "");

    row->tone = is_blamed    ? TONE_DOUBT
                : is_added   ? TONE_GOOD
                : is_removed ? TONE_BAD
                             : TONE_NEUTRAL;
}

static const char *describe_commit(struct document *document, const json_t *commit)
{
    const char *id = json_get_text(commit, "id");
    const char *author = json_get_text(commit, "author");
    const char *subject = json_get_text(commit, "subject");

    if (!json_is_object(commit))
        return "";
    if (!id || !*id)
        return ", not committed yet";
    return document_printf(document, ", last changed in %s%s%s%s%s", format_commit(document, id),
                           author ? " by " : "", author ? author : "", subject ? ": " : "",
                           subject ? subject : "");
}

void document_add_hunks(struct document *document, const json_t *finding)
{
    json_t *hunk = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(finding, "hunks"), index, hunk) {
        const json_t *lines = json_object_get(hunk, "lines");

        if (!json_array_size(lines))
            continue;
        document_add_row(document, ROW_HUNK, "%s%s",
                         format_place(document, json_get_text(hunk, "file"),
                                      hunk_first_changed_line(hunk), true),
                         describe_commit(document, json_object_get(hunk, "commit")));
        if (!finding_is_on_calls(finding))
            document_add_row(document, ROW_DIFF, "  line %s %s │ %s%s",
                             cost_column(document, "before"), cost_column(document, "after"),
                             cost_words_of(document, finding)->types[0],
                             format_per(document, finding));
        for (size_t i = 0; i < json_array_size(lines); i++)
            add_line(document, finding, hunk, json_array_get(lines, i));
    }
}
