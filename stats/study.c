#include "stats/study.h"

#include <math.h>
#include <stdlib.h>

#include "stats/level.h"
#include "stats/library.h"
#include "util/alloc.h"

enum { MOST_MOVE_PASSES = 6 };
/* Between environments, and between single profiles, functions differ by 10 to 20%. */
static const double FOREIGN_SPREAD = 0.15;
/* With one profile a side, the noise assumes a scatter that already holds part of that. */
static const double SINGLE_SPREAD = 0.1;
static const double INSTANCE_SPREAD = 0.055;
static const double INSTANCE_TOTAL_SPREAD = 0.01;
/* System calls can cost twice as much at one time or place as at another. */
static const double KERNEL_SPREAD = 0.3;
/*
 * For cost that is all exposed to the load, and each e-fold of load: the most that it may rise, and
 * the deviation. A lightly loaded Go service's total showed up to 0.65.
 */
static const double LOAD_EFFECT = 0.8, LOAD_SPREAD = 0.35;
static const double USUAL_LOAD_PART = 0.4; /* of that most */
static const double NOTABLE_LOAD_GAP = 0.03;
static const double LEVEL_ALPHA = 0.005;
static const double NAMING_GAP = 0.25;

static bool has_unit_totals(const struct scale *scale)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < scale->sides[side].count; i++)
            if (scale->sides[side].replicates[i].replicate->total <= 0)
                return false;
    return true;
}

struct moments study_total(const struct study *study, const bool *excluded)
{
    return ledger_measure_set(&study->tree, &study->totals, (struct filter){excluded}, NULL, NULL);
}

static void fit(struct study *study)
{
    struct moments service =
        ledger_measure_set(&study->tree, study->scale, (struct filter){0}, NULL, NULL);

    noise_fit(&study->noise, study->scale, service.mean, study->ledger[0],
              study->dataset->function_count * FUNCTION_MEASURES);
}

static void measure(struct study *study)
{
    ledger_measure_functions(&study->tree, study->scale, (struct filter){0}, study->ledger);
    fit(study);
}

static bool has_kind(const struct dataset *dataset, enum function_kind kind)
{
    for (size_t function = 0; function < dataset->function_count; function++)
        if (dataset->functions[function].kind == kind)
            return true;
    return false;
}

static void find_exposures(struct study *study)
{
    const struct dataset *dataset = study->dataset;

    if (study->load_gap == 0 && !has_kind(dataset, FUNCTION_KERNEL))
        return;
    if (!study->exposures)
        study->exposures = xcalloc(dataset->function_count, sizeof(*study->exposures));
    study->service_exposure =
        exposure_measure(dataset, &study->tree, study->scale, study->exposures);
}

static struct level find_level(const struct study *study)
{
    size_t count = study->dataset->function_count;
    AUTO_FREE struct leaning *leanings = xcalloc(count, sizeof(*leanings));

    for (uint32_t function = 0; function < count; function++) {
        struct subject self = {function, MEASURE_SELF};

        leanings[function] = (struct leaning){USUAL_LOAD_PART * study_load_allowance(study, self),
                                              study_own_spread(study, self)};
    }
    return level_estimate(&study->noise, study->ledger, leanings, count);
}

static void rescale(struct study *study, double baseline, double candidate)
{
    scale_release(&study->shares);
    scale_init_shares(&study->shares, &study->totals, (const double[]){baseline, candidate});
    study->scale = &study->shares;
}

/* Whether the typical function's cost per request differs by more than instances' speeds do. */
static bool is_level_real(const struct study *study, const struct moments *total, double ratio)
{
    const double *mean = total->mean.side;
    double total_ratio = mean[SIDE_CANDIDATE] / mean[SIDE_BASELINE];
    struct uncertainty uncertainty = noise_of_total(&study->totals, total, total_ratio);
    double excess = fabs(log(total_ratio * ratio)) - fabs(study_load_allowance(study, SERVICE));

    uncertainty = uncertainty_add(uncertainty, pow(study->total_spread * mean[SIDE_CANDIDATE], 2));
    return uncertainty_p(uncertainty, excess * mean[SIDE_CANDIDATE]) < LEVEL_ALPHA;
}

