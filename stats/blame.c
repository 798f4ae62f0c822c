#include "stats/blame.h"

#include <math.h>
#include <string.h>

#include "util/alloc.h"

/* The part of a rise that a function must hold to stand for it. */
static const double MOST_OF_RISE = 0.7;
static const double HALF_OF_RISE = 0.5, PART_OF_RISE = 0.15;
/* In standard errors. */
static const double CLEAR = 3, SURE_OF_FLAT = 2.5, LIKELY = 2, AS_GOOD = 1;
/* Work whose relative rise is under this part of the suspect's has stayed flat. */
static const double FLAT = 0.25;
/* A caller with this much flat work, in callees or in all, has not just repeated itself. */
static const double FLAT_IN_CALLEES = 0.15, FLAT_IN_ALL = 0.6;
/* Work with under these parts of the suspect's rise, and of its relative rise, only follows it. */
static const double SIDE_EFFECT = 0.1, OUTGROWN = 0.4;
static const double SHARED = 0.1;
/* A caller whose other work is more than this many times the suspect's is a distant one. */
static const double NEAR = 4;
/* A cost that was under this part of its rise before is new. */
static const double NEW = 0.25;
enum { MOST_STEPS = 12 };

struct inquiry {
    const struct trial *trial;
    struct view *view;
    const bool *is_settled;
};

static double rise_of(const struct inquiry *inquiry, struct costs costs)
{
    struct shift shift = trial_shift(inquiry->trial, costs);

    return shift.to - shift.from;
}

/* Relative, and at most a doubling, so that new work has a finite one. */
static double growth_of(const struct inquiry *inquiry, struct costs costs)
{
    struct shift shift = trial_shift(inquiry->trial, costs);

    return shift.from > 0 ? fmin(shift.to / shift.from - 1, 1) : shift.to > 0;
}

static double cost_before(const struct inquiry *inquiry, struct costs costs)
{
    return trial_shift(inquiry->trial, costs).from;
}

/* Whether the work has clearly not grown as much as that. */
static bool is_flat(const struct inquiry *inquiry, struct costs costs, double growth)
{
    double before = cost_before(inquiry, costs);
    double error = sqrt(noise_expected(&inquiry->view->study->noise, costs, 1));

    return before > 0 && growth_of(inquiry, costs) < FLAT * growth &&
           growth * before - rise_of(inquiry, costs) >= SURE_OF_FLAT * error;
}

static bool is_shared(const struct inquiry *inquiry, struct costs whole, struct costs under)
{
    double elsewhere = cost_before(inquiry, costs_without(whole, under));

    return elsewhere > 0 && elsewhere >= SHARED * cost_before(inquiry, whole);
}

/* Whether the function's other calls would have risen too, had it become slower itself. */
static bool is_confined(const struct inquiry *inquiry, struct costs whole, struct costs under)
{
    return is_shared(inquiry, whole, under) &&
           is_flat(inquiry, costs_without(whole, under), growth_of(inquiry, under));
}

/*
 * A short run cannot prove the other calls flat. It is enough that they look more flat than risen,
 * if the caller as a whole stands out about as much as the function.
 */
static bool seems_confined(const struct inquiry *inquiry, struct costs whole, struct costs under,
                           struct costs caller)
{
    return is_shared(inquiry, whole, under) &&
           growth_of(inquiry, costs_without(whole, under)) < growth_of(inquiry, under) / 2 &&
           rise_of(inquiry, under) >= HALF_OF_RISE * rise_of(inquiry, whole) &&
           trial_score(inquiry->trial, caller) > trial_score(inquiry->trial, whole) - AS_GOOD;
}

