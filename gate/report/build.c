/* The order of a report: verdict, findings, warnings, collapsed sections, and what to do next. */
#include <math.h>
#include <string.h>

#include "gate/report/document.h"
#include "gate/report/format.h"
#include "gate/report/reach.h"
#include "util/text.h"

#define MOST_OPEN_FINDINGS 5
#define MOST_TRAILERS 5

static const json_t *member(const struct document *document, const char *key)
{
    return json_object_get(document->result, key);
}

static void add_sentence(struct buffer *out, const char *sentence)
{
    if (*sentence)
        buffer_printf(out, "%s%s", out->length ? " " : "", sentence);
}

static const char *total_sentence(struct document *document)
{
    const json_t *total = member(document, "total");
    const char *interval = format_interval(document, total);
    double change = json_get_number(total, "change");

    if (isnan(change))
        return "";
    return document_printf(
        document, "The %s's %s%s: " STRONG("%s") "%s.", format_workload(document),
        cost_words_of(document, document->result)->noun,
        format_per_request(document, document->result), format_change(change).text,
        *interval ? document_printf(document, " (%s)", interval) : "");
}

static void add_summary(struct document *document)
{
    const char *skipped = json_get_text(document->result, "skipped");
    const char *mode = json_get_text(member(document, "run"), "mode");
    double detectable = json_get_number(document->result, "detectable");
    double more_data = json_get_number(document->result, "more_data");
    double coverage = json_get_number(member(document, "production"), "coverage");
    AUTO_BUFFER summary = {0};

    if (skipped)
        add_sentence(&summary, document_printf(document, "Skipped: %s.", skipped));
    if (more_data > 1 && !member(document, "calibration"))
        add_sentence(&summary,
                     document_printf(document, "About %.*f times as much data would settle it.",
                                     more_data < 3, more_data));
    if (text_equal(json_get_text(document->result, "verdict"), "pass"))
        add_sentence(&summary, format_reach(document));
    add_sentence(&summary, total_sentence(document));
    if (detectable > 0)
        add_sentence(
            &summary,
            document_printf(
                document, "The smallest overall rise that this %s could reliably see is %s.",
                is_plain_command(document) ? "check" : "run", format_size(detectable).text));
    if (text_equal(mode, "whole rounds"))
        add_sentence(&summary, "The builds were measured one after the other, which is less "
                               "sensitive than short turns.");
    add_sentence(&summary, format_baseline(document));
    if (coverage >= 0)
        add_sentence(&summary, document_printf(document, "The replay covers %s of its CPU.",
                                               units_percent(coverage).text));
    if (summary.length)
        document_add_row(document, ROW_PARAGRAPH, "%s", summary.data);
}

static size_t count_findings(const struct document *document, const char *kind)
{
    json_t *finding = NULL;
    size_t index = 0;
    size_t count = 0;

    json_array_foreach (member(document, "findings"), index, finding)
        count += finding_is(finding, kind);
    return count;
}

/* Adds the findings of a kind from the `first` up to before the `last`, with their evidence. */
static void add_findings(struct document *document, const char *kind, size_t first, size_t last)
{
    enum priority priority = document->priority;
    json_t *finding = NULL;
    size_t index = 0;
    size_t seen = 0;

    json_array_foreach (member(document, "findings"), index, finding) {
        if (!finding_is(finding, kind) || seen++ < first || seen > last)
            continue;
        document_add_finding(document, finding);
        document->priority = MAX_OF(priority, PRIORITY_DIFF);
        document_add_hunks(document, finding);
        document->priority = priority;
    }
}

static void add_open_findings(struct document *document, const char *kind, const char *plural)
{
    size_t count = count_findings(document, kind);

    document->priority = PRIORITY_FINDING;
    add_findings(document, kind, 0, MOST_OPEN_FINDINGS);
    if (count <= MOST_OPEN_FINDINGS)
        return;
    document->priority = PRIORITY_BACKGROUND;
    document_add_row(document, ROW_FOLD, "More %s (%zu)", plural, count - MOST_OPEN_FINDINGS);
    add_findings(document, kind, MOST_OPEN_FINDINGS, count);
    document_end_fold(document);
}

/* Findings that do not fail the gate, each on one line. */
static const struct folded_section {
    const char *title;
    const char *kind;
    const char *exemption; /* NULL: all of the kind that no earlier row takes */
    const char *explanation;
} folded_sections[] = {
    {"Improvements", "improvement"},
    {"Trades", "moved", "trade",
     "These functions cost more, but their callers do not, because other work went away."},
    {"Code placement", "moved", "placement",
     "This code was not edited. Its cost changed with its address in the program."},
    {"Moved cost", "moved"},
};

static const struct folded_section *section_of(const json_t *finding)
{
    for (size_t i = 0; i < ARRAY_LEN(folded_sections); i++) {
        const struct folded_section *section = &folded_sections[i];

        if (finding_is(finding, section->kind) &&
            (!section->exemption || finding_has_exemption(finding, section->exemption)))
            return section;
    }
    return NULL;
}

