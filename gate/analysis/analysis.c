#include "gate/analysis/analysis.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/accept.h"
#include "gate/analysis/describe.h"
#include "gate/analysis/function_facts.h"
#include "gate/analysis/machine_code.h"
#include "gate/analysis/metric_analysis.h"
#include "gate/analysis/policy.h"
#include "gate/analysis/production.h"
#include "gate/analysis/route_analysis.h"
#include "gate/analysis/unsampled_edits.h"
#include "profile/load/dataset_load.h"
#include "profile/measure_type.h"
#include "stats/compare.h"
#include "stats/model/tuning.h"
#include "stats/test/sequential.h"
#include "util/text.h"

struct analysis {
    const struct analysis_input *input;
    struct result *result;
    struct selection selection;
    struct accepts accepts;
    bool *accept_used;
    struct policy policy;
    struct production production;
    struct delay accounted; /* by accepted costs and by regressions */
};

/* One measure's profiles, and what comparing them showed. */
struct compared {
    struct dataset *dataset;
    struct dataset *soak;
    struct dataset *counts;
    struct function_facts *facts;
    void *production_shares;
    struct policy policy;
    struct comparison_input input;
    struct comparison comparison;
};

void measurement_release(struct measurement *measurement)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        strlist_release(&measurement->replicates[side]);
        strlist_release(&measurement->fresh[side]);
        strlist_release(&measurement->soak[side]);
        strlist_release(&measurement->counts[side]);
    }
}

static void merge_selection(struct selection *merged, const struct analysis_input *input)
{
    static const struct selection everything = {0};
    const struct selection *given = input->selection ? input->selection : &everything;

    *merged = *given;
    merged->ignore = merged->renames = (struct strlist){0};
    strlist_add_all(&merged->ignore, &given->ignore);
    strlist_add_all(&merged->ignore, &input->policy->ignore);
    strlist_add_all(&merged->renames, &given->renames);
    strlist_add_all(&merged->renames, &input->policy->renames);
    if (!merged->by_label)
        merged->by_label = input->policy->by_label;
}

static struct policy policy_for(const struct analysis *analysis, enum design design)
{
    struct policy policy =
        policy_resolve(analysis->input->policy, design, &analysis->result->arena);

    policy.accepts = analysis->accepts.limits;
    policy.accept_count = analysis->accepts.count;
    return policy;
}

static void analysis_init(struct analysis *analysis, const struct analysis_input *input,
                          struct result *result)
{
    *analysis = (struct analysis){input, result};
    merge_selection(&analysis->selection, input);
    analysis->accepts = accepts_parse(input->accepts, &result->arena, &result->warnings);
    analysis->accept_used = arena_alloc(&result->arena, analysis->accepts.count, sizeof(bool));
    analysis->policy = policy_for(analysis, input->design);
    result->design = input->design;
}

static void analysis_release(struct analysis *analysis)
{
    strlist_release(&analysis->selection.ignore);
    strlist_release(&analysis->selection.renames);
    production_release(&analysis->production);
}

static double look_share(const struct analysis_input *input)
{
    return input->look.alarm_share > 0 ? input->look.alarm_share : 1;
}

/* A measure's part of the false-alarm rate. The first gets what the others leave. */
static double measure_rate(const struct analysis_input *input, size_t index)
{
    size_t routes = 0;

    for (size_t i = 0; i < input->measurement_count; i++)
        routes += input->measurements[i].route.name != NULL;

    size_t others = input->measurement_count - 1 - routes;

    if (input->measurements[index].route.name)
        return FALSE_ALARM_RATE * ROUTES_SHARE / (double)routes;
    if (index > 0)
        return FALSE_ALARM_RATE * FURTHER_MEASURES_SHARE / (double)others;
    return FALSE_ALARM_RATE *
           (1 - (others ? FURTHER_MEASURES_SHARE : 0) - (routes ? ROUTES_SHARE : 0) -
            (input->metric_count ? METRICS_SHARE : 0));
}

static int load_soak(struct compared *compared, const struct measurement *measurement,
                     struct selection selection, struct error *err)
{
    if (measurement->soak[SIDE_CANDIDATE].count == 0)
        return 0;
    selection.type = measure_type_of(compared->dataset)->growth_of;
    selection.by_label = NULL;
    return dataset_load(&compared->soak, measurement->soak, &selection, err);
}

