#include "stats/search.h"

#include <math.h>
#include <stdlib.h>

#include "stats/alibi.h"
#include "stats/blame.h"
#include "stats/evidence.h"
#include "stats/ruling.h"
#include "util/alloc.h"
#include "util/text.h"

enum { MOST_REGRESSIONS = 12, MOST_IMPROVEMENTS = 5, MOST_SUSPECTS = 3, LEADS_FOR_EACH = 3 };
/* A function stands for the service if it holds nearly all of it, or most of it and rose little. */
static const double NEARLY_ALL = 0.9, MOST = 0.65, LITTLE = 0.1;
static const double MOST_OF_RISE = 0.7;
static const double NAMING_SCORE = 3;

struct lead {
    struct subject subject;
    struct outcome outcome;
};

void search_init(struct search *search, const struct study *study, enum direction direction,
                 struct judgement *judgement)
{
    *search = (struct search){
        .judgement = judgement,
        .is_settled = xcalloc(study->dataset->function_count, sizeof(*search->is_settled)),
        .service_q = 1,
    };
    trial_init(&search->trial, study, direction);
    view_init(&search->view, study);
}

void search_release(struct search *search)
{
    trial_release(&search->trial);
    view_release(&search->view);
    free(search->is_settled);
}

struct finding *judgement_add(struct judgement *judgement, struct finding finding)
{
    struct finding *added =
        ARRAY_PUSH(judgement->findings, judgement->finding_count, judgement->finding_capacity);

    *added = finding;
    return added;
}

static enum finding_kind certain_kind(const struct search *search)
{
    return search->trial.direction == RISE ? FINDING_REGRESSION : FINDING_IMPROVEMENT;
}

static struct finding describe(const struct search *search, struct subject subject, double q)
{
    const struct study *study = search->view.study;

    return (struct finding){
        .kind = certain_kind(search),
        .subject = subject,
        .label = search->view.filter.label,
        .estimate = estimate_function(study, subject,
                                      &search->view.ledger[subject.function][subject.measure]),
        .q = q,
        .moved_from = NO_FUNCTION,
        .is_touched = study_is_touched(study, subject.function),
    };
}

/* The rewritten stacks hide a function that was split off, though the new work may be its own. */
static void credit_move(const struct study *study, struct finding *finding, struct arena *arena)
{
    for (size_t m = 0; m < study->moves.count; m++) {
        const struct move *move = &study->moves.items[m];
        const double *costs = move->costs.side;

        if (move->heir != finding->subject.function || move->from == NO_FUNCTION)
            continue;
        if (move->to == move->heir) {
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
            finding->is_touched = study_is_touched(study, move->to);
            finding->rounds[SIDE_BASELINE] = finding->rounds[SIDE_CANDIDATE] = NULL;
            return;
        }
    }
}

static void settle(struct search *search, struct subject subject)
{
    search->is_settled[subject.function] = true;
    view_exclude(&search->view, subject);
}

/* A trailer that spells a function out holds even where the search would name its neighbour. */
void search_accepted(struct search *search)
{
    const struct study *study = search->view.study;

    for (uint32_t function = 0; function < study->dataset->function_count; function++) {
        const struct allowance *accept = ruling_find_accept(study, function);

        if (!accept || !text_equal(accept->pattern, study->dataset->functions[function].name))
            continue;

        struct finding self = describe(search, (struct subject){function, MEASURE_SELF}, NAN);
        struct finding whole = describe(search, (struct subject){function, MEASURE_INCLUSIVE}, NAN);
        struct finding finding =
            estimate_rise(self.estimate) >= MOST_OF_RISE * estimate_rise(whole.estimate) ? self
                                                                                         : whole;

        if (estimate_rise(finding.estimate) <=
            trial_threshold(&search->trial, finding.subject, finding.estimate.baseline))
            continue;
        ruling_accept(study, search->judgement, accept, &finding);
        if (finding.kind == FINDING_ACCEPTED) {
            evidence_gather(&search->trial, &search->view, &finding, &search->judgement->arena);
            judgement_add(search->judgement, finding);
            settle(search, finding.subject);
        }
    }
}

