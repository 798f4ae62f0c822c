#include "stats/align/model.h"

#include <math.h>
#include <stdlib.h>

#include "profile/identity/origin.h"
#include "stats/align/cut_stacks.h"
#include "stats/align/size_factor.h"
#include "stats/align/tail_calls.h"
#include "stats/model/tuning.h"
#include "util/alloc.h"
#include "util/text.h"

enum { MOST_MOVE_PASSES = 6 };

static bool has_unit_totals(const struct scale *scale)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < scale->sides[side].count; i++)
            if (scale->sides[side].replicates[i].replicate->total <= 0)
                return false;
    return true;
}

struct moments model_total(const struct model *model, const bool *excluded)
{
    return moments_of_set(&model->tree, &model->totals, (struct sample_filter){excluded}, NULL,
                          NULL);
}

static void fit(struct model *model)
{
    struct moments service =
        moments_of_set(&model->tree, model->scale, (struct sample_filter){0}, NULL, NULL);

    noise_fit(&model->noise, model->scale, service.mean, model->by_function[0],
              model->dataset->function_count * FUNCTION_MEASURES);
}

static void measure(struct model *model)
{
    moments_of_functions(&model->tree, model->scale, (struct sample_filter){0}, model->by_function);
    fit(model);
}

static bool has_kind(const struct dataset *dataset, enum function_kind kind)
{
    for (size_t function = 0; function < dataset->function_count; function++)
        if (dataset->functions[function].kind == kind)
            return true;
    return false;
}

static void find_exposures(struct model *model)
{
    const struct dataset *dataset = model->dataset;

    if (model->load_gap == 0 && !has_kind(dataset, FUNCTION_KERNEL))
        return;
    if (!model->exposures)
        model->exposures = xcalloc(dataset->function_count, sizeof(*model->exposures));
    model->service_exposure =
        exposure_measure(dataset, &model->tree, model->scale, model->exposures);
}

static struct size_factor find_level(const struct model *model)
{
    size_t count = model->dataset->function_count;
    AUTO_FREE struct ratio_prior *priors = xcalloc(count, sizeof(*priors));

    for (uint32_t function = 0; function < count; function++) {
        struct subject self = {function, MEASURE_SELF};

        priors[function] = (struct ratio_prior){USUAL_LOAD_PART * model_load_allowance(model, self),
                                                model_own_spread(model, self)};
    }
    return size_factor_estimate(&model->noise, model->by_function, priors, count);
}

static void rescale(struct model *model, double baseline, double candidate)
{
    scale_release(&model->shares);
    scale_init_shares(&model->shares, &model->totals, (const double[]){baseline, candidate});
    model->scale = &model->shares;
}

/* Whether the typical function's cost per request differs by more than instances' speeds do. */
static bool is_level_real(const struct model *model, const struct moments *total, double ratio)
{
    const double *mean = total->mean.side;
    double total_ratio = mean[SIDE_CANDIDATE] / mean[SIDE_BASELINE];
    struct uncertainty uncertainty = noise_of_total(&model->totals, total, total_ratio);
    double excess = fabs(log(total_ratio * ratio)) - fabs(model_load_allowance(model, SERVICE));

    uncertainty = uncertainty_add(uncertainty, pow(model->total_spread * mean[SIDE_CANDIDATE], 2));
    return uncertainty_p(uncertainty, excess * mean[SIDE_CANDIDATE]) < LEVEL_ALPHA;
}

/*
 * One instance's speed moves all of its functions alike, so they are compared at one level, unless
 * request counts prove that the level itself has changed.
 */
