#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/output.h"
#include "profile/function_pattern.h"
#include "profile/load/dataset_load.h"
#include "profile/load/merge.h"
#include "profile/measure.h"
#include "util/text.h"
#include "util/units.h"

struct peek_options {
    const char *function;
    const char *type;
    int64_t over_ns;
    int64_t limit;
    enum output_format format;
};

enum list { LIST_CALLERS, LIST_CALLEES, LIST_LINES, LIST_PATHS, LIST_COUNT };

static const char *const list_names[] = {"callers", "callees", "lines", "paths"};

struct row {
    const char *name;
    double cost;
    size_t last_sample; /* that it counted, plus 1, so that recursion counts once */
};

struct tally {
    struct intern_table names;
    struct row *rows;
    size_t count, capacity;
};

struct peek {
    const struct peek_options *options;
    struct dataset *dataset;
    bool *matches; /* by function */
    struct tally lists[LIST_COUNT];
    double total, cost, requests;
};

static void tally_add(struct tally *tally, const char *name, size_t sample, double cost)
{
    uint32_t number = intern_add_text(&tally->names, name);

    if (number == tally->count)
        *ARRAY_PUSH(tally->rows, tally->count, tally->capacity) =
            (struct row){tally->names.keys[number].bytes};
    if (tally->rows[number].last_sample != sample + 1)
        tally->rows[number].cost += cost;
    tally->rows[number].last_sample = sample + 1;
}

/* A path ends where it first reaches a function that matches. */
static void add_stack(struct peek *peek, uint32_t stack, double cost)
{
    const struct dataset_function *functions = peek->dataset->functions;
    uint32_t frames[DATASET_MAX_DEPTH];
    size_t depth = dataset_stack(peek->dataset, stack, frames);
    bool is_reached = false;
    AUTO_BUFFER path = {0};

    for (size_t i = 0; i < depth; i++) {
        if (!is_reached)
            buffer_printf(&path, "%s%s", i ? " > " : "", functions[frames[i]].name);
        if (!peek->matches[frames[i]])
            continue;
        is_reached = true;
        if (i > 0 && !peek->matches[frames[i - 1]])
            tally_add(&peek->lists[LIST_CALLERS], functions[frames[i - 1]].name, stack, cost);
        if (i + 1 < depth && !peek->matches[frames[i + 1]])
            tally_add(&peek->lists[LIST_CALLEES], functions[frames[i + 1]].name, stack, cost);
    }
    if (is_reached || !peek->options->function) {
        peek->cost += cost;
        tally_add(&peek->lists[LIST_PATHS], buffer_text(&path), stack, cost);
    }
}

static void add_stacks(struct peek *peek)
{
    const struct dataset *dataset = peek->dataset;
    AUTO_FREE double *costs = xcalloc(dataset->stack_count, sizeof(double));

    for (size_t r = 0; r < dataset->replicate_count[SIDE_BASELINE]; r++) {
        const struct replicate *replicate = &dataset->replicates[SIDE_BASELINE][r];

        peek->total += replicate->total;
        peek->requests += replicate->requests > 0 ? replicate->requests : NAN;
        for (size_t i = 0; i < replicate->cost_count; i++)
            costs[replicate->costs[i].stack] += replicate->costs[i].value;
    }
    for (uint32_t stack = 1; stack < dataset->stack_count; stack++)
        if (costs[stack] != 0)
            add_stack(peek, stack, costs[stack]);
}

/* A dataset has no lines, so they come from the profiles themselves. */
static int add_lines(struct peek *peek, const struct strlist *paths, struct error *err)
{
    struct profile *profile = NULL;
    struct intern_table names = {0};
    struct measure measure;

    if (profile_load_merged(&profile, paths, err) < 0)
        return -1;

    AUTO_FREE bool *matches = xcalloc(profile->function_count, sizeof(bool));
    int status = measure_find(&measure, profile, peek->dataset->type, err);

    for (size_t f = 0; f < peek->dataset->function_count; f++)
        if (peek->matches[f])
            intern_add_text(&names, peek->dataset->functions[f].name);
    for (size_t f = 0; f < profile->function_count; f++) {
        AUTO_FREE char *name = function_display_name(&profile->functions[f]);

        matches[f] = intern_find_text(&names, name) != INTERN_ABSENT;
    }
    for (size_t s = 0; status == 0 && s < profile->sample_count; s++) {
        for (size_t i = 0; i < profile->samples[s].depth; i++) {
            struct profile_frame frame = profile->frames[profile->samples[s].frames[i]];

            if (!matches[frame.function] || frame.line == 0)
                continue;

            AUTO_FREE char *place =
                xasprintf("%s:%u", profile->functions[frame.function].file, frame.line);

            tally_add(&peek->lists[LIST_LINES], place, s, measure_value(&measure, profile, s));
        }
    }
    intern_release(&names);
    profile_free(profile);
    return status;
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *first = a;
    const struct row *second = b;

    return first->cost != second->cost ? (first->cost < second->cost ? 1 : -1)
                                       : strcmp(first->name, second->name);
}

