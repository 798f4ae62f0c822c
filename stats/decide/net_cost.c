#include "stats/decide/net_cost.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "util/alloc.h"

static bool *new_set(const struct rise *rise)
{
    return xcalloc(rise->model->tree.count, sizeof(bool));
}

static bool *new_marks(const struct rise *rise)
{
    return xcalloc(rise->model->tree.function_count, sizeof(bool));
}

/* Adds the stacks that pass through a marked function. */
static void select_beneath(const struct calltree *tree, const bool *is_marked, bool *set)
{
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] = set[tree->nodes[node].parent] || is_marked[tree->nodes[node].function];
}

/* Those whose cost is part of the subject's. */
static void mark_callees(const struct calltree *tree, struct subject subject, bool *is_callee)
{
    for (uint32_t node = 1; node < tree->count; node++)
        if (subject.measure == MEASURE_INCLUSIVE &&
            tree->nodes[tree->nodes[node].parent].function == subject.function)
            is_callee[tree->nodes[node].function] = true;
}

/* The costs of the neighbours alone, and together with the subject. */
struct net {
    struct moments neighbours, sum;
};

static struct net measure_net(const struct rise *rise, bool *neighbours)
{
    const struct calltree *tree = &rise->model->tree;
    AUTO_FREE bool *own = new_set(rise);
    struct net net;

    calltree_select(tree, rise->subject, own);
    for (uint32_t node = 0; node < tree->count; node++)
        neighbours[node] &= !own[node];
    net.neighbours = residual_measure(rise->residual, neighbours);
    for (uint32_t node = 0; node < tree->count; node++)
        own[node] |= neighbours[node];
    net.sum = residual_measure(rise->residual, own);
    return net;
}

static enum support test_net(const struct rise *rise, const struct net *net)
{
    const struct test_family *family = rise->family;
    struct shift lost = family_shift(family, net->neighbours.mean);
    double offset = (lost.from - lost.to) / rise_size(rise);
    double p_of_fall = 1 - test_rise_beyond(family, &net->neighbours, 0);
    double threshold = family_threshold(family, rise->subject, rise->shift.from);
    double margin = fmax(threshold, EQUIVALENCE_PART * rise_size(rise));
    double layout = fmin(NEGLIGIBLE_PART * family_shift(family, net->sum.mean).from,
                         INLINING_LAYOUT_SHARE * rise->model->noise.service.side[SIDE_BASELINE]);
    double p_of_net_rise = test_rise_beyond(family, &net->sum, fmax(threshold / 2, layout));

    if (offset < NEGLIGIBLE_PART || p_of_fall > NOMINAL_P || p_of_net_rise <= CERTAIN_P)
        return UNSUPPORTED;
    if (p_of_net_rise > NOMINAL_P && 1 - test_rise_beyond(family, &net->sum, margin) <= NOMINAL_P)
        return PROVEN;
    return offset >= EQUIVALENCE_PART || p_of_fall <= CERTAIN_P ? PLAUSIBLE : UNSUPPORTED;
}

static enum support test_neighbours(const struct rise *rise, bool *neighbours)
{
    struct net net = measure_net(rise, neighbours);

    return test_net(rise, &net);
}

static enum support test_beneath(const struct rise *rise, const bool *is_marked)
{
    AUTO_FREE bool *set = new_set(rise);

    select_beneath(&rise->model->tree, is_marked, set);
    return test_neighbours(rise, set);
}

static bool is_new(const struct rise *rise)
{
    return rise->shift.from < ABSENT_PART * rise->shift.to;
}

enum support net_of_callees(const struct rise *rise)
{
    AUTO_FREE bool *is_subject = new_marks(rise);

    is_subject[rise->subject.function] = true;
    return rise->subject.measure == MEASURE_SELF ? test_beneath(rise, is_subject) : UNSUPPORTED;
}

enum support net_of_callers_code(const struct rise *rise)
{
    const struct calltree *tree = &rise->model->tree;
    AUTO_FREE bool *is_caller = new_marks(rise);
    AUTO_FREE bool *is_callee = new_marks(rise);
    AUTO_FREE bool *set = new_set(rise);