/*
 * One instance's speed moves all of its functions alike, so they are compared at one level, unless
 * request counts prove that the level itself has changed.
 */
static void measure_unpaired(struct study *study)
{
    struct moments total = study_total(study, NULL);
    double unit = total.mean.side[SIDE_BASELINE];

    rescale(study, unit, unit);
    measure(study);
    find_exposures(study);

    struct level level = find_level(study);

    study->spread = level.spread;
    study->level_error = 0;
    if (study_has_total(study) && is_level_real(study, &total, level.ratio)) {
        study->scale = &study->totals;
        measure(study);
        return;
    }
    study->level_error = sqrt(level.variance);
    rescale(study, unit, unit / level.ratio);
    for (size_t function = 0; function < study->dataset->function_count; function++)
        for (int i = 0; i < FUNCTION_MEASURES; i++)
            moments_scale_candidate(&study->ledger[function][i], 1 / level.ratio);
    fit(study);
}

static void measure_for_design(struct study *study)
{
    const struct scaled_side *sides = study->totals.sides;
    size_t most = MAX_OF(sides[SIDE_BASELINE].count, sides[SIDE_CANDIDATE].count);
    enum design design = study->question->design;

    study->scale = &study->totals;
    if (study->totals.is_paired) {
        study->least_spread = study->total_spread =
            most < LEAST_PAIRS ? FOREIGN_SPREAD / (double)most : 0;
        measure(study);
        return;
    }
    study->is_foreign = design == DESIGN_ACROSS || most == 1 || study->dataset->has_mixed_units;
    study->least_spread = !study->is_foreign ? INSTANCE_SPREAD
                          : most == 1        ? SINGLE_SPREAD
                                             : FOREIGN_SPREAD;
    study->total_spread = most == 1 ? FOREIGN_SPREAD : INSTANCE_TOTAL_SPREAD;
    study->load_gap = -log(scale_load_ratio(&study->totals));
    if (fabs(study->load_gap) < NOTABLE_LOAD_GAP)
        study->load_gap = 0;
    study->service_exposure.load = 1;
    if (study->totals.basis == BASIS_SHARE ||
        (study->traits->is_never_zero && has_unit_totals(&study->totals)))
        measure_unpaired(study);
    else
        measure(study);
}

/* How much of the cost is in frames that are no functions. */
static void survey_frames(struct study *study)
{
    const struct dataset *dataset = study->dataset;

    if (!has_kind(dataset, FUNCTION_UNNAMED) && !has_kind(dataset, FUNCTION_CUT))
        return;

    AUTO_FREE struct node_costs *by_stack = xcalloc(dataset->stack_count, sizeof(*by_stack));
    AUTO_FREE bool *is_cut = xcalloc(dataset->stack_count, sizeof(*is_cut));

    ledger_pool(NULL, study->scale, (struct filter){0}, by_stack);
    for (size_t stack = 1; stack < dataset->stack_count; stack++) {
        enum function_kind kind = dataset->functions[dataset->nodes[stack].function].kind;

        is_cut[stack] = kind == FUNCTION_CUT || is_cut[dataset->nodes[stack].parent];
        if (is_cut[stack])
            costs_add(&study->cut, by_stack[stack]);
        if (kind == FUNCTION_UNNAMED)
            costs_add(&study->unnamed, by_stack[stack]);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (study->noise.service.side[side] > 0) {
            study->cut.side[side] /= study->noise.service.side[side];
            study->unnamed.side[side] /= study->noise.service.side[side];
        }
    }
}

static void choose_labels(struct study *study)
{
    const struct dataset *dataset = study->dataset;

    if (dataset->label_value_count < 2)
        return;

    AUTO_FREE double *sums = xcalloc(dataset->label_value_count, sizeof(*sums));

    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t r = 0; r < dataset->replicate_count[side]; r++)
            for (size_t i = 0; i < dataset->replicates[side][r].cost_count; i++)
                sums[dataset->replicates[side][r].costs[i].label] +=
                    dataset->replicates[side][r].costs[i].value;
    sums[0] = 0;
    while (study->label_count < MOST_LABELS) {
        uint32_t largest = 0;

        for (uint32_t label = 1; label < dataset->label_value_count; label++)
            if (sums[label] > sums[largest])
                largest = label;
        if (largest == 0)
            break;
        study->labels[study->label_count++] = largest;
        sums[largest] = 0;
    }
}

