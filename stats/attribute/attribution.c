#include "stats/attribute/attribution.h"

#include <math.h>
#include <string.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

enum { MOST_STEPS = 12 };

struct walker {
    const struct test_family *family;
    struct residual *residual;
    const bool *is_settled;
};

static double rise_in(const struct walker *walker, struct costs costs)
{
    struct shift shift = family_shift(walker->family, costs);

    return shift.to - shift.from;
}

/* Relative, and at most a doubling, so that new work has a finite one. */
static double growth_of(const struct walker *walker, struct costs costs)
{
    struct shift shift = family_shift(walker->family, costs);

    return shift.from > 0 ? fmin(shift.to / shift.from - 1, 1) : shift.to > 0;
}

static double cost_before(const struct walker *walker, struct costs costs)
{
    return family_shift(walker->family, costs).from;
}

/* Whether the work has clearly not grown as much as that. */
static bool is_flat(const struct walker *walker, struct costs costs, double growth)
{
    double before = cost_before(walker, costs);
    double error = sqrt(noise_expected(&walker->residual->model->noise, costs, 1));

    return before > 0 && growth_of(walker, costs) < FLAT_GROWTH * growth &&
           growth * before - rise_in(walker, costs) >= FLAT_SCORE * error;
}

static bool is_shared(const struct walker *walker, struct costs whole, struct costs under)
{
    double elsewhere = cost_before(walker, costs_without(whole, under));

    return elsewhere > 0 && elsewhere >= SHARED_PART * cost_before(walker, whole);
}

/* Whether the function's other calls would have risen too, had it become slower itself. */
static bool is_confined(const struct walker *walker, struct costs whole, struct costs under)
{
    return is_shared(walker, whole, under) &&
           is_flat(walker, costs_without(whole, under), growth_of(walker, under));
}

/* Whether much of the caller's work stayed as it was, so that its callees are separate causes. */
static bool has_flat_work(const struct walker *walker, struct subject caller, double growth)
{
    const struct residual *residual = walker->residual;
    const struct calltree *tree = &residual->model->tree;
    AUTO_FREE struct node_costs *subtrees = xcalloc(tree->count, sizeof(*subtrees));
    AUTO_FREE struct costs *branches = xcalloc(tree->function_count, sizeof(*branches));
    double whole = cost_before(walker, residual_costs(residual, caller)), flat = 0;

    memcpy(subtrees, residual->own, tree->count * sizeof(*subtrees));
    calltree_accumulate(tree, subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        if (tree->nodes[frame.parent].function == caller.function &&
            frame.function != caller.function)
            costs_add(&branches[frame.function], subtrees[node]);
    }
    for (size_t function = 0; function < tree->function_count; function++)
        if (is_flat(walker, branches[function], growth))
            flat += cost_before(walker, branches[function]);
    if (flat >= FLAT_IN_CALLEES * whole)
        return true;
    if (caller.function == NO_FUNCTION)
        return false;

    struct costs self = residual->by_function[caller.function][MEASURE_SELF].mean;

    return is_flat(walker, self, growth) && flat + cost_before(walker, self) >= FLAT_IN_ALL * whole;
}

/* Beyond what unequal load explains. */
static bool has_risen_too(const struct walker *walker, struct costs rest, double growth)
{
    double by_load = model_load_allowance(walker->residual->model, SERVICE);

    if (by_load * (double)walker->family->direction > 0)
        rest.side[SIDE_BASELINE] *= exp(by_load);

    double score = family_score(walker->family, rest), own = growth_of(walker, rest);

    return (score >= CLEAR_SCORE && own >= FLAT_GROWTH * growth) ||
           (score >= LIKELY_SCORE && own >= growth / 2);
}

/* A part that costs several times more leaves the caches cold for the work around it. */
static bool is_side_effect(const struct walker *walker, struct costs rest, struct costs part)
{
    double rise = rise_in(walker, rest);

    return rise < SIDE_EFFECT_PART * rise_in(walker, part) &&
           rise * cost_before(walker, part) <
               SIDE_EFFECT_GROWTH * rise_in(walker, part) * cost_before(walker, rest);
}

/* `under` is the part of the suspect's cost that is also the caller's. */
static bool caller_is_cause(const struct walker *walker, struct subject caller,
                            struct subject suspect, struct costs under)
{
    const struct model *model = walker->residual->model;
    struct costs whole = residual_costs(walker->residual, suspect);
    struct costs all = residual_costs(walker->residual, caller);
    struct costs rest = costs_without(all, under);
    double growth = growth_of(walker, under);

