#include "gate/analysis/annotate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/analysis/line_costs.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/text.h"

#define MOST_HUNKS 3
#define MOST_HUNK_LINES 24
#define TAB_COLUMNS 4
#define NOTABLE_PART 0.1

/* One finding, and what is known about the lines that might explain it. */
struct annotation {
    struct change *change;
    struct arena *arena;
    struct result_finding *finding;
    const struct line_costs *costs;
    uint32_t watched_bit;
    double scale[SIDE_COUNT];               /* from a line's value to the finding's unit */
    const struct result_overview *overview; /* if set, every edit of the program's code counts */
};

enum relevance { UNRELATED, ANY_EDIT, IN_SAMPLED_FILE, ON_CALL_PATH, IN_FUNCTION };

/* Where the finding's function, and then those on its call path, stand in one file. */
struct extents {
    struct extent {
        struct line_range lines;
        enum relevance relevance;
    } * items;
    size_t count;
    size_t capacity;
};

/* A hunk, scored by the changed line that has most to do with the finding: its anchor. */
struct scored_hunk {
    const struct change_file *file;
    const struct change_hunk *hunk;
    size_t anchor;
    enum relevance relevance;
    double weight;
    uint32_t function_end; /* the last line of the finding's function in this file, or 0 */
};

static struct line_cost cost_of(const struct annotation *annotation, enum side side,
                                const struct change_file *file, const struct change_line *line)
{
    uint32_t number = side == SIDE_BASELINE ? line->old_line : line->new_line;
    struct line_cost cost = line_costs_get(annotation->costs, side, file, number);

    cost.value = number ? cost.value * annotation->scale[side] : (double)NAN;
    return cost;
}

/* Where the profile names no file, any changed file may be the one that defines the function. */
static void add_extent(struct extents *extents, struct change *change,
                       const struct change_file *file, const struct code_location *frame,
                       enum relevance relevance)
{
    bool may_be_there =
        frame->file ? text_equal(frame->file, file->path) : relevance == IN_FUNCTION;
    struct extent extent = {.relevance = relevance};

    if (frame->function && may_be_there &&
        change_function_range(change, file->path, frame->function, frame->line, &extent.lines))
        *ARRAY_PUSH(extents->items, extents->count, extents->capacity) = extent;
}

static void list_extents(const struct annotation *annotation, const struct change_file *file,
                         struct extents *extents)
{
    const struct result_finding *finding = annotation->finding;

    add_extent(extents, annotation->change, file, &finding->location, IN_FUNCTION);
    for (size_t i = 0; i < finding->path_length; i++)
        add_extent(extents, annotation->change, file, &finding->path[i], ON_CALL_PATH);
}

static enum relevance relevance_of(const struct extents *extents, uint32_t line,
                                   bool is_sampled_with_finding)
{
    for (size_t i = 0; i < extents->count; i++)
        if (line >= extents->items[i].lines.first && line <= extents->items[i].lines.last)
            return extents->items[i].relevance;
    return is_sampled_with_finding ? ON_CALL_PATH : UNRELATED;
}

