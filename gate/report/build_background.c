/* The collapsed sections: the other measures, production, and how the verdict was reached. */
#include <math.h>

#include "gate/report/calls.h"
#include "gate/report/document.h"
#include "gate/report/format.h"
#include "util/clock.h"
#include "util/text.h"

#define MOST_PRODUCTION_ROWS 8

struct explanation {
    const char *name;
    const char *words;
};

static const struct explanation designs[] = {
    {"paired", "the base and candidate builds served the same requests on one machine."},
    {"independent", "instances or time windows of one environment are compared."},
    {"across", "production is compared with the candidate under replay, so only a large rise in a "
               "function that matters can be seen."},
    {NULL, NULL},
};

static const struct explanation modes[] = {
    {"turns", "The builds took short turns, so that the machine's drift hit both alike."},
    {"whole rounds", "Each build served whole rounds, so the machine's drift counts as noise."},
    {"load", "A load generator drove each build, and the two generators took short turns."},
    {NULL, NULL},
};

static const char *explain(const struct explanation *table, const char *name)
{
    while (table->name && !text_equal(table->name, name))
        table++;
    return table->words;
}

static void add_comparison(struct document *document, const char *title, const json_t *measured,
                           const json_t *costs, const json_t *estimate)
{
    double change = json_get_number(estimate, "change");
    double largest = largest_amount(costs);
    const char *size =
        isnan(change) ? "" : document_printf(document, "%s", format_change(change).text);

    document_add_row(
        document, ROW_TABLE, "%s" NEXT_CELL "%s" NEXT_CELL "%s" NEXT_CELL "%s" NEXT_CELL "%s",
        title,
        format_amount_beside(document, measured, json_get_number(costs, "baseline"), largest),
        format_amount_beside(document, measured, json_get_number(costs, "candidate"), largest),
        json_get_flag(estimate, "significant") ? document_printf(document, STRONG("%s"), size)
                                               : size,
        format_interval(document, estimate));
}

static const char *series_title(struct document *document, const json_t *series)
{
    const char *route = json_get_text(series, "route");
    const char *measure = json_get_text(series, "measure");
    const char *noun = cost_words_of(document, series)->noun;

    if (text_equal(measure, "time") || text_equal(measure, "total"))
        return noun;
    if (text_equal(measure, "cpu"))
        return document_printf(document, "%s on the CPU", noun);
    return document_printf(document, "%s%s%s %s", route ? format_name(document, route) : "",
                           route ? " " : "", measure ? measure : "", noun);
}

static void add_measures(struct document *document)
{
    const json_t *measures = json_object_get(document->result, "measures");
    const json_t *all_series = json_object_get(document->result, "series");
    json_t *entry = NULL;
    size_t index = 0;

    if (json_array_size(measures) < 2 && !json_array_size(all_series))
        return;
    document_add_row(document, ROW_FOLD, "Totals and routes");
    document_add_row(document, ROW_TABLE_HEAD,
                     "Measure" NEXT_CELL "Before" NEXT_CELL "After" NEXT_CELL "Change" NEXT_CELL
                     "95%% interval");
    json_array_foreach (measures, index, entry)
        add_comparison(document,
                       document_printf(document, "%s%s", cost_words_of(document, entry)->noun,
                                       format_per(document, entry)),
                       entry, json_object_get(entry, "cost"), json_object_get(entry, "total"));
    json_array_foreach (all_series, index, entry)
        add_comparison(document, series_title(document, entry), entry, entry, entry);
    document_end_fold(document);
}

/* A table of functions, with a `share` or a `change` each. */
static void add_functions(struct document *document, const char *head, const json_t *functions)
{
    size_t count = MIN_OF(json_array_size(functions), MOST_PRODUCTION_ROWS);

    if (count)
        document_add_row(document, ROW_TABLE_HEAD, "%s", head);
    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(functions, i);
        double share = json_get_number(entry, "share");

        document_add_row(document, ROW_TABLE, "%s" NEXT_CELL "%s",
                         format_name(document, json_get_text(entry, "function")),
                         isnan(share) ? format_change(json_get_number(entry, "change")).text
                                      : units_percent(share).text);
    }
}

static void add_across(struct document *document, const json_t *across)
{
    const json_t *findings = json_object_get(across, "findings");
    const char *verdict = json_get_text(across, "verdict");

    if (!verdict)
        return;
    document_add_row(
        document, ROW_PARAGRAPH,
        "The candidate against production itself, a coarser test that does not decide: %s.",
        verdict);
    for (size_t i = 0; i < MIN_OF(json_array_size(findings), MOST_PRODUCTION_ROWS); i++) {
        const json_t *finding = json_array_get(findings, i);
        const struct finding_style *kind = finding_style_of(finding);

        if (kind)
            document_add_row(document, ROW_ITEM, "%s: %s", kind->title,
                             format_sentence(document, finding));
    }
}