    if (rise_in(walker, under) < MOST_OF_RISE * rise_in(walker, whole) ||
        family_score(walker->family, all) < LIKELY_SCORE)
        return false;
    if (caller.function != suspect.function) {
        if (model_is_edited(model, suspect.function) && !model_is_edited(model, caller.function))
            return false;
        if (is_confined(walker, whole, under))
            return true;
    }
    return has_risen_too(walker, rest, growth) && !is_side_effect(walker, rest, under) &&
           !has_flat_work(walker, caller, growth);
}

static bool can_be_blamed(const struct walker *walker, uint32_t function)
{
    return walker->residual->model->dataset->functions[function].kind == FUNCTION_NAMED &&
           !walker->is_settled[function];
}

static void mark_callees(const struct residual *residual, bool *is_callee)
{
    const struct calltree *tree = &residual->model->tree;

    for (uint32_t node = 1; node < tree->count; node++)
        if (residual->set[tree->nodes[node].parent])
            is_callee[tree->nodes[node].function] = true;
}

/* The part of the subject's work that stands out most: its own code or a function below it. */
static struct subject find_strongest_part(const struct walker *walker, struct subject subject)
{
    const struct residual *residual = walker->residual;
    size_t count = residual->model->tree.function_count;
    AUTO_FREE bool *is_callee = xcalloc(count, sizeof(*is_callee));
    double least_rise = PART_OF_RISE * rise_in(walker, residual_costs(residual, subject));
    struct subject best = subject;
    double best_score = CLEAR_SCORE;

