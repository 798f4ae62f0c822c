#include "gate/analysis/annotate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/analysis/line_costs.h"
#include "util/text.h"

#define MOST_HUNKS 3
#define MOST_HUNK_LINES 24
#define TAB_COLUMNS 4
#define NOTABLE_PART 0.1

/* One finding, and what is known about the lines that might explain it. */
struct inquiry {
    struct change *change;
    struct arena *arena;
    struct result_finding *finding;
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

static void relocate(struct change *change, struct code_location *location, struct arena *arena)
{
    const char *tracked = location->file ? change_resolve_path(change, location->file) : NULL;

    if (tracked) {
        location->file = arena_strdup(arena, tracked);
        location->is_in_repository = true;
    }
}

static void relocate_shares(struct change *change, struct function_share *shares, size_t count,
                            struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        relocate(change, &shares[i].location, arena);
}

static void relocate_all(struct change *change, struct result *result)
{
    const struct result_production *production = result->production;
    struct arena *arena = &result->arena;

    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        relocate(change, &finding->location, arena);
        for (size_t step = 0; step < finding->path_length; step++)
            relocate(change, &finding->path[step], arena);
        relocate_shares(change, finding->callees, finding->callee_count, arena);
    }
    for (size_t i = 0; i < result->overview.function_count; i++)
        relocate(change, &result->overview.functions[i].location, arena);
    if (production)
        relocate_shares(change, production->missed, production->missed_count, arena);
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

static void list_extents(const struct inquiry *inquiry, const struct change_file *file,
                         struct extents *extents)
{
    const struct result_finding *finding = inquiry->finding;

    add_extent(extents, inquiry->change, file, &finding->location, IN_FUNCTION);
    for (size_t i = 0; i < finding->path_length; i++)
        add_extent(extents, inquiry->change, file, &finding->path[i], ON_CALL_PATH);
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

static void add_line(const struct inquiry *inquiry, const struct change_file *file,
                     const struct change_line *line, struct result_hunk *hunk)
{
    hunk->lines[hunk->line_count++] = (struct result_line){
        .kind = line->kind,
        .old_line = line->old_line,
        .new_line = line->new_line,
        .text = expand_tabs(line->text, inquiry->arena),
        .cost = {cost_of(inquiry, SIDE_BASELINE, file, line).value,
                 cost_of(inquiry, SIDE_CANDIDATE, file, line).value},
    };
}

/* Removed lines have no commit of their own, and their neighbours' would blame the innocent. */
static void add_commit(const struct inquiry *inquiry, const struct lead *lead,
                       struct result_hunk *hunk)
{
    uint32_t line = lead->hunk->lines[lead->anchor].new_line;
    struct commit_summary commit = {0};

    if (!line || !change_last_commit(inquiry->change, lead->file->path,
                                     (struct line_range){line, line}, &commit))
        return;
    hunk->commit = arena_strdup(inquiry->arena, commit.id.hex);
    hunk->author = arena_strdup(inquiry->arena, commit.author);
    hunk->subject = arena_strdup(inquiry->arena, commit.subject);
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
static void add_costly_sequel(const struct inquiry *inquiry, const struct lead *lead,
                              struct result_hunk *hunk)
{
    const struct change_hunk *next = lead->hunk + 1;
    bool has_next = next < lead->file->hunks + lead->file->hunk_count;
    uint32_t end =
        has_next ? MIN_OF(lead->function_end, next->lines[0].new_line - 1) : lead->function_end;
    struct change_line line = lead->hunk->lines[lead->hunk->line_count - 1];
    const char *source = change_source(inquiry->change, lead->file->path);
    double notable = NOTABLE_PART * inquiry->finding->estimate.candidate;
    size_t kept = hunk->line_count;

    if (!source || line.kind != ' ')
        return;
    for (uint32_t passed = 0; passed < line.new_line; passed++)
        source = next_line(source);
    for (; line.new_line < end && hunk->line_count < MOST_HUNK_LINES; source = next_line(source)) {
        AUTO_FREE char *text = xstrndup(source, strcspn(source, "\r\n"));

        line = (struct change_line){' ', line.old_line + 1, line.new_line + 1, text};
        add_line(inquiry, lead->file, &line, hunk);
        if (cost_of(inquiry, SIDE_CANDIDATE, lead->file, &line).value > notable)
            kept = hunk->line_count;
    }
    hunk->line_count = kept;
}

static struct result_hunk describe_hunk(const struct inquiry *inquiry, const struct lead *lead)
{
    size_t count = MIN_OF(lead->hunk->line_count, MOST_HUNK_LINES);
    size_t first =
        MIN_OF(lead->anchor - MIN_OF(lead->anchor, count / 2), lead->hunk->line_count - count);
    struct result_hunk hunk = {
        .file = arena_strdup(inquiry->arena, lead->file->path),
        .lines = arena_alloc(inquiry->arena, MOST_HUNK_LINES, sizeof(*hunk.lines)),
    };

    add_commit(inquiry, lead, &hunk);
    for (size_t i = first; i < first + count; i++)
        add_line(inquiry, lead->file, &lead->hunk->lines[i], &hunk);
    add_costly_sequel(inquiry, lead, &hunk);
    return hunk;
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

    struct result_finding *finding = inquiry->finding;
    uint32_t line = leads[0].hunk->lines[leads[0].anchor].new_line;

    finding->hunk_count = MIN_OF(count, MOST_HUNKS);
    finding->hunks = arena_alloc(inquiry->arena, finding->hunk_count, sizeof(*finding->hunks));
    for (size_t i = 0; i < finding->hunk_count; i++)
        finding->hunks[i] = describe_hunk(inquiry, &leads[i]);
    if (leads[0].relevance == IN_FUNCTION && line)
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
           (finding->location.function || index == 0);
}

/* Production's line numbers are those of the deployed commit, which may not be the base. */
static bool baseline_has_base_lines(const struct result *result)
{
    return result->design != DESIGN_ACROSS || result->baseline.behind == 0;
}

static int annotate_measure(struct result *result, struct change *change,
                            const struct result_measure *measure,
                            const struct measurement *measurement, struct error *err)
{
    struct line_costs costs = {.change = change};
    struct result_finding *chosen[LINE_COSTS_MOST_WATCHED];

    for (size_t i = 0; i < result->finding_count; i++) {
        struct result_finding *finding = &result->findings[i];

        if (!wants_hunks(finding, i) || !text_equal(finding->type, measure->type) ||
            costs.watched_count == LINE_COSTS_MOST_WATCHED)
            continue;
        chosen[costs.watched_count] = finding;
        costs.watched[costs.watched_count++] = finding->location.function;
    }

    size_t count = costs.watched_count;
    int status = count ? line_costs_read(&costs, measurement, measure->type, err) : 0;

    for (size_t i = 0; status == 0 && i < count; i++)
        add_hunks(&(struct inquiry){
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

int annotate_result(struct result *result, struct change *change,
                    const struct measurement *measurements, struct error *err)
{
    relocate_all(change, result);
    for (size_t i = 0; i < result->measure_count; i++)
        if (annotate_measure(result, change, &result->measures[i], &measurements[i], err) < 0)
            return error_wrap(err, "cannot put costs on the changed lines");
    return 0;
}
