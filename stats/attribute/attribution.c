#include "stats/attribute/attribution.h"

#include <math.h>
#include <string.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

enum { MOST_STEPS = 12 };

struct walk_state {
    const struct test_family *family;
    struct residual *residual;
    const bool *is_settled;
};

static double rise_of(const struct walk_state *walk_state, struct costs costs)
{
    struct shift shift = family_shift(walk_state->family, costs);

    return shift.to - shift.from;
}

/* Relative, and at most a doubling, so that new work has a finite one. */
static double growth_of(const struct walk_state *walk_state, struct costs costs)
{
    struct shift shift = family_shift(walk_state->family, costs);

    return shift.from > 0 ? fmin(shift.to / shift.from - 1, 1) : shift.to > 0;
}

static double cost_before(const struct walk_state *walk_state, struct costs costs)
{
    return family_shift(walk_state->family, costs).from;
}

/* Whether the work has clearly not grown as much as that. */
static bool is_flat(const struct walk_state *walk_state, struct costs costs, double growth)
{
    double before = cost_before(walk_state, costs);
    double error = sqrt(noise_expected(&walk_state->residual->model->noise, costs, 1));

    return before > 0 && growth_of(walk_state, costs) < FLAT_GROWTH * growth &&
           growth * before - rise_of(walk_state, costs) >= FLAT_SCORE * error;
}

static bool is_shared(const struct walk_state *walk_state, struct costs whole, struct costs under)
{
    double elsewhere = cost_before(walk_state, costs_without(whole, under));

    return elsewhere > 0 && elsewhere >= SHARED_PART * cost_before(walk_state, whole);
}

/* Whether the function's other calls would have risen too, had it become slower itself. */
static bool is_confined(const struct walk_state *walk_state, struct costs whole, struct costs under)
{
    return is_shared(walk_state, whole, under) &&
           is_flat(walk_state, costs_without(whole, under), growth_of(walk_state, under));
}

/*
 * A short run cannot prove the other calls flat. It is enough that they look more flat than risen,
 * if the caller as a whole stands out about as much as the function.
 */
static bool seems_confined(const struct walk_state *walk_state, struct costs whole,
                           struct costs under, struct costs caller)
{
    return is_shared(walk_state, whole, under) &&
           growth_of(walk_state, costs_without(whole, under)) < growth_of(walk_state, under) / 2 &&
           rise_of(walk_state, under) >= HALF_OF_RISE * rise_of(walk_state, whole) &&
           family_score(walk_state->family, caller) >
               family_score(walk_state->family, whole) - EQUAL_SCORE;
}

/* Whether much of the caller's work stayed as it was, so that its callees are separate causes. */
static bool has_flat_work(const struct walk_state *walk_state, struct subject caller, double growth)
{
    const struct residual *residual = walk_state->residual;
    const struct calltree *tree = &residual->model->tree;
    AUTO_FREE struct node_costs *subtrees = xcalloc(tree->count, sizeof(*subtrees));
    AUTO_FREE struct costs *branches = xcalloc(tree->function_count, sizeof(*branches));
    double whole = cost_before(walk_state, residual_costs(residual, caller)), flat = 0;

    memcpy(subtrees, residual->own, tree->count * sizeof(*subtrees));
    calltree_accumulate(tree, subtrees);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        if (tree->nodes[frame.parent].function == caller.function &&
            frame.function != caller.function)
            costs_add(&branches[frame.function], subtrees[node]);
    }
    for (size_t function = 0; function < tree->function_count; function++)
        if (is_flat(walk_state, branches[function], growth))
            flat += cost_before(walk_state, branches[function]);
    if (flat >= FLAT_IN_CALLEES * whole)
        return true;
    if (caller.function == NO_FUNCTION)
        return false;

    struct costs self = residual->by_function[caller.function][MEASURE_SELF].mean;

    return is_flat(walk_state, self, growth) &&
           flat + cost_before(walk_state, self) >= FLAT_IN_ALL * whole;
}