static void measure_unpaired(struct model *model)
{
    struct moments total = model_total(model, NULL);
    double unit = total.mean.side[SIDE_BASELINE];

    rescale(model, unit, unit);
    measure(model);
    find_exposures(model);

    struct size_factor level = find_level(model);

    model->spread = level.spread;
    model->level_error = 0;
    if (model_has_total(model) && is_level_real(model, &total, level.ratio)) {
        model->scale = &model->totals;
        measure(model);
        return;
    }
    model->level_error = sqrt(level.variance);
    rescale(model, unit, unit / level.ratio);
    for (size_t function = 0; function < model->dataset->function_count; function++)
        for (int i = 0; i < FUNCTION_MEASURES; i++)
            moments_scale_candidate(&model->by_function[function][i], 1 / level.ratio);
    fit(model);
}

static void measure_for_design(struct model *model)
{
    const struct scaled_side *sides = model->totals.sides;
    size_t most = MAX_OF(sides[SIDE_BASELINE].count, sides[SIDE_CANDIDATE].count);
    enum design design = model->input->design;

    model->scale = &model->totals;
    if (model->totals.is_paired) {
        model->least_spread = model->total_spread = most < LEAST_PAIRS && !model->totals.is_exact
                                                        ? CROSS_ENVIRONMENT_SPREAD / (double)most
                                                        : 0;
        measure(model);
        return;
    }
    model->is_cross_environment =
        design == DESIGN_ACROSS || most == 1 || model->dataset->has_mixed_units;
    model->least_spread = !model->is_cross_environment ? INSTANCE_SPREAD
                          : most == 1                  ? SINGLE_SPREAD
                                                       : CROSS_ENVIRONMENT_SPREAD;
    model->total_spread = most == 1 ? CROSS_ENVIRONMENT_SPREAD : INSTANCE_TOTAL_SPREAD;
    model->load_gap = -log(scale_load_ratio(&model->totals));
    if (fabs(model->load_gap) < NOTABLE_LOAD_GAP)
        model->load_gap = 0;
    model->service_exposure.load = 1;
    if (model->totals.basis == BASIS_SHARE ||
        (model->type->is_cpu && has_unit_totals(&model->totals)))
        measure_unpaired(model);
    else
        measure(model);
}

/* How much of the cost is in frames that are no functions. */
static void measure_unnamed(struct model *model)
{
    const struct dataset *dataset = model->dataset;

    if (!has_kind(dataset, FUNCTION_UNNAMED) && !has_kind(dataset, FUNCTION_CUT))
        return;

    AUTO_FREE struct node_costs *by_stack = xcalloc(dataset->stack_count, sizeof(*by_stack));
    AUTO_FREE bool *is_cut = xcalloc(dataset->stack_count, sizeof(*is_cut));

    pool_costs(NULL, model->scale, (struct sample_filter){0}, by_stack);
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        enum function_kind kind = dataset->functions[dataset->nodes[stack].function].kind;

        is_cut[stack] = kind == FUNCTION_CUT || is_cut[dataset->nodes[stack].parent];
        if (is_cut[stack])
            costs_add(&model->cut, by_stack[stack]);
        if (kind == FUNCTION_UNNAMED)
            costs_add(&model->unnamed, by_stack[stack]);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (model->noise.service.side[side] > 0) {
            model->cut.side[side] /= model->noise.service.side[side];
            model->unnamed.side[side] /= model->noise.service.side[side];
        }
    }
}

static void choose_labels(struct model *model)
{
    const struct dataset *dataset = model->dataset;

    if (dataset->label_value_count < 2)
        return;

    AUTO_FREE double *sums = xcalloc(dataset->label_value_count, sizeof(*sums));

    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t r = 0; r < dataset->replicate_count[side]; r++)
            for (size_t i = 0; i < dataset->replicates[side][r].cost_count; i++)
                sums[dataset->replicates[side][r].costs[i].label] +=
                    dataset->replicates[side][r].costs[i].value;
    sums[0] = 0;
    while (model->label_count < MOST_LABELS) {
        uint32_t largest = 0;

        for (uint32_t label = 1; label < dataset->label_value_count; label++)
            if (sums[label] > sums[largest])
                largest = label;
        if (largest == 0)
            break;
        model->labels[model->label_count++] = largest;
        sums[largest] = 0;
    }
}