    mark_callees(tree, rise->subject, is_callee);
    for (uint32_t node = 1; node < tree->count; node++)
        if (tree->nodes[node].function == rise->subject.function && tree->nodes[node].parent)
            is_caller[tree->nodes[tree->nodes[node].parent].function] = true;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = set[frame.parent] || (frame.parent && is_callee[frame.function] &&
                                          is_caller[tree->nodes[frame.parent].function]);
    }
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] |= is_caller[tree->nodes[node].function];

    struct net net = measure_net(rise, set);
    enum support support = test_net(rise, &net);

    /* A large caller can lose a small function's worth of code within its noise. */
    if (support == UNSUPPORTED && is_new(rise) &&
        family_shift(rise->family, net.neighbours.mean).from >= rise->shift.to / 2 &&
        test_rise_beyond(rise->family, &net.sum, 0) > NOMINAL_P)
        return PLAUSIBLE;
    return support;
}

/* Adds the own code of the functions that make far fewer of the marked calls now. */
static void select_former_callers(const struct rise *rise, const bool *is_marked, bool *set)
{
    const struct calltree *tree = &rise->model->tree;
    AUTO_FREE struct costs *calls = xcalloc(tree->function_count, sizeof(*calls));

    residual_slice(rise->residual, SERVICE);
    for (uint32_t node = 1; node < tree->count; node++)
        if (is_marked[tree->nodes[node].function] && tree->nodes[node].parent)
            costs_add(&calls[tree->nodes[tree->nodes[node].parent].function],
                      rise->residual->subtrees[node]);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct shift shift = family_shift(rise->family, calls[tree->nodes[node].function]);

        set[node] |=
            shift.from > 2 * shift.to && shift.from - shift.to >= NEGLIGIBLE_PART * rise_size(rise);
    }
}

enum support net_of_other_calls(const struct rise *rise)
{
    AUTO_FREE bool *is_called_more = new_marks(rise);
    struct subject whole = {rise->subject.function, MEASURE_INCLUSIVE};

    mark_callees(&rise->model->tree, whole, is_called_more);
    residual_slice(rise->residual, whole);
    for (size_t function = 0; function < rise->model->tree.function_count; function++) {
        struct shift shift =
            family_shift(rise->family, rise->residual->slice[function][MEASURE_INCLUSIVE]);

        is_called_more[function] &= shift.to > 2 * shift.from;
    }

    AUTO_FREE bool *set = new_set(rise);

    select_beneath(&rise->model->tree, is_called_more, set);

    /* The calls alone come first, since the noise of a large caller's code can hide their fall. */
    enum support of_calls = test_neighbours(rise, set);

    select_former_callers(rise, is_called_more, set);

    enum support with_callers = test_neighbours(rise, set);

    return MAX_OF(of_calls, with_callers);
}

static struct costs whole_cost(const struct rise *rise, uint32_t function)
{
    return rise->model->by_function[function][MEASURE_INCLUSIVE].mean;
}

static bool is_lasting(const struct rise *rise, uint32_t function)
{
    struct costs costs = whole_cost(rise, function);

    return fmin(costs.side[SIDE_BASELINE], costs.side[SIDE_CANDIDATE]) >=
           ABSENT_PART * costs_larger(costs);
}

/* A wrapper that does little but call the subject has nothing to trade. Needs the slice. */
static bool is_lasting_with_other_work(const struct rise *rise, uint32_t function)
{
    struct costs whole = whole_cost(rise, function);
    struct costs other = costs_without(whole, rise->residual->slice[function][MEASURE_INCLUSIVE]);

    return is_lasting(rise, function) &&
           costs_larger(other) >= NEGLIGIBLE_PART * costs_larger(whole);
}

static bool is_lasting_and_edited(const struct rise *rise, uint32_t function)
{
    return is_lasting(rise, function) && model_is_edited(rise->model, function);
}