/* Beyond what unequal load explains. */
static bool has_risen_too(const struct walk_state *walk_state, struct costs rest, double growth)
{
    double by_load = model_load_allowance(walk_state->residual->model, SERVICE);

    if (by_load * (double)walk_state->family->direction > 0)
        rest.side[SIDE_BASELINE] *= exp(by_load);

    double score = family_score(walk_state->family, rest), own = growth_of(walk_state, rest);

    return (score >= CLEAR_SCORE && own >= FLAT_GROWTH * growth) ||
           (score >= LIKELY_SCORE && own >= growth / 2);
}

/* A part that gets several times dearer leaves the caches cold for the work around it. */
static bool is_side_effect(const struct walk_state *walk_state, struct costs rest,
                           struct costs part)
{
    double rise = rise_of(walk_state, rest);

    return rise < SIDE_EFFECT_PART * rise_of(walk_state, part) &&
           rise * cost_before(walk_state, part) <
               SIDE_EFFECT_GROWTH * rise_of(walk_state, part) * cost_before(walk_state, rest);
}

/* A library, or code that only now runs without being edited, seldom is the cause. */
static bool is_used_more(const struct walk_state *walk_state, struct subject caller,
                         struct subject suspect, struct costs rest)
{
    const struct model *model = walk_state->residual->model;
    bool is_library = model_is_library(model, suspect.function);

    if (model_is_edited(model, caller.function))
        return is_library ||
               cost_before(walk_state, residual_costs(walk_state->residual, suspect)) == 0;
    return is_library && suspect.measure == MEASURE_INCLUSIVE &&
           !model_is_library(model, caller.function) &&
           cost_before(walk_state, rest) <=
               NEAR_CALLER_FACTOR *
                   cost_before(walk_state, residual_costs(walk_state->residual, suspect));
}

/* `under` is the part of the suspect's cost that is also the caller's. */
static bool caller_is_cause(const struct walk_state *walk_state, struct subject caller,
                            struct subject suspect, struct costs under)
{
    const struct model *model = walk_state->residual->model;
    struct costs whole = residual_costs(walk_state->residual, suspect);
    struct costs all = residual_costs(walk_state->residual, caller);
    struct costs rest = costs_without(all, under);
    double growth = growth_of(walk_state, under);
    bool seems_cause =
        caller.function != suspect.function && seems_confined(walk_state, whole, under, all);

    if ((!seems_cause && rise_of(walk_state, under) < MOST_OF_RISE * rise_of(walk_state, whole)) ||
        family_score(walk_state->family, all) < LIKELY_SCORE)
        return false;
    if (caller.function != suspect.function) {
        bool is_edited = model_is_edited(model, suspect.function);

        if (is_edited && !model_is_edited(model, caller.function))
            return false;
        if (seems_cause || is_confined(walk_state, whole, under))
            return true;
        if (!is_edited && caller.function != NO_FUNCTION &&
            is_used_more(walk_state, caller, suspect, rest))
            return true;
    }
    return has_risen_too(walk_state, rest, growth) && !is_side_effect(walk_state, rest, under) &&
           !has_flat_work(walk_state, caller, growth);
}

static bool can_be_blamed(const struct walk_state *walk_state, uint32_t function)
{
    return walk_state->residual->model->dataset->functions[function].kind == FUNCTION_NAMED &&
           !walk_state->is_settled[function];
}

void attribution_mark_callees(const struct residual *residual, bool *is_callee)
{
    const struct calltree *tree = &residual->model->tree;

    for (uint32_t node = 1; node < tree->count; node++)
        if (residual->set[tree->nodes[node].parent])
            is_callee[tree->nodes[node].function] = true;
}

