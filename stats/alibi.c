#include "stats/alibi.h"

#include <math.h>

#include "stats/blame.h"
#include "stats/library.h"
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
    const struct study *study;
    struct subject subject;
    bool *own;           /* a set of stacks */
    bool *is_caller;     /* direct */
    bool *is_callee;     /* direct */
    bool *is_new_callee; /* direct, and called from here over twice as much as before */
    bool *is_ancestor;   /* any caller */
    uint32_t client;     /* of a library function: the service's own, under which it rose most */
};

static void surroundings_fill(struct surroundings *around, const struct trial *trial,
                              struct view *view)
{
    const struct calltree *tree = &view->study->tree;
    uint32_t function = around->subject.function;

    view_slice(view, (struct subject){function, MEASURE_INCLUSIVE});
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
        struct shift shift = trial_shift(trial, view->slice[other][MEASURE_INCLUSIVE]);

        around->is_ancestor[other] = shift.from > 0 || shift.to > 0;
        around->is_new_callee[other] = around->is_callee[other] && shift.to > 2 * shift.from;
    }
}

/* Where the cost is when the function's callees were inlined into it, or are no longer. */
static void select_callees(const struct surroundings *around, bool *set)
{
    calltree_select(&around->study->tree,
                    (struct subject){around->subject.function, MEASURE_INCLUSIVE}, set);
}

/* Where the cost is when the function is inlined: in its callers, and in their calls of its
 * callees. */
static void select_callers(const struct surroundings *around, bool *set)
{
    const struct calltree *tree = &around->study->tree;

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
    const struct calltree *tree = &around->study->tree;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++)
        set[node] =
            set[tree->nodes[node].parent] || around->is_new_callee[tree->nodes[node].function];
}

/* The client's own code, and all the library code that works for it. */
static void select_client(const struct surroundings *around, bool *set)
{
    const struct calltree *tree = &around->study->tree;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = frame.function == around->client ||
                    (set[frame.parent] && study_is_library(around->study, frame.function));
    }
}

