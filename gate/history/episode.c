#include "gate/history/episode.h"

#include "profile/identity/origin.h"

enum { MOST_CALLERS = 8 };
/* A change of about the same size is the same one. */
#define SAME_PART 0.75
/* A change is a cause of its own if the others leave this much of it. */
#define OWN_PART 0.5

struct attribution {
    const struct episode *episode;
    const struct dataset *dataset;
    struct cause_list *causes;
    uint32_t *numbers;                 /* in the share table, by function */
    bool *is_named[FUNCTION_MEASURES]; /* by function: that cost of it is accounted for */
    double (*shares)[SIDE_COUNT];      /* by stack, without its callees */
};

static double rise_of(const struct change_point *change)
{
    return change->after - change->before;
}

static const struct change_point *find_change(const struct attribution *state, uint32_t function,
                                              enum cost_measure measure)
{
    size_t series = (size_t)state->numbers[function] * FUNCTION_MEASURES + measure;

    for (size_t i = 0; i < state->episode->count; i++)
        if (state->episode->changes[i]->series == series)
            return state->episode->changes[i];
    return NULL;
}

static uint32_t function_of(const struct attribution *state, const struct change_point *change)
{
    for (uint32_t function = 0; function < state->dataset->function_count; function++)
        if (state->numbers[function] == change->series / FUNCTION_MEASURES)
            return function;
    return NO_FUNCTION;
}

static bool is_self(const struct change_point *change)
{
    return change->series % FUNCTION_MEASURES == MEASURE_SELF;
}

static bool is_library(const struct attribution *state, uint32_t function)
{
    return state->dataset->functions[function].kind != FUNCTION_NAMED ||
           function_looks_like_library(&state->dataset->functions[function]);
}

/* The function's nearest frame on that stack, or 0. */
static uint32_t find_frame(const struct attribution *state, uint32_t stack, uint32_t function)
{
    while (stack != 0 && state->dataset->nodes[stack].function != function)
        stack = state->dataset->nodes[stack].parent;
    return stack;
}

/* As in the share table, frames without a name are charged to their named caller. */
static uint32_t leaf_of(const struct attribution *state, uint32_t stack)
{
    const struct dataset_node *nodes = state->dataset->nodes;

    while (nodes[stack].parent != 0 &&
           state->dataset->functions[nodes[stack].function].kind != FUNCTION_NAMED)
        stack = nodes[stack].parent;
    return nodes[stack].function;
}

/* Whether the stack's cost counts in that change of the function. */
static bool counts_in(const struct attribution *state, uint32_t stack, uint32_t function,
                      const struct change_point *change)
{
    return is_self(change) ? leaf_of(state, stack) == function
                           : find_frame(state, stack, function) != 0;
}

static bool is_accounted_for(const struct attribution *state, uint32_t stack)
{
    for (uint32_t up = stack; up != 0; up = state->dataset->nodes[up].parent)
        if (state->is_named[MEASURE_INCLUSIVE][state->dataset->nodes[up].function])
            return true;
    return state->is_named[MEASURE_SELF][leaf_of(state, stack)];
}

static double stack_rise(const struct attribution *state, uint32_t stack)
{
    return state->shares[stack][SIDE_CANDIDATE] - state->shares[stack][SIDE_BASELINE];
}

/* The function's frame that costs most with its callees. */
static uint32_t find_heaviest(const struct attribution *state, uint32_t function)
{
    AUTO_FREE double *costs = xcalloc(state->dataset->stack_count, sizeof(double));
    uint32_t heaviest = 0;

    for (uint32_t stack = (uint32_t)state->dataset->stack_count; stack-- > 1;) {
        struct dataset_node node = state->dataset->nodes[stack];

        costs[stack] += state->shares[stack][SIDE_BASELINE] + state->shares[stack][SIDE_CANDIDATE];
        costs[node.parent] += costs[stack];
        if (node.function == function && (heaviest == 0 || costs[stack] > costs[heaviest]))
            heaviest = stack;
    }
    return heaviest;
}

static struct dataset_function copy_function(const struct attribution *state, uint32_t number)
{
    struct dataset_function function = state->dataset->functions[number];

    function.name = arena_strdup(&state->causes->arena, function.name);
    function.file = arena_strdup(&state->causes->arena, function.file);
    function.module = arena_strdup(&state->causes->arena, function.module);
    return function;
}

