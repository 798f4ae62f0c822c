#include "gate/analysis/production.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/describe.h"
#include "gate/analysis/function_facts.h"
#include "profile/load/dataset_load.h"
#include "stats/compare.h"
#include "stats/decide/verdict.h"
#include "util/text.h"
#include "util/units.h"

enum { MOST_GAPS = 10 };
static const double LOW_COVERAGE = 0.7;

static int load_against(struct dataset **dataset, const struct analysis_input *input,
                        enum side side, const struct selection *selection, struct error *err)
{
    const struct strlist sides[SIDE_COUNT] = {*input->production,
                                              input->measurements[0].replicates[side]};
    struct selection wanted = *selection;

    wanted.type = input->measurements[0].type ? input->measurements[0].type : selection->type;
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

static int measure(struct production *production, const struct analysis_input *input,
                   struct error *err)
{
    const struct dataset *dataset = production->dataset;
    AUTO_FREE struct function_facts *facts =
        input->design == DESIGN_PAIRED ? function_facts_of(input->change, dataset) : NULL;

    if (dataset->shares_few_functions)
        return error_set(err, "it shares few functions with the base build; is it the same "
                              "program, recorded with symbols?");
    if (coverage_measure(&production->coverage, dataset, facts, err) < 0)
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

int production_load(struct production *production, const struct analysis_input *input,
                    const struct selection *selection, struct strlist *warnings, struct error *err)
{
    *production = (struct production){0};
    if (!input->production || input->production->count == 0)
        return 0;
    if (load_against(&production->dataset, input, SIDE_BASELINE, selection, err) == 0 &&
        measure(production, input, err) == 0)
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

struct production_impact production_impact(const struct production *production,
                                           const struct result_finding *finding)
{
    if (!production->dataset || finding->kind == FINDING_MOVED)
        return (struct production_impact){0};

    bool is_self = text_equal(finding->measure, cost_measure_names[MEASURE_SELF]);
    enum cost_measure measure = is_self ? MEASURE_SELF : MEASURE_INCLUSIVE;
    double before = share_of(production, finding->location.function, measure);

    if (before == 0)
        before = share_of(production, finding->moved_from, measure);

    double rise = before * finding->estimate.change;

    /* What production does not run yet is taken to weigh there what it weighs in the replay. */
    if (before == 0 || isnan(rise) || finding->route)
        rise = result_finding_share(finding) * production->coverage.covered;
    return (struct production_impact){true, before > 0 ? before : NAN, rise,
                                      rise * production->cores};
}

static struct function_share describe_gap(const struct dataset *dataset, struct gap gap,
                                          struct result *result)
{
    return (struct function_share){describe_function(dataset, gap.function, result), gap.share};
}

static void describe_coverage(const struct production *production,
                              const struct change_record *change, struct result *result)
{
    const struct coverage *coverage = &production->coverage;
    const struct dataset *dataset = production->dataset;
    AUTO_FREE struct function_facts *facts = function_facts_of(change, dataset);
    struct result_production *out = result->production;

    out->coverage = coverage->covered;
    out->gap_count = MIN_OF(coverage->gap_count, MOST_GAPS);
    out->gaps = arena_alloc(&result->arena, out->gap_count, sizeof(*out->gaps));
    for (size_t i = 0; i < out->gap_count; i++)
        out->gaps[i] = describe_gap(dataset, coverage->gaps[i], result);
    out->missed = arena_alloc(&result->arena, coverage->unreplayed_count, sizeof(*out->missed));
    for (size_t i = 0; i < coverage->unreplayed_count; i++)
        if (facts[coverage->unreplayed[i].function].edit == EDIT_FUNCTION)
            out->missed[out->missed_count++] =
                describe_gap(dataset, coverage->unreplayed[i], result);
    if (coverage->covered < LOW_COVERAGE)
        strlist_addf_once(
            &result->warnings,
            "The replay exercises only %s of production's CPU; capture more varied traffic.",
            units_percent(coverage->covered).text);
}

static void describe_drift(const struct dataset *dataset, struct result *result)
{
    AUTO_FREE struct function_facts *facts = function_facts_of(NULL, dataset);
    struct policy policy = policy_default(DESIGN_ACROSS);
    struct comparison_input input = {DESIGN_ACROSS, dataset, &policy, FALSE_ALARM_RATE, facts};
    struct result_production *out = result->production;
    struct comparison comparison;
    struct error unused;
    size_t count =
        compare_dataset(&input, &comparison, &unused) == 0 ? comparison.finding_count : 0;

    out->drift = arena_alloc(&result->arena, count, sizeof(*out->drift));
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &comparison.findings[i];
        bool is_gap = finding->estimate.candidate == 0;

        if ((finding->kind == FINDING_REGRESSION || finding->kind == FINDING_IMPROVEMENT) &&
            !is_gap)
            out->drift[out->drift_count++] = (struct function_drift){
                describe_function(dataset, finding->subject.function, result).function,
                finding->estimate.change};
    }
    comparison_release(&comparison);
}

static int describe_across(const struct dataset *dataset, const struct policy *policy,
                           const struct change_record *change, struct result *result,
                           struct error *err)
{
    AUTO_FREE struct function_facts *facts = function_facts_of(change, dataset);
    struct comparison_input input = {DESIGN_ACROSS,    dataset, policy,
                                     FALSE_ALARM_RATE, facts,   change && change->has_edits};
    struct comparison comparison;
    int status = compare_dataset(&input, &comparison, err);

    if (status == 0) {
        struct result_across *out = arena_alloc(&result->arena, 1, sizeof(*out));

        out->verdict = decide_verdict(&comparison.decision, 1).verdict;
        out->reason = arena_strdup(&result->arena, comparison.decision.reason);
        out->detectable = comparison.detectable;
        out->findings =
            arena_alloc(&result->arena, comparison.finding_count, sizeof(*out->findings));
        for (size_t i = 0; i < comparison.finding_count; i++)
            if (comparison.findings[i].kind < FINDING_IMPROVEMENT)
                out->findings[out->finding_count++] =
                    describe_finding(&input, &comparison, &comparison.findings[i], NULL, result);
        result->production->across = out;
    }
    comparison_release(&comparison);
    return status;
}

void production_describe(const struct production *production, const struct analysis_input *input,
                         const struct selection *selection, const struct policy *across,
                         struct result *result)
{
    struct dataset *dataset = NULL;
    struct error err = {0};

    if (!production->dataset)
        return;
    result->production = arena_alloc(&result->arena, 1, sizeof(*result->production));
    result->production->replicates = (double)production->dataset->replicate_count[SIDE_BASELINE];
    result->production->cores = production->cores;
    describe_coverage(production, input->change, result);
    describe_drift(production->dataset, result);
    if (load_against(&dataset, input, SIDE_CANDIDATE, selection, &err) < 0 ||
        describe_across(dataset, across, input->change, result, &err) < 0)
        strlist_addf_once(&result->warnings, "The candidate was not compared with production: %s",
                          err.message);
    dataset_free(dataset);
}
