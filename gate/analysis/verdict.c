#include "gate/analysis/verdict.h"
#include "stats/compare.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/accept.h"
#include "gate/analysis/document.h"
#include "gate/analysis/function_facts.h"
#include "gate/analysis/leaks.h"
#include "gate/analysis/policy.h"
#include "gate/analysis/production.h"
#include "gate/analysis/standing.h"
#include "profile/load/dataset_load.h"
#include "stats/decide/verdict.h"
#include "profile/measure_type.h"
#include "util/text.h"

enum { RESULT_SCHEMA = 1 };
/* Parts of the false-alarm rate. The first measurement gets what the others leave. */
static const double SERIES_SHARE = 0.1;
static const double OTHER_MEASUREMENTS_SHARE = 0.3;
/* A measurement that cannot rule out this rise has told nothing. */
static const double BLIND_TO = 1;
static const double MORE_DATA_FOR_LEAK = 2;

/* One request being answered. */
struct sitting {
    const struct verdict_request *request;
    const json_t *earlier; /* the result whose suspects alone are tested, or NULL */
    struct selection selection;
    struct accepts accepts;
    bool *accept_used;
    struct policy policy;
    struct production production;
    struct delay accepted, explained;
    json_t *result;
    struct strlist warnings;
    struct arena arena;
};

static void merge_selection(struct selection *merged, const struct verdict_request *request)
{
    static const struct selection everything = {0};
    const struct selection *given = request->selection ? request->selection : &everything;

    *merged = *given;
    merged->ignore = merged->renames = (struct strlist){0};
    strlist_add_all(&merged->ignore, &given->ignore);
    strlist_add_all(&merged->ignore, &request->policy->ignore);
    strlist_add_all(&merged->renames, &given->renames);
    strlist_add_all(&merged->renames, &request->policy->renames);
    if (!merged->by_label)
        merged->by_label = request->policy->by_label;
}

static struct policy policy_for(struct sitting *sitting, enum design design)
{
    struct policy policy = policy_resolve(sitting->request->policy, design, &sitting->arena);

    policy.accepts = sitting->accepts.limits;
    policy.accept_count = sitting->accepts.count;
    return policy;
}

static void sitting_init(struct sitting *sitting, const struct verdict_request *request,
                         const json_t *earlier)
{
    *sitting = (struct sitting){request, earlier};
    merge_selection(&sitting->selection, request);
    sitting->accepts = accepts_parse(request->accepts, &sitting->arena, &sitting->warnings);
    sitting->accept_used = arena_alloc(&sitting->arena, sitting->accepts.count, sizeof(bool));
    sitting->policy = policy_for(sitting, request->design);
    sitting->result =
        json_pack("{si sn ss sn s[] s[]}", "schema", RESULT_SCHEMA, "verdict", "design",
                  design_names[request->design], "total", "warnings", "findings");
}

static void sitting_release(struct sitting *sitting)
{
    strlist_release(&sitting->selection.ignore);
    strlist_release(&sitting->selection.renames);
    production_release(&sitting->production);
    json_decref(sitting->result);
    strlist_release(&sitting->warnings);
    arena_release(&sitting->arena);
}

static double whole_rate(const struct sitting *sitting)
{
    double share = sitting->request->alarm_share;

    return FALSE_ALARM_RATE * (share > 0 && !sitting->earlier ? share : 1);
}

static double measurement_rate(const struct sitting *sitting, size_t index)
{
    const struct verdict_request *request = sitting->request;
    size_t others = request->measurement_count - 1;

    if (index > 0)
        return whole_rate(sitting) * OTHER_MEASUREMENTS_SHARE / (double)others;
    return whole_rate(sitting) * (1 - (others ? OTHER_MEASUREMENTS_SHARE : 0) -
                                  (request->series_count ? SERIES_SHARE : 0));
}

static void add_summary(json_t *result, const struct dataset *dataset,
                        const struct comparison *comparison)
{
    json_object_update(result, json_array_get(json_object_get(result, "measures"), 0));

    struct verdict_reached reached = decide_verdict(&comparison->decision, 1);

    standing_set(result, reached.verdict, reached.reason, reached.more_data);
    json_put_number(result, "resolution", comparison->resolution);
    json_object_set_new(result, "replicates",
                        document_sides((double)comparison->replicates[SIDE_BASELINE],
                                       (double)comparison->replicates[SIDE_CANDIDATE]));
    json_object_set_new(result, "samples",
                        document_sides(round(comparison->samples[SIDE_BASELINE]),
                                       round(comparison->samples[SIDE_CANDIDATE])));
    json_object_set_new(result, "functions", document_functions(dataset, comparison));
    json_object_set_new(result, "flame", document_flame(dataset, comparison));
}