static int load_counts(struct compared *compared, const struct measurement *measurement,
                       struct selection selection, struct error *err)
{
    if (measurement->counts[SIDE_CANDIDATE].count == 0)
        return 0;
    selection.type = "instructions";
    selection.by_label = NULL;
    return dataset_load(&compared->counts, measurement->counts, &selection, err);
}

/* A service's counts leave out its start, where an edit may well prepare other data. */
static bool edits_never_ran(const struct change_record *change, const struct dataset *counts)
{
    if (!counts || counts->replicates[SIDE_CANDIDATE]->requests > 1)
        return false;

    AUTO_FREE struct function_facts *facts = function_facts_of(change, counts);

    for (size_t i = 0; i < counts->function_count; i++)
        if (facts[i].edit >= EDIT_DECLARATIONS)
            return false;
    return true;
}

/* With `suspects`, it tests those alone on the fresh rounds. Release `compared` either way. */
static int compare_measurement(const struct analysis *analysis, size_t index,
                               const struct strlist *suspects, struct compared *compared,
                               struct error *err)
{
    const struct analysis_input *input = analysis->input;
    const struct measurement *measurement = &input->measurements[index];
    struct selection selection = analysis->selection;

    if (measurement->type)
        selection.type = measurement->type;
    if (index > 0)
        selection.by_label = NULL;
    if (dataset_load(&compared->dataset, suspects ? measurement->fresh : measurement->replicates,
                     &selection, err) < 0 ||
        load_soak(compared, measurement, selection, err) < 0 ||
        load_counts(compared, measurement, selection, err) < 0)
        return -1;
    compared->facts = function_facts_of(input->change, compared->dataset);
    if (measurement->machine_code_folder &&
        machine_code_fill_facts(measurement->machine_code_folder, compared->dataset,
                                compared->facts, err) < 0)
        return -1;
    if (index == 0)
        compared->production_shares = production_shares(&analysis->production, compared->dataset);

    double relative_cost =
        measurement->route.name ? route_relative_cost(compared->dataset, analysis->result) : 0;

    compared->policy =
        relative_cost > 0 ? policy_for_route(analysis->policy, relative_cost) : analysis->policy;
    compared->input = (struct comparison_input){
        .design = input->design,
        .dataset = compared->dataset,
        .policy = &compared->policy,
        .route_share = relative_cost * measurement->route.share,
        .alarm_rate = measure_rate(input, index) * (suspects ? 1 : look_share(input)),
        .facts = compared->facts,
        .has_edits = input->change && input->change->has_edits,
        .counts = compared->counts,
        .edits_never_ran = edits_never_ran(input->change, compared->counts),
        .soak = compared->soak,
        .production_shares = compared->production_shares,
        .only = suspects,
        .miss_rate = input->look.miss_rate,
        .is_decision_only = input->look.is_decision_only,
        .wants_overview = index == 0 && !suspects && !input->look.is_decision_only,
    };
    return compare_dataset(&compared->input, &compared->comparison, err);
}

static void compared_release(struct compared *compared)
{
    comparison_release(&compared->comparison);
    free(compared->production_shares);
    free(compared->facts);
    dataset_free(compared->soak);
    dataset_free(compared->counts);
    dataset_free(compared->dataset);
}

static void add_delay(struct delay *delay, const struct compared *compared, double cost,
                      bool is_first)
{
    const struct comparison *comparison = &compared->comparison;

    if (!measure_type_of(compared->dataset)->is_time || !(cost > 0))
        return;
    if (text_equal(comparison->per, "request") &&
        text_equal(compared->dataset->unit, UNIT_NANOSECONDS))
        delay->ns += cost;
    if (is_first && comparison->cost[SIDE_BASELINE] > 0)
        delay->fraction += cost / comparison->cost[SIDE_BASELINE];
}

/*
 * Latency that a regression explains is not reported again. The change fails anyway, so reading
 * the findings here cannot alter the verdict.
 */
static double regressed_cost(const struct comparison *comparison)
{
    double named = 0;

    if (comparison->decision.kind != DECISION_REGRESSED)
        return 0;
    for (size_t i = 0; i < comparison->finding_count; i++)
        if (comparison->findings[i].kind == FINDING_REGRESSION)
            named += comparison->findings[i].estimate.rise_high;
    return comparison->has_total ? fmax(named, comparison->total.rise_high) : named;
}