/* Once the total has failed the run, less proof is needed to name what carries its rise. */
static bool explains_total(const struct search *search, struct costs costs, struct outcome outcome)
{
    struct shift shift = trial_shift(&search->trial, costs);

    return search->certain_rise > 0 && search->causes == 0 &&
           (outcome.q <= SUSPECT_RATE || (outcome.q < 1 && outcome.score >= NAMING_SCORE)) &&
           shift.to - shift.from >= MOST_OF_RISE * search->certain_rise;
}

static bool find_lead(const struct search *search, bool wants_suspect, struct lead *lead)
{
    const struct view *view = &search->view;

    lead->outcome.score = -INFINITY;
    for (uint32_t function = 0; function < view->study->dataset->function_count; function++) {
        for (enum cost_measure measure = 0;
             measure < FUNCTION_MEASURES && !search->is_settled[function]; measure++) {
            struct subject subject = {function, measure};
            const struct moments *moments = &view->ledger[function][measure];
            struct outcome outcome = trial_function(&search->trial, subject, moments);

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
    const struct study *study = search->view.study;

    if (subject.measure == MEASURE_TOTAL)
        return true;
    if (subject.measure == MEASURE_SELF || !study_has_total(study) ||
        !study->traits->is_never_zero || study_is_touched(study, subject.function))
        return false;

    struct shift shift = trial_shift(&search->trial, view_costs(&search->view, subject));
    double share = shift.from / trial_shift(&search->trial, study->noise.service).from;

    return share >= NEARLY_ALL || (share >= MOST && shift.to < (1 + LITTLE) * shift.from);
}

/* From here on, a function must rise by more than everything else did. */
static void note_drift(struct search *search, struct subject cause, struct lead lead)
{
    struct shift shift = trial_shift(&search->trial, view_costs(&search->view, cause));

    search->service_q = fmin(search->service_q, lead.outcome.q);
    if (search->trial.drift == 1 && shift.from > 0 && shift.to > shift.from)
        search->trial.drift = shift.to / shift.from;
    else
        search->is_settled[lead.subject.function] = true;
}

static void report_cause(struct search *search, struct subject cause, double q, bool is_certain)
{
    const struct study *study = search->view.study;
    struct arena *arena = &search->judgement->arena;
    struct finding finding = describe(search, cause, q);
    bool is_rise = search->trial.direction == RISE;

    if (alibi_find(&search->trial, &search->view, &finding)) {
        search->is_settled[cause.function] = true;
        if (is_rise && is_certain) {
            evidence_gather(&search->trial, &search->view, &finding, arena);
            judgement_add(search->judgement, finding);
        }
        /* A move adds nothing to the callers, but a doubtful rise would be found in them again. */
        if (finding.kind == FINDING_SUSPECT)
            settle(search, cause);
        return;
    }
    evidence_gather(&search->trial, &search->view, &finding, arena);
    credit_move(study, &finding, arena);
    if (!is_certain) {
        finding.kind = FINDING_SUSPECT;
        finding.wants_confirming = true;
        finding.reason = study->totals.is_paired
                             ? "not certain; more rounds would tell"
                             : "not certain; noise, traffic mix or environment could explain it";
    }
    if (!is_rise || ruling_on_function(study, search->judgement, &finding)) {
        judgement_add(search->judgement, finding);
        search->causes += finding.kind == certain_kind(search);
    }
    settle(search, cause);
}

static void follow_leads(struct search *search, bool wants_suspects, size_t most)
{
    size_t known = search->judgement->finding_count;
    struct lead lead = {0};

    for (size_t leads = 0;
         leads < LEADS_FOR_EACH * most && search->judgement->finding_count < known + most &&
         find_lead(search, wants_suspects, &lead);
         leads++) {
        if (alibi_is_reshuffle(&search->trial, &search->view, lead.subject)) {
            search->is_settled[lead.subject.function] = true;
            continue;
        }

        struct subject cause =
            blame_find(&search->trial, &search->view, lead.subject, search->is_settled);

        if (stands_for_service(search, cause))
            note_drift(search, cause, lead);
        else
            report_cause(search, cause, lead.outcome.q, !wants_suspects);
    }
}

void search_causes(struct search *search)
{
    struct moments total = study_total(search->view.study, NULL);
    double allowed = search->trial.direction == RISE ? search->judgement->allowed : 0;

    if (!ruling_find_accept(search->view.study, NO_FUNCTION) &&
        trial_total(&search->trial, &total, allowed).q <= FALSE_ALARM_RATE) {
        struct shift shift = trial_shift(&search->trial, total.mean);

        search->certain_rise = shift.to - shift.from - allowed;
    }
    follow_leads(search, false,
                 search->trial.direction == RISE ? MOST_REGRESSIONS : MOST_IMPROVEMENTS);
    search->certain_rise = 0;
}

static void test_label(struct search *search)
{
    struct moments moments = view_measure(&search->view, NULL);
    struct finding finding = {
        .kind = FINDING_REGRESSION,
        .subject = SERVICE,
        .label = search->view.filter.label,
        .estimate = estimate_function(search->view.study, SERVICE, &moments),
        .q = trial_label(&search->trial, &moments).q,
        .moved_from = NO_FUNCTION,
    };

    if (finding.q > FALSE_ALARM_RATE)
        return;
    evidence_gather(&search->trial, &search->view, &finding, &search->judgement->arena);
    judgement_add(search->judgement, finding);
    search->causes++;
}

/* A rise for one kind of request can drown in the function's cost for all the others. */
void search_labels(struct search *search)
{
    const struct study *study = search->view.study;
    struct trial whole = search->trial;
    double service_q = search->service_q;

    if (study->label_count == 0)
        return;
    for (size_t i = 0; i < study->label_count; i++) {
        search->trial.share = whole.share / (double)study->label_count;
        view_set_label(&search->view, study->labels[i]);
        follow_leads(search, false, MOST_SUSPECTS);
        search->trial.drift = whole.drift;
        test_label(search);
    }
    search->trial = whole;
    search->service_q = service_q;
    view_set_label(&search->view, 0);
}

/* What the findings leave unexplained, or without any, the total less what was allowed. */
static double service_q(const struct search *search, const struct moments *total)
{
    bool is_rise = search->trial.direction == RISE;

    if (search->causes) {
        struct moments rest = study_total(search->view.study, search->view.excluded);

        return search->view.study->label_count ? 1 : trial_total(&search->trial, &rest, 0).q;
    }

    double q = trial_total(&search->trial, total, is_rise ? search->judgement->allowed : 0).q;

    return q < 1 ? fmin(q, search->service_q) : q;
}

void search_service(struct search *search)
{
    const struct study *study = search->view.study;

    struct moments total = study_total(search->view.study, NULL);
    bool is_rise = search->trial.direction == RISE;
    struct finding finding = {
        .kind = certain_kind(search),
        .subject = SERVICE,
        .estimate = estimate_total(study, &total),
        .q = service_q(search, &total),
        .moved_from = NO_FUNCTION,
    };

    if (finding.q > FALSE_ALARM_RATE) {
        finding.kind = FINDING_SUSPECT;
        finding.reason = "not certain; more data would tell";
        finding.wants_confirming = true;
    }
    if (is_rise && finding.q < 1)
        ruling_on_total(study, search->judgement, &finding);
    if (finding.kind == FINDING_SUSPECT && (finding.q > SUSPECT_RATE || !is_rise || search->causes))
        return;

    struct view all;

    view_init(&all, study);
    evidence_gather(&search->trial, &all, &finding, &search->judgement->arena);
    view_release(&all);
    judgement_add(search->judgement, finding);
    search->causes += finding.kind == certain_kind(search);
}

/* The run has failed already, so naming the suspect that carries the service's rise risks no alarm.
 */
static void name_service_cause(struct judgement *judgement, size_t service, size_t first_suspect)
{
    double rise = estimate_rise(judgement->findings[service].estimate) - judgement->allowed;

    for (size_t i = first_suspect; i < judgement->finding_count; i++) {
        struct finding *suspect = &judgement->findings[i];

        if (suspect->wants_confirming && estimate_rise(suspect->estimate) > rise / 2) {
            suspect->kind = FINDING_REGRESSION;
            suspect->wants_confirming = false;
            suspect->reason = "it carries most of the service's rise";
            judgement->findings[service] = judgement->findings[--judgement->finding_count];
            return;
        }
    }
}

void search_suspects(struct search *search)
{
    struct judgement *judgement = search->judgement;
    size_t known = judgement->finding_count;

    follow_leads(search, true, MOST_SUSPECTS);
    for (size_t i = 0; i < known && search->causes == 1; i++)
        if (judgement->findings[i].kind == FINDING_REGRESSION &&
            judgement->findings[i].subject.measure == MEASURE_TOTAL &&
            !judgement->findings[i].label)
            name_service_cause(judgement, i, known);
}