/* Far quicker than measuring anew, and enough to look for more moves. */
static void update_means(struct model *model)
{
    size_t count = model->dataset->function_count;
    AUTO_FREE struct node_costs *costs = xcalloc(model->tree.count, sizeof(*costs));
    AUTO_FREE struct costs(*sums)[FUNCTION_MEASURES] = xcalloc(count, sizeof(*sums));

    pool_costs(&model->tree, model->scale, (struct sample_filter){0}, costs);
    calltree_sum(&model->tree, costs, sums);
    for (size_t function = 0; function < count; function++)
        for (int i = 0; i < FUNCTION_MEASURES; i++)
            model->by_function[function][i].mean = sums[function][i];
}

static void build_tree(struct model *model)
{
    calltree_release(&model->tree);
    calltree_init(
        &model->tree, model->dataset,
        (struct calltree_rules){model->moves.rewrites, model->cut_callers, model->is_folded});
}

static void take_facts(struct model *model)
{
    const struct dataset *dataset = model->dataset;

    model->facts = xcalloc(dataset->function_count, sizeof(*model->facts));
    for (size_t function = 0; function < dataset->function_count; function++) {
        if (model->input->facts)
            model->facts[function] = model->input->facts[function];
        else if (function_looks_like_library(&dataset->functions[function]))
            model->facts[function].origin = ORIGIN_LIBRARY;
    }
}

/*
 * Unpaired sides keep their libraries, since the size factor needs many functions. So does a
 * library function that the policy names.
 */
static void fold_libraries(struct model *model)
{
    size_t count = model->dataset->function_count;

    for (uint32_t function = 0; function < count && model->totals.is_paired; function++) {
        if (!model_is_library(model, function) || model_has_limit(model, function))
            continue;
        if (!model->is_folded)
            model->is_folded = xcalloc(count, sizeof(*model->is_folded));
        model->is_folded[function] = true;
    }
    if (model->is_folded)
        tail_calls_unfold(model);
}

static void merge_facts(struct model *model)
{
    for (size_t i = 0; i < model->moves.count; i++) {
        const struct move *move = &model->moves.items[i];
        uint32_t other = move->successor == move->to ? move->from : move->to;

        if (move->successor != NO_FUNCTION && model_is_edited(model, other))
            model->facts[move->successor] =
                (struct function_facts){ORIGIN_OWN, EDIT_FUNCTION, CODE_DIFFERS};
    }
}

/* Says whether there were any, in which case the moments are out of date. */
static bool undo_moves(struct model *model)
{
    for (int pass = 0;
         pass < MOST_MOVE_PASSES &&
         moves_find(&model->moves, model->input, &model->tree, &model->noise, model->by_function);
         pass++) {
        build_tree(model);
        update_means(model);
    }
    merge_facts(model);
    return model->moves.count > 0;
}

int model_init(struct model *model, const struct comparison_input *input, struct strlist *warnings,
               struct error *err)
{
    const struct dataset *dataset = input->dataset;

    *model = (struct model){input, dataset, measure_type_of(dataset)};
    if (scale_init(&model->totals, input->design, dataset, warnings, err) < 0)
        return -1;
    model->by_function = xcalloc(dataset->function_count + 1, sizeof(*model->by_function));
    model->cut_callers = cut_stacks_find_callers(dataset, &model->totals);
    model->counts = input->counts ? counts_compare(input->counts, dataset) : NULL;
    take_facts(model);
    fold_libraries(model);
    build_tree(model);
    measure_for_design(model);
    if (!model->type->is_growth && undo_moves(model))
        measure_for_design(model);
    measure_unnamed(model);
    choose_labels(model);
    return 0;
}

