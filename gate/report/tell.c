/* The order of a report: verdict, findings, warnings, what folds away, and what to do next. */
#include <math.h>
#include <string.h>

#include "gate/report/story.h"
#include "gate/report/wording.h"
#include "util/text.h"

#define MOST_OPEN_FINDINGS 5
#define MOST_TRAILERS 5

static const json_t *member(const struct story *story, const char *key)
{
    return json_object_get(story->result, key);
}

static void add_sentence(struct buffer *out, const char *sentence)
{
    if (*sentence)
        buffer_printf(out, "%s%s", out->length ? " " : "", sentence);
}

static const char *total_sentence(struct story *story)
{
    const json_t *total = member(story, "total");
    const char *interval = wording_interval(story, total);
    double change = json_get_number(total, "change");
    const char *per = wording_per(story, story->result);

    if (isnan(change))
        return "";
    return story_phrase(story, "The service's %s%s: " STRONG("%s") "%s.",
                        wording_cost(story, story->result)->noun,
                        text_equal(per, " per request") ? per : "", wording_change(change).text,
                        *interval ? story_phrase(story, " (%s)", interval) : "");
}

static void tell_summary(struct story *story)
{
    const char *skipped = json_get_text(story->result, "skipped");
    const char *mode = json_get_text(member(story, "run"), "mode");
    double detectable = json_get_number(story->result, "detectable");
    double more_data = json_get_number(story->result, "more_data");
    double coverage = json_get_number(member(story, "production"), "coverage");
    AUTO_BUFFER summary = {0};

    if (skipped)
        add_sentence(&summary, story_phrase(story, "Skipped: %s.", skipped));
    if (more_data > 1 && !member(story, "calibration"))
        add_sentence(&summary, story_phrase(story, "About %.*f times as much data would settle it.",
                                            more_data < 3, more_data));
    add_sentence(&summary, total_sentence(story));
    if (detectable > 0)
        add_sentence(
            &summary,
            story_phrase(story, "The smallest overall rise that this run could reliably see is %s.",
                         wording_size(detectable).text));
    if (text_equal(mode, "whole rounds"))
        add_sentence(&summary, "The builds were measured one after the other, which is less "
                               "sensitive than short turns.");
    add_sentence(&summary, wording_baseline(story));
    if (coverage >= 0)
        add_sentence(&summary, story_phrase(story, "The replay covers %s of its CPU.",
                                            units_percent(coverage).text));
    if (summary.length)
        story_add(story, ROW_PARAGRAPH, "%s", summary.data);
}

static size_t count_findings(const struct story *story, const char *kind)
{
    json_t *finding = NULL;
    size_t index = 0;
    size_t count = 0;

    json_array_foreach (member(story, "findings"), index, finding)
        count += finding_is(finding, kind);
    return count;
}

/* Tells the findings of a kind from the `first` up to before the `last`, with their evidence. */
static void tell_findings(struct story *story, const char *kind, size_t first, size_t last)
{
    enum rank rank = story->rank;
    json_t *finding = NULL;
    size_t index = 0;
    size_t seen = 0;

    json_array_foreach (member(story, "findings"), index, finding) {
        if (!finding_is(finding, kind) || seen++ < first || seen > last)
            continue;
        story_tell_finding(story, finding);
        story->rank = MAX_OF(rank, RANK_DIFF);
        story_tell_hunks(story, finding);
        story->rank = rank;
    }
}

static void tell_open_findings(struct story *story, const char *kind, const char *plural)
{
    size_t count = count_findings(story, kind);

    story->rank = RANK_FINDING;
    tell_findings(story, kind, 0, MOST_OPEN_FINDINGS);
    if (count <= MOST_OPEN_FINDINGS)
        return;
    story->rank = RANK_BACKGROUND;
    story_add(story, ROW_FOLD, "More %s (%zu)", plural, count - MOST_OPEN_FINDINGS);
    tell_findings(story, kind, MOST_OPEN_FINDINGS, count);
    story_end_fold(story);
}

