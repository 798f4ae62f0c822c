#include "stats/warnings.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "util/units.h"

static const double NOTABLE_CUT = 0.05;
static const double FEW_SAMPLES = 100;
static const double UNEQUAL_LENGTH = 1.5;

static void warn_of_frames(const struct model *model, struct strlist *warnings)
{
    const char *type = model->dataset->type;

    if (costs_larger(model->unnamed) > MOST_OF_SERVICE || model_names_differ(model))
        strlist_addf_once(
            warnings,
            "Unnamed frames hold %s of the baseline's %s and %s of the candidate's, and "
            "are charged to their callers. Build with symbols to get better names.",
            units_percent(model->unnamed.side[SIDE_BASELINE]).text, type,
            units_percent(model->unnamed.side[SIDE_CANDIDATE]).text);
    if (costs_larger(model->cut) > NOTABLE_CUT)
        strlist_addf_once(
            warnings,
            "Truncated stacks and 'other' nodes hold %s of the baseline's %s and %s of "
            "the candidate's; a function in there cannot be named.",
            units_percent(model->cut.side[SIDE_BASELINE]).text, type,
            units_percent(model->cut.side[SIDE_CANDIDATE]).text);
}

static void warn_of_durations(const struct scale *scale, struct strlist *warnings)
{
    double lengths[SIDE_COUNT] = {0};

    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < scale->sides[side].count; i++)
            lengths[side] += (double)scale->sides[side].replicates[i].replicate->duration_ns /
                             (double)scale->sides[side].count;
    if (fmin(lengths[0], lengths[1]) > 0 &&
        fmax(lengths[0], lengths[1]) > UNEQUAL_LENGTH * fmin(lengths[0], lengths[1]))
        strlist_addf_once(warnings,
                          "The baseline's profiles last %s and the candidate's %s. Unless each "
                          "pair did the same work, use the independent design.",
                          units_duration(lengths[SIDE_BASELINE]).text,
                          units_duration(lengths[SIDE_CANDIDATE]).text);
}

static void warn_of_load(const struct model *model, struct strlist *warnings)
{
    strlist_addf_once(
        warnings,
        "The candidate had %s of the baseline's load, which makes each request %s, so "
        "a rise of up to %s that is spread thinly cannot be seen. Equal load would "
        "show it.",
        units_percent(scale_load_ratio(&model->totals)).text,
        model->load_gap > 0 ? "cost more" : "cost less",
        units_percent(fabs(model_load_allowance(model, SERVICE))).text);
}

void warnings_add(const struct model *model, struct strlist *warnings)
{
    const struct scaled_side *sides = model->totals.sides;
    double samples = fmin(
        scale_samples(model->scale, SIDE_BASELINE, model->noise.service.side[SIDE_BASELINE]),
        scale_samples(model->scale, SIDE_CANDIDATE, model->noise.service.side[SIDE_CANDIDATE]));

    if (model->dataset->has_mixed_units)
        strlist_addf_once(
            warnings,
            "Shares are compared unpaired, so a slowdown of everything alike is invisible.");
    else if (model->input->design == DESIGN_INDEPENDENT && !model_has_total(model))
        strlist_addf_once(warnings,
                          "Without request counts, a slowdown of everything alike is invisible.");
    if (model_has_total(model) && model->load_gap != 0)
        warn_of_load(model, warnings);
    if (model->input->design == DESIGN_ACROSS)
        strlist_addf_once(warnings,
                          "Across environments, a slowdown of everything alike is invisible.");
    if (!model->type->is_exact && sides[SIDE_BASELINE].count == 1 &&
        sides[SIDE_CANDIDATE].count == 1)
        strlist_addf_once(warnings, "One profile a side cannot show how much runs differ, so only "
                                    "large changes count. Five a side would see far more.");
    if (model->type->is_cpu && samples < FEW_SAMPLES)
        strlist_addf_once(warnings, "One side has only about %s %s samples; record for longer.",
                          units_count(round(samples)).text, model->dataset->type);
    if (model->totals.basis == BASIS_REPLICATE && model->type->is_cpu)
        warn_of_durations(&model->totals, warnings);
    if (model->type->is_cpu)
        warn_of_frames(model, warnings);
}
