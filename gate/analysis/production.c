#include "gate/analysis/production.h"
#include "stats/compare.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/document.h"
#include "gate/analysis/function_facts.h"
#include "profile/load/dataset_load.h"
#include "stats/decide/verdict.h"
#include "util/text.h"
#include "util/units.h"

enum { MOST_GAPS = 10 };
static const double LOW_COVERAGE = 0.7;

static int load_against(struct dataset **dataset, const struct verdict_request *request,
                        enum side side, const struct selection *selection, struct error *err)
{
    const struct strlist sides[SIDE_COUNT] = {*request->production,
                                              request->measurements[0].replicates[side]};
    struct selection wanted = *selection;

    wanted.type = request->measurements[0].type ? request->measurements[0].type : selection->type;
    wanted.by_label = NULL;
    return dataset_load(dataset, sides, &wanted, err);
}

/* An average instance's, times the instances that the profiles name. */
static double count_cores(const struct dataset *dataset)
{
    AUTO_STRLIST instances = {0};
    double busy_ns = 0, elapsed_ns = 0;

    if (dataset->has_mixed_units || !text_equal(dataset->unit, "nanoseconds"))
        return NAN;
    for (size_t i = 0; i < dataset->replicate_count[SIDE_BASELINE]; i++) {
        const struct replicate *replicate = &dataset->replicates[SIDE_BASELINE][i];

        if (replicate->duration_ns > 0) {
            busy_ns += replicate->total;
            elapsed_ns += (double)replicate->duration_ns;
        }
        if (replicate->instance)
            strlist_addf_once(&instances, "%s", replicate->instance);
    }
    return elapsed_ns > 0 ? busy_ns / elapsed_ns * (double)MAX_OF(instances.count, 1) : NAN;
}

static int measure(struct production *production, struct error *err)
{
    const struct dataset *dataset = production->dataset;

    if (dataset->shares_few_functions)
        return error_set(err, "it shares few functions with the base build; is it the same "
                              "program, recorded with symbols?");
    if (coverage_measure(&production->coverage, dataset, err) < 0)
        return -1;
    production->cores = count_cores(dataset);
    production->shares = xcalloc(dataset->function_count, sizeof(*production->shares));
    for (size_t function = 0; function < dataset->function_count; function++) {
        uint32_t name = intern_add_text(&production->names, dataset->functions[function].name);

        for (int i = 0; i < FUNCTION_MEASURES; i++)
            production->shares[name][i] =
                fmax(production->shares[name][i], production->coverage.shares[function][i]);
    }
    return 0;
}

int production_load(struct production *production, const struct verdict_request *request,
                    const struct selection *selection, struct strlist *warnings, struct error *err)
{
    *production = (struct production){0};
    if (!request->production || request->production->count == 0)
        return 0;
    if (load_against(&production->dataset, request, SIDE_BASELINE, selection, err) == 0 &&
        measure(production, err) == 0)
        return 0;
    production_release(production);
    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    strlist_addf_once(warnings, "The production baseline was not used: %s", err->message);
    *err = (struct error){0};
    return 0;
}

void production_release(struct production *production)
{
    dataset_free(production->dataset);
    coverage_release(&production->coverage);
    intern_release(&production->names);
    free(production->shares);
    *production = (struct production){0};
}

static double share_of(const struct production *production, const char *name,
                       enum cost_measure measure)
{
    uint32_t at = name ? intern_find_text(&production->names, name) : INTERN_ABSENT;

    return at == INTERN_ABSENT ? 0 : production->shares[at][measure];
}

void *production_shares(const struct production *production, const struct dataset *dataset)
{
    if (!production->dataset)
        return NULL;

    double(*shares)[FUNCTION_MEASURES] = xcalloc(dataset->function_count, sizeof(*shares));

    for (size_t function = 0; function < dataset->function_count; function++)
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++)
            shares[function][measure] =
                share_of(production, dataset->functions[function].name, measure);
    return shares;
}

void production_price(const struct production *production, json_t *finding)
{
    if (!production->dataset ||
        text_equal(json_get_text(finding, "kind"), finding_kind_names[FINDING_MOVED]))
        return;

    bool is_self = text_equal(json_get_text(finding, "measure"), cost_measure_names[MEASURE_SELF]);
    enum cost_measure measure = is_self ? MEASURE_SELF : MEASURE_INCLUSIVE;
    double before = share_of(production, json_get_text(finding, "function"), measure);

    if (before == 0)
        before = share_of(production, json_get_text(finding, "moved_from"), measure);

    /* What production does not run yet is taken to weigh there what it weighs in the replay. */
    double rise = before * json_get_number(finding, "change");
    json_t *price = json_ensure_object(finding, "production");

    if (before == 0 || isnan(rise) || json_get_text(finding, "route"))
        rise = json_get_number(finding, "share") * production->coverage.covered;
    json_put_number(price, "baseline_share", before > 0 ? before : NAN);
    json_put_number(price, "share", rise);
    json_put_number(price, "cores", rise * production->cores);
}

