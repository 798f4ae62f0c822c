#include "stats/attribute/search.h"

#include <math.h>
#include <stdlib.h>

#include "stats/attribute/attribution.h"
#include "stats/attribute/cost_shift.h"
#include "stats/attribute/finding_detail.h"
#include "stats/decide/policy.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"
#include "util/text.h"

enum { MOST_REGRESSIONS = 12, MOST_IMPROVEMENTS = 5, MOST_SUSPECTS = 3, LEADS_FOR_EACH = 3 };
/* A function stands for the service if it holds nearly all of it, or most of it and rose little. */
static const double NEARLY_ALL = 0.9, MOST = 0.65, LITTLE = 0.1;
static const double NAMING_SCORE = 3;

struct lead {
    struct subject subject;
    struct test_result outcome;
};

void search_init(struct search *search, const struct model *model, enum direction direction,
                 struct comparison *comparison)
{
    *search = (struct search){
        .comparison = comparison,
        .is_settled = xcalloc(model->dataset->function_count, sizeof(*search->is_settled)),
        .service_q = 1,
    };
    family_init(&search->family, model, direction);
    residual_init(&search->residual, model);
}

void search_release(struct search *search)
{
    family_release(&search->family);
    residual_release(&search->residual);
    free(search->is_settled);
}

struct finding *comparison_add(struct comparison *comparison, struct finding finding)
{
    struct finding *added =
        ARRAY_PUSH(comparison->findings, comparison->finding_count, comparison->finding_capacity);

    *added = finding;
    return added;
}

static enum finding_kind certain_kind(const struct search *search)
{
    return search->family.direction == RISE ? FINDING_REGRESSION : FINDING_IMPROVEMENT;
}

static struct finding describe(const struct search *search, struct subject subject, double q)
{
    const struct model *model = search->residual.model;

    return (struct finding){
        .kind = certain_kind(search),
        .subject = subject,
        .label = search->residual.filter.label,
        .estimate = estimate_function(
            model, subject, &search->residual.by_function[subject.function][subject.measure]),
        .q = q,
        .moved_from = NO_FUNCTION,
        .facts = model->input->facts[subject.function],
    };
}

/* The rewritten stacks hide a function that was split off, though the new work may be its own. */
static void credit_move(const struct model *model, struct finding *finding, struct arena *arena)
{
    for (size_t m = 0; m < model->moves.count; m++) {
        const struct move *move = &model->moves.items[m];
        const double *costs = move->costs.side;

        if (move->successor != finding->subject.function || move->from == NO_FUNCTION)
            continue;
        if (move->to == move->successor) {
            finding->moved_from = move->from;
        } else if (estimate_rise(finding->estimate) > 0 &&
                   costs[SIDE_CANDIDATE] - costs[SIDE_BASELINE] >=
                       MOST_OF_RISE * estimate_rise(finding->estimate)) {
            uint32_t *path = arena_alloc(arena, finding->path_length + 1, sizeof(*path));

            for (size_t i = 0; i < finding->path_length; i++)
                path[i] = finding->path[i];
            path[finding->path_length++] = move->to;
            finding->path = path;
            finding->moved_from = move->from;
            finding->subject = (struct subject){move->to, MEASURE_INCLUSIVE};
            finding->estimate = estimate_rebased(finding->estimate, costs[SIDE_BASELINE]);
            finding->facts = model->input->facts[move->to];
            finding->rounds[SIDE_BASELINE] = finding->rounds[SIDE_CANDIDATE] = NULL;
            return;
        }
    }
}

static void settle(struct search *search, struct subject subject)
{
    search->is_settled[subject.function] = true;
    residual_exclude(&search->residual, subject);
}

/* A trailer that spells a function out holds even where the search would name its neighbour. */
void search_accepted(struct search *search)
{
    const struct model *model = search->residual.model;

    for (uint32_t function = 0; function < model->dataset->function_count; function++) {
        const struct limit *accept = ruling_find_accept(model, function);

        if (!accept || !text_equal(accept->pattern, model->dataset->functions[function].name))
            continue;

        struct finding self = describe(search, (struct subject){function, MEASURE_SELF}, NAN);
        struct finding whole = describe(search, (struct subject){function, MEASURE_INCLUSIVE}, NAN);
        struct finding finding =
            estimate_rise(self.estimate) >= MOST_OF_RISE * estimate_rise(whole.estimate) ? self
                                                                                         : whole;

        if (estimate_rise(finding.estimate) <=
            family_threshold(&search->family, finding.subject, finding.estimate.baseline))
            continue;
        ruling_accept(model, search->comparison, accept, &finding);
        if (finding.kind == FINDING_ACCEPTED) {
            evidence_gather(&search->family, &search->residual, &finding,
                            &search->comparison->arena);
            comparison_add(search->comparison, finding);
            settle(search, finding.subject);
        }
    }
}