static void add_delay(struct delay *delay, const struct dataset *dataset,
                      const struct comparison *comparison, double cost, bool is_first)
{
    if (!measure_type_of(dataset)->is_time || cost <= 0)
        return;
    if (text_equal(comparison->per, "request") && text_equal(dataset->unit, "nanoseconds"))
        delay->ns += cost;
    if (is_first && comparison->cost[SIDE_BASELINE] > 0)
        delay->fraction += cost / comparison->cost[SIDE_BASELINE];
}

static void add_findings(struct sitting *sitting, const struct comparison_input *input,
                         const struct comparison *comparison, bool is_first)
{
    for (size_t f = 0; f < comparison->finding_count; f++) {
        const struct finding *finding = &comparison->findings[f];

        /* A refactoring moves every kind of cost alike, and is listed once. */
        if (finding->kind == FINDING_MOVED && !is_first)
            continue;

        json_t *object = document_finding(input, comparison, finding), *label_cost;
        size_t i;

        json_array_foreach (json_object_get(object, "labels"), i, label_cost)
            json_put_text(label_cost, "label", sitting->selection.by_label);
        if (is_first)
            production_price(&sitting->production, object);
        json_array_append_new(json_object_get(sitting->result, "findings"), object);
        if (finding->kind == FINDING_REGRESSION)
            add_delay(&sitting->explained, input->dataset, comparison, finding->estimate.rise_high,
                      is_first);
    }
    add_delay(&sitting->accepted, input->dataset, comparison, comparison->allowed, is_first);
    for (size_t i = 0; i < sitting->accepts.count; i++)
        sitting->accept_used[i] |= comparison->accept_used[i];
}

static void add_warnings(struct sitting *sitting, const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        strlist_addf_once(&sitting->warnings, "%s", warnings->items[i]);
}

/* Too little data on a further measurement fails nothing, but must not seem to be a pass. */
static void warn_if_blind(struct sitting *sitting, const struct dataset *dataset,
                          const struct comparison *comparison)
{
    if (comparison->decision.kind == DECISION_UNDERPOWERED &&
        comparison->total.rise_high > BLIND_TO * comparison->total.baseline)
        strlist_addf_once(&sitting->warnings,
                          "There is too little data on '%s' to rule out even a large rise; a "
                          "longer run would tell.",
                          dataset->type);
}

static void doubt_leaks(json_t *result, const struct dataset *dataset,
                        const struct comparison *comparison)
{
    const struct measure_type *type = measure_type_of(dataset);

    for (size_t i = 0; type->is_growth && i < comparison->finding_count; i++)
        if (comparison->findings[i].wants_confirming &&
            comparison->findings[i].estimate.rise_low > type->least_rise)
            standing_set(result, VERDICT_INCONCLUSIVE, "a leak is likely, but not certain",
                         MORE_DATA_FOR_LEAK);
}

static int consult_soak(const struct sitting *sitting, const struct measurement *measurement,
                        const struct dataset *growth, struct comparison *comparison,
                        struct error *err)
{
    struct selection selection = sitting->selection;
    struct dataset *soak;

    if (measurement->soak[SIDE_CANDIDATE].count == 0)
        return 0;
    selection.type = measurement->held_type;
    selection.by_label = NULL;
    if (dataset_load(&soak, measurement->soak, &selection, err) < 0)
        return -1;

    int status = leaks_settle(comparison, growth, soak, err);

    dataset_free(soak);
    return status;
}

static int judge_dataset(struct sitting *sitting, const struct dataset *dataset, size_t index,
                         struct error *err)
{
    const struct verdict_request *request = sitting->request;
    AUTO_FREE void *shares = index == 0 ? production_shares(&sitting->production, dataset) : NULL;
    AUTO_FREE struct function_facts *facts = function_facts_of(request->change, dataset);
    AUTO_STRLIST suspects = {0};
    struct comparison_input input = {
        .design = request->design,
        .dataset = dataset,
        .policy = &sitting->policy,
        .alarm_rate = measurement_rate(sitting, index),
        .facts = facts,
        .has_edits = request->change && request->change->has_edits,
        .production_shares = shares,
        .only = sitting->earlier ? &suspects : NULL,
        .wants_overview = index == 0 && !sitting->earlier,
    };
    struct comparison comparison;

    standing_list_suspects(sitting->earlier, dataset->type, &suspects);

    int status = compare_dataset(&input, &comparison, err);