static void tell_folded_findings(struct story *story, const char *kind, const char *title)
{
    json_t *finding = NULL;
    size_t index = 0;

    story_add(story, ROW_FOLD, "%s (%zu)", title, count_findings(story, kind));
    json_array_foreach (member(story, "findings"), index, finding) {
        if (!finding_is(finding, kind))
            continue;

        const char *place = wording_location(story, finding);

        story_add(story, ROW_ITEM, "%s%s%s", wording_sentence(story, finding), *place ? " " : "",
                  place);
    }
    story_end_fold(story);
}

static bool is_warned_of(const struct story *story, const char *name)
{
    json_t *warning = NULL;
    size_t index = 0;

    json_array_foreach (member(story, "warnings"), index, warning)
        if (json_is_string(warning) && strstr(json_string_value(warning), name))
            return true;
    return false;
}

void story_tell_warnings(struct story *story)
{
    AUTO_STRLIST warnings = {0};
    AUTO_STRLIST ignored = {0};
    json_t *missed = NULL;
    size_t index = 0;

    json_get_strlist(story->result, "warnings", &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        story_add(story, ROW_WARNING, "%s", warnings.items[i]);
    json_array_foreach (json_object_get(member(story, "production"), "missed"), index, missed) {
        const char *function = json_get_text(missed, "function");

        if (function && !is_warned_of(story, function))
            story_add(story, ROW_WARNING,
                      "the change edits %s, which is hot in production but never ran in the replay",
                      wording_name(story, function));
    }
    json_get_strlist(member(story, "run"), "ignored_settings", &ignored);
    for (size_t i = 0; i < ignored.count; i++)
        if (!is_warned_of(story, ignored.items[i]))
            story_add(story, ROW_WARNING,
                      "the candidate's setting %s was ignored: a change cannot alter its own gate",
                      wording_name(story, ignored.items[i]));
}

static void tell_next_steps(struct story *story)
{
    const char *repeat = json_get_text(story->result, "repeat");
    const char *run_url = wording_url(story, json_get_text(member(story, "forge"), "run_url"));
    bool is_comparison = text_equal(json_get_text(story->result, "command"), "compare");
    bool is_canary = text_equal(json_get_text(story->result, "command"), "canary");
    AUTO_STRLIST trailers = {0};
    json_t *finding = NULL;
    size_t index = 0;

    if (run_url)
        story_add(story, ROW_PARAGRAPH, "Log and artifacts: " LINK("%s", "the CI run"), run_url);
    if (repeat)
        story_add(story, ROW_PARAGRAPH, "Repeat this verdict offline: " CODE("%s"), repeat);
    json_array_foreach (member(story, "findings"), index, finding) {
        const char *trailer =
            finding_is(finding, "regression") ? wording_trailer(story, finding) : "";

        if (*trailer && !is_canary && trailers.count < MOST_TRAILERS)
            strlist_addf_once(&trailers, "%s", trailer);
    }
    if (trailers.count)
        story_add(story, ROW_PARAGRAPH, "If the cost is intended, %s:",
                  is_comparison ? "give this trailer's value to " CODE("--accept")
                                : "end a commit message with");
    for (size_t i = 0; i < trailers.count; i++)
        story_add(story, ROW_ITEM, "%s", trailers.items[i]);
}

void story_tell_verdict(struct story *story)
{
    enum tone tone = TONE_NEUTRAL;

    wording_verdict(story, &tone);
    story->rank = RANK_VERDICT;
    story_add(story, ROW_HEADLINE, "%s", wording_headline(story))->tone = tone;
    story->rank = RANK_SUMMARY;
    tell_summary(story);
}

void story_tell(struct story *story, bool in_full)
{
    story_tell_verdict(story);
    story_tell_calibration(story);
    tell_open_findings(story, "regression", "regressions");
    tell_open_findings(story, "suspect", "suspects");
    tell_open_findings(story, "accepted", "accepted costs");
    story->rank = RANK_WARNING;
    story_tell_warnings(story);
    story->background = story->row_count;
    story->rank = RANK_BACKGROUND;
    tell_folded_findings(story, "improvement", "Improvements");
    tell_folded_findings(story, "moved", "Moved cost");
    if (story->rows[0].tone == TONE_GOOD && !in_full)
        return;
    story_tell_background(story);
    story->rank = RANK_SUMMARY;
    tell_next_steps(story);
}
