/* One finding: its claim, the evidence, and the changed lines with their cost. */
#include <math.h>
#include <string.h>

#include "gate/report/story.h"
#include "gate/report/wording.h"
#include "util/text.h"

/* A long call path keeps its root and its end. */
#define PATH_HEAD_FRAMES 1
#define PATH_TAIL_FRAMES 6
#define MOST_LISTED 5
#define COST_COLUMNS 8

static const char *change_in_words(struct story *story, const json_t *finding)
{
    double change = json_get_number(finding, "change");
    double rise = json_get_number(finding, "candidate") - json_get_number(finding, "baseline");

    if (isnan(change) || wording_cost(story, finding)->nature == COST_GROWTH)
        return story_phrase(story, "%s%s", rise > 0 ? "+" : "",
                            wording_amount(story, finding, rise));
    return story_phrase(story, "%s", wording_change(change).text);
}

static void tell_size(struct story *story, const json_t *finding)
{
    const char *interval = wording_interval(story, finding);
    const char *before = wording_amount(story, finding, json_get_number(finding, "baseline"));
    const char *after = wording_amount(story, finding, json_get_number(finding, "candidate"));
    const char *measure = json_get_text(finding, "measure");
    const char *scope = text_equal(measure, "inclusive") ? ", with its callees"
                        : text_equal(measure, "self")    ? ", in its own code"
                                                         : "";
    AUTO_STRLIST parts = {0};

    if (*interval)
        strlist_addf(&parts, "%s (95%% interval %s)", change_in_words(story, finding), interval);
    if (*before && *after)
        strlist_addf(&parts, "%s → %s%s%s%s", before, after, wording_counted(story, finding),
                     wording_per(story, finding), scope);

    AUTO_FREE char *size = strlist_join(&parts, "; ");

    if (parts.count)
        story_add(story, ROW_ITEM, STRONG("Change:") " %s", size);
}

static void tell_impact(struct story *story, const json_t *finding)
{
    const json_t *production = json_object_get(finding, "production");
    const char *service_cost = wording_service_cost(story, finding);
    const char *cores = wording_cores(story, json_get_number(production, "cores"));
    double share = json_get_number(production, "share");
    AUTO_STRLIST parts = {0};

    if (*service_cost)
        strlist_add(&parts, service_cost);
    if (!isnan(share))
        strlist_addf(&parts, "%s on production's CPU%s%s", wording_change(share).text,
                     *cores ? ", " : "", cores);

    AUTO_FREE char *impact = strlist_join(&parts, "; ");

    if (parts.count)
        story_add(story, ROW_ITEM, STRONG("Impact:") " %s", impact);
}

static void tell_place(struct story *story, const json_t *finding)
{
    const json_t *touched = json_object_get(finding, "touched");
    const char *place = wording_location(story, finding);
    const char *edit = json_is_true(touched)    ? "this change edits the function"
                       : json_is_false(touched) ? "this change does not edit the function"
                                                : "";

    if (*place || *edit)
        story_add(story, ROW_ITEM, STRONG("Where:") " %s%s%s", place, *place && *edit ? "; " : "",
                  edit);
}

static void tell_path(struct story *story, const json_t *finding)
{
    const json_t *path = json_object_get(finding, "path");
    size_t depth = json_array_size(path);
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < depth; i++) {
        if (i < PATH_HEAD_FRAMES || i + PATH_TAIL_FRAMES >= depth)
            strlist_add(&names,
                        wording_name(story, json_get_text(json_array_get(path, i), "function")));
        else if (i == PATH_HEAD_FRAMES)
            strlist_add(&names, "…");
    }

    AUTO_FREE char *chain = strlist_join(&names, " › ");

    if (depth > 1)
        story_add(story, ROW_ITEM, STRONG("Call path:") " %s", chain);
}

static const char *describe_callee(struct story *story, const json_t *callee)
{
    const char *name = wording_name(story, json_get_text(callee, "function"));
    double share = json_get_number(callee, "share");

    return isnan(share) ? name : story_phrase(story, "%s %s", name, wording_change(share).text);
}

static const char *describe_label(struct story *story, const json_t *label)
{
    const char *name = json_get_text(label, "label");
    const char *value = json_get_text(label, "value");
    const char *interval = wording_interval(story, label);
    const char *pair = story_phrase(story, "%s=%s", name ? name : "", value ? value : "");
    double change = json_get_number(label, "change");

    return story_phrase(story, "%s %s%s", wording_name(story, pair),
                        isnan(change) ? "(new)" : wording_change(change).text,
                        *interval ? story_phrase(story, " (%s)", interval) : "");
}

