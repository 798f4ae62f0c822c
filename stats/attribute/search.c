#include "stats/attribute/search.h"

#include <math.h>

#include "stats/attribute/attribution.h"
#include "stats/attribute/finding.h"
#include "stats/decide/policy.h"
#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "stats/test/soak.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

enum { MOST_REGRESSIONS = 12, MOST_IMPROVEMENTS = 5, MOST_EXEMPT = 12, MOST_SUSPECTS = 3 };

struct search {
    const struct model *model;
    struct test_family *family;
    struct residual *residual; /* what the findings so far leave unexplained */
    struct comparison *comparison;
    bool *is_settled;      /* by function: it is listed, or must not be */
    const bool *is_exempt; /* by the decision, which had all stacks in view; may be NULL */
    size_t causes;
};

struct lead {
    struct subject subject;
    struct test_result result;
};

static struct test_result test_subject(const struct search *search, struct subject subject)
{
    return test_function(search->family, subject,
                         &search->residual->by_function[subject.function][subject.measure]);
}

/* The test that stands out most among those with such a q. `is_passed_over` is by subject. */
static bool find_lead(const struct search *search, double largest_q,
                      bool (*is_passed_over)[FUNCTION_MEASURES], struct lead *lead)
{
    lead->result.score = -INFINITY;
    for (uint32_t function = 0; function < search->model->tree.function_count; function++) {
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            if (search->is_settled[function] || is_passed_over[function][measure])
                continue;

            struct subject subject = {function, measure};
            struct test_result result = test_subject(search, subject);

            if (result.q <= largest_q && result.score > lead->result.score)
                *lead = (struct lead){subject, result};
        }
    }
    if (lead->result.score == -INFINITY)
        return false;
    is_passed_over[lead->subject.function][lead->subject.measure] = true;
    return true;
}

static struct finding describe(const struct search *search, enum finding_kind kind,
                               struct subject subject, double q)
{
    struct finding finding = finding_describe(search->family, search->residual, kind, subject,
                                              &search->comparison->arena);

    finding.q = q;
    return finding;
}

static void settle(struct search *search, struct subject subject)
{
    search->is_settled[subject.function] = true;
    residual_exclude(search->residual, subject);
}

static bool is_suspect(const struct search *search, struct subject subject)
{
    return strlist_has(&search->comparison->suspects,
                       subject.function == NO_FUNCTION
                           ? ""
                           : search->model->dataset->functions[subject.function].name);
}

static void list_exempt(struct search *search, struct finding finding, struct assessment assessment)
{
    const struct model *model = search->model;
    uint32_t function = finding.subject.function;

    if (text_equal(assessment.exemption->name, EXEMPTION_CACHE)) {
        if (function != NO_FUNCTION)
            strlist_addf_once(&search->comparison->warnings,
                              "What %s holds grew at first, but levelled off within %s requests, "
                              "as a cache does: that is no leak.",
                              model->dataset->functions[function].name,
                              units_count(soak_requests(model->input->soak)).text);
        return;
    }
    finding.kind = assessment.support == PROVEN && assessment.exemption->is_move ? FINDING_MOVED
                                                                                 : FINDING_SUSPECT;
    finding.exemption = assessment.exemption->name;
    finding.reason = assessment_reason(assessment);
    finding.wants_confirming = assessment.support != PROVEN && is_suspect(search, finding.subject);
    finding_add(search->comparison, finding);
}

static void list_excused(struct search *search, const struct decider *decider)
{
    struct residual all;
    size_t listed = 0;

    residual_init(&all, search->model);
    for (size_t i = decider->excused_count; i-- > 0;) {
        const struct excused_rise *excused = &decider->excused[i];

        if (!excused->accept && (!excused->assessment.exemption || listed++ >= MOST_EXEMPT))
            continue;

        struct finding finding = finding_describe(search->family, &all, FINDING_ACCEPTED,
                                                  excused->subject, &search->comparison->arena);

        finding.estimate = excused->estimate;
        finding.q = excused->q;
        finding.reason = excused->accept ? excused->accept->reason : NULL;
        if (excused->accept)
            finding_add(search->comparison, finding);
        else
            list_exempt(search, finding, excused->assessment);
    }
    residual_release(&all);
}

static void add_cause(struct search *search, struct finding finding)
{
    const struct model *model = search->model;
    const struct limit *accept = policy_find_accept(model, finding.subject.function);
    struct arena *arena = &search->comparison->arena;

    if (finding.kind == FINDING_REGRESSION && accept && !finding.label &&
        !(finding.estimate.low <= accept->limit))
        finding.reason =
            arena_printf(arena, "more than the accepted +%s", units_percent(accept->limit).text);
    if (finding.kind == FINDING_REGRESSION && model->input->soak)
        finding.reason =
            arena_printf(arena, "%s%sstill growing after %s requests to one process",
                         finding.reason ? finding.reason : "", finding.reason ? "; " : "",
                         units_count(soak_requests(model->input->soak)).text);
    finding_credit_move(&finding, model, arena);
    if (!finding_merge_into_twin(search->comparison, model, &finding))
        finding_add(search->comparison, finding);
    search->causes++;
}

