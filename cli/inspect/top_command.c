#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/inspect/selection.h"
#include "cli/output.h"
#include "profile/load/dataset_load.h"
#include "profile/measure.h"
#include "util/json.h"
#include "util/text.h"
#include "util/units.h"

enum top_order { ORDER_SELF, ORDER_TOTAL };

struct top_options {
    struct selection selection;
    int64_t limit;
    enum top_order order;
    enum output_format format;
};

struct row {
    const struct dataset_function *function;
    const char *name; /* with its place, if another row has the same one */
    double self;
    double total;
    double rank;
};

struct table {
    const struct dataset *dataset;
    struct row *rows;
    size_t row_count;
    double *label_totals;
    double total;
    struct arena arena;
};

static void sum_costs(struct table *table)
{
    const struct dataset *dataset = table->dataset;
    AUTO_FREE size_t *last_counted = xcalloc(dataset->function_count, sizeof(size_t));
    AUTO_FREE double *by_stack = xcalloc(dataset->stack_count, sizeof(double));

    for (size_t r = 0; r < dataset->replicate_count[SIDE_CANDIDATE]; r++) {
        const struct replicate *replicate = &dataset->replicates[SIDE_CANDIDATE][r];

        table->total += replicate->total;
        for (size_t i = 0; i < replicate->cost_count; i++) {
            by_stack[replicate->costs[i].stack] += replicate->costs[i].value;
            table->label_totals[replicate->costs[i].label] += replicate->costs[i].value;
        }
    }
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        table->rows[dataset->nodes[stack].function].self += by_stack[stack];
        for (size_t n = stack; n != 0 && by_stack[stack] != 0; n = dataset->nodes[n].parent) {
            uint32_t function = dataset->nodes[n].function;

            /* A recursive function counts once in a stack. */
            if (last_counted[function] != stack)
                table->rows[function].total += by_stack[stack];
            last_counted[function] = stack;
        }
    }
}

static void name_rows(struct table *table)
{
    AUTO_FREE size_t *uses = xcalloc(table->row_count, sizeof(size_t));
    struct intern_table names = {0};

    for (size_t i = 0; i < table->row_count; i++)
        uses[intern_add_text(&names, table->rows[i].function->name)]++;
    for (size_t i = 0; i < table->row_count; i++) {
        const struct dataset_function *function = table->rows[i].function;
        const char **name = &table->rows[i].name;

        if (uses[intern_find_text(&names, function->name)] == 1 || !*function->file)
            *name = function->name;
        else if (function->start_line)
            *name = arena_printf(&table->arena, "%s (%s:%u)", function->name, function->file,
                                 function->start_line);
        else
            *name = arena_printf(&table->arena, "%s (%s)", function->name, function->file);
    }
    intern_release(&names);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? 1 : -1;
    if (fabs(a->total) != fabs(b->total))
        return fabs(a->total) < fabs(b->total) ? 1 : -1;
    return strcmp(a->name, b->name);
}

static void fill_table(struct table *table, enum top_order order)
{
    const struct dataset *dataset = table->dataset;

    table->rows = arena_alloc(&table->arena, dataset->function_count, sizeof(*table->rows));
    table->label_totals = arena_alloc(&table->arena, dataset->label_value_count, sizeof(double));
    sum_costs(table);
    for (size_t f = 0; f < dataset->function_count; f++) {
        struct row row = table->rows[f];

        row.function = &dataset->functions[f];
        row.rank = fabs(order == ORDER_SELF ? row.self : row.total);
        if (row.self != 0 || row.total != 0)
            table->rows[table->row_count++] = row;
    }
    name_rows(table);
    qsort(table->rows, table->row_count, sizeof(*table->rows), compare_rows);
}

static void add_json(struct buffer *out, const struct table *table, size_t shown, const char *label)
{
    const struct dataset *dataset = table->dataset;
    json_t *document = json_object();

    json_put_text(document, "type", dataset->type);
    json_put_text(document, "unit", dataset->unit);
    json_put_number(document, "total", table->total);

    json_t *functions = json_ensure_array(document, "functions");

    for (const struct row *row = table->rows; row < table->rows + shown; row++) {
        json_t *entry = json_object();

        json_put_text(entry, "name", row->name);
        json_put_number(entry, "self", row->self);
        json_put_number(entry, "total", row->total);
        json_put_text(entry, "file", *row->function->file ? row->function->file : NULL);
        json_put_number(entry, "line",
                        row->function->start_line ? (double)row->function->start_line : NAN);
        json_array_append_new(functions, entry);
    }
    for (size_t i = 0; label && i < dataset->label_value_count; i++) {
        json_t *entry = json_object();

        json_put_text(entry, "value", dataset->label_values[i]);
        json_put_number(entry, "total", table->label_totals[i]);
        json_array_append_new(json_ensure_array(document, "labels"), entry);
    }
    json_object_set_new(document, "warnings", json_from_strlist(&dataset->warnings));
    escape_add_json(out, document);
    json_decref(document);
}