static void add_cause(struct attribution *state, const struct change_point *change,
                      uint32_t function, const struct finding *finding)
{
    if (state->is_named[MEASURE_INCLUSIVE][function])
        return;

    const struct dataset_node *nodes = state->dataset->nodes;
    struct cause_list *causes = state->causes;
    size_t callee_count = finding ? finding->callee_count : 0;
    struct dataset_function *callers = arena_alloc(&causes->arena, MOST_CALLERS, sizeof(*callers));
    struct dataset_function *callees = arena_alloc(&causes->arena, callee_count, sizeof(*callees));
    struct cause cause = {change,      copy_function(state, function), callers, callees, 0,
                          callee_count};

    for (uint32_t node = nodes[find_heaviest(state, function)].parent;
         node != 0 && cause.caller_count < MOST_CALLERS; node = nodes[node].parent)
        callers[cause.caller_count++] = copy_function(state, nodes[node].function);
    for (size_t i = 0; i < callee_count; i++)
        callees[i] = copy_function(state, finding->callees[i].function);
    *ARRAY_PUSH(causes->items, causes->count, causes->capacity) = cause;
    state->is_named[MEASURE_SELF][function] = true;
    state->is_named[change->series % FUNCTION_MEASURES][function] = true;
}

/* The nearest own caller under which a library changed most, or the library itself. */
static uint32_t find_own_caller(const struct attribution *state, uint32_t library,
                                const struct change_point *change)
{
    const struct dataset *dataset = state->dataset;
    AUTO_FREE double *parts = xcalloc(dataset->function_count, sizeof(double));
    uint32_t best = library;

    for (uint32_t stack = 1; stack < dataset->stack_count; stack++) {
        uint32_t frame = find_frame(state, stack, library);

        while (frame != 0 && is_library(state, dataset->nodes[frame].function))
            frame = dataset->nodes[frame].parent;
        if (frame != 0)
            parts[dataset->nodes[frame].function] += stack_rise(state, stack) / rise_of(change);
    }
    for (uint32_t caller = 0; caller < dataset->function_count; caller++)
        best = parts[caller] > parts[best] ? caller : best;
    return best;
}

/* Whether a function that others call too changed mostly where this one calls it. */
static bool changed_only_beneath(const struct attribution *state, uint32_t function,
                                 const struct change_point *change, uint32_t caller)
{
    double costs[2] = {0};
    double rises[2] = {0};

    for (uint32_t stack = 1; stack < state->dataset->stack_count; stack++) {
        if (!counts_in(state, stack, function, change))
            continue;

        bool is_beneath = find_frame(state, find_frame(state, stack, function), caller) != 0;

        costs[is_beneath] += state->shares[stack][SIDE_BASELINE];
        rises[is_beneath] += stack_rise(state, stack) / rise_of(change);
    }
    return costs[true] < SAME_PART * (costs[true] + costs[false]) &&
           rises[true] > fmax(rises[false], 0) &&
           rises[true] * costs[false] > rises[false] * costs[true];
}

/*
 * As in a check, a change belongs to a caller that holds all of it, if that is a library's nearest
 * own caller, or shows the change more clearly than a function that it shares with others.
 */
static void add_cause_or_caller(struct attribution *state, const struct change_point *change,
                                uint32_t function, const struct finding *finding)
{
    uint32_t own =
        is_library(state, function) ? find_own_caller(state, function, change) : function;
    bool is_clearer = true;

    for (size_t i = 0; i < state->episode->count; i++) {
        const struct change_point *other = state->episode->changes[i];

        is_clearer &= other != change;
        if (is_self(other) || rise_of(other) / rise_of(change) < SAME_PART)
            continue;

        uint32_t caller = function_of(state, other);

        if (caller == NO_FUNCTION || caller == function)
            continue;
        if (caller == own || (is_clearer && !is_library(state, caller) &&
                              changed_only_beneath(state, function, change, caller))) {
            add_cause(state, other, caller, NULL);
            return;
        }
    }
    add_cause(state, change, function, finding);
}

static bool lies_in_one_callee(const struct attribution *state, uint32_t function,
                               const struct change_point *change)
{
    if (is_self(change))
        return false;
    for (uint32_t callee = 0; callee < state->dataset->function_count; callee++) {
        const struct change_point *own = find_change(state, callee, MEASURE_SELF);

        if (own && callee != function && !is_library(state, callee) &&
            fabs(rise_of(own) / rise_of(change) - 1) < 1 - SAME_PART &&
            find_frame(state, find_heaviest(state, callee), function) != 0)
            return true;
    }
    return false;
}