/* A function is named only on its own test, which needs less proof once the run has failed. */
static bool can_be_named(const struct search *search, struct subject cause)
{
    const struct moments *moments = &search->residual->by_function[cause.function][cause.measure];
    struct rise rise = rise_of(search->family, search->residual, cause);
    struct estimate estimate = estimate_function(search->model, cause, moments);

    return rise_size(&rise) > family_threshold(search->family, cause, rise.shift.from) &&
           (search->family->direction == RISE ? estimate.rise_low > 0 && !(estimate.low <= 0)
                                              : estimate.rise_high < 0) &&
           exemptions_assess(&rise).support != PROVEN;
}

static void name_cause(struct search *search, enum finding_kind kind, struct lead lead)
{
    const struct model *model = search->model;
    struct subject cause =
        attribution_find(search->family, search->residual, lead.subject, search->is_settled);
    struct rise rise = rise_of(search->family, search->residual, cause);

    /* From here on, a function must rise by more than the typical one did. */
    if (rise_stands_for_service(&rise)) {
        struct rise own = rise_of(search->family, search->residual, lead.subject);

        search->family->drift = residual_typical_ratio(search->residual, search->family->direction);
        if (rise_stands_for_service(&own) ||
            test_subject(search, lead.subject).q > FALSE_ALARM_RATE)
            return;
        cause = lead.subject;
    } else if (!can_be_named(search, cause)) {
        cause = lead.subject;
    }

    struct subject tested = model_tested_as(model, cause);
    struct finding finding = describe(search, kind, cause, test_subject(search, tested).q);

    if (kind == FINDING_SUSPECT) {
        finding.wants_confirming = is_suspect(search, cause) || is_suspect(search, lead.subject);
        finding.reason = model->input->soak ? "growing too unevenly to be sure"
                         : model->totals.is_paired
                             ? "not certain; more rounds would tell"
                             : "not certain; noise, traffic mix or environment could explain it";
        finding_credit_move(&finding, model, &search->comparison->arena);
        finding_add(search->comparison, finding);
    } else {
        if (kind == FINDING_REGRESSION && finding.q > FALSE_ALARM_RATE)
            finding.reason =
                arena_printf(&search->comparison->arena, "it accounts for the rise of %s",
                             model->dataset->functions[lead.subject.function].name);
        add_cause(search, finding);
    }
    settle(search, cause);
}

/* Follows the tests up to that q which no exemption explains. */
static void name_causes(struct search *search, enum finding_kind kind, double largest_q,
                        size_t most)
{
    AUTO_FREE bool(*is_passed_over)[FUNCTION_MEASURES] =
        xcalloc(search->model->tree.function_count, sizeof(*is_passed_over));
    size_t known = search->comparison->finding_count;
    struct lead lead = {0};

    while (search->comparison->finding_count < known + most &&
           find_lead(search, largest_q, is_passed_over, &lead)) {
        struct rise rise = rise_of(search->family, search->residual, lead.subject);

        if (!(search->is_exempt && search->is_exempt[lead.subject.function]) &&
            !exemptions_assess(&rise).exemption)
            name_cause(search, kind, lead);
    }
}

/* A fall is worth a line only where it would otherwise be taken for the author's speed-up. */
static bool is_worth_listing(const struct search *search, struct assessment assessment)
{
    if (!assessment.exemption || search->family->direction == RISE)
        return assessment.exemption != NULL;
    return assessment.support == PROVEN &&
           text_equal(assessment.exemption->name, EXEMPTION_PLACEMENT);
}

static void list_exempt_rises(struct search *search)
{
    AUTO_FREE bool(*is_passed_over)[FUNCTION_MEASURES] =
        xcalloc(search->model->tree.function_count, sizeof(*is_passed_over));
    struct lead lead = {0};

    for (size_t listed = 0;
         listed < MOST_EXEMPT && find_lead(search, FALSE_ALARM_RATE, is_passed_over, &lead);) {
        struct rise rise = rise_of(search->family, search->residual, lead.subject);
        struct assessment assessment = exemptions_assess(&rise);

        if (!is_worth_listing(search, assessment) || rise_stands_for_service(&rise))
            continue;
        list_exempt(search, describe(search, FINDING_MOVED, lead.subject, lead.result.q),
                    assessment);
        settle(search, lead.subject);
        listed++;
    }
}

static void name_label_causes(struct search *search)
{
    const struct model *model = search->model;
    struct test_family whole = *search->family;

    for (size_t i = 0; i < model->label_count; i++) {
        search->family->share = whole.share / (double)model->label_count;
        residual_set_label(search->residual, model->labels[i]);
        name_causes(search, FINDING_REGRESSION, FALSE_ALARM_RATE, MOST_SUSPECTS);
        search->family->drift = whole.drift;

        struct moments moments = residual_measure(search->residual, NULL);
        double q = test_label(search->family, &moments).q;

        if (q <= FALSE_ALARM_RATE)
            add_cause(search, describe(search, FINDING_REGRESSION, SERVICE, q));
    }
    *search->family = whole;
    if (model->label_count)
        residual_set_label(search->residual, 0);
}