static struct short_text amount(const struct table *table, double value)
{
    struct base_unit unit = measure_base_unit(table->dataset->unit);

    if (text_equal(unit.name, UNIT_NANOSECONDS))
        return units_duration(value * unit.scale);
    if (text_equal(unit.name, UNIT_BYTES))
        return units_size(value * unit.scale);
    return units_count(value);
}

static void add_amount(struct buffer *out, const struct table *table, double value)
{
    buffer_printf(out, "%10s %6.1f%%  ", amount(table, value).text,
                  table->total != 0 ? 100 * value / fabs(table->total) : 0);
}

static void add_line(struct buffer *out, const char *text)
{
    text_add_printable(out, text, strlen(text));
    buffer_add_char(out, '\n');
}

static void add_text(struct buffer *out, const struct table *table, size_t shown, const char *label)
{
    const struct dataset *dataset = table->dataset;

    text_add_printable(out, dataset->type, strlen(dataset->type));
    if (table->row_count == 0 && table->total == 0) {
        buffer_add_text(out, ": no data, the profile has no samples\n");
        return;
    }
    buffer_printf(out, ": %s in %zu function%s\n\n%18s  %18s  function\n",
                  amount(table, table->total).text, table->row_count, text_plural(table->row_count),
                  "self", "total");
    for (const struct row *row = table->rows; row < table->rows + shown; row++) {
        add_amount(out, table, row->self);
        add_amount(out, table, row->total);
        add_line(out, row->name);
    }
    if (shown < table->row_count)
        buffer_printf(out, "\n%zu more; --limit 0 shows all\n", table->row_count - shown);
    if (!label)
        return;
    buffer_printf(out, "\n%18s  ", "total");
    add_line(out, label);
    for (size_t i = 0; i < dataset->label_value_count; i++) {
        if (table->label_totals[i] == 0)
            continue;
        add_amount(out, table, table->label_totals[i]);
        add_line(out, i == 0 ? "(none)" : dataset->label_values[i]);
    }
}

static int run(struct invocation *call, struct error *err)
{
    const struct top_options *options = call->options;
    const struct strlist sides[SIDE_COUNT] = {[SIDE_CANDIDATE] = call->operands.words};
    struct dataset *dataset = NULL;
    AUTO_BUFFER out = {0};

    if (dataset_load(&dataset, sides, &options->selection, err) < 0)
        return -1;

    struct table table = {dataset};

    fill_table(&table, options->order);

    size_t shown =
        options->limit ? MIN_OF((size_t)options->limit, table.row_count) : table.row_count;

    if (options->format == OUTPUT_JSON) {
        add_json(&out, &table, shown, options->selection.by_label);
    } else {
        console_warn_all(&dataset->warnings);
        add_text(&out, &table, shown, options->selection.by_label);
    }
    fwrite(out.data, 1, out.length, stdout);
    arena_release(&table.arena);
    dataset_free(dataset);
    return 0;
}

#define FIELD(name) offsetof(struct top_options, name)

static const struct option flags[] = {
    {.type = OPTION_GROUP,
     .name = "selection",
     .offset = FIELD(selection),
     .children = selection_flags},
    {.name = "raw",
     .type = OPTION_FLAG,
     .offset = FIELD(selection.is_raw),
     .help = "Show names, frames and units as the file has them"},
    {.name = "limit",
     .letter = 'n',
     .type = OPTION_COUNT,
     .offset = FIELD(limit),
     .placeholder = "N",
     .fallback = "20",
     .help = "How many functions to show; 0 shows all",
     .example = "50"},
    {.name = "sort",
     .type = OPTION_CHOICE,
     .offset = FIELD(order),
     .placeholder = "COLUMN",
     .fallback = "self",
     .choices = (const char *const[]){"self", "total", NULL},
     .help = "Order by a function's own cost, or by its cost with all that it calls",
     .example = "total"},
    {.type = OPTION_GROUP, .offset = FIELD(format), .children = output_flags},
    {0},
};

const struct command top_command = {
    .name = "top",
    .operands = "PROFILE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Show the costliest functions of a profile",
    .description = "A profile is a file in any known format, a folder of them, or - for standard "
                   "input. Several are added up.",
    .example = "profduel top cpu.pb.gz --where endpoint=/search",
    .options = flags,
    .options_size = sizeof(struct top_options),
    .run = run,
};