static void take_finding(struct attribution *state, const struct finding *finding)
{
    uint32_t function = finding->subject.function;

    if (function == NO_FUNCTION)
        return;
    if (finding->kind == FINDING_MOVED || finding->exemption) {
        state->is_named[MEASURE_SELF][function] = true;
        if (finding->moved_from != NO_FUNCTION)
            state->is_named[MEASURE_SELF][finding->moved_from] = true;
        return;
    }

    /* A check counts a library's cost as its caller's own, which here is an inclusive series. */
    const struct change_point *change = find_change(state, function, finding->subject.measure);

    if (!change)
        change = find_change(state, function, MEASURE_INCLUSIVE);
    if (!change ||
        (rise_of(change) > 0) != (finding->estimate.candidate > finding->estimate.baseline))
        return;
    /* A drift's two ends lie far apart, and other changes between them can mislead a comparison. */
    if (change->place.kind == CHANGE_DRIFT && lies_in_one_callee(state, function, change))
        return;
    add_cause_or_caller(state, change, function, finding);
}

/* Whether the causes so far leave enough of the change, going by the stacks that they hold. */
static bool is_left_open(const struct attribution *state, uint32_t function,
                         const struct change_point *change)
{
    double parts[2] = {0};

    for (uint32_t stack = 1; stack < state->dataset->stack_count; stack++)
        if (counts_in(state, stack, function, change))
            parts[is_accounted_for(state, stack)] += stack_rise(state, stack) / rise_of(change);
    return is_self(change) ? 1 - parts[true] >= OWN_PART : parts[false] >= OWN_PART;
}

/*
 * The whole history can show what the comparison of a few dozen profiles cannot. A rise is clearest
 * in the smallest function that holds all of it, so that one comes before its callers and callees.
 */
static void take_unexplained(struct attribution *state, const struct change_point *change)
{
    uint32_t function = function_of(state, change);

    if (function == NO_FUNCTION || state->is_named[MEASURE_SELF][function])
        return;
    /* A caller that comes or goes whole, and that the comparison does not name, was renamed. */
    if (!is_self(change) &&
        (isnan(change->change) || change->after < change->before * (1 - SAME_PART)))
        return;
    if (is_left_open(state, function, change) && !lies_in_one_callee(state, function, change))
        add_cause_or_caller(state, change, function, NULL);
}

static void sum_costs(const struct dataset *dataset, double (*costs)[SIDE_COUNT])
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct replicate *replicates = dataset->replicates[side];

        for (size_t r = 0; r < dataset->replicate_count[side]; r++)
            for (size_t i = 0; i < replicates[r].cost_count; i++)
                costs[replicates[r].costs[i].stack][side] += replicates[r].costs[i].value;
    }
}

/* Makes shares of the baseline's total, on which the functions that did not change are level. */
static void level_shares(struct attribution *state)
{
    double totals[SIDE_COUNT] = {0};
    double unchanged[SIDE_COUNT] = {0};

    for (uint32_t stack = 1; stack < state->dataset->stack_count; stack++) {
        bool is_unchanged = !find_change(state, leaf_of(state, stack), MEASURE_SELF) &&
                            !is_accounted_for(state, stack);

        for (enum side side = 0; side < SIDE_COUNT; side++) {
            totals[side] += state->shares[stack][side];
            unchanged[side] += is_unchanged ? state->shares[stack][side] : 0;
        }
    }
    if (unchanged[SIDE_BASELINE] > 0 && unchanged[SIDE_CANDIDATE] > 0)
        totals[SIDE_CANDIDATE] =
            totals[SIDE_BASELINE] * unchanged[SIDE_CANDIDATE] / unchanged[SIDE_BASELINE];
    for (uint32_t stack = 1; stack < state->dataset->stack_count; stack++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            state->shares[stack][side] /= totals[side];
}

void episode_add_causes(const struct episode *episode, const struct comparison *comparison,
                        struct cause_list *causes)
{
    const struct dataset *dataset = episode->dataset;
    size_t count = dataset->function_count;
    AUTO_FREE uint32_t *numbers = xcalloc(count, sizeof(*numbers));
    AUTO_FREE bool *marks = xcalloc(FUNCTION_MEASURES * count, sizeof(bool));
    AUTO_FREE double(*shares)[SIDE_COUNT] = xcalloc(dataset->stack_count, sizeof(*shares));
    struct attribution state = {episode, dataset, causes, numbers, {marks, marks + count}, shares};

    for (size_t f = 0; f < count; f++)
        numbers[f] = share_table_find(episode->table, &dataset->functions[f]);
    sum_costs(dataset, shares);
    level_shares(&state);
    for (size_t i = 0; i < comparison->finding_count; i++)
        take_finding(&state, &comparison->findings[i]);
    level_shares(&state);
    for (size_t i = 0; i < episode->count; i++)
        take_unexplained(&state, episode->changes[i]);
}