/* Sorts the list, and returns how many of its rows are shown. */
static size_t choose_rows(struct peek *peek, enum list list)
{
    struct tally *tally = &peek->lists[list];
    size_t most = peek->options->limit ? (size_t)peek->options->limit : tally->count;
    double least =
        list == LIST_PATHS ? (double)peek->options->over_ns * fmax(peek->requests, 1) : 0;
    size_t count = 0;

    if (tally->count)
        qsort(tally->rows, tally->count, sizeof(*tally->rows), compare_rows);
    while (count < MIN_OF(most, tally->count) && tally->rows[count].cost > least)
        count++;
    return count;
}

static void print_json(struct peek *peek)
{
    json_t *document = json_object();

    json_put_text(document, "type", peek->dataset->type);
    json_put_text(document, "unit", peek->dataset->unit);
    json_put_number(document, "total", peek->total);
    json_put_number(document, "requests", peek->requests);
    json_put_text(document, "function", peek->options->function);
    json_put_number(document, "cost", peek->cost);
    for (enum list list = 0; list < LIST_COUNT; list++) {
        json_t *rows = json_ensure_array(document, list_names[list]);

        for (size_t i = 0, count = choose_rows(peek, list); i < count; i++) {
            const struct row *row = &peek->lists[list].rows[i];

            json_array_append_new(rows,
                                  json_pack("{so so so}", "name", json_from_text(row->name), "cost",
                                            json_from_number(row->cost), "per_request",
                                            json_from_number(row->cost / peek->requests)));
        }
    }
    output_print_json(document);
}

static struct short_text amount(const struct peek *peek, double cost)
{
    cost /= fmax(peek->requests, 1);
    if (text_equal(peek->dataset->unit, UNIT_NANOSECONDS))
        return units_duration(cost);
    return text_equal(peek->dataset->unit, UNIT_BYTES) ? units_size(cost) : units_count(cost);
}

static void print_text(struct peek *peek)
{
    console_say("%s: %s of %s%s (%s)", peek->options->function ? peek->options->function : "All",
                amount(peek, peek->cost).text, amount(peek, peek->total).text,
                peek->requests > 0 ? " a request" : "", peek->dataset->type);
    for (enum list list = 0; list < LIST_COUNT; list++) {
        for (size_t i = 0, count = choose_rows(peek, list); i < count; i++) {
            const struct row *row = &peek->lists[list].rows[i];

            console_say("%-8s %10s %6s  %s", i ? "" : list_names[list],
                        amount(peek, row->cost).text, units_percent(row->cost / peek->total).text,
                        row->name);
        }
    }
}

static int fill(struct peek *peek, const struct strlist *paths, struct error *err)
{
    const struct peek_options *options = peek->options;
    struct strlist replicates[SIDE_COUNT] = {*paths};

    if (dataset_load(&peek->dataset, replicates, &(struct selection){options->type}, err) < 0)
        return -1;
    console_warn_all(&peek->dataset->warnings);
    if (options->over_ns && !text_equal(peek->dataset->unit, UNIT_NANOSECONDS))
        return error_set(err, "--over is a time, and the profile's unit is %s",
                         peek->dataset->unit);
    peek->matches = xcalloc(peek->dataset->function_count, sizeof(bool));
    if (options->function && !function_pattern_mark(options->function, peek->dataset->functions,
                                                    peek->dataset->function_count, peek->matches)) {
        error_set(err, "no function matches '%s'", options->function);
        return error_hint(err, "'profduel top' lists the functions; * stands for any text");
    }
    add_stacks(peek);
    return options->function ? add_lines(peek, paths, err) : 0;
}

static int run(struct invocation *call, struct error *err)
{
    struct peek peek = {call->options};
    int status = fill(&peek, &call->operands.words, err);

    if (status == 0)
        (peek.options->format == OUTPUT_JSON ? print_json : print_text)(&peek);
    for (enum list list = 0; list < LIST_COUNT; list++) {
        intern_release(&peek.lists[list].names);
        free(peek.lists[list].rows);
    }
    free(peek.matches);
    dataset_free(peek.dataset);
    return status;
}

#define FIELD(name) offsetof(struct peek_options, name)

static const struct option flags[] = {
    {.name = "function",
     .type = OPTION_TEXT,
     .offset = FIELD(function),
     .placeholder = "FUNCTION",
     .help = "The name may hold * and ?; without it, only the profile's costliest paths are shown",
     .example = "run_report"},
    {.name = "type",
     .type = OPTION_TEXT,
     .offset = FIELD(type),
     .placeholder = "TYPE",
     .help = "What to measure: cpu, alloc, heap, waiting, or a sample type of the profiles",
     .example = "waiting"},
    {.name = "over",
     .type = OPTION_DURATION,
     .offset = FIELD(over_ns),
     .placeholder = "TIME",
     .help = "Only paths that take longer: for a request if the profiles count them, else in all",
     .example = "10ms"},
    {.name = "limit",
     .letter = 'n',
     .type = OPTION_COUNT,
     .offset = FIELD(limit),
     .placeholder = "N",
     .fallback = "10",
     .help = "How many rows to show in each list; 0 shows all",
     .example = "50"},
    {.type = OPTION_GROUP, .offset = FIELD(format), .children = output_flags},
    {0},
};

const struct command peek_command = {
    .name = "peek",
    .operands = "PROFILE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Show a function's callers, callees, lines and call paths",
    .description =
        "A profile is a file in any known format, or a folder of them. Several are added up.",
    .example = "profduel peek cpu.pb.gz --function run_report",
    .options = flags,
    .options_size = sizeof(struct peek_options),
    .run = run,
};