static void add_production(struct document *document)
{
    const json_t *production = json_object_get(document->result, "production");
    const char *store = json_get_text(production, "store");
    double replicates = json_get_number(production, "replicates");
    const char *cores = format_cores(document, json_get_number(production, "cores"));

    document_add_row(document, ROW_FOLD, "Production and coverage");
    if (replicates > 0)
        document_add_row(document, ROW_PARAGRAPH, "The baseline has %s profile%s%s%s%s.",
                         units_count(replicates).text, replicates == 1 ? "" : "s",
                         store ? " from the store " : "", store ? format_name(document, store) : "",
                         *cores ? document_printf(document, ", in which the service uses %s", cores)
                                : "");
    add_functions(document, "Not exercised by the replay" NEXT_CELL "Of production's CPU",
                  json_object_get(production, "gaps"));
    add_functions(document, "Changed, but not replayed" NEXT_CELL "Of production's CPU",
                  json_object_get(production, "missed"));
    add_functions(document, "Drift since the deploy" NEXT_CELL "Base against production",
                  json_object_get(production, "drift"));
    add_across(document, json_object_get(production, "across"));
    document_end_fold(document);
}

/* Adds "2,400 requests" and the like, if the member is there. */
static void add_count(struct strlist *parts, const json_t *object, const char *key,
                      const char *words)
{
    double count = json_get_number(object, key);

    if (count >= 0)
        strlist_addf(parts, "%s %s", units_count(count).text, words);
}

static void add_parts(struct document *document, const char *title, struct strlist *parts)
{
    AUTO_FREE char *joined = strlist_join(parts, ", ");

    if (parts->count)
        document_add_row(document, ROW_ITEM, STRONG("%s") " %s.", title, joined);
    strlist_release(parts);
    *parts = (struct strlist){0};
}

static void add_both_sides(struct strlist *parts, const json_t *result, const char *key)
{
    double baseline = json_get_number(json_object_get(result, key), "baseline");
    double candidate = json_get_number(json_object_get(result, key), "candidate");

    if (baseline > 0 && candidate > 0)
        strlist_addf(parts, "%s against %s %s", units_count(baseline).text,
                     units_count(candidate).text, key);
}

static void add_run(struct document *document, const json_t *run)
{
    static const char *const counts[] = {"read", "skipped", "filtered", "sent"};
    const char *base = json_get_text(run, "base");
    const char *candidate = json_get_text(run, "candidate");
    const char *sampler = json_get_text(run, "sampler");
    const char *runtime = json_get_text(run, "runtime");
    double seconds = json_get_number(run, "seconds");
    struct strlist parts = {0};

    if (base)
        strlist_addf(&parts, "base %s", format_commit(document, base));
    if (candidate)
        strlist_addf(&parts, "candidate %s%s", format_commit(document, candidate),
                     json_get_flag(run, "dirty") ? " with uncommitted changes" : "");
    add_parts(document, "Commits:", &parts);
    add_both_sides(&parts, document->result, "replicates");
    if (!text_equal(json_get_text(run, "sampler"), "callgrind"))
        add_both_sides(&parts, document->result, "samples");
    add_count(&parts, run, "requests",
              document_printf(document, "%ss a side", format_work_unit(document)));
    if (seconds > 0)
        strlist_addf(&parts, "in %s", units_duration(seconds * NS_PER_SECOND).text);
    if (json_get_flag(run, "stopped_early"))
        strlist_add(&parts, "stopped early since the verdict was certain");
    add_parts(document, "Data:", &parts);
    if (sampler)
        strlist_add(&parts, format_name(document, sampler));
    if (json_get_number(run, "rate_hz") > 0)
        add_count(&parts, run, "rate_hz", "Hz");
    if (runtime)
        strlist_addf(&parts, "runtime %s", format_name(document, runtime));
    add_parts(document, "Sampler:", &parts);
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        add_count(&parts, json_object_get(run, "traffic"), counts[i], counts[i]);
    add_parts(document, "Captured requests:", &parts);
}

static void add_method(struct document *document)
{
    const json_t *run = json_object_get(document->result, "run");
    const char *design = json_get_text(document->result, "design");
    const char *mode = explain(modes, json_get_text(run, "mode"));
    double resolution = json_get_number(document->result, "resolution");

    document_add_row(document, ROW_FOLD, "Method");
    if (is_plain_command(document))
        document_add_row(document, ROW_ITEM,
                         STRONG("Design:") " paired; the base and candidate builds ran the same "
                                           "command on one machine, in short turns.");
    else if (explain(designs, design))
        document_add_row(document, ROW_ITEM, STRONG("Design:") " %s; %s%s%s", design,
                         explain(designs, design), mode ? " " : "", mode ? mode : "");
    add_run(document, run);
    if (resolution > 0)
        document_add_row(document, ROW_ITEM,
                         STRONG("Resolution:") " a pass rules out a rise of %s.",
                         units_percent(resolution).text);
    document_end_fold(document);
}

void document_add_background(struct document *document)
{
    add_measures(document);
    document_add_dependencies(document);
    add_production(document);
    add_method(document);
}

void document_add_calibration(struct document *document)
{
    const json_t *calibration = json_object_get(document->result, "calibration");
    const json_t *budgets = json_object_get(calibration, "budgets");
    double resolution = json_get_number(calibration, "resolution");
    json_t *budget = NULL;
    size_t index = 0;

    if (json_array_size(budgets))
        document_add_row(document, ROW_TABLE_HEAD, "Budget" NEXT_CELL "Smallest rise seen");
    json_array_foreach (budgets, index, budget)
        document_add_row(document, ROW_TABLE, "%s" NEXT_CELL "%s",
                         units_duration(json_get_number(budget, "seconds") * NS_PER_SECOND).text,
                         format_change(json_get_number(budget, "detectable")).text);
    if (resolution > 0)
        document_add_row(document, ROW_PARAGRAPH,
                         "Proposed for this runner: " CODE("resolution: %s"),
                         units_percent(resolution).text);
}