/* Once the total has failed the run, less proof is needed to name what carries its rise. */
static bool explains_total(const struct search *search, struct costs costs,
                           struct test_result outcome)
{
    struct shift shift = family_shift(&search->family, costs);

    return search->certain_rise > 0 && search->causes == 0 &&
           (outcome.q <= SUSPECT_RATE || (outcome.q < 1 && outcome.score >= NAMING_SCORE)) &&
           shift.to - shift.from >= MOST_OF_RISE * search->certain_rise;
}

static bool find_lead(const struct search *search, bool wants_suspect, struct lead *lead)
{
    const struct residual *residual = &search->residual;

    lead->outcome.score = -INFINITY;
    for (uint32_t function = 0; function < residual->model->dataset->function_count; function++) {
        for (enum cost_measure measure = 0;
             measure < FUNCTION_MEASURES && !search->is_settled[function]; measure++) {
            struct subject subject = {function, measure};
            const struct moments *moments = &residual->by_function[function][measure];
            struct test_result outcome = test_function(&search->family, subject, moments);

            if ((outcome.q <= (wants_suspect ? SUSPECT_RATE : FALSE_ALARM_RATE) ||
                 explains_total(search, moments->mean, outcome)) &&
                outcome.score > lead->outcome.score)
                *lead = (struct lead){subject, outcome};
        }
    }
    return lead->outcome.score > -INFINITY;
}

static bool stands_for_service(const struct search *search, struct subject subject)
{
    const struct model *model = search->residual.model;

    if (subject.measure == MEASURE_TOTAL)
        return true;
    if (subject.measure == MEASURE_SELF || !model_has_total(model) || !model->type->is_cpu ||
        model_is_edited(model, subject.function))
        return false;

    struct shift shift = family_shift(&search->family, residual_costs(&search->residual, subject));
    double share = shift.from / family_shift(&search->family, model->noise.service).from;

    return share >= NEARLY_ALL || (share >= MOST && shift.to < (1 + LITTLE) * shift.from);
}

/* From here on, a function must rise by more than everything else did. */
static void note_drift(struct search *search, struct subject cause, struct lead lead)
{
    struct shift shift = family_shift(&search->family, residual_costs(&search->residual, cause));

    search->service_q = fmin(search->service_q, lead.outcome.q);
    if (search->family.drift == 1 && shift.from > 0 && shift.to > shift.from)
        search->family.drift = shift.to / shift.from;
    else
        search->is_settled[lead.subject.function] = true;
}

static void report_cause(struct search *search, struct subject cause, double q, bool is_certain)
{
    const struct model *model = search->residual.model;
    struct arena *arena = &search->comparison->arena;
    struct finding finding = describe(search, cause, q);
    bool is_rise = search->family.direction == RISE;

    if (alibi_find(&search->family, &search->residual, &finding)) {
        search->is_settled[cause.function] = true;
        if (is_rise && is_certain) {
            evidence_gather(&search->family, &search->residual, &finding, arena);
            comparison_add(search->comparison, finding);
        }
        /* A move adds nothing to the callers, but a doubtful rise would be found in them again. */
        if (finding.kind == FINDING_SUSPECT)
            settle(search, cause);
        return;
    }
    evidence_gather(&search->family, &search->residual, &finding, arena);
    credit_move(model, &finding, arena);
    if (!is_certain) {
        finding.kind = FINDING_SUSPECT;
        finding.wants_confirming = true;
        finding.reason = model->totals.is_paired
                             ? "not certain; more rounds would tell"
                             : "not certain; noise, traffic mix or environment could explain it";
    }
    if (!is_rise || ruling_on_function(model, search->comparison, &finding)) {
        comparison_add(search->comparison, finding);
        search->causes += finding.kind == certain_kind(search);
    }
    settle(search, cause);
}

static void follow_leads(struct search *search, bool wants_suspects, size_t most)
{
    size_t known = search->comparison->finding_count;
    struct lead lead = {0};

    for (size_t leads = 0;
         leads < LEADS_FOR_EACH * most && search->comparison->finding_count < known + most &&
         find_lead(search, wants_suspects, &lead);
         leads++) {
        if (alibi_is_reshuffle(&search->family, &search->residual, lead.subject)) {
            search->is_settled[lead.subject.function] = true;
            continue;
        }

        struct subject cause =
            attribution_find(&search->family, &search->residual, lead.subject, search->is_settled);

        if (stands_for_service(search, cause))
            note_drift(search, cause, lead);
        else
            report_cause(search, cause, lead.outcome.q, !wants_suspects);
    }
}

