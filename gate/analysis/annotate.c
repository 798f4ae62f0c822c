#include "gate/analysis/annotate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/analysis/line_costs.h"
#include "gate/report/format.h"
#include "util/text.h"

#define MOST_HUNKS 3
#define MOST_HUNK_LINES 24
#define TAB_COLUMNS 4
#define NOTABLE_PART 0.1

/* One finding, and what is known about the lines that might explain it. */
struct inquiry {
    struct change *change;
    json_t *finding;
    const struct line_costs *costs;
    uint32_t watched_bit;
    double scale[SIDE_COUNT]; /* from a line's value to the finding's unit */
};

enum relevance { UNRELATED, ON_CALL_PATH, IN_FUNCTION };

/* Where the finding's function, and then those on its call path, stand in one file. */
struct extents {
    struct extent {
        struct line_range lines;
        enum relevance relevance;
    } * items;
    size_t count;
    size_t capacity;
};

/* A hunk that bears on the finding, with the changed line that does so most. */
struct lead {
    const struct change_file *file;
    const struct change_hunk *hunk;
    size_t anchor;
    enum relevance relevance;
    double weight;
    uint32_t function_end; /* the last line of the finding's function in this file, or 0 */
};

static void relocate(struct change *change, json_t *located)
{
    const char *file = json_get_text(located, "file");
    const char *tracked = file && *file ? change_resolve_path(change, file) : NULL;

    if (tracked) {
        json_put_text(located, "file", tracked);
        json_put_flag(located, "in_repository", true);
    }
}

static void relocate_all(struct change *change, const json_t *list)
{
    json_t *located = NULL;
    size_t index = 0;

    json_array_foreach (list, index, located) {
        relocate(change, located);
        relocate_all(change, json_object_get(located, "path"));
    }
}

static struct line_cost cost_of(const struct inquiry *inquiry, enum side side,
                                const struct change_file *file, const struct change_line *line)
{
    uint32_t number = side == SIDE_BASELINE ? line->old_line : line->new_line;
    struct line_cost cost = line_costs_get(inquiry->costs, side, file, number);

    cost.value = number ? cost.value * inquiry->scale[side] : (double)NAN;
    return cost;
}

/* Where the profile names no file, any changed file may be the one that defines the function. */
static void add_extent(struct extents *extents, struct change *change,
                       const struct change_file *file, const json_t *frame,
                       enum relevance relevance)
{
    const char *function = json_get_text(frame, "function");
    const char *path = json_get_text(frame, "file");
    bool may_be_there = path && *path ? text_equal(path, file->path) : relevance == IN_FUNCTION;
    struct extent extent = {.relevance = relevance};

    if (function && may_be_there &&
        change_function_range(change, file->path, function, finding_line_number(frame, "line"),
                              &extent.lines))
        *ARRAY_PUSH(extents->items, extents->count, extents->capacity) = extent;
}

static void list_extents(const struct inquiry *inquiry, const struct change_file *file,
                         struct extents *extents)
{
    json_t *frame = NULL;
    size_t index = 0;

    add_extent(extents, inquiry->change, file, inquiry->finding, IN_FUNCTION);
    json_array_foreach (json_object_get(inquiry->finding, "path"), index, frame)
        add_extent(extents, inquiry->change, file, frame, ON_CALL_PATH);
}

static enum relevance relevance_of(const struct extents *extents, uint32_t line,
                                   bool is_sampled_with_finding)
{
    for (size_t i = 0; i < extents->count; i++)
        if (line >= extents->items[i].lines.first && line <= extents->items[i].lines.last)
            return extents->items[i].relevance;
    return is_sampled_with_finding ? ON_CALL_PATH : UNRELATED;
}

