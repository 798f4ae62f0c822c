/* What folds away: the other measures, production, and how the verdict was reached. */
#include <math.h>

#include "gate/report/story.h"
#include "gate/report/wording.h"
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
    {"command", "The command was the workload, and the builds took short turns at it."},
    {NULL, NULL},
};

static const char *explain(const struct explanation *table, const char *name)
{
    while (table->name && !text_equal(table->name, name))
        table++;
    return table->words;
}

static void add_comparison(struct story *story, const char *title, const json_t *measured,
                           const json_t *costs, const json_t *estimate)
{
    double change = json_get_number(estimate, "change");
    const char *size = isnan(change) ? "" : story_phrase(story, "%s", wording_change(change).text);

    story_add(story, ROW_TABLE, "%s" NEXT_CELL "%s" NEXT_CELL "%s" NEXT_CELL "%s" NEXT_CELL "%s",
              title, wording_amount(story, measured, json_get_number(costs, "baseline")),
              wording_amount(story, measured, json_get_number(costs, "candidate")),
              json_get_flag(estimate, "significant") ? story_phrase(story, STRONG("%s"), size)
                                                     : size,
              wording_interval(story, estimate));
}

static const char *series_title(struct story *story, const json_t *series)
{
    const char *route = json_get_text(series, "route");
    const char *measure = json_get_text(series, "measure");

    return story_phrase(story, "%s%s%s %s", route ? wording_name(story, route) : "",
                        route ? " " : "", measure ? measure : "",
                        wording_cost(story, series)->noun);
}

static void tell_measures(struct story *story)
{
    const json_t *measures = json_object_get(story->result, "measures");
    const json_t *all_series = json_object_get(story->result, "series");
    json_t *entry = NULL;
    size_t index = 0;

    if (json_array_size(measures) < 2 && !json_array_size(all_series))
        return;
    story_add(story, ROW_FOLD, "Totals and routes");
    story_add(story, ROW_TABLE_HEAD,
              "Measure" NEXT_CELL "Before" NEXT_CELL "After" NEXT_CELL "Change" NEXT_CELL
              "95%% interval");
    json_array_foreach (measures, index, entry)
        add_comparison(story,
                       story_phrase(story, "%s%s", wording_cost(story, entry)->noun,
                                    wording_per(story, entry)),
                       entry, json_object_get(entry, "cost"), json_object_get(entry, "total"));
    json_array_foreach (all_series, index, entry)
        add_comparison(story, series_title(story, entry), entry, entry, entry);
    story_end_fold(story);
}

/* A table of functions, with a `share` or a `change` each. */
static void tell_functions(struct story *story, const char *head, const json_t *functions)
{
    size_t count = MIN_OF(json_array_size(functions), MOST_PRODUCTION_ROWS);

    if (count)
        story_add(story, ROW_TABLE_HEAD, "%s", head);
    for (size_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(functions, i);
        double share = json_get_number(entry, "share");

        story_add(story, ROW_TABLE, "%s" NEXT_CELL "%s",
                  wording_name(story, json_get_text(entry, "function")),
                  isnan(share) ? wording_change(json_get_number(entry, "change")).text
                               : units_percent(share).text);
    }
}

static void tell_across(struct story *story, const json_t *across)
{
    const json_t *findings = json_object_get(across, "findings");
    const char *verdict = json_get_text(across, "verdict");

    if (!verdict)
        return;
    story_add(story, ROW_PARAGRAPH,
              "The candidate against production itself, a coarser test that does not decide: %s.",
              verdict);
    for (size_t i = 0; i < MIN_OF(json_array_size(findings), MOST_PRODUCTION_ROWS); i++) {
        const json_t *finding = json_array_get(findings, i);
        const struct finding_kind *kind = wording_kind(finding);

        if (kind)
            story_add(story, ROW_ITEM, "%s: %s", kind->title, wording_sentence(story, finding));
    }
}

static void tell_production(struct story *story)
{
    const json_t *production = json_object_get(story->result, "production");
    const char *store = json_get_text(production, "store");
    double replicates = json_get_number(production, "replicates");
    const char *cores = wording_cores(story, json_get_number(production, "cores"));

    story_add(story, ROW_FOLD, "Production and coverage");
    if (replicates > 0)
        story_add(story, ROW_PARAGRAPH, "The baseline has %s profile%s%s%s%s.",
                  units_count(replicates).text, replicates == 1 ? "" : "s",
                  store ? " from the store " : "", store ? wording_name(story, store) : "",
                  *cores ? story_phrase(story, ", in which the service uses %s", cores) : "");
    tell_functions(story, "Not exercised by the replay" NEXT_CELL "Of production's CPU",
                   json_object_get(production, "gaps"));
    tell_functions(story, "Changed, but not replayed" NEXT_CELL "Of production's CPU",
                   json_object_get(production, "missed"));
    tell_functions(story, "Drift since the deploy" NEXT_CELL "Base against production",
                   json_object_get(production, "drift"));
    tell_across(story, json_object_get(production, "across"));
    story_end_fold(story);
}