/* Stacks that lost their root, and what a store lumped together beneath one of the callers. */
static void select_cut(const struct surroundings *around, bool *set)
{
    const struct study *study = around->study;
    const struct calltree *tree = &study->tree;
    bool is_any_cut = costs_larger(study->cut) >= ANY_CUT;

    set[0] = false;
    for (uint32_t node = 1; node < tree->count; node++) {
        struct dataset_node frame = tree->nodes[node];

        set[node] = set[frame.parent] ||
                    (is_any_cut && study->dataset->functions[frame.function].kind == FUNCTION_CUT &&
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

static double p_of_rise(const struct trial *trial, const struct moments *moments, double beyond)
{
    struct shift shift = trial_shift(trial, moments->mean);

    return uncertainty_p(trial_uncertainty(trial, moments), shift.to - shift.from - beyond);
}

static bool try_origin(const struct trial *trial, const struct view *view,
                       const struct surroundings *around, const struct origin *origin,
                       struct finding *finding)
{
    uint32_t count = view->study->tree.count;
    AUTO_FREE bool *set = xcalloc(count, sizeof(*set));
    struct shift own = trial_shift(trial, view_costs(view, around->subject));

    origin->select(around, set);
    for (uint32_t node = 0; node < count; node++)
        set[node] &= !around->own[node];

    struct moments source = view_measure(view, set);
    struct shift lost = trial_shift(trial, source.mean);

    for (uint32_t node = 0; node < count; node++)
        set[node] |= around->own[node];

    struct moments group = view_measure(view, set);
    double offset = (lost.from - lost.to) / (own.to - own.from);
    double p_of_fall = 1 - p_of_rise(trial, &source, 0);
    double margin = trial_threshold(trial, around->subject, own.from) / 2;
    double layout = fmin(LAYOUT_PART * trial_shift(trial, group.mean).from,
                         LAYOUT_SHARE * view->study->noise.service.side[SIDE_BASELINE]);

    if (offset >= EXPLAINING_PART && p_of_fall < NOMINAL &&
        p_of_rise(trial, &group, margin) > CERTAIN) {
        finding->kind = origin->kind;
        finding->reason = origin->reason;
        return true;
    }
    if (offset >= DOUBTFUL_PART && p_of_fall < CERTAIN &&
        p_of_rise(trial, &group, fmax(margin, layout)) > CERTAIN) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "part of this cost only moved here, and the rest is not certain";
        finding->wants_confirming = true;
        return true;
    }
    if (origin->hides_new_code && own.from < TRACE * own.to && lost.from >= own.to / 2 &&
        p_of_rise(trial, &group, 0) > NOMINAL) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "it is new, but may have been split off its caller";
        finding->wants_confirming = true;
        return true;
    }
    return false;
}

/* How often threads are parked, woken and preempted follows the load and the neighbours. */
static bool is_scheduling(const struct trial *trial, struct view *view, struct subject subject)
{
    const struct study *study = view->study;

    view_slice(view, subject);
    for (uint32_t node = blame_main_node(trial, view, subject.function); node;
         node = study->tree.nodes[node].parent)
        if (function_is_scheduler(&study->dataset->functions[study->tree.nodes[node].function]))
            return true;
    return false;
}

/*
 * A starved profiler can shift time between a framework's parts. The total is measured apart from
 * the samples, so it tells.
 */
static bool is_denied_by_total(const struct study *study, const struct finding *finding)
{
    if (!study->totals.is_paired || !study->traits->is_never_zero || finding->is_touched ||
        !study_is_library(study, finding->subject.function))
        return false;

    struct moments moments = study_total(study, NULL);
    struct estimate total = estimate_total(study, &moments);

    return estimate_rise(finding->estimate) > 0 &&
           total.rise_high < DOUBTFUL_PART * estimate_rise(finding->estimate);
}

bool alibi_find(const struct trial *trial, struct view *view, struct finding *finding)
{
    const struct study *study = view->study;
    size_t count = study->tree.function_count;
    AUTO_FREE bool *own = xcalloc(study->tree.count, sizeof(*own));
    AUTO_FREE bool *marks = xcalloc(4 * count, sizeof(*marks));
    struct surroundings around = {study,
                                  finding->subject,
                                  own,
                                  marks,
                                  marks + count,
                                  marks + 2 * count,
                                  marks + 3 * count,
                                  NO_FUNCTION};

    if (study_names_differ(study)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "the baseline's unnamed frames could hold this cost";
        return true;
    }
    if (!study->totals.is_paired && is_scheduling(trial, view, finding->subject)) {
        finding->kind = FINDING_SUSPECT;
        finding->reason = "the scheduler's work depends on the load and the machine";
        return true;
    }
    surroundings_fill(&around, trial, view);
    for (size_t i = 0; i < ARRAY_LEN(origins); i++)
        if (try_origin(trial, view, &around, &origins[i], finding))
            return true;
    if (!is_denied_by_total(study, finding))
        return false;
    finding->kind = FINDING_SUSPECT;
    finding->reason = "it is a library's, and the service as a whole did not get dearer";
    return true;
}

bool alibi_is_reshuffle(const struct trial *trial, struct view *view, struct subject subject)
{
    static const struct origin client = {.select = select_client, .kind = FINDING_MOVED};
    const struct study *study = view->study;

    /* Where only shares are known, any rise makes the rest fall. */
    if (!study->totals.is_paired || study_is_touched(study, subject.function) ||
        !study_is_library(study, subject.function))
        return false;
    view_slice(view, subject);

    uint32_t node = blame_main_node(trial, view, subject.function);

    while (node && study_is_library(study, study->tree.nodes[node].function))
        node = study->tree.nodes[node].parent;
    if (!node)
        return false;

    AUTO_FREE bool *own = xcalloc(study->tree.count, sizeof(*own));
    struct surroundings around = {
        .study = study, .subject = subject, .own = own, .client = study->tree.nodes[node].function};
    struct finding finding = {.subject = subject};

    calltree_select(&study->tree, subject, own);
    return try_origin(trial, view, &around, &client, &finding) && finding.kind == FINDING_MOVED;
}