static void add_finding(struct analysis *analysis, const struct compared *compared,
                        const struct finding *finding, size_t index)
{
    struct result *result = analysis->result;
    const char *route = analysis->input->measurements[index].route.name;
    struct result_finding described = describe_finding(
        &compared->input, &compared->comparison, finding, analysis->selection.by_label, result);

    if (analysis->input->change)
        describe_package(&described, &analysis->input->change->packages, &compared->input, finding,
                         result);
    if (route && !route_adopt_finding(&described, route, compared->input.route_share, result))
        return;
    if (index == 0 || route)
        described.production = production_impact(&analysis->production, &described);
    if (compared->input.only)
        described.reason = CONFIRMED_REASON;
    result_add_finding(result, described);
}

static bool is_confirmed(const struct compared *first, const struct finding *suspect,
                         const struct compared *fresh)
{
    uint32_t function = suspect->subject.function;

    for (size_t i = 0; i < fresh->comparison.finding_count; i++) {
        const struct finding *again = &fresh->comparison.findings[i];

        if (again->kind == FINDING_REGRESSION &&
            (function == NO_FUNCTION ||
             (again->subject.function != NO_FUNCTION &&
              text_equal(first->dataset->functions[function].name,
                         fresh->dataset->functions[again->subject.function].name))))
            return true;
    }
    return false;
}

/* A confirmed suspect gives way to the fresh rounds' estimate: the first was picked as high. */
static void add_findings(struct analysis *analysis, const struct compared *first,
                         const struct compared *fresh, size_t index)
{
    for (size_t i = 0; i < first->comparison.finding_count; i++) {
        struct finding finding = first->comparison.findings[i];

        /* A refactoring moves every kind of cost alike, and is listed once. */
        if (finding.kind == FINDING_MOVED && index > 0 &&
            !(first->input.route_share > 0 && finding.exemption))
            continue;
        if (finding.wants_confirming && fresh->dataset) {
            if (is_confirmed(first, &finding, fresh))
                continue;
            finding.wants_confirming = false;
            if (fresh->comparison.decision.kind != DECISION_DOUBTFUL)
                finding.reason = UNCONFIRMED_REASON;
        }
        add_finding(analysis, first, &finding, index);
    }
    for (size_t i = 0; i < fresh->comparison.finding_count; i++)
        if (fresh->comparison.findings[i].kind == FINDING_REGRESSION)
            add_finding(analysis, fresh, &fresh->comparison.findings[i], index);
}

static void add_warnings(struct result *result, const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        strlist_addf_once(&result->warnings, "%s", warnings->items[i]);
}

/* Too little data on a further measure fails nothing, but must not seem to be a pass. */
static void excuse_lack_of_data(struct result *result, struct result_measure *measure)
{
    if (measure->evidence.decision.kind != DECISION_UNDERPOWERED)
        return;
    measure->evidence.decision = (struct decision){DECISION_CLEARED};
    if (measure->total.rise_high > UNINFORMATIVE_RISE * measure->total.baseline)
        strlist_addf_once(&result->warnings,
                          "There is too little data on '%s' to rule out even a large rise; a "
                          "longer run would tell.",
                          measure->type);
}

static void add_measure(struct analysis *analysis, const struct compared *first,
                        const struct compared *fresh, size_t index)
{
    struct result *result = analysis->result;
    const struct comparison *comparison = &first->comparison;
    struct route_share route = analysis->input->measurements[index].route;
    struct result_measure measure = describe_measure(first->dataset, comparison, result);

    if (fresh->dataset) {
        measure.evidence.decision =
            sequential_combine(measure.evidence.decision, fresh->comparison.decision);
        measure.evidence.has_suspects = false;
        measure.evidence.wants_counts |= fresh->comparison.wants_counts;
    }
    if (index == 0)
        describe_overview(first->dataset, comparison, result);
    else if (route.name)
        route_adopt_measure(&measure, route.name, result);
    else
        excuse_lack_of_data(result, &measure);
    *ARRAY_PUSH(result->measures, result->measure_count, result->measure_capacity) = measure;
    add_delay(&analysis->accounted, first,
              (route.name ? route.share : 1) * (comparison->allowed + regressed_cost(comparison) +
                                                regressed_cost(&fresh->comparison)),
              index == 0);
    for (size_t i = 0; i < analysis->accepts.count; i++)
        analysis->accept_used[i] |= comparison->accept_used[i];
    if (route.name)
        return;
    add_warnings(result, &first->dataset->warnings);
    add_warnings(result, &comparison->warnings);
}