    if (status == 0)
        status = consult_soak(sitting, &request->measurements[index], dataset, &comparison, err);
    if (status == 0) {
        json_array_append_new(json_ensure_array(sitting->result, "measures"),
                              document_measure(dataset, &comparison));
        if (index == 0)
            add_summary(sitting->result, dataset, &comparison);
        else
            warn_if_blind(sitting, dataset, &comparison);
        add_findings(sitting, &input, &comparison, index == 0);
        doubt_leaks(sitting->result, dataset, &comparison);
        add_warnings(sitting, &dataset->warnings);
        add_warnings(sitting, &comparison.warnings);
    }
    comparison_release(&comparison);
    return status;
}

static int judge_measurement(struct sitting *sitting, size_t index, struct error *err)
{
    const struct measurement *measurement = &sitting->request->measurements[index];
    struct selection selection = sitting->selection;
    struct dataset *dataset;

    if (measurement->type)
        selection.type = measurement->type;
    if (index > 0)
        selection.by_label = NULL;
    if (dataset_load(&dataset, measurement->replicates, &selection, err) < 0)
        return -1;

    int status = judge_dataset(sitting, dataset, index, err);

    dataset_free(dataset);
    return status;
}

static void judge_series(struct sitting *sitting)
{
    const struct verdict_request *request = sitting->request;
    struct metrics_input input = {
        .series = request->series,
        .count = request->series_count,
        .is_paired = request->design == DESIGN_PAIRED,
        .tolerance = sitting->policy.latency_tolerance,
        .alarm_rate = whole_rate(sitting) * SERIES_SHARE,
        .accepted = sitting->accepted,
        .explained = sitting->explained,
    };
    AUTO_FREE struct metric_result *outcomes = xcalloc(input.count, sizeof(*outcomes));

    metrics_test(&input, outcomes);
    for (size_t i = 0; i < input.count; i++) {
        if (outcomes[i].is_known)
            json_array_append_new(json_ensure_array(sitting->result, "series"),
                                  document_series(&input.series[i], &outcomes[i]));
        if (outcomes[i].is_finding)
            json_array_append_new(json_object_get(sitting->result, "findings"),
                                  document_series_finding(&input.series[i], &outcomes[i]));
    }
}

static void account_for_accepts(struct sitting *sitting)
{
    const struct accepts *accepts = &sitting->accepts;

    for (size_t i = 0; i < accepts->route_count; i++)
        json_array_append_new(json_object_get(sitting->result, "findings"),
                              document_accepted_route(&accepts->routes[i]));
    for (size_t i = 0; i < accepts->count; i++)
        if (!sitting->accept_used[i])
            strlist_addf_once(
                &sitting->warnings,
                "'Profduel-Accept: %s' matches no rise; check the spelling, or remove it.",
                accepts->texts[i]);
}

static int judge_measurements(struct sitting *sitting, struct error *err)
{
    if (production_load(&sitting->production, sitting->request, &sitting->selection,
                        &sitting->warnings, err) < 0)
        return -1;
    for (size_t i = 0; i < sitting->request->measurement_count; i++)
        if (judge_measurement(sitting, i, err) < 0)
            return -1;
    return 0;
}

int verdict_reach(const struct verdict_request *request, json_t **result, struct error *err)
{
    struct sitting sitting;

    sitting_init(&sitting, request, NULL);

    int status = judge_measurements(&sitting, err);

    if (status == 0) {
        struct policy across = policy_for(&sitting, DESIGN_ACROSS);

        judge_series(&sitting);
        account_for_accepts(&sitting);
        production_describe(&sitting.production, request, &sitting.selection, &across,
                            sitting.result, &sitting.warnings);
        json_object_set_new(sitting.result, "warnings", json_from_strlist(&sitting.warnings));
        standing_conclude(sitting.result);
        *result = json_incref(sitting.result);
    }
    sitting_release(&sitting);
    return status;
}

int verdict_confirm(const struct verdict_request *fresh, json_t *result, struct error *err)
{
    struct sitting sitting;

    sitting_init(&sitting, fresh, result);

    int status = judge_measurements(&sitting, err);

    if (status == 0)
        standing_settle_suspects(result, sitting.result);
    sitting_release(&sitting);
    return status;
}

void verdict_accepted_routes(const struct strlist *values, struct strlist *routes)
{
    AUTO_STRLIST warned_of_later = {0};
    struct arena arena = {0};
    struct accepts accepts = accepts_parse(values, &arena, &warned_of_later);

    for (size_t i = 0; i < accepts.route_count; i++)
        strlist_add(routes, accepts.routes[i].pattern);
    arena_release(&arena);
}
