#include "gate/history/wording.h"

#include <math.h>
#include <string.h>

#include "gate/report/format.h"
#include "util/text.h"

enum { MOST_NOTES = 10, MOST_COMMITS = 3 };

const char *history_time(struct document *document, const json_t *dated)
{
    const char *time = json_get_text(dated, "time");

    return document_printf(document, "%.10s %.5s UTC", time, strchr(time, 'T') + 1);
}

static const char *subject_of(struct document *document, const json_t *change)
{
    const char *function = json_get_text(change, "function");

    return function ? format_name(document, function) : "The whole service";
}

static const char *commit_of(struct document *document, const json_t *object, const char *key)
{
    return format_commit(document, json_get_text(object, key));
}

static size_t count_flagged(const struct document *document, const char *flag)
{
    json_t *change = NULL;
    size_t index = 0;
    size_t count = 0;

    json_array_foreach (json_object_get(document->result, "changes"), index, change)
        count += json_get_flag(change, flag);
    return count;
}

const char *history_headline(struct document *document)
{
    const char *service = json_get_text(document->result, "service");
    const char *noun = cost_words_of(document, document->result)->noun;
    size_t fresh = count_flagged(document, "new");
    size_t standing = count_flagged(document, "regression");

    if (text_equal(json_get_text(document->result, "verdict"), "inconclusive"))
        return "Inconclusive: a history needs four profiles, from two deploys or times";
    if (fresh > 0)
        return document_printf(document, "%zu new regression%s in the %s of " CODE("%s"), fresh,
                               text_plural(fresh), noun, service);
    if (standing > 0)
        return document_printf(document,
                               "No new regression in the %s of " CODE("%s") ", and %zu older", noun,
                               service, standing);
    return document_printf(document, "No regression found in the %s of " CODE("%s"), noun, service);
}

void history_add_summary(struct document *document)
{
    const json_t *result = document->result;
    const json_t *points = json_object_get(result, "points");
    const char *verdict = json_get_text(result, "verdict");
    size_t profiles = (size_t)json_get_number(result, "profiles");
    size_t deploys = (size_t)json_get_number(result, "deploys");
    json_t *item = NULL;
    size_t index = 0;

    document_add_row(document, ROW_HEADLINE, "%s", history_headline(document))->tone =
        text_equal(verdict, "regression") ? TONE_BAD
        : text_equal(verdict, "pass")     ? TONE_GOOD
                                          : TONE_DOUBT;
    document_add_row(document, ROW_PARAGRAPH, "%s profile%s of %s deploy%s, from %s to %s.",
                     units_count((double)profiles).text, text_plural(profiles),
                     units_count((double)deploys).text, text_plural(deploys),
                     history_time(document, json_array_get(points, 0)),
                     history_time(document, json_array_get(points, json_array_size(points) - 1)));
    if (json_get_text(result, "where"))
        document_add_row(document, ROW_PARAGRAPH,
                         "Only samples with " CODE("%s") " count as the service.",
                         json_get_text(result, "where"));
    json_array_foreach (json_object_get(result, "traffic_changes"), index, item)
        if (index < MOST_NOTES)
            document_add_row(document, ROW_ITEM, "The rate of " CODE("%s") " changed by %s %s %s.",
                             json_get_text(item, "series"),
                             format_change(json_get_number(item, "change")).text,
                             text_equal(json_get_text(item, "kind"), "step") ? "at" : "since",
                             history_time(document, item));
    json_array_foreach (json_object_get(result, "warnings"), index, item)
        if (index < MOST_NOTES)
            document_add_row(document, ROW_WARNING, "%s", json_string_value(item));
}

static void add_size(struct document *document, const json_t *change)
{
    double cores = json_get_number(change, "cores");
    const char *interval = document_printf(document, "95%% interval %s to %s; ",
                                           format_change(json_get_number(change, "low")).text,
                                           format_change(json_get_number(change, "high")).text);

    document_add_row(
        document, ROW_ITEM, "%sfrom %s to %s of the service%s%s%s%s.",
        isnan(json_get_number(change, "change")) ? "It went " : interval,
        units_percent(json_get_number(change, "before")).text,
        units_percent(json_get_number(change, "after")).text,
        text_equal(json_get_text(change, "measure"), "inclusive") ? " with its callees" : "",
        isnan(cores) ? "" : ", ", isnan(cores) ? "" : format_cores(document, fabs(cores)),
        json_get_flag(change, "undone") ? ". A later step took it back" : "");
}