static struct finding describe_service(const struct search *search, enum finding_kind kind,
                                       double q)
{
    struct residual all;

    residual_init(&all, search->model);

    struct finding finding =
        finding_describe(search->family, &all, kind, SERVICE, &search->comparison->arena);

    finding.q = q;
    residual_release(&all);
    return finding;
}

/* Where only the total is certain, the function that holds most of its rise is named for it. */
static void name_carrier_of_total(struct search *search, double excused)
{
    AUTO_FREE bool(*is_passed_over)[FUNCTION_MEASURES] =
        xcalloc(search->model->tree.function_count, sizeof(*is_passed_over));
    double least = HALF_OF_RISE * (estimate_rise(search->comparison->total) - excused);
    struct lead lead = {0};

    while (find_lead(search, 1, is_passed_over, &lead) && lead.result.score >= CLEAR_SCORE) {
        struct subject cause =
            attribution_find(search->family, search->residual, lead.subject, search->is_settled);
        struct rise rise = rise_of(search->family, search->residual, cause);

        if (rise_stands_for_service(&rise) || rise_size(&rise) < least ||
            !can_be_named(search, cause))
            continue;

        struct finding finding =
            describe(search, FINDING_REGRESSION, cause,
                     test_subject(search, model_tested_as(search->model, cause)).q);

        finding.reason = "it carries most of the total's rise";
        add_cause(search, finding);
        settle(search, cause);
        return;
    }
}

static void name_service(struct search *search, const struct decider *decider)
{
    const struct model *model = search->model;
    double excused = search->comparison->allowed + decider->exempt_cost;
    struct moments total = model_total(model, NULL);
    struct moments rest = model_total(model, search->residual->excluded);
    double q = fmin(test_total(search->family, &total, excused).q, decider->service_q);

    if (search->causes) {
        q = model->label_count ? 1 : test_total(search->family, &rest, 0).q;
        if (q <= FALSE_ALARM_RATE && !policy_find_accept(model, NO_FUNCTION))
            add_cause(search, describe_service(search, FINDING_REGRESSION, q));
    } else if (q <= FALSE_ALARM_RATE) {
        name_carrier_of_total(search, excused);
        if (!search->causes)
            add_cause(search, describe_service(search, FINDING_REGRESSION, q));
    }
}

static void name_regressions(struct search *search, const struct decider *decider)
{
    name_causes(search, FINDING_REGRESSION, FALSE_ALARM_RATE, MOST_REGRESSIONS);
    name_label_causes(search);
    name_service(search, decider);
    if (search->causes)
        return;
    /* The walk may end at the service, whose own test is not certain. */
    search->family->drift = 1;
    residual_set_label(search->residual, decider->failure_label);
    add_cause(search, describe(search, FINDING_REGRESSION, decider->failure, decider->failure_q));
    residual_set_label(search->residual, 0);
    if (decider->failure.function != NO_FUNCTION)
        settle(search, decider->failure);
}

void search_rises(struct decider *decider)
{
    const struct model *model = decider->model;
    AUTO_FREE bool *is_settled = xcalloc(model->tree.function_count, sizeof(*is_settled));
    struct search search = {model,      &decider->family,  &decider->residual, decider->comparison,
                            is_settled, decider->is_exempt};

    list_excused(&search, decider);
    if (decider->comparison->decision.kind == DECISION_REGRESSED)
        name_regressions(&search, decider);
    list_exempt_rises(&search);
    name_causes(&search, FINDING_SUSPECT, SUSPECT_RATE, MOST_SUSPECTS);
    if (is_suspect(&search, SERVICE)) {
        struct finding finding = describe_service(&search, FINDING_SUSPECT, decider->service_q);

        finding.reason = "not certain; more data would tell";
        finding.wants_confirming = true;
        finding_add(search.comparison, finding);
    }
}

void search_falls(const struct model *model, struct comparison *comparison)
{
    AUTO_FREE bool *is_settled = xcalloc(model->tree.function_count, sizeof(*is_settled));
    struct test_family family;
    struct residual residual;
    struct search search = {model, &family, &residual, comparison, is_settled};

    family_init(&family, model, FALL);
    residual_init(&residual, model);
    if (model->input->has_edits)
        list_exempt_rises(&search);
    name_causes(&search, FINDING_IMPROVEMENT, FALSE_ALARM_RATE, MOST_IMPROVEMENTS);
    family.drift = 1;

    struct moments rest = model_total(model, residual.excluded);
    struct rise fall = rise_of(&family, &residual, SERVICE);
    double q = test_total(&family, &rest, 0).q;

    if (q <= FALSE_ALARM_RATE && !exemptions_assess(&fall).exemption)
        add_cause(&search, describe_service(&search, FINDING_IMPROVEMENT, q));
    residual_release(&residual);
    family_release(&family);
}