/* Whether much of the caller's work stayed as it was, so that its callees are separate causes. */
static bool has_flat_work(const struct inquiry *inquiry, struct subject caller, double growth)
{
    const struct view *view = inquiry->view;
    const struct calltree *tree = &view->study->tree;
    AUTO_FREE struct node_costs *subtrees = xcalloc(tree->count, sizeof(*subtrees));
    AUTO_FREE struct costs *branches = xcalloc(tree->function_count, sizeof(*branches));
    double whole = cost_before(inquiry, view_costs(view, caller)), flat = 0;

    memcpy(subtrees, view->own, tree->count * sizeof(*subtrees));
    calltree_accumulate(tree, subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        if (tree->nodes[frame.parent].function == caller.function &&
            frame.function != caller.function)
            costs_add(&branches[frame.function], subtrees[node]);
    }
    for (size_t function = 0; function < tree->function_count; function++)
        if (is_flat(inquiry, branches[function], growth))
            flat += cost_before(inquiry, branches[function]);
    if (flat >= FLAT_IN_CALLEES * whole)
        return true;
    if (caller.function == NO_FUNCTION)
        return false;

    struct costs self = view->ledger[caller.function][MEASURE_SELF].mean;

    return is_flat(inquiry, self, growth) &&
           flat + cost_before(inquiry, self) >= FLAT_IN_ALL * whole;
}

/* Beyond what unequal load explains. */
static bool has_risen_too(const struct inquiry *inquiry, struct costs rest, double growth)
{
    double by_load = study_load_allowance(inquiry->view->study, SERVICE);

    if (by_load * (double)inquiry->trial->direction > 0)
        rest.side[SIDE_BASELINE] *= exp(by_load);

    double score = trial_score(inquiry->trial, rest), own = growth_of(inquiry, rest);

    return (score >= CLEAR && own >= FLAT * growth) || (score >= LIKELY && own >= growth / 2);
}

/* A part that gets several times dearer leaves the caches cold for the work around it. */
static bool is_side_effect(const struct inquiry *inquiry, struct costs rest, struct costs part)
{
    double rise = rise_of(inquiry, rest);

    return rise < SIDE_EFFECT * rise_of(inquiry, part) &&
           rise * cost_before(inquiry, part) <
               OUTGROWN * rise_of(inquiry, part) * cost_before(inquiry, rest);
}

/* A library, or code that only now runs without being edited, seldom is the cause. */
static bool is_used_more(const struct inquiry *inquiry, struct subject caller,
                         struct subject suspect, struct costs rest)
{
    const struct study *study = inquiry->view->study;
    bool is_library = study_is_library(study, suspect.function);

    if (study_is_touched(study, caller.function))
        return is_library || cost_before(inquiry, view_costs(inquiry->view, suspect)) == 0;
    return is_library && suspect.measure == MEASURE_INCLUSIVE &&
           !study_is_library(study, caller.function) &&
           cost_before(inquiry, rest) <=
               NEAR * cost_before(inquiry, view_costs(inquiry->view, suspect));
}

/* `under` is the part of the suspect's cost that is also the caller's. */
static bool caller_is_cause(const struct inquiry *inquiry, struct subject caller,
                            struct subject suspect, struct costs under)
{
    const struct study *study = inquiry->view->study;
    struct costs whole = view_costs(inquiry->view, suspect);
    struct costs all = view_costs(inquiry->view, caller);
    struct costs rest = costs_without(all, under);
    double growth = growth_of(inquiry, under);
    bool seems_cause =
        caller.function != suspect.function && seems_confined(inquiry, whole, under, all);

    if ((!seems_cause && rise_of(inquiry, under) < MOST_OF_RISE * rise_of(inquiry, whole)) ||
        trial_score(inquiry->trial, all) < LIKELY)
        return false;
    if (caller.function != suspect.function) {
        bool is_edited = study_is_touched(study, suspect.function);

        if (is_edited && !study_is_touched(study, caller.function))
            return false;
        if (seems_cause || is_confined(inquiry, whole, under))
            return true;
        if (!is_edited && caller.function != NO_FUNCTION &&
            is_used_more(inquiry, caller, suspect, rest))
            return true;
    }
    return has_risen_too(inquiry, rest, growth) && !is_side_effect(inquiry, rest, under) &&
           !has_flat_work(inquiry, caller, growth);
}

static bool can_be_blamed(const struct inquiry *inquiry, uint32_t function)
{
    return inquiry->view->study->dataset->functions[function].kind == FUNCTION_NAMED &&
           !inquiry->is_settled[function];
}