static json_t *describe_gap(const struct dataset *dataset, struct gap gap)
{
    const struct dataset_function *function = &dataset->functions[gap.function];
    json_t *object = json_object();

    json_put_text(object, "function", function->name);
    json_put_text(object, "file", *function->file ? function->file : NULL);
    json_put_number(object, "share", gap.share);
    return object;
}

static void describe_coverage(const struct production *production,
                              const struct verdict_request *request, json_t *member,
                              struct strlist *warnings)
{
    const struct coverage *coverage = &production->coverage;
    const struct dataset *dataset = production->dataset;
    AUTO_FREE struct function_facts *facts = function_facts_of(request->change, dataset);
    json_t *gaps = json_ensure_array(member, "gaps"), *missed = json_ensure_array(member, "missed");

    json_put_number(member, "coverage", coverage->covered);
    for (size_t i = 0; i < MIN_OF(coverage->gap_count, MOST_GAPS); i++)
        json_array_append_new(gaps, describe_gap(dataset, coverage->gaps[i]));
    for (size_t i = 0; i < coverage->unreplayed_count; i++)
        if (facts[coverage->unreplayed[i].function].edit == EDIT_FUNCTION)
            json_array_append_new(missed, describe_gap(dataset, coverage->unreplayed[i]));
    if (coverage->covered < LOW_COVERAGE)
        strlist_addf_once(
            warnings,
            "The replay exercises only %s of production's CPU; capture more varied traffic.",
            units_percent(coverage->covered).text);
}

static void describe_drift(struct comparison_input input, json_t *member)
{
    AUTO_FREE struct function_facts *facts = function_facts_of(NULL, input.dataset);

    input.facts = facts;

    json_t *drift = json_ensure_array(member, "drift");
    struct comparison comparison;
    struct error unused;
    size_t count =
        compare_dataset(&input, &comparison, &unused) == 0 ? comparison.finding_count : 0;

    for (const struct finding *finding = comparison.findings; count--; finding++) {
        bool is_gap = finding->estimate.candidate == 0;

        if ((finding->kind == FINDING_REGRESSION || finding->kind == FINDING_IMPROVEMENT) &&
            !is_gap)
            json_array_append_new(
                drift,
                json_pack("{so so}", "function",
                          json_from_text(input.dataset->functions[finding->subject.function].name),
                          "change", json_from_number(finding->estimate.change)));
    }
    comparison_release(&comparison);
}

static int describe_across(struct comparison_input input, const struct change_record *change,
                           json_t *member, struct error *err)
{
    AUTO_FREE struct function_facts *facts = function_facts_of(change, input.dataset);

    input.facts = facts;
    input.has_edits = change && change->has_edits;

    struct comparison comparison;
    int status = compare_dataset(&input, &comparison, err);

    if (status == 0) {
        json_t *across = json_ensure_object(member, "across");
        json_t *findings = json_ensure_array(across, "findings");

        json_put_text(across, "verdict",
                      verdict_names[decide_verdict(&comparison.decision, 1).verdict]);
        json_put_text(across, "reason", comparison.decision.reason);
        json_put_number(across, "detectable", comparison.detectable);
        for (size_t i = 0; i < comparison.finding_count; i++)
            if (comparison.findings[i].kind < FINDING_IMPROVEMENT)
                json_array_append_new(
                    findings, document_finding(&input, &comparison, &comparison.findings[i]));
    }
    comparison_release(&comparison);
    return status;
}

void production_describe(const struct production *production, const struct verdict_request *request,
                         const struct selection *selection, const struct policy *across,
                         json_t *result, struct strlist *warnings)
{
    if (!production->dataset)
        return;

    json_t *member = json_ensure_object(result, "production");
    struct policy plain = policy_default(DESIGN_ACROSS);
    struct dataset *dataset = NULL;
    struct error err = {0};

    json_put_number(member, "replicates",
                    (double)production->dataset->replicate_count[SIDE_BASELINE]);
    json_put_number(member, "cores", production->cores);
    describe_coverage(production, request, member, warnings);
    describe_drift(
        (struct comparison_input){DESIGN_ACROSS, production->dataset, &plain, FALSE_ALARM_RATE},
        member);
    if (load_against(&dataset, request, SIDE_CANDIDATE, selection, &err) < 0 ||
        describe_across((struct comparison_input){DESIGN_ACROSS, dataset, across, FALSE_ALARM_RATE},
                        request->change, member, &err) < 0)
        strlist_addf_once(warnings, "The candidate was not compared with production: %s",
                          err.message);
    dataset_free(dataset);
}
