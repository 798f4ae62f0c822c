#include "stats/attribute/cost_shift.h"

#include <math.h>

#include "profile/identity/origin.h"
#include "stats/attribute/attribution.h"
#include "util/alloc.h"

/* The p-values at which a fall is believed, and a rise of the whole group is certain. */
static const double NOMINAL = 0.025, CERTAIN = 0.001;
static const double ANY_CUT = 0.002;
static const double TRACE = 0.05;
/* The parts of a rise that a fall elsewhere must offset to explain it, or to cast doubt on it. */
static const double EXPLAINING_PART = 0.5, DOUBTFUL_PART = 0.2;
/* Inlining lays loops out anew, which can cost this much of them, and at most of the service. */
static const double LAYOUT_PART = 0.2, LAYOUT_SHARE = 0.005;

/* The subject's stacks, and the functions around them. */
struct surroundings {
    const struct model *model;
    struct subject subject;
    bool *own;           /* a set of stacks */
    bool *is_caller;     /* direct */
    bool *is_callee;     /* direct */
    bool *is_new_callee; /* direct, and called from here over twice as much as before */
    bool *is_ancestor;   /* any caller */
    uint32_t client;     /* of a library function: the service's own, under which it rose most */
};

static void surroundings_fill(struct surroundings *around, const struct test_family *family,
                              struct residual *residual)
{
    const struct calltree *tree = &residual->model->tree;
    uint32_t function = around->subject.function;

    residual_slice(residual, (struct subject){function, MEASURE_INCLUSIVE});
    calltree_select(tree, around->subject, around->own);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];
        uint32_t caller = tree->nodes[frame.parent].function;

        if (frame.function == function && caller != NO_FUNCTION)
            around->is_caller[caller] = true;
        if (caller == function && around->subject.measure == MEASURE_INCLUSIVE)
            around->is_callee[frame.function] = true;
    }
    for (size_t other = 0; other < tree->function_count; other++) {
        struct shift shift = family_shift(family, residual->slice[other][MEASURE_INCLUSIVE]);

        around->is_ancestor[other] = shift.from > 0 || shift.to > 0;
        around->is_new_callee[other] = around->is_callee[other] && shift.to > 2 * shift.from;
    }
}

/* Where the cost is when the function's callees were inlined into it, or are no longer. */
static void select_callees(const struct surroundings *around, bool *set)
{
    calltree_select(&around->model->tree,
                    (struct subject){around->subject.function, MEASURE_INCLUSIVE}, set);
}

/* Where the cost is when the function is inlined: in its callers, and in their calls of its
 * callees. */
static void select_callers(const struct surroundings *around, bool *set)
{
    const struct calltree *tree = &around->model->tree;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = set[frame.parent] || (frame.parent && around->is_callee[frame.function] &&
                                          around->is_caller[tree->nodes[frame.parent].function]);
    }
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] |= around->is_caller[tree->nodes[node].function];
}

/* Where the cost is when the calls that rose were made from somewhere else. */
static void select_other_calls(const struct surroundings *around, bool *set)
{
    const struct calltree *tree = &around->model->tree;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] =
            set[tree->nodes[node].parent] || around->is_new_callee[tree->nodes[node].function];
}

/* The client's own code, and all the library code that works for it. */
static void select_client(const struct surroundings *around, bool *set)
{
    const struct calltree *tree = &around->model->tree;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = frame.function == around->client ||
                    (set[frame.parent] && model_is_library(around->model, frame.function));
    }
}

/* Stacks that lost their root, and what a store lumped together beneath one of the callers. */
static void select_cut(const struct surroundings *around, bool *set)
{
    const struct model *model = around->model;
    const struct calltree *tree = &model->tree;
    bool is_any_cut = costs_larger(model->cut) >= ANY_CUT;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = set[frame.parent] ||
                    (is_any_cut && model->dataset->functions[frame.function].kind == FUNCTION_CUT &&
                     (!frame.parent || around->is_ancestor[tree->nodes[frame.parent].function]));
    }
}

static const struct origin {
    void (*select)(const struct surroundings *around, bool *set);
    enum finding_kind kind;
    const char *reason;
    bool hides_new_code; /* a function that seems new could have been cut out of it unnoticed */
} origins[] = {
    {select_callees, FINDING_MOVED, "its callees' cost fell by as much"},
    {select_callers, FINDING_MOVED, "its caller's own cost fell by as much", true},
    {select_other_calls, FINDING_MOVED, "it makes calls that were made from elsewhere"},
    {select_cut, FINDING_SUSPECT, "the baseline's cut stacks could hold this cost"},
};

static double p_of_rise(const struct test_family *family, const struct moments *moments,
                        double beyond)
{
    struct shift shift = family_shift(family, moments->mean);

    return uncertainty_p(family_uncertainty(family, moments), shift.to - shift.from - beyond);
}

static bool try_origin(const struct test_family *family, const struct residual *residual,
                       const struct surroundings *around, const struct origin *origin,
                       struct finding *finding)
{
    uint32_t count = residual->model->tree.count;
    AUTO_FREE bool *set = xcalloc(count, sizeof(*set));
    struct shift own = family_shift(family, residual_costs(residual, around->subject));