void blame_mark_callees(const struct view *view, bool *is_callee)
{
    const struct calltree *tree = &view->study->tree;

    for (uint32_t node = 1; node < tree->count; node++)
        if (view->set[tree->nodes[node].parent])
            is_callee[tree->nodes[node].function] = true;
}

/* The part of the subject's work that stands out most: its own code or a function below it. */
static struct subject find_strongest_part(const struct inquiry *inquiry, struct subject subject)
{
    const struct view *view = inquiry->view;
    size_t count = view->study->tree.function_count;
    AUTO_FREE bool *is_callee = xcalloc(count, sizeof(*is_callee));
    double least_rise = PART_OF_RISE * rise_of(inquiry, view_costs(view, subject));
    struct subject best = subject;
    double best_score = CLEAR;

    blame_mark_callees(view, is_callee);
    is_callee[subject.function] = true;
    for (uint32_t function = 0; function < count; function++) {
        if (!is_callee[function] || !can_be_blamed(inquiry, function))
            continue;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            struct costs costs = view->slice[function][measure];
            double score = trial_score(inquiry->trial, costs);

            if (score > best_score && rise_of(inquiry, costs) >= least_rise &&
                (function != subject.function || measure == MEASURE_SELF)) {
                best = (struct subject){function, measure};
                best_score = score;
            }
        }
    }
    return best;
}

static bool is_same(struct subject a, struct subject b)
{
    return a.function == b.function && a.measure == b.measure;
}

static struct subject step_down(const struct inquiry *inquiry, struct subject subject)
{
    if (subject.measure != MEASURE_INCLUSIVE)
        return subject;
    view_slice(inquiry->view, subject);

    struct subject part = find_strongest_part(inquiry, subject);
    struct costs all = view_costs(inquiry->view, subject);
    struct costs under = inquiry->view->slice[part.function][part.measure];
    struct costs whole = view_costs(inquiry->view, part);

    if (is_same(part, subject) || caller_is_cause(inquiry, subject, part, under) ||
        trial_score(inquiry->trial, whole) < CLEAR ||
        rise_of(inquiry, whole) <=
            trial_threshold(inquiry->trial, part, cost_before(inquiry, whole)))
        return subject;
    if (rise_of(inquiry, under) >= MOST_OF_RISE * rise_of(inquiry, all) ||
        has_flat_work(inquiry, subject, growth_of(inquiry, under)))
        return part;
    return subject;
}

uint32_t blame_main_node(const struct trial *trial, const struct view *view, uint32_t function)
{
    const struct calltree *tree = &view->study->tree;
    uint32_t best = 0;
    double largest = -INFINITY;

    for (uint32_t node = 1; node < tree->count; node++) {
        if (tree->nodes[node].function != function || !tree->is_outermost[node])
            continue;

        struct costs costs = {0};

        costs_add(&costs, view->subtrees[node]);

        struct shift shift = trial_shift(trial, costs);

        if (shift.to - shift.from > largest) {
            best = node;
            largest = shift.to - shift.from;
        }
    }
    return best;
}

static struct subject step_up(const struct inquiry *inquiry, struct subject subject)
{
    struct view *view = inquiry->view;
    const struct calltree *tree = &view->study->tree;

    if (subject.measure == MEASURE_TOTAL)
        return subject;
    view_slice(view, subject);
    for (uint32_t node = blame_main_node(inquiry->trial, view, subject.function); node;
         node = tree->nodes[node].parent) {
        struct subject caller = {tree->nodes[node].function, MEASURE_INCLUSIVE};

        if (!is_same(caller, subject) && can_be_blamed(inquiry, caller.function) &&
            caller_is_cause(inquiry, caller, subject,
                            view->slice[caller.function][MEASURE_INCLUSIVE]))
            return caller;
    }
    if (study_has_total(view->study) && view->study->traits->is_never_zero &&
        caller_is_cause(inquiry, SERVICE, subject, view_costs(view, subject)))
        return SERVICE;
    return subject;
}

static struct subject walk(const struct inquiry *inquiry, struct subject subject,
                           struct subject (*step)(const struct inquiry *, struct subject))
{
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        struct subject next = step(inquiry, subject);