/* Adds "2,400 requests" and the like, if the member is there. */
static void add_count(struct strlist *parts, const json_t *object, const char *key,
                      const char *words)
{
    double count = json_get_number(object, key);

    if (count >= 0)
        strlist_addf(parts, "%s %s", units_count(count).text, words);
}

static void tell_parts(struct story *story, const char *title, struct strlist *parts)
{
    AUTO_FREE char *joined = strlist_join(parts, ", ");

    if (parts->count)
        story_add(story, ROW_ITEM, STRONG("%s") " %s.", title, joined);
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

static void tell_run(struct story *story, const json_t *run)
{
    static const char *const fates[] = {"read", "skipped", "filtered", "sent"};
    const char *base = json_get_text(run, "base");
    const char *candidate = json_get_text(run, "candidate");
    const char *sampler = json_get_text(run, "sampler");
    const char *runtime = json_get_text(run, "runtime");
    double seconds = json_get_number(run, "seconds");
    struct strlist parts = {0};

    if (base)
        strlist_addf(&parts, "base %s", wording_commit(story, base));
    if (candidate)
        strlist_addf(&parts, "candidate %s%s", wording_commit(story, candidate),
                     json_get_flag(run, "dirty") ? " with uncommitted changes" : "");
    tell_parts(story, "Commits:", &parts);
    add_both_sides(&parts, story->result, "replicates");
    add_both_sides(&parts, story->result, "samples");
    add_count(&parts, run, "requests", "requests a side");
    if (seconds > 0)
        strlist_addf(&parts, "in %s", units_duration(seconds * NS_PER_SECOND).text);
    if (json_get_flag(run, "stopped_early"))
        strlist_add(&parts, "stopped early since the verdict was certain");
    tell_parts(story, "Data:", &parts);
    if (sampler)
        strlist_add(&parts, wording_name(story, sampler));
    if (json_get_number(run, "rate_hz") > 0)
        add_count(&parts, run, "rate_hz", "Hz");
    if (runtime)
        strlist_addf(&parts, "runtime %s", wording_name(story, runtime));
    tell_parts(story, "Sampler:", &parts);
    for (size_t i = 0; i < ARRAY_LEN(fates); i++)
        add_count(&parts, json_object_get(run, "traffic"), fates[i], fates[i]);
    tell_parts(story, "Captured requests:", &parts);
}

static void tell_method(struct story *story)
{
    const json_t *run = json_object_get(story->result, "run");
    const char *design = json_get_text(story->result, "design");
    const char *mode = explain(modes, json_get_text(run, "mode"));
    double resolution = json_get_number(story->result, "resolution");

    story_add(story, ROW_FOLD, "Method");
    if (explain(designs, design))
        story_add(story, ROW_ITEM, STRONG("Design:") " %s; %s%s%s", design,
                  explain(designs, design), mode ? " " : "", mode ? mode : "");
    tell_run(story, run);
    if (resolution > 0)
        story_add(story, ROW_ITEM, STRONG("Resolution:") " a pass rules out a rise of %s.",
                  units_percent(resolution).text);
    story_end_fold(story);
}

void story_tell_background(struct story *story)
{
    tell_measures(story);
    tell_production(story);
    tell_method(story);
}

void story_tell_calibration(struct story *story)
{
    const json_t *calibration = json_object_get(story->result, "calibration");
    const json_t *budgets = json_object_get(calibration, "budgets");
    double resolution = json_get_number(calibration, "resolution");
    json_t *budget = NULL;
    size_t index = 0;

    if (json_array_size(budgets))
        story_add(story, ROW_TABLE_HEAD, "Budget" NEXT_CELL "Smallest rise seen");
    json_array_foreach (budgets, index, budget)
        story_add(story, ROW_TABLE, "%s" NEXT_CELL "%s",
                  units_duration(json_get_number(budget, "seconds") * NS_PER_SECOND).text,
                  wording_change(json_get_number(budget, "detectable")).text);
    if (resolution > 0)
        story_add(story, ROW_PARAGRAPH, "Proposed for this runner: " CODE("resolution: %s"),
                  units_percent(resolution).text);
}