    origin->select(around, set);
    for (uint32_t node = 0; node < count; node++)
        set[node] &= !around->own[node];

    struct moments source = residual_measure(residual, set);
    struct shift lost = family_shift(family, source.mean);

    for (uint32_t node = 0; node < count; node++)
        set[node] |= around->own[node];

    struct moments group = residual_measure(residual, set);
    double offset = (lost.from - lost.to) / (own.to - own.from);
    double p_of_fall = 1 - p_of_rise(family, &source, 0);
    double margin = family_threshold(family, around->subject, own.from) / 2;
    double layout = fmin(LAYOUT_PART * family_shift(family, group.mean).from,
                         LAYOUT_SHARE * residual->model->noise.service.side[SIDE_BASELINE]);

    if (offset >= EXPLAINING_PART && p_of_fall < NOMINAL &&
        p_of_rise(family, &group, margin) > CERTAIN) {
        finding->kind = origin->kind;
        finding->reason = origin->reason;
        return true;
    }
    if (offset >= DOUBTFUL_PART && p_of_fall < CERTAIN &&
        p_of_rise(family, &group, fmax(margin, layout)) > CERTAIN) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "part of this cost only moved here, and the rest is not certain";
        finding->wants_confirming = true;
        return true;
    }
    if (origin->hides_new_code && own.from < TRACE * own.to && lost.from >= own.to / 2 &&
        p_of_rise(family, &group, 0) > NOMINAL) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "it is new, but may have been split off its caller";
        finding->wants_confirming = true;
        return true;
    }
    return false;
}

/* How often threads are parked, woken and preempted follows the load and the neighbours. */
static bool is_scheduling(const struct test_family *family, struct residual *residual,
                          struct subject subject)
{
    const struct model *model = residual->model;

    residual_slice(residual, subject);
    for (uint32_t node = attribution_main_node(family, residual, subject.function); node;
         node = model->tree.nodes[node].parent)
        if (function_is_scheduler(&model->dataset->functions[model->tree.nodes[node].function]))
            return true;
    return false;
}

/*
 * A starved profiler can shift time between a framework's parts. The total is measured apart from
 * the samples, so it tells.
 */
static bool is_denied_by_total(const struct model *model, const struct finding *finding)
{
    if (!model->totals.is_paired || !model->type->is_cpu || finding->facts.edit == EDIT_FUNCTION ||
        !model_is_library(model, finding->subject.function))
        return false;

    struct moments moments = model_total(model, NULL);
    struct estimate total = estimate_total(model, &moments);

    return estimate_rise(finding->estimate) > 0 &&
           total.rise_high < DOUBTFUL_PART * estimate_rise(finding->estimate);
}

bool alibi_find(const struct test_family *family, struct residual *residual,
                struct finding *finding)
{
    const struct model *model = residual->model;
    size_t count = model->tree.function_count;
    AUTO_FREE bool *own = xcalloc(model->tree.count, sizeof(*own));
    AUTO_FREE bool *marks = xcalloc(4 * count, sizeof(*marks));
    struct surroundings around = {model,
                                  finding->subject,
                                  own,
                                  marks,
                                  marks + count,
                                  marks + 2 * count,
                                  marks + 3 * count,
                                  NO_FUNCTION};

    if (model_names_differ(model)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "the baseline's unnamed frames could hold this cost";
        return true;
    }
    if (!model->totals.is_paired && is_scheduling(family, residual, finding->subject)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "the scheduler's work depends on the load and the machine";
        return true;
    }
    surroundings_fill(&around, family, residual);
    for (size_t i = 0; i < ARRAY_LEN(origins); i++)
        if (try_origin(family, residual, &around, &origins[i], finding))
            return true;
    if (!is_denied_by_total(model, finding))
        return false;
    finding->kind = FINDING_SUSPECT;
    finding->reason = "it is a library's, and the service as a whole did not get dearer";
    return true;
}

bool alibi_is_reshuffle(const struct test_family *family, struct residual *residual,
                        struct subject subject)
{
    static const struct origin client = {.select = select_client, .kind = FINDING_MOVED};
    const struct model *model = residual->model;

    /* Where only shares are known, any rise makes the rest fall. */
    if (!model->totals.is_paired || model_is_edited(model, subject.function) ||
        !model_is_library(model, subject.function))
        return false;
    residual_slice(residual, subject);

    uint32_t node = attribution_main_node(family, residual, subject.function);

    while (node && model_is_library(model, model->tree.nodes[node].function))
        node = model->tree.nodes[node].parent;
    if (!node)
        return false;

    AUTO_FREE bool *own = xcalloc(model->tree.count, sizeof(*own));
    struct surroundings around = {
        .model = model, .subject = subject, .own = own, .client = model->tree.nodes[node].function};
    struct finding finding = {.subject = subject};

    calltree_select(&model->tree, subject, own);
    return try_origin(family, residual, &around, &client, &finding) &&
           finding.kind == FINDING_MOVED;
}