        if (is_same(next, subject))
            break;
        subject = next;
    }
    return subject;
}

/* 0 if no child rose. */
static uint32_t main_child(const struct inquiry *inquiry, uint32_t parent)
{
    const struct calltree *tree = &inquiry->view->study->tree;
    uint32_t best = 0;
    double largest = 0;

    for (uint32_t node = parent + 1; node < tree->count; node++) {
        struct costs costs = {0};

        if (tree->nodes[node].parent != parent)
            continue;
        costs_add(&costs, inquiry->view->subtrees[node]);
        if (rise_of(inquiry, costs) > largest) {
            best = node;
            largest = rise_of(inquiry, costs);
        }
    }
    return best;
}

static bool is_new_cost(const struct inquiry *inquiry, struct subject subject)
{
    struct costs costs = view_costs(inquiry->view, subject);

    return cost_before(inquiry, costs) < NEW * rise_of(inquiry, costs);
}

static bool can_be_source(const struct inquiry *inquiry, struct subject subject)
{
    return can_be_blamed(inquiry, subject.function) && is_new_cost(inquiry, subject) &&
           !study_is_library(inquiry->view->study, subject.function) &&
           trial_score(inquiry->trial, view_costs(inquiry->view, subject)) >= LIKELY;
}

/*
 * Where the base hardly waits or leaks, no flat work sets a cause apart from its callers, up to the
 * thread's first function. The cause is then the deepest function that the change edits, or else
 * the deepest of the service's own.
 */
static struct subject find_source(const struct inquiry *inquiry, struct subject subject)
{
    const struct study *study = inquiry->view->study;
    struct subject source = subject;
    bool is_found = false;

    if (study->traits->is_never_zero || subject.measure == MEASURE_TOTAL)
        return subject;

    bool is_library = study_is_library(study, subject.function);
    uint32_t start = blame_main_node(inquiry->trial, inquiry->view, subject.function);
    uint32_t node = start;

    if (!is_library && !is_new_cost(inquiry, subject))
        return subject;
    for (uint32_t child;
         subject.measure == MEASURE_INCLUSIVE && (child = main_child(inquiry, node));)
        node = child;
    for (; node && (is_library || node >= start); node = study->tree.nodes[node].parent) {
        struct subject own = {study->tree.nodes[node].function, MEASURE_INCLUSIVE};

        if (can_be_source(inquiry, own) &&
            (!is_found || (study_is_touched(study, own.function) &&
                           !study_is_touched(study, source.function)))) {
            source = own.function == subject.function ? subject : own;
            is_found = true;
        }
    }
    return source;
}

/* With few samples the walk can end on a mere caller of the function that the change edits. */
static struct subject prefer_edited_part(const struct inquiry *inquiry, struct subject subject)
{
    struct view *view = inquiry->view;
    const struct study *study = view->study;

    if (subject.measure != MEASURE_INCLUSIVE || study_is_touched(study, subject.function))
        return subject;

    double least_rise = HALF_OF_RISE * rise_of(inquiry, view_costs(view, subject));
    double best_score = LIKELY;
    struct subject best = subject;
    AUTO_FREE bool *is_callee = xcalloc(study->tree.function_count, sizeof(*is_callee));

    view_slice(view, subject);
    blame_mark_callees(view, is_callee);
    for (uint32_t function = 0; function < study->tree.function_count; function++) {
        struct subject part = {function, MEASURE_INCLUSIVE};
        double score = trial_score(inquiry->trial, view_costs(view, part));

        if (score > best_score && can_be_blamed(inquiry, function) &&
            rise_of(inquiry, view->slice[function][MEASURE_INCLUSIVE]) >= least_rise &&
            is_callee[function] && study_is_touched(study, function)) {
            best = trial_tested_as(study, part);
            best_score = score;
        }
    }
    return best;
}

struct subject blame_find(const struct trial *trial, struct view *view, struct subject lead,
                          const bool *is_settled)
{
    struct inquiry inquiry = {trial, view, is_settled};
    struct subject cause = walk(&inquiry, walk(&inquiry, lead, step_down), step_up);

    return find_source(&inquiry, prefer_edited_part(&inquiry, cause));
}