static int by_falling_score(const void *a, const void *b)
{
    const struct scored_hunk *first = a;
    const struct scored_hunk *second = b;

    if (first->relevance != second->relevance)
        return first->relevance > second->relevance ? -1 : 1;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

static enum relevance relevance_of_file(const struct result_overview *overview, const char *path)
{
    static const char *const never_run[] = {
        "*.md",  "*.rst",  "*.txt",    "*.adoc",   ".*",       "LICENSE*", "CHANGE*",
        "NEWS*", "test_*", "*_test.*", "*.test.*", "*_spec.*", "*.spec.*", NULL};

    if (!overview)
        return UNRELATED;
    for (size_t i = 0; i < overview->function_count; i++)
        if (text_equal(overview->functions[i].location.file, path))
            return IN_SAMPLED_FILE;
    return patterns_match(never_run, path_name(path)) ? UNRELATED : ANY_EDIT;
}

static struct scored_hunk score_hunk(const struct annotation *annotation,
                                     const struct change_file *file, const struct change_hunk *hunk,
                                     const struct extents *extents)
{
    struct scored_hunk best = {.file = file, .hunk = hunk};
    uint32_t position = 1; /* in the candidate's file, where a removed line has no number */
    enum relevance least = relevance_of_file(annotation->overview, file->path);
    bool in_comment[SIDE_COUNT] = {false};

    for (size_t i = 0; i < hunk->line_count; i++) {
        const struct change_line *line = &hunk->lines[i];
        bool is_added = line->kind == '+';

        position = MAX_OF(position, line->new_line);

        bool was_code =
            !is_added && source_line_is_code(file->path, line->text, &in_comment[SIDE_BASELINE]);
        bool is_now_code = line->kind != '-' &&
                           source_line_is_code(file->path, line->text, &in_comment[SIDE_CANDIDATE]);

        if (line->kind == ' ')
            continue;

        struct line_cost cost =
            cost_of(annotation, is_added ? SIDE_CANDIDATE : SIDE_BASELINE, file, line);
        struct scored_hunk scored = {
            .file = file,
            .hunk = hunk,
            .anchor = i,
            .relevance = relevance_of(extents, position, cost.watched & annotation->watched_bit),
            .weight = is_added ? fmax(cost.value, 0) : -1,
        };

        scored.relevance = MAX_OF(scored.relevance, least);
        if ((was_code || is_now_code || cost.value > 0) && by_falling_score(&scored, &best) < 0)
            best = scored;
    }
    if (best.relevance == IN_FUNCTION && extents->count)
        best.function_end = extents->items[0].lines.last;
    return best;
}

static const char *expand_tabs(const char *text, struct arena *arena)
{
    AUTO_BUFFER expanded = {0};

    for (; *text; text++) {
        if (*text == '\t')
            buffer_printf(&expanded, "%*s", (int)(TAB_COLUMNS - expanded.length % TAB_COLUMNS), "");
        else
            buffer_add_char(&expanded, *text);
    }
    return arena_strdup(arena, buffer_text(&expanded));
}

static void add_line(const struct annotation *annotation, const struct change_file *file,
                     const struct change_line *line, struct result_hunk *hunk)
{
    hunk->lines[hunk->line_count++] = (struct result_line){
        .kind = line->kind,
        .old_line = line->old_line,
        .new_line = line->new_line,
        .text = expand_tabs(line->text, annotation->arena),
        .cost = {cost_of(annotation, SIDE_BASELINE, file, line).value,
                 cost_of(annotation, SIDE_CANDIDATE, file, line).value},
    };
}

/* Removed lines have no commit of their own, and their neighbours' would name the wrong author. */
static void add_commit(const struct annotation *annotation, const struct scored_hunk *scored,
                       struct result_hunk *hunk)
{
    uint32_t line = scored->hunk->lines[scored->anchor].new_line;
    struct commit_summary commit = {0};

    if (!line || !change_last_commit(annotation->change, scored->file->path,
                                     (struct line_range){line, line}, &commit))
        return;
    hunk->commit = arena_strdup(annotation->arena, commit.id.hex);
    hunk->author = arena_strdup(annotation->arena, commit.author);
    hunk->subject = arena_strdup(annotation->arena, commit.subject);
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
static void extend_to_costly_lines(const struct annotation *annotation,
                                   const struct scored_hunk *scored, struct result_hunk *hunk)
{
    const struct change_hunk *next = scored->hunk + 1;
    bool has_next = next < scored->file->hunks + scored->file->hunk_count;
    uint32_t end =
        has_next ? MIN_OF(scored->function_end, next->lines[0].new_line - 1) : scored->function_end;
    struct change_line line = scored->hunk->lines[scored->hunk->line_count - 1];
    const char *source = change_source(annotation->change, scored->file->path);
    double notable = NOTABLE_PART * annotation->finding->estimate.candidate;
    size_t kept = hunk->line_count;

    if (!source || line.kind != ' ')
        return;
    for (uint32_t passed = 0; passed < line.new_line; passed++)
        source = next_line(source);
    for (; line.new_line < end && hunk->line_count < MOST_HUNK_LINES; source = next_line(source)) {
        AUTO_FREE char *text = xstrndup(source, strcspn(source, "\r\n"));

        line = (struct change_line){' ', line.old_line + 1, line.new_line + 1, text};
        add_line(annotation, scored->file, &line, hunk);
        if (cost_of(annotation, SIDE_CANDIDATE, scored->file, &line).value > notable)
            kept = hunk->line_count;
    }
    hunk->line_count = kept;
}

static struct result_hunk describe_hunk(const struct annotation *annotation,
                                        const struct scored_hunk *scored)
{
    size_t count = MIN_OF(scored->hunk->line_count, MOST_HUNK_LINES);
    size_t first = MIN_OF(scored->anchor - MIN_OF(scored->anchor, count / 2),
                          scored->hunk->line_count - count);
    struct result_hunk hunk = {
        .file = arena_strdup(annotation->arena, scored->file->path),
        .lines = arena_alloc(annotation->arena, MOST_HUNK_LINES, sizeof(*hunk.lines)),
    };

    add_commit(annotation, scored, &hunk);
    for (size_t i = first; i < first + count; i++)
        add_line(annotation, scored->file, &scored->hunk->lines[i], &hunk);
    extend_to_costly_lines(annotation, scored, &hunk);
    return hunk;
}

static void add_hunks(const struct annotation *annotation)
{
    AUTO_FREE struct scored_hunk *ranked = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (size_t f = 0; f < annotation->change->file_count; f++) {
        const struct change_file *file = &annotation->change->files[f];
        struct extents extents = {0};

        list_extents(annotation, file, &extents);
        for (size_t h = 0; h < file->hunk_count; h++) {
            struct scored_hunk scored = score_hunk(annotation, file, &file->hunks[h], &extents);

            if (scored.relevance != UNRELATED)
                *ARRAY_PUSH(ranked, count, capacity) = scored;
        }
        free(extents.items);
    }
    if (count == 0)
        return;
    qsort(ranked, count, sizeof(*ranked), by_falling_score);

    struct result_finding *finding = annotation->finding;
    uint32_t line = ranked[0].hunk->lines[ranked[0].anchor].new_line;

    finding->hunk_count = MIN_OF(count, MOST_HUNKS);
    finding->hunks = arena_alloc(annotation->arena, finding->hunk_count, sizeof(*finding->hunks));
    for (size_t i = 0; i < finding->hunk_count; i++)
        finding->hunks[i] = describe_hunk(annotation, &ranked[i]);
    if (ranked[0].relevance == IN_FUNCTION && line)
        finding->location =
            (struct code_location){finding->location.function, finding->hunks[0].file, line, true};
}

static double scale_of(const struct line_costs *costs, const struct result_measure *measure,
                       enum side side)
{
    double service_cost = measure->cost[side];

    if (text_equal(measure->per, "request") && costs->requests[side] > 0)
        return 1 / costs->requests[side];
    return (text_equal(measure->per, "share") && isnan(service_cost) ? 1 : service_cost) /
           costs->total[side];
}

/* The service's total repeats what the findings on functions say, unless it comes first. */
static bool wants_hunks(const struct result_finding *finding, size_t index)
{
    return finding->kind != FINDING_MOVED && finding->kind != FINDING_IMPROVEMENT &&
           !finding->package.name && (finding->location.function || index == 0);
}

/* Production's line numbers are those of the deployed commit, which may not be the base. */
static bool baseline_has_base_lines(const struct result *result)
{
    return result->design != DESIGN_ACROSS || result->baseline.behind == 0;
}

static bool is_from(const struct result_finding *finding, const struct result_measure *measure)
{
    return text_equal(finding->type, measure->type) &&
           (finding->is_aimed ? text_equal(finding->route, measure->route) : !measure->route);
}

static int annotate_measure(struct result *result, struct change *change,
                            const struct result_measure *measure,
                            const struct measurement *measurement, const char *profile_type,
                            struct error *err)
{
    struct line_costs costs = {.change = change};
    struct result_finding *chosen[LINE_COSTS_MOST_WATCHED];

    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        if (!wants_hunks(finding, i) || !is_from(finding, measure) ||
            costs.watched_count == LINE_COSTS_MOST_WATCHED)
            continue;
        chosen[costs.watched_count] = finding;
        costs.watched[costs.watched_count++] = finding->location.function;
    }

    size_t count = costs.watched_count;
    int status = count ? line_costs_read(&costs, measurement, profile_type, err) : 0;

    for (size_t i = 0; status == 0 && i < count; i++)
        add_hunks(&(struct annotation){
            .change = change,
            .arena = &result->arena,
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

/*
 * Cost can come with no frame of the repository's on the stack, as from a query that is evaluated
 * later. The edits are then all that can be shown, under the finding that the report starts with.
 */
static void add_edits_without_costs(struct result *result, struct change *change)
{
    struct result_finding *first = NULL;

    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        if (finding->kind != FINDING_REGRESSION)
            continue;
        if (finding->hunk_count || (finding->location.function && finding->is_own != TRISTATE_NO))
            return;
        if (!first || (finding->route && !first->route))
            first = finding;
    }
    if (first)
        add_hunks(&(struct annotation){
            .change = change,
            .arena = &result->arena,
            .finding = first,
            .costs = &(struct line_costs){.change = change},
            .scale = {NAN, NAN},
            .overview = &result->overview,
        });
}

int annotate_metric(struct result *result, struct change *change, const char *metric,
                    const struct measurement *profiles, struct error *err)
{
    return annotate_measure(result, change, &(struct result_measure){metric, .per = "request"},
                            profiles, profiles->type, err);
}

int annotate_result(struct result *result, struct change *change,
                    const struct measurement *measurements, struct error *err)
{
    for (size_t i = 0; i < result->measure_count; i++)
        if (annotate_measure(result, change, &result->measures[i], &measurements[i],
                             result->measures[i].type, err) < 0)
            return error_wrap(err, "cannot put costs on the changed lines");
    add_edits_without_costs(result, change);
    return 0;
}