void search_causes(struct search *search)
{
    struct moments total = model_total(search->residual.model, NULL);
    double allowed = search->family.direction == RISE ? search->comparison->allowed : 0;

    if (!ruling_find_accept(search->residual.model, NO_FUNCTION) &&
        test_total(&search->family, &total, allowed).q <= FALSE_ALARM_RATE) {
        struct shift shift = family_shift(&search->family, total.mean);

        search->certain_rise = shift.to - shift.from - allowed;
    }
    follow_leads(search, false,
                 search->family.direction == RISE ? MOST_REGRESSIONS : MOST_IMPROVEMENTS);
    search->certain_rise = 0;
}

static void report_label(struct search *search)
{
    struct moments moments = residual_measure(&search->residual, NULL);
    struct finding finding = {
        .kind = FINDING_REGRESSION,
        .subject = SERVICE,
        .label = search->residual.filter.label,
        .estimate = estimate_function(search->residual.model, SERVICE, &moments),
        .q = test_label(&search->family, &moments).q,
        .moved_from = NO_FUNCTION,
    };

    if (finding.q > FALSE_ALARM_RATE)
        return;
    evidence_gather(&search->family, &search->residual, &finding, &search->comparison->arena);
    comparison_add(search->comparison, finding);
    search->causes++;
}

/* A rise for one kind of request can drown in the function's cost for all the others. */
void search_labels(struct search *search)
{
    const struct model *model = search->residual.model;
    struct test_family whole = search->family;
    double service_q = search->service_q;

    if (model->label_count == 0)
        return;
    for (size_t i = 0; i < model->label_count; i++) {
        search->family.share = whole.share / (double)model->label_count;
        residual_set_label(&search->residual, model->labels[i]);
        follow_leads(search, false, MOST_SUSPECTS);
        search->family.drift = whole.drift;
        report_label(search);
    }
    search->family = whole;
    search->service_q = service_q;
    residual_set_label(&search->residual, 0);
}

/* What the findings leave unexplained, or without any, the total less what was allowed. */
static double service_q(const struct search *search, const struct moments *total)
{
    bool is_rise = search->family.direction == RISE;

    if (search->causes) {
        struct moments rest = model_total(search->residual.model, search->residual.excluded);

        return search->residual.model->label_count ? 1 : test_total(&search->family, &rest, 0).q;
    }

    double q = test_total(&search->family, total, is_rise ? search->comparison->allowed : 0).q;

    return q < 1 ? fmin(q, search->service_q) : q;
}

void search_service(struct search *search)
{
    const struct model *model = search->residual.model;

    struct moments total = model_total(search->residual.model, NULL);
    bool is_rise = search->family.direction == RISE;
    struct finding finding = {
        .kind = certain_kind(search),
        .subject = SERVICE,
        .estimate = estimate_total(model, &total),
        .q = service_q(search, &total),
        .moved_from = NO_FUNCTION,
    };

    if (finding.q > FALSE_ALARM_RATE) {
        finding.kind = FINDING_SUSPECT;
        finding.reason = "not certain; more data would tell";
        finding.wants_confirming = true;
    }
    if (is_rise && finding.q < 1)
        ruling_on_total(model, search->comparison, &finding);
    if (finding.kind == FINDING_SUSPECT && (finding.q > SUSPECT_RATE || !is_rise || search->causes))
        return;

    struct residual all;

    residual_init(&all, model);
    evidence_gather(&search->family, &all, &finding, &search->comparison->arena);
    residual_release(&all);
    comparison_add(search->comparison, finding);
    search->causes += finding.kind == certain_kind(search);
}

/* The run has failed already, so naming the suspect that carries the service's rise risks no alarm.
 */
static void name_service_cause(struct comparison *comparison, size_t service, size_t first_suspect)
{
    double rise = estimate_rise(comparison->findings[service].estimate) - comparison->allowed;

    for (size_t i = first_suspect; i < comparison->finding_count; i++) {
        struct finding *suspect = &comparison->findings[i];

        if (suspect->wants_confirming && estimate_rise(suspect->estimate) > rise / 2) {
            suspect->kind = FINDING_REGRESSION;
            suspect->wants_confirming = false;
            suspect->reason = "it carries most of the service's rise";
            comparison->findings[service] = comparison->findings[--comparison->finding_count];
            return;
        }
    }
}

void search_suspects(struct search *search)
{
    struct comparison *comparison = search->comparison;
    size_t known = comparison->finding_count;

    follow_leads(search, true, MOST_SUSPECTS);
    for (size_t i = 0; i < known && search->causes == 1; i++)
        if (comparison->findings[i].kind == FINDING_REGRESSION &&
            comparison->findings[i].subject.measure == MEASURE_TOTAL &&
            !comparison->findings[i].label)
            name_service_cause(comparison, i, known);
}