static int compare_leads(const void *a, const void *b)
{
    const struct lead *first = a;
    const struct lead *second = b;

    if (first->relevance != second->relevance)
        return first->relevance > second->relevance ? -1 : 1;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

static struct lead examine_hunk(const struct inquiry *inquiry, const struct change_file *file,
                                const struct change_hunk *hunk, const struct extents *extents)
{
    struct lead best = {.file = file, .hunk = hunk};
    uint32_t position = 1; /* in the candidate's file, where a removed line has no number */

    for (size_t i = 0; i < hunk->line_count; i++) {
        const struct change_line *line = &hunk->lines[i];
        bool is_added = line->kind == '+';

        position = MAX_OF(position, line->new_line);
        if (line->kind == ' ')
            continue;

        struct line_cost cost =
            cost_of(inquiry, is_added ? SIDE_CANDIDATE : SIDE_BASELINE, file, line);
        struct lead lead = {
            .file = file,
            .hunk = hunk,
            .anchor = i,
            .relevance = relevance_of(extents, position, cost.watched & inquiry->watched_bit),
            .weight = is_added ? fmax(cost.value, 0) : -1,
        };

        if (compare_leads(&lead, &best) < 0)
            best = lead;
    }
    if (best.relevance == IN_FUNCTION && extents->count)
        best.function_end = extents->items[0].lines.last;
    return best;
}

static void put_source(json_t *object, const char *text)
{
    AUTO_BUFFER expanded = {0};

    for (; *text; text++) {
        if (*text == '\t')
            buffer_printf(&expanded, "%*s", (int)(TAB_COLUMNS - expanded.length % TAB_COLUMNS), "");
        else
            buffer_add_char(&expanded, *text);
    }
    json_put_text(object, "text", buffer_text(&expanded));
}

static json_t *describe_line(const struct inquiry *inquiry, const struct change_file *file,
                             const struct change_line *line)
{
    json_t *object = json_object();

    json_put_text(object, "kind", (const char[]){line->kind, '\0'});
    json_put_number(object, "old", line->old_line ? line->old_line : (double)NAN);
    json_put_number(object, "new", line->new_line ? line->new_line : (double)NAN);
    put_source(object, line->text);
    json_put_number(object, "before", cost_of(inquiry, SIDE_BASELINE, file, line).value);
    json_put_number(object, "after", cost_of(inquiry, SIDE_CANDIDATE, file, line).value);
    return object;
}

/* Removed lines have no commit of their own, and their neighbours' would blame the innocent. */
static json_t *describe_commit(struct change *change, const struct lead *lead)
{
    uint32_t line = lead->hunk->lines[lead->anchor].new_line;
    struct commit_summary commit = {0};

    if (!line ||
        !change_last_commit(change, lead->file->path, (struct line_range){line, line}, &commit))
        return json_null();

    json_t *object = json_object();

    json_put_text(object, "id", commit.id.hex);
    json_put_text(object, "author", commit.author);
    json_put_text(object, "subject", commit.subject);
    return object;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

/*
 * An edit to a loop's bound costs nothing itself. So a hunk goes on with the unchanged lines of its
 * function, up to the last one that carries a fair part of the function's cost.
 */
static void add_costly_sequel(const struct inquiry *inquiry, const struct lead *lead, json_t *lines)
{
    const struct change_hunk *next = lead->hunk + 1;
    bool has_next = next < lead->file->hunks + lead->file->hunk_count;
    uint32_t end =
        has_next ? MIN_OF(lead->function_end, next->lines[0].new_line - 1) : lead->function_end;
    struct change_line line = lead->hunk->lines[lead->hunk->line_count - 1];
    const char *source = change_source(inquiry->change, lead->file->path);
    double notable = NOTABLE_PART * json_get_number(inquiry->finding, "candidate");
    size_t kept = json_array_size(lines);

    if (!source || line.kind != ' ')
        return;
    for (uint32_t passed = 0; passed < line.new_line; passed++)
        source = next_line(source);
    for (; line.new_line < end && json_array_size(lines) < MOST_HUNK_LINES;
         source = next_line(source)) {
        AUTO_FREE char *text = xstrndup(source, strcspn(source, "\r\n"));

        line = (struct change_line){' ', line.old_line + 1, line.new_line + 1, text};
        json_array_append_new(lines, describe_line(inquiry, lead->file, &line));
        if (cost_of(inquiry, SIDE_CANDIDATE, lead->file, &line).value > notable)
            kept = json_array_size(lines);
    }
    while (json_array_size(lines) > kept)
        json_array_remove(lines, kept);
}

static json_t *describe_hunk(const struct inquiry *inquiry, const struct lead *lead)
{
    size_t count = MIN_OF(lead->hunk->line_count, MOST_HUNK_LINES);
    size_t first =
        MIN_OF(lead->anchor - MIN_OF(lead->anchor, count / 2), lead->hunk->line_count - count);
    json_t *object = json_object();

    json_put_text(object, "file", lead->file->path);
    json_object_set_new(object, "commit", describe_commit(inquiry->change, lead));
    for (size_t i = first; i < first + count; i++)
        json_array_append_new(json_ensure_array(object, "lines"),
                              describe_line(inquiry, lead->file, &lead->hunk->lines[i]));
    add_costly_sequel(inquiry, lead, json_object_get(object, "lines"));
    return object;
}

static void add_hunks(const struct inquiry *inquiry)
{
    AUTO_FREE struct lead *leads = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (size_t f = 0; f < inquiry->change->file_count; f++) {
        const struct change_file *file = &inquiry->change->files[f];
        struct extents extents = {0};

        list_extents(inquiry, file, &extents);
        for (size_t h = 0; h < file->hunk_count; h++) {
            struct lead lead = examine_hunk(inquiry, file, &file->hunks[h], &extents);

            if (lead.relevance != UNRELATED)
                *ARRAY_PUSH(leads, count, capacity) = lead;
        }
        free(extents.items);
    }
    if (count == 0)
        return;
    qsort(leads, count, sizeof(*leads), compare_leads);

    json_t *hunks = json_array();
    uint32_t line = leads[0].hunk->lines[leads[0].anchor].new_line;

    for (size_t i = 0; i < MIN_OF(count, MOST_HUNKS); i++)
        json_array_append_new(hunks, describe_hunk(inquiry, &leads[i]));
    json_object_set_new(inquiry->finding, "hunks", hunks);
    if (leads[0].relevance == IN_FUNCTION && line) {
        json_put_text(inquiry->finding, "file", leads[0].file->path);
        json_put_flag(inquiry->finding, "in_repository", true);
        json_put_number(inquiry->finding, "line", line);
    }
}

static double scale_of(const struct line_costs *costs, const json_t *measure, enum side side)
{
    const char *per = json_get_text(measure, "per");
    double service_cost = json_get_number(json_object_get(measure, "cost"),
                                          side == SIDE_BASELINE ? "baseline" : "candidate");

    if (text_equal(per, "request") && costs->requests[side] > 0)
        return 1 / costs->requests[side];
    return (text_equal(per, "share") && isnan(service_cost) ? 1 : service_cost) /
           costs->total[side];
}

/* The service's total repeats what the findings on functions say, unless it comes first. */
static bool wants_hunks(const json_t *finding, size_t index)
{
    return !finding_is(finding, "moved") && !finding_is(finding, "improvement") &&
           (json_get_text(finding, "function") || index == 0);
}

/* Production's line numbers are those of the deployed commit, which may not be the base. */
static bool baseline_has_base_lines(const json_t *result)
{
    return !text_equal(json_get_text(result, "design"), "across") ||
           json_get_number(json_object_get(result, "production"), "behind") == 0;
}

static int annotate_measure(const json_t *result, struct change *change, const json_t *measure,
                            const struct measurement *measurement, struct error *err)
{
    const char *type = json_get_text(measure, "type");
    struct line_costs costs = {.change = change};
    json_t *chosen[LINE_COSTS_MOST_WATCHED];
    json_t *finding = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(result, "findings"), index, finding) {
        if (!wants_hunks(finding, index) || !text_equal(json_get_text(finding, "type"), type) ||
            costs.watched_count == LINE_COSTS_MOST_WATCHED)
            continue;
        chosen[costs.watched_count] = finding;
        costs.watched[costs.watched_count++] = json_get_text(finding, "function");
    }

    size_t count = costs.watched_count;
    int status = count ? line_costs_read(&costs, measurement, type, err) : 0;

    for (size_t i = 0; status == 0 && i < count; i++)
        add_hunks(&(struct inquiry){
            .change = change,
            .finding = chosen[i],
            .costs = &costs,
            .watched_bit = 1U << i,
            .scale = {baseline_has_base_lines(result) ? scale_of(&costs, measure, SIDE_BASELINE)
                                                      : (double)NAN,
                      scale_of(&costs, measure, SIDE_CANDIDATE)},
        });
    line_costs_release(&costs);
    return status;
}

int annotate_result(json_t *result, struct change *change, const struct measurement *measurements,
                    size_t count, struct error *err)
{
    const json_t *measures = json_object_get(result, "measures");

    relocate_all(change, json_object_get(result, "findings"));
    relocate_all(change, json_object_get(result, "functions"));
    relocate_all(change, json_object_get(json_object_get(result, "production"), "missed"));
    for (size_t i = 0; i < MIN_OF(count, json_array_size(measures)); i++)
        if (annotate_measure(result, change, json_array_get(measures, i), &measurements[i], err) <
            0)
            return error_wrap(err, "cannot put costs on the changed lines");
    return 0;
}