static int analyze_measurement(struct analysis *analysis, size_t index, struct error *err)
{
    struct compared first = {0}, fresh = {0};
    struct strlist *suspects = &first.comparison.suspects;
    int status = compare_measurement(analysis, index, NULL, &first, err);

    if (status == 0 && first.input.route_share == 0 &&
        sequential_retries_total(&first.comparison) && !strlist_has(suspects, ""))
        strlist_add(suspects, "");
    if (status == 0 && suspects->count && first.comparison.decision.kind != DECISION_REGRESSED &&
        analysis->input->measurements[index].fresh[SIDE_CANDIDATE].count)
        status = compare_measurement(analysis, index, suspects, &fresh, err);
    if (status == 0) {
        add_measure(analysis, &first, &fresh, index);
        add_findings(analysis, &first, &fresh, index);
        if (index == 0 && measure_type_of(first.dataset)->is_cpu)
            unsampled_edits_describe(analysis->input->change, first.dataset, first.facts,
                                     analysis->result);
    }
    compared_release(&fresh);
    compared_release(&first);
    return status;
}

/* A change that fails on CPU is not told the same of its first pass. */
static double warm_rise(const struct result *result)
{
    const struct result_measure *cpu = result_find_measure(result, "cpu");

    if (cpu && cpu->evidence.decision.kind == DECISION_REGRESSED)
        return INFINITY;
    return cpu ? fmax(cpu->total.change, 0) : 0;
}

static void add_metrics(struct analysis *analysis)
{
    const struct analysis_input *input = analysis->input;
    struct limit tolerances[] = {
        {"route_cpu", analysis->policy.route_tolerance}, {"startup"}, {"first_time"}, {"idle_cpu"}};

    for (size_t i = 1; i < ARRAY_LEN(tolerances); i++)
        tolerances[i].limit = policy_phase_tolerance(input->policy, tolerances[i].pattern);

    struct metrics_input fresh = {
        .metrics = input->fresh_metrics,
        .count = input->fresh_metric_count,
        .is_paired = input->design == DESIGN_PAIRED,
        .latency_tolerance = analysis->policy.latency_tolerance,
        .tolerances = tolerances,
        .tolerance_count = ARRAY_LEN(tolerances),
        .alarm_rate = FALSE_ALARM_RATE * METRICS_SHARE,
        .warm_rise = warm_rise(analysis->result),
        .accounted = analysis->accounted,
    };
    struct metrics_input first = fresh;

    first.metrics = input->metrics;
    first.count = input->metric_count;
    first.alarm_rate *= look_share(input);
    analyze_metrics(&first, &fresh, analysis->result);
}

static void account_for_accepts(struct analysis *analysis)
{
    const struct accepts *accepts = &analysis->accepts;

    for (size_t i = 0; i < accepts->route_count; i++) {
        struct result_finding finding =
            result_finding_new(FINDING_ACCEPTED, "latency", cost_measure_names[MEASURE_TOTAL]);

        /* One with a limit was timed, and is among the metrics. */
        if (accepts->routes[i].limit > 0)
            continue;
        finding.route = accepts->routes[i].pattern;
        finding.reason = accepts->routes[i].reason;
        result_add_finding(analysis->result, finding);
    }
    for (size_t i = 0; i < accepts->count; i++)
        if (!analysis->accept_used[i])
            strlist_addf_once(
                &analysis->result->warnings,
                "'Profduel-Accept: %s' matches no rise; check the spelling, or remove it.",
                accepts->texts[i]);
}

int analyze(const struct analysis_input *input, struct result *result, struct error *err)
{
    struct analysis analysis;

    analysis_init(&analysis, input, result);

    int status =
        production_load(&analysis.production, input, &analysis.selection, &result->warnings, err);

    for (size_t i = 0; status == 0 && i < input->measurement_count; i++)
        status = analyze_measurement(&analysis, i, err);
    if (status == 0) {
        struct policy across = policy_for(&analysis, DESIGN_ACROSS);

        add_metrics(&analysis);
        account_for_accepts(&analysis);
        if (!input->look.is_decision_only)
            production_describe(&analysis.production, input, &analysis.selection, &across, result);
        result_conclude(result);
        policy_set_exit_code(input->policy, result);
    }
    analysis_release(&analysis);
    return status;
}