void model_release(struct model *model)
{
    scale_release(&model->totals);
    scale_release(&model->shares);
    calltree_release(&model->tree);
    moves_release(&model->moves);
    free(model->by_function);
    free(model->exposures);
    free(model->facts);
    free(model->counts);
    free(model->cut_callers);
    free(model->is_folded);
}

void model_restore_libraries(struct model *model)
{
    if (!model->is_folded)
        return;
    free(model->is_folded);
    model->is_folded = NULL;
    build_tree(model);
    measure(model);
}

bool model_has_total(const struct model *model)
{
    return model->totals.basis != BASIS_SHARE;
}

/* Any set of stacks is taken to depend on the load as the whole service does. */
static struct exposure exposure_of(const struct model *model, struct subject subject)
{
    if (subject.function == NO_FUNCTION)
        return (struct exposure){.load = model->service_exposure.load};
    return model->exposures ? model->exposures[subject.function][subject.measure]
                            : (struct exposure){0};
}

double model_own_spread(const struct model *model, struct subject subject)
{
    struct exposure exposure = exposure_of(model, subject);

    return hypot(KERNEL_SPREAD * exposure.kernel, LOAD_SPREAD * model->load_gap * exposure.load);
}

double model_load_allowance(const struct model *model, struct subject subject)
{
    return LOAD_EFFECT * model->load_gap * exposure_of(model, subject).load;
}

bool model_is_edited(const struct model *model, uint32_t function)
{
    return function != NO_FUNCTION && model->facts[function].edit == EDIT_FUNCTION;
}

bool model_is_library(const struct model *model, uint32_t function)
{
    return model->facts[function].origin == ORIGIN_LIBRARY;
}

bool model_shares_few_functions(const struct model *model)
{
    return model->type->is_cpu && model->dataset->shares_few_functions;
}

bool model_names_differ(const struct model *model)
{
    return model->type->is_cpu &&
           model->unnamed.side[SIDE_BASELINE] - model->unnamed.side[SIDE_CANDIDATE] > NAMING_GAP;
}

const struct limit *limit_find(const struct limit *limits, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (limits[i].pattern && text_matches(limits[i].pattern, name))
            return &limits[i];
    return NULL;
}

double model_least_rise(const struct model *model)
{
    bool has_unit =
        model->totals.basis == (model->type->is_level ? BASIS_REPLICATE : BASIS_REQUEST);

    return has_unit ? model->type->least_rise : 0;
}

bool model_has_limit(const struct model *model, uint32_t function)
{
    const struct policy *policy = model->input->policy;
    const char *name = model->dataset->functions[function].name;

    return limit_find(policy->accepts, policy->accept_count, name) ||
           limit_find(policy->tolerances, policy->tolerance_count, name);
}

struct subject model_tested_as(const struct model *model, struct subject subject)
{
    const struct moments *moments = model->by_function[subject.function];

    if (costs_larger(moments[MEASURE_INCLUSIVE].mean) <=
        SAME_COST * costs_larger(moments[MEASURE_SELF].mean))
        subject.measure = MEASURE_SELF;
    return subject;
}

struct uncertainty model_add_spread(const struct model *model, struct subject subject,
                                    struct uncertainty noise, double product)
{
    double own = model_own_spread(model, subject);
    double measured = (pow(model->spread, 2) + pow(model->level_error, 2)) * product;
    double least = pow(model->least_spread, 2) * product;

    /* The floors were measured on profiles that had some noise of their own. */
    least -= fmin(noise.variance, least) / 2;

    return uncertainty_add(noise, fmax(measured, least) + own * own * product);
}

struct uncertainty model_total_uncertainty(const struct model *model, const struct moments *moments,
                                           double ratio)
{
    const double *mean = moments->mean.side;

    return uncertainty_add(noise_of_total(&model->totals, moments, ratio),
                           pow(model->total_spread, 2) * ratio * mean[SIDE_BASELINE] *
                               mean[SIDE_CANDIDATE]);
}