    mark_callees(residual, is_callee);
    is_callee[subject.function] = true;
    for (uint32_t function = 0; function < count; function++) {
        if (!is_callee[function] || !can_be_blamed(walker, function))
            continue;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            struct costs costs = residual->slice[function][measure];
            double score = family_score(walker->family, costs);

            if (score > best_score && rise_in(walker, costs) >= least_rise &&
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

static struct subject step_down(const struct walker *walker, struct subject subject)
{
    if (subject.measure != MEASURE_INCLUSIVE)
        return subject;
    residual_slice(walker->residual, subject);

    struct subject part = find_strongest_part(walker, subject);
    struct costs all = residual_costs(walker->residual, subject);
    struct costs under = walker->residual->slice[part.function][part.measure];
    struct costs whole = residual_costs(walker->residual, part);

    if (is_same(part, subject) || caller_is_cause(walker, subject, part, under) ||
        family_score(walker->family, whole) < CLEAR_SCORE ||
        rise_in(walker, whole) <=
            family_threshold(walker->family, part, cost_before(walker, whole)))
        return subject;
    if (rise_in(walker, under) >= MOST_OF_RISE * rise_in(walker, all) ||
        has_flat_work(walker, subject, growth_of(walker, under)))
        return part;
    return subject;
}

static struct subject step_up(const struct walker *walker, struct subject subject)
{
    struct residual *residual = walker->residual;
    const struct calltree *tree = &residual->model->tree;

    if (subject.measure == MEASURE_TOTAL)
        return subject;
    residual_slice(residual, subject);
    for (uint32_t node = residual_main_node(residual, walker->family, subject.function); node;
         node = tree->nodes[node].parent) {
        struct subject caller = {tree->nodes[node].function, MEASURE_INCLUSIVE};

        if (!is_same(caller, subject) && can_be_blamed(walker, caller.function) &&
            caller_is_cause(walker, caller, subject,
                            residual->slice[caller.function][MEASURE_INCLUSIVE]))
            return caller;
    }
    if (model_has_total(residual->model) && residual->model->type->is_cpu &&
        caller_is_cause(walker, SERVICE, subject, residual_costs(residual, subject)))
        return SERVICE;
    return subject;
}

static struct subject walk(const struct walker *walker, struct subject subject,
                           struct subject (*step)(const struct walker *, struct subject))
{
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        struct subject next = step(walker, subject);

        if (is_same(next, subject))
            break;
        subject = next;
    }
    return subject;
}

/* 0 if no child rose. */
static uint32_t main_child(const struct walker *walker, uint32_t parent)
{
    const struct calltree *tree = &walker->residual->model->tree;
    uint32_t best = 0;
    double largest = 0;

    for (uint32_t node = parent + 1; node < tree->count; node++) {
        struct costs costs = {0};

        if (tree->nodes[node].parent != parent)
            continue;
        costs_add(&costs, walker->residual->subtrees[node]);
        if (rise_in(walker, costs) > largest) {
            best = node;
            largest = rise_in(walker, costs);
        }
    }
    return best;
}

static bool is_new_cost(const struct walker *walker, struct subject subject)
{
    struct costs costs = residual_costs(walker->residual, subject);

    return cost_before(walker, costs) < NEW_COST_PART * rise_in(walker, costs);
}

static bool can_be_source(const struct walker *walker, struct subject subject)
{
    return can_be_blamed(walker, subject.function) && is_new_cost(walker, subject) &&
           !model_is_library(walker->residual->model, subject.function) &&
           family_score(walker->family, residual_costs(walker->residual, subject)) >= LIKELY_SCORE;
}

/*
 * Where the base hardly waits or leaks, no flat work sets a cause apart from its callers, up to the
 * thread's first function. The cause is then the deepest function that the change edits, or else
 * the deepest of the service's own.
 */
static struct subject find_source(const struct walker *walker, struct subject subject)
{
    const struct model *model = walker->residual->model;
    struct subject source = subject;
    bool is_found = false;

    if (model->type->is_cpu || subject.measure == MEASURE_TOTAL)
        return subject;

    bool is_library = model_is_library(model, subject.function);
    uint32_t start = residual_main_node(walker->residual, walker->family, subject.function);
    uint32_t node = start;

    if (!is_library && !is_new_cost(walker, subject))
        return subject;
    for (uint32_t child;
         subject.measure == MEASURE_INCLUSIVE && (child = main_child(walker, node));)
        node = child;
    for (; node && (is_library || node >= start); node = model->tree.nodes[node].parent) {
        struct subject own = {model->tree.nodes[node].function, MEASURE_INCLUSIVE};

        if (can_be_source(walker, own) &&
            (!is_found ||
             (model_is_edited(model, own.function) && !model_is_edited(model, source.function)))) {
            source = own.function == subject.function ? subject : own;
            is_found = true;
        }
    }
    return source;
}

/* With few samples the walk can end on a mere caller of the function that the change edits. */
static struct subject prefer_edited_part(const struct walker *walker, struct subject subject)
{
    struct residual *residual = walker->residual;
    const struct model *model = residual->model;

    if (subject.measure != MEASURE_INCLUSIVE || model_is_edited(model, subject.function))
        return subject;

    double least_rise = HALF_OF_RISE * rise_in(walker, residual_costs(residual, subject));
    double best_score = LIKELY_SCORE;
    struct subject best = subject;
    AUTO_FREE bool *is_callee = xcalloc(model->tree.function_count, sizeof(*is_callee));

    residual_slice(residual, subject);
    mark_callees(residual, is_callee);
    for (uint32_t function = 0; function < model->tree.function_count; function++) {
        struct subject part = {function, MEASURE_INCLUSIVE};
        double score = family_score(walker->family, residual_costs(residual, part));

        if (score > best_score && can_be_blamed(walker, function) &&
            rise_in(walker, residual->slice[function][MEASURE_INCLUSIVE]) >= least_rise &&
            is_callee[function] && model_is_edited(model, function)) {
            best = model_tested_as(model, part);
            best_score = score;
        }
    }
    return best;
}

/*
 * Unedited code runs more, or on other data, because of the nearest edited function above it. A
 * library does so for whichever function of the repository's calls it.
 */
static struct subject prefer_responsible_caller(const struct walker *walker, struct subject subject)
{
    struct residual *residual = walker->residual;
    const struct model *model = residual->model;

    if (subject.measure == MEASURE_TOTAL || model_is_edited(model, subject.function))
        return subject;

    double rise = rise_in(walker, residual_costs(residual, subject));
    bool is_direct = true;

    residual_slice(residual, subject);
    for (uint32_t node = residual_main_node(residual, walker->family, subject.function); node;
         node = model->tree.nodes[node].parent) {
        struct subject caller = {model->tree.nodes[node].function, MEASURE_INCLUSIVE};
        struct costs all = residual_costs(residual, caller);
        bool answers =
            model_is_edited(model, caller.function) || (model_is_library(model, subject.function) &&
                                                        !model_is_library(model, caller.function));

        /* An edit of the main loop says nothing of code far beneath it. */
        if (!is_direct &&
            cost_before(walker, all) > MOST_OF_SERVICE * model->noise.service.side[SIDE_BASELINE])
            break;
        is_direct &=
            caller.function == subject.function || model_is_library(model, caller.function);
        if (answers && can_be_blamed(walker, caller.function) &&
            rise_in(walker, residual->slice[caller.function][MEASURE_INCLUSIVE]) >=
                MOST_OF_RISE * rise &&
            rise_in(walker, all) >= HALF_OF_RISE * rise &&
            family_score(walker->family, all) >= CLEAR_SCORE)
            return caller;
    }
    return subject;
}

struct subject attribution_find(const struct test_family *family, struct residual *residual,
                                struct subject lead, const bool *is_settled)
{
    struct walker walker = {family, residual, is_settled};
    struct subject cause = walk(&walker, walk(&walker, lead, step_down), step_up);

    return find_source(&walker,
                       prefer_responsible_caller(&walker, prefer_edited_part(&walker, cause)));
}