static void add_folded_finding(struct document *document, const json_t *finding)
{
    const char *reason = json_get_text(finding, "reason");
    AUTO_BUFFER item = {0};

    add_sentence(&item, format_sentence(document, finding));
    if (reason && *reason)
        add_sentence(&item, document_printf(document, "Reason: %s%s", reason,
                                            text_ends_with(reason, ".") ? "" : "."));
    add_sentence(&item, format_location(document, finding));
    document_add_row(document, ROW_ITEM, "%s", buffer_text(&item));
}

static void add_folded_section(struct document *document, const struct folded_section *section)
{
    json_t *finding = NULL;
    size_t index = 0;
    size_t count = 0;

    json_array_foreach (member(document, "findings"), index, finding)
        count += section_of(finding) == section;
    if (count == 0)
        return;
    document_add_row(document, ROW_FOLD, "%s (%zu)", section->title, count);
    if (section->explanation)
        document_add_row(document, ROW_PARAGRAPH, "%s", section->explanation);
    json_array_foreach (member(document, "findings"), index, finding)
        if (section_of(finding) == section)
            add_folded_finding(document, finding);
    document_end_fold(document);
}

static bool is_warned_of(const struct document *document, const char *name)
{
    json_t *warning = NULL;
    size_t index = 0;

    json_array_foreach (member(document, "warnings"), index, warning)
        if (json_is_string(warning) && strstr(json_string_value(warning), name))
            return true;
    return false;
}

void document_add_warnings(struct document *document)
{
    AUTO_STRLIST warnings = {0};
    AUTO_STRLIST ignored = {0};
    json_t *missed = NULL;
    size_t index = 0;

    json_get_strlist(document->result, "warnings", &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        document_add_row(document, ROW_WARNING, "%s", warnings.items[i]);
    json_array_foreach (json_object_get(member(document, "production"), "missed"), index, missed) {
        const char *function = json_get_text(missed, "function");

        if (function && !is_warned_of(document, function))
            document_add_row(
                document, ROW_WARNING,
                "the change edits %s, which is hot in production but never ran in the replay",
                format_name(document, function));
    }
    json_get_strlist(member(document, "run"), "ignored_settings", &ignored);
    for (size_t i = 0; i < ignored.count; i++)
        if (!is_warned_of(document, ignored.items[i]))
            document_add_row(
                document, ROW_WARNING,
                "the candidate's setting %s was ignored: a change cannot alter its own gate",
                format_name(document, ignored.items[i]));
}

static void add_next_steps(struct document *document)
{
    const char *repeat = json_get_text(document->result, "repeat");
    const char *run_url = format_url(document, json_get_text(member(document, "forge"), "run_url"));
    bool is_comparison = text_equal(json_get_text(document->result, "command"), "compare");
    bool is_canary = text_equal(json_get_text(document->result, "command"), "canary");
    AUTO_STRLIST trailers = {0};
    json_t *finding = NULL;
    size_t index = 0;

    if (run_url)
        document_add_row(document, ROW_PARAGRAPH, "Log and artifacts: " LINK("%s", "the CI run"),
                         run_url);
    if (repeat)
        document_add_row(document, ROW_PARAGRAPH, "Repeat this verdict offline: " CODE("%s"),
                         repeat);
    json_array_foreach (member(document, "findings"), index, finding) {
        const char *trailer =
            finding_is(finding, "regression") ? format_trailer(document, finding) : "";

        if (*trailer && !is_canary && trailers.count < MOST_TRAILERS)
            strlist_addf_once(&trailers, "%s", trailer);
    }
    if (trailers.count)
        document_add_row(document, ROW_PARAGRAPH, "If the cost is intended, %s:",
                         is_comparison ? "give this trailer's value to " CODE("--accept")
                                       : "end a commit message with");
    for (size_t i = 0; i < trailers.count; i++)
        document_add_row(document, ROW_ITEM, "%s", trailers.items[i]);
}

void document_add_verdict(struct document *document)
{
    enum tone tone = TONE_NEUTRAL;

    format_verdict(document, &tone);
    document->priority = PRIORITY_VERDICT;
    document_add_row(document, ROW_HEADLINE, "%s", format_headline(document))->tone = tone;
    document->priority = PRIORITY_SUMMARY;
    add_summary(document);
}

void document_build(struct document *document, bool in_full)
{
    document_add_verdict(document);
    document_add_calibration(document);
    add_open_findings(document, "regression", "regressions");
    add_open_findings(document, "suspect", "suspects");
    add_open_findings(document, "accepted", "accepted costs");
    document->priority = PRIORITY_WARNING;
    document_add_warnings(document);
    document->background = document->row_count;
    document->priority = PRIORITY_BACKGROUND;
    for (size_t i = 0; i < ARRAY_LEN(folded_sections); i++)
        add_folded_section(document, &folded_sections[i]);
    if (document->rows[0].tone == TONE_GOOD && !in_full)
        return;
    document_add_background(document);
    document->priority = PRIORITY_SUMMARY;
    add_next_steps(document);
}