static void tell_list(struct story *story, const char *title, const json_t *list,
                      const char *(*describe)(struct story *story, const json_t *entry))
{
    size_t count = json_array_size(list);
    AUTO_STRLIST entries = {0};

    for (size_t i = 0; i < MIN_OF(count, MOST_LISTED); i++)
        strlist_add(&entries, describe(story, json_array_get(list, i)));
    if (count > MOST_LISTED)
        strlist_addf(&entries, "and %zu more", count - MOST_LISTED);

    AUTO_FREE char *joined = strlist_join(&entries, ", ");

    if (count)
        story_add(story, ROW_ITEM, STRONG("%s") " %s", title, joined);
}

void story_tell_finding(struct story *story, const json_t *finding)
{
    const struct finding_kind *kind = wording_kind(finding);
    const char *meaning = wording_cost(story, finding)->meaning;
    const char *reason = json_get_text(finding, "reason");
    struct row *heading = story_add(story, ROW_FINDING, "%s: %s", kind ? kind->title : "Finding",
                                    wording_claim(story, finding));

    heading->tone = kind ? kind->tone : TONE_NEUTRAL;
    heading->finding = finding;
    if (reason)
        story_add(story, ROW_ITEM, STRONG("%s") " %s",
                  finding_is(finding, "suspect") ? "Does not fail the gate:" : "Reason:", reason);
    tell_size(story, finding);
    tell_impact(story, finding);
    tell_place(story, finding);
    tell_path(story, finding);
    tell_list(story, "Lands in (of the service):", json_object_get(finding, "callees"),
              describe_callee);
    tell_list(story, "Who pays:", json_object_get(finding, "labels"), describe_label);
    /* Growth is called a leak only once that is sure. */
    if (meaning &&
        !(finding_is(finding, "suspect") && wording_cost(story, finding)->nature == COST_GROWTH))
        story_add(story, ROW_ITEM, "%s", meaning);
}

static const char *cost_column(struct story *story, const char *text)
{
    size_t columns = phrase_columns(text, strlen(text));

    return story_phrase(story, "%*s%s", (int)(COST_COLUMNS - MIN_OF(columns, COST_COLUMNS)), "",
                        text);
}

static const char *line_cost(struct story *story, const json_t *finding, const json_t *line,
                             const char *key)
{
    double cost = json_get_number(line, key);

    return cost_column(story, cost > 0 ? wording_amount(story, finding, cost) : "");
}

static void tell_line(struct story *story, const json_t *finding, const json_t *hunk,
                      const json_t *line)
{
    const char *kind = json_get_text(line, "kind");
    const char *text = json_get_text(line, "text");
    bool is_added = text_equal(kind, "+");
    bool is_removed = text_equal(kind, "-");
    bool is_blamed = is_added && json_get_number(line, "new") == json_get_number(finding, "line") &&
                     text_equal(json_get_text(hunk, "file"), json_get_text(finding, "file"));
    struct row *row = story_add(
        story, ROW_DIFF, "%s%5u %s %s %s %s", is_added || is_removed ? kind : " ",
        wording_line_number(line, is_removed ? "old" : "new"),
        line_cost(story, finding, line, "before"), line_cost(story, finding, line, "after"),
        is_blamed ? "►" : "│", text ? text : "");

    row->tone = is_blamed    ? TONE_DOUBT
                : is_added   ? TONE_GOOD
                : is_removed ? TONE_BAD
                             : TONE_NEUTRAL;
}

static const char *describe_commit(struct story *story, const json_t *commit)
{
    const char *id = json_get_text(commit, "id");
    const char *author = json_get_text(commit, "author");
    const char *subject = json_get_text(commit, "subject");

    if (!json_is_object(commit))
        return "";
    if (!id || !*id)
        return ", not committed yet";
    return story_phrase(story, ", last changed in %s%s%s%s%s", wording_commit(story, id),
                        author ? " by " : "", author ? author : "", subject ? ": " : "",
                        subject ? subject : "");
}

void story_tell_hunks(struct story *story, const json_t *finding)
{
    json_t *hunk = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(finding, "hunks"), index, hunk) {
        const json_t *lines = json_object_get(hunk, "lines");

        if (!json_array_size(lines))
            continue;
        story_add(
            story, ROW_HUNK, "%s%s",
            wording_place(story, json_get_text(hunk, "file"), hunk_first_changed_line(hunk), true),
            describe_commit(story, json_object_get(hunk, "commit")));
        story_add(story, ROW_DIFF, "  line %s %s │ %s%s", cost_column(story, "before"),
                  cost_column(story, "after"), wording_cost(story, finding)->types[0],
                  wording_per(story, finding));
        for (size_t i = 0; i < json_array_size(lines); i++)
            tell_line(story, finding, hunk, json_array_get(lines, i));
    }
}