static void add_cause(struct document *document, const json_t *change)
{
    const json_t *traffic = json_object_get(change, "traffic");
    const char *cause = json_get_text(change, "cause");

    if (!isnan(json_get_number(traffic, "per_request_change")))
        document_add_row(document, ROW_ITEM,
                         "%sThe rate of " CODE("%s") " changed by %s, and the cost for each of "
                                                     "them by %s.",
                         text_equal(cause, "traffic") ? "This is traffic, not code. " : "",
                         json_get_text(traffic, "series"),
                         format_change(json_get_number(traffic, "change")).text,
                         format_change(json_get_number(traffic, "per_request_change")).text);
    if (text_equal(cause, "unknown"))
        document_add_row(document, ROW_ITEM,
                         "No deploy goes with it, so look at traffic, data and configuration.");
}

static const char *describe_edits(struct document *document, const json_t *commit)
{
    static const char *const words[][2] = {
        {"function", "edits "},          {"constant", "edits its constant "},
        {"callee", "edits its callee "}, {"caller", "edits its caller "},
        {"file", "edits its file"},      {"packages", "updates packages"},
        {"code", "edits other code"}};
    const char *edited = json_get_text(commit, "edited");

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_equal(json_get_text(commit, "edits"), words[i][0]))
            return document_printf(document, "%s%s", words[i][1],
                                   edited ? format_name(document, edited) : "");
    return "is a merge or edits no code";
}

static void add_commits_and_traces(struct document *document, const json_t *change)
{
    json_t *item = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(change, "commits"), index, item)
        if (index < MOST_COMMITS &&
            (index == 0 || !text_equal(json_get_text(item, "edits"), "other")))
            document_add_row(document, ROW_ITEM, "Commit %zu of %.0f: %s %s (" CODE("%s") ")",
                             index + 1, json_get_number(change, "commit_count"),
                             commit_of(document, item, "commit"), describe_edits(document, item),
                             json_get_text(item, "subject"));
    json_array_foreach (json_object_get(change, "traces"), index, item) {
        const char *url = format_url(document, json_string_value(item));

        if (url)
            document_add_row(document, ROW_ITEM, "Example trace: " LINK("%s", "%s"), url, url);
    }
    if (json_get_text(change, "bisect") && json_get_number(change, "commit_count") != 1)
        document_add_row(document, ROW_ITEM, "To find the commit: " CODE("%s"),
                         json_get_text(change, "bisect"));
}

void history_add_change(struct document *document, const json_t *change)
{
    bool is_rise = json_get_number(change, "after") > json_get_number(change, "before");
    double size = json_get_number(change, "change");
    bool is_step = text_equal(json_get_text(change, "kind"), "step");
    const char *what = isnan(size)
                           ? "appeared"
                           : document_printf(document, "%s %s", is_step ? "stepped" : "drifted",
                                             format_change(size).text);
    const char *when = !is_step                                             ? "since"
                       : text_equal(json_get_text(change, "cause"), "code") ? "with the deploy of"
                                                                            : "during";

    document_add_row(document, ROW_FINDING, "%s %s %s %s, %s", subject_of(document, change), what,
                     when, commit_of(document, change, "commit"), history_time(document, change))
        ->tone = json_get_flag(change, "new")          ? TONE_BAD
                 : json_get_flag(change, "regression") ? TONE_DOUBT
                 : is_rise                             ? TONE_NEUTRAL
                                                       : TONE_GOOD;
    add_size(document, change);
    add_cause(document, change);
    add_commits_and_traces(document, change);
}

void history_add_all(struct document *document, size_t most_changes)
{
    const json_t *changes = json_object_get(document->result, "changes");
    size_t count = json_array_size(changes);

    history_add_summary(document);
    for (size_t i = 0; i < MIN_OF(count, most_changes); i++)
        history_add_change(document, json_array_get(changes, i));
    if (count > most_changes)
        document_add_row(document, ROW_PARAGRAPH, "The JSON and the HTML page have %zu more.",
                         count - most_changes);
}