/* Marks the nearest such callers under which a notable part of the rise lies. */
static void mark_callers(const struct rise *rise, bool (*is_such)(const struct rise *, uint32_t),
                         bool *is_marked)
{
    const struct calltree *tree = &rise->model->tree;
    AUTO_FREE struct costs *under = xcalloc(tree->function_count, sizeof(*under));

    residual_slice(rise->residual, rise->subject);
    for (uint32_t node = 1; node < tree->count; node++) {
        if (tree->nodes[node].function != rise->subject.function || !tree->is_outermost[node])
            continue;

        uint32_t caller = tree->nodes[node].parent;

        while (caller && !is_such(rise, tree->nodes[caller].function))
            caller = tree->nodes[caller].parent;
        if (caller)
            costs_add(&under[tree->nodes[caller].function], rise->residual->subtrees[node]);
    }
    for (size_t function = 0; function < tree->function_count; function++) {
        struct shift shift = family_shift(rise->family, under[function]);

        is_marked[function] = shift.to - shift.from >= ABSENT_PART * rise_size(rise);
    }
}

/* The work beneath it is unrelated, unless a speed-up has taken most of it away. */
static bool is_dispatcher(const struct rise *rise, uint32_t function)
{
    struct shift whole = family_shift(rise->family, whole_cost(rise, function));
    double most = MOST_OF_SERVICE * rise->model->noise.service.side[SIDE_BASELINE];

    return whole.from > most && whole.to > MOST_OF_SERVICE * whole.from;
}

/* A dispatcher trades one part of its work for another only where the change edits it. */
enum support net_of_lasting_callers(const struct rise *rise)
{
    const struct model *model = rise->model;
    AUTO_FREE bool *is_caller = new_marks(rise);

    mark_callers(rise, is_lasting_with_other_work, is_caller);
    for (uint32_t function = 0; function < model->tree.function_count; function++)
        if (is_caller[function] && is_dispatcher(rise, function))
            is_caller[function] =
                model->input->has_edits ? model_is_edited(model, function) : is_new(rise);
    return test_beneath(rise, is_caller);
}

/* A sibling that lost far more than the subject gained has just become faster. */
enum support net_of_edited_siblings(const struct rise *rise)
{
    const struct calltree *tree = &rise->model->tree;

    if (!model_is_edited(rise->model, rise->subject.function))
        return UNSUPPORTED;

    AUTO_FREE bool *is_caller = new_marks(rise);
    AUTO_FREE bool *set = new_set(rise);

    mark_callers(rise, is_lasting_with_other_work, is_caller);
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] =
            set[frame.parent] || (frame.parent && is_caller[tree->nodes[frame.parent].function] &&
                                  model_is_edited(rise->model, frame.function));
    }

    struct net net = measure_net(rise, set);
    struct shift lost = family_shift(rise->family, net.neighbours.mean);

    return lost.from - lost.to <= MOST_NEIGHBOUR_LOSS * rise_size(rise) ? test_net(rise, &net)
                                                                        : UNSUPPORTED;
}

enum support net_of_edited_callers(const struct rise *rise)
{
    if (!rise->model->input->has_edits || model_is_edited(rise->model, rise->subject.function))
        return UNSUPPORTED;

    AUTO_FREE bool *is_caller = new_marks(rise);

    mark_callers(rise, is_lasting_and_edited, is_caller);
    for (uint32_t function = 0; function < rise->model->tree.function_count; function++)
        is_caller[function] &= !is_dispatcher(rise, function);
    return test_beneath(rise, is_caller);
}

enum support net_of_cut_stacks(const struct rise *rise)
{
    const struct model *model = rise->model;
    const struct calltree *tree = &model->tree;

    if (costs_larger(model->cut) == 0)
        return UNSUPPORTED;

    AUTO_FREE bool *set = new_set(rise);

    residual_slice(rise->residual, (struct subject){rise->subject.function, MEASURE_INCLUSIVE});
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];
        uint32_t caller = tree->nodes[frame.parent].function;

        /* A stack that lost its root keeps its leaf, and so holds no other function's own cost. */
        if (model->dataset->functions[frame.function].kind != FUNCTION_CUT)
            set[node] = set[frame.parent] && (rise->subject.measure == MEASURE_INCLUSIVE ||
                                              model_is_library(model, frame.function));
        else
            set[node] =
                !frame.parent || costs_larger(rise->residual->slice[caller][MEASURE_INCLUSIVE]) > 0;
    }
    return test_neighbours(rise, set);
}