/* Far quicker than measuring anew, and enough to look for more moves. */
static void update_means(struct study *study)
{
    size_t count = study->dataset->function_count;
    AUTO_FREE struct node_costs *costs = xcalloc(study->tree.count, sizeof(*costs));
    AUTO_FREE struct costs(*sums)[FUNCTION_MEASURES] = xcalloc(count, sizeof(*sums));

    ledger_pool(&study->tree, study->scale, (struct filter){0}, costs);
    calltree_sum(&study->tree, costs, sums);
    for (size_t function = 0; function < count; function++)
        for (int i = 0; i < FUNCTION_MEASURES; i++)
            study->ledger[function][i].mean = sums[function][i];
}

/* Says whether there were any, in which case the ledger is out of date. */
static bool undo_moves(struct study *study)
{
    for (int pass = 0;
         pass < MOST_MOVE_PASSES &&
         moves_find(&study->moves, study->question, &study->tree, &study->noise, study->ledger);
         pass++) {
        calltree_release(&study->tree);
        calltree_init(&study->tree, study->dataset, study->moves.rewrites);
        update_means(study);
    }
    return study->moves.count > 0;
}

int study_init(struct study *study, const struct question *question, struct strlist *warnings,
               struct error *err)
{
    const struct dataset *dataset = question->dataset;

    *study = (struct study){question, dataset, traits_of(dataset)};
    if (scale_init(&study->totals, question->design, dataset, warnings, err) < 0)
        return -1;
    study->ledger = xcalloc(dataset->function_count + 1, sizeof(*study->ledger));
    calltree_init(&study->tree, dataset, NULL);
    measure_for_design(study);
    if (!study->traits->is_derived && undo_moves(study))
        measure_for_design(study);
    survey_frames(study);
    choose_labels(study);
    return 0;
}

void study_release(struct study *study)
{
    scale_release(&study->totals);
    scale_release(&study->shares);
    calltree_release(&study->tree);
    moves_release(&study->moves);
    free(study->ledger);
    free(study->exposures);
}

bool study_has_total(const struct study *study)
{
    return study->totals.basis != BASIS_SHARE;
}

/* Any set of stacks is taken to depend on the load as the whole service does. */
static struct exposure exposure_of(const struct study *study, struct subject subject)
{
    if (subject.function == NO_FUNCTION)
        return (struct exposure){.load = study->service_exposure.load};
    return study->exposures ? study->exposures[subject.function][subject.measure]
                            : (struct exposure){0};
}

double study_own_spread(const struct study *study, struct subject subject)
{
    struct exposure exposure = exposure_of(study, subject);

    return hypot(KERNEL_SPREAD * exposure.kernel, LOAD_SPREAD * study->load_gap * exposure.load);
}

double study_load_allowance(const struct study *study, struct subject subject)
{
    return LOAD_EFFECT * study->load_gap * exposure_of(study, subject).load;
}

bool study_is_touched(const struct study *study, uint32_t function)
{
    const struct question *question = study->question;

    return question->touches && function != NO_FUNCTION &&
           study->dataset->functions[function].kind == FUNCTION_NAMED &&
           question->touches(question->context, &study->dataset->functions[function]);
}

bool study_is_library(const struct study *study, uint32_t function)
{
    return function_is_library(&study->dataset->functions[function]);
}

bool study_is_of_strangers(const struct study *study)
{
    return study->traits->is_never_zero && study->dataset->shares_few_functions;
}

bool study_names_differ(const struct study *study)
{
    return study->traits->is_never_zero &&
           study->unnamed.side[SIDE_BASELINE] - study->unnamed.side[SIDE_CANDIDATE] > NAMING_GAP;
}