/* The part of the subject's work that stands out most: its own code or a function below it. */
static struct subject find_strongest_part(const struct walk_state *walk_state,
                                          struct subject subject)
{
    const struct residual *residual = walk_state->residual;
    size_t count = residual->model->tree.function_count;
    AUTO_FREE bool *is_callee = xcalloc(count, sizeof(*is_callee));
    double least_rise = PART_OF_RISE * rise_of(walk_state, residual_costs(residual, subject));
    struct subject best = subject;
    double best_score = CLEAR_SCORE;

    attribution_mark_callees(residual, is_callee);
    is_callee[subject.function] = true;
    for (uint32_t function = 0; function < count; function++) {
        if (!is_callee[function] || !can_be_blamed(walk_state, function))
            continue;
        for (enum cost_measure measure = 0; measure < FUNCTION_MEASURES; measure++) {
            struct costs costs = residual->slice[function][measure];
            double score = family_score(walk_state->family, costs);

            if (score > best_score && rise_of(walk_state, costs) >= least_rise &&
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

static struct subject step_down(const struct walk_state *walk_state, struct subject subject)
{
    if (subject.measure != MEASURE_INCLUSIVE)
        return subject;
    residual_slice(walk_state->residual, subject);

    struct subject part = find_strongest_part(walk_state, subject);
    struct costs all = residual_costs(walk_state->residual, subject);
    struct costs under = walk_state->residual->slice[part.function][part.measure];
    struct costs whole = residual_costs(walk_state->residual, part);

    if (is_same(part, subject) || caller_is_cause(walk_state, subject, part, under) ||
        family_score(walk_state->family, whole) < CLEAR_SCORE ||
        rise_of(walk_state, whole) <=
            family_threshold(walk_state->family, part, cost_before(walk_state, whole)))
        return subject;
    if (rise_of(walk_state, under) >= MOST_OF_RISE * rise_of(walk_state, all) ||
        has_flat_work(walk_state, subject, growth_of(walk_state, under)))
        return part;
    return subject;
}

uint32_t attribution_main_node(const struct test_family *family, const struct residual *residual,
                               uint32_t function)
{
    const struct calltree *tree = &residual->model->tree;
    uint32_t best = 0;
    double largest = -INFINITY;

    for (uint32_t node = 1; node < tree->count; node++) {
        if (tree->nodes[node].function != function || !tree->is_outermost[node])
            continue;

        struct costs costs = {0};

        costs_add(&costs, residual->subtrees[node]);

        struct shift shift = family_shift(family, costs);

        if (shift.to - shift.from > largest) {
            best = node;
            largest = shift.to - shift.from;
        }
    }
    return best;
}

static struct subject step_up(const struct walk_state *walk_state, struct subject subject)
{
    struct residual *residual = walk_state->residual;
    const struct calltree *tree = &residual->model->tree;

    if (subject.measure == MEASURE_TOTAL)
        return subject;
    residual_slice(residual, subject);
    for (uint32_t node = attribution_main_node(walk_state->family, residual, subject.function);
         node; node = tree->nodes[node].parent) {
        struct subject caller = {tree->nodes[node].function, MEASURE_INCLUSIVE};

        if (!is_same(caller, subject) && can_be_blamed(walk_state, caller.function) &&
            caller_is_cause(walk_state, caller, subject,
                            residual->slice[caller.function][MEASURE_INCLUSIVE]))
            return caller;
    }
    if (model_has_total(residual->model) && residual->model->type->is_cpu &&
        caller_is_cause(walk_state, SERVICE, subject, residual_costs(residual, subject)))
        return SERVICE;
    return subject;
}

static struct subject walk(const struct walk_state *walk_state, struct subject subject,
                           struct subject (*step)(const struct walk_state *, struct subject))
{
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        struct subject next = step(walk_state, subject);

        if (is_same(next, subject))
            break;
        subject = next;
    }
    return subject;
}

/* 0 if no child rose. */
static uint32_t main_child(const struct walk_state *walk_state, uint32_t parent)
{
    const struct calltree *tree = &walk_state->residual->model->tree;
    uint32_t best = 0;
    double largest = 0;

    for (uint32_t node = parent + 1; node < tree->count; node++) {
        struct costs costs = {0};

        if (tree->nodes[node].parent != parent)
            continue;
        costs_add(&costs, walk_state->residual->subtrees[node]);
        if (rise_of(walk_state, costs) > largest) {
            best = node;
            largest = rise_of(walk_state, costs);
        }
    }
    return best;
}

static bool is_new_cost(const struct walk_state *walk_state, struct subject subject)
{
    struct costs costs = residual_costs(walk_state->residual, subject);

    return cost_before(walk_state, costs) < NEW_COST_PART * rise_of(walk_state, costs);
}

static bool can_be_source(const struct walk_state *walk_state, struct subject subject)
{
    return can_be_blamed(walk_state, subject.function) && is_new_cost(walk_state, subject) &&
           !model_is_library(walk_state->residual->model, subject.function) &&
           family_score(walk_state->family, residual_costs(walk_state->residual, subject)) >=
               LIKELY_SCORE;
}

/*
 * Where the base hardly waits or leaks, no flat work sets a cause apart from its callers, up to the
 * thread's first function. The cause is then the deepest function that the change edits, or else
 * the deepest of the service's own.
 */
static struct subject find_source(const struct walk_state *walk_state, struct subject subject)
{
    const struct model *model = walk_state->residual->model;
    struct subject source = subject;
    bool is_found = false;

    if (model->type->is_cpu || subject.measure == MEASURE_TOTAL)
        return subject;

    bool is_library = model_is_library(model, subject.function);
    uint32_t start =
        attribution_main_node(walk_state->family, walk_state->residual, subject.function);
    uint32_t node = start;

    if (!is_library && !is_new_cost(walk_state, subject))
        return subject;
    for (uint32_t child;
         subject.measure == MEASURE_INCLUSIVE && (child = main_child(walk_state, node));)
        node = child;
    for (; node && (is_library || node >= start); node = model->tree.nodes[node].parent) {
        struct subject own = {model->tree.nodes[node].function, MEASURE_INCLUSIVE};

        if (can_be_source(walk_state, own) &&
            (!is_found ||
             (model_is_edited(model, own.function) && !model_is_edited(model, source.function)))) {
            source = own.function == subject.function ? subject : own;
            is_found = true;
        }
    }
    return source;
}

/* With few samples the walk can end on a mere caller of the function that the change edits. */
static struct subject prefer_edited_part(const struct walk_state *walk_state,
                                         struct subject subject)
{
    struct residual *residual = walk_state->residual;
    const struct model *model = residual->model;

    if (subject.measure != MEASURE_INCLUSIVE || model_is_edited(model, subject.function))
        return subject;

    double least_rise = HALF_OF_RISE * rise_of(walk_state, residual_costs(residual, subject));
    double best_score = LIKELY_SCORE;
    struct subject best = subject;
    AUTO_FREE bool *is_callee = xcalloc(model->tree.function_count, sizeof(*is_callee));

    residual_slice(residual, subject);
    attribution_mark_callees(residual, is_callee);
    for (uint32_t function = 0; function < model->tree.function_count; function++) {
        struct subject part = {function, MEASURE_INCLUSIVE};
        double score = family_score(walk_state->family, residual_costs(residual, part));

        if (score > best_score && can_be_blamed(walk_state, function) &&
            rise_of(walk_state, residual->slice[function][MEASURE_INCLUSIVE]) >= least_rise &&
            is_callee[function] && model_is_edited(model, function)) {
            best = family_tested_as(model, part);
            best_score = score;
        }
    }
    return best;
}

struct subject attribution_find(const struct test_family *family, struct residual *residual,
                                struct subject lead, const bool *is_settled)
{
    struct walk_state walk_state = {family, residual, is_settled};
    struct subject cause = walk(&walk_state, walk(&walk_state, lead, step_down), step_up);

    return find_source(&walk_state, prefer_edited_part(&walk_state, cause));
}
