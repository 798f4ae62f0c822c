#include "stats/decide/exemption.h"

#include "profile/identity/origin.h"
#include "stats/decide/net_cost.h"
#include "stats/decide/unedited.h"
#include "stats/model/tuning.h"
#include "stats/test/soak.h"

static enum support levels_off(const struct rise *rise)
{
    return rise->model->input->soak && rise->family->direction == RISE &&
                   soak_trend(rise->model, rise->subject, rise_size(rise)) == TREND_LEVELS_OFF
               ? PROVEN
               : UNSUPPORTED;
}

static enum support lacks_symbols(const struct rise *rise)
{
    return model_names_differ(rise->model) ? PLAUSIBLE : UNSUPPORTED;
}

/* What conditions could have caused is excused only as far as any pass excuses a rise. */
static enum support is_within_resolution(const struct rise *rise)
{
    const struct model *model = rise->model;
    const struct moments *moments =
        &rise->residual->by_function[rise->subject.function][rise->subject.measure];
    double limit = model->input->policy->resolution * model->noise.service.side[SIDE_BASELINE];

    return 1 - test_rise_beyond(rise->family, moments, limit) <= NOMINAL_P ? PROVEN : PLAUSIBLE;
}

/* How often threads are parked, woken and preempted follows the load and the neighbours. */
static enum support is_scheduling(const struct rise *rise)
{
    const struct model *model = rise->model;

    if (model->totals.is_paired)
        return UNSUPPORTED;
    for (uint32_t node = rise_main_node(rise); node; node = model->tree.nodes[node].parent)
        if (function_is_scheduler(&model->dataset->functions[model->tree.nodes[node].function]))
            return is_within_resolution(rise);
    return UNSUPPORTED;
}

/* Production gets another mix of traffic than the replay, which looks like a change of code. */
static enum support is_traffic_mix(const struct rise *rise)
{
    const struct model *model = rise->model;

    if (model->input->design != DESIGN_ACROSS || !model->input->has_edits)
        return UNSUPPORTED;

    uint32_t node = rise_main_node(rise);

    /* The cost of a library goes to the nearest function of the repository's. */
    while (node && model_is_library(model, model->tree.nodes[node].function))
        node = model->tree.nodes[node].parent;
    if (model_is_edited(model, model->tree.nodes[node].function) ||
        model_is_edited(model, model->tree.nodes[model->tree.nodes[node].parent].function))
        return UNSUPPORTED;
    return is_within_resolution(rise);
}

#define NET_COST                                                                                   \
    .doubt = "cost next to it fell, and the data cannot tell whether the sum rose",                \
    .is_move = true, .needs_rounds = true

static const struct exemption exemptions[] = {
    {EXEMPTION_CACHE, levels_off, "its growth levels off, as a cache's does", .takes_total = true,
     .is_set_aside = true, .is_off_total = true},
    {"missing_symbols", lacks_symbols,
     .doubt = "the baseline's unnamed frames could hold this cost", .is_set_aside = true},
    {"inlining", net_of_callees, "its callees' cost fell by as much", NET_COST},
    {"inlining", net_of_callers_code, "its caller's own cost fell by as much",
     "it may have been split off its caller", .is_move = true, .needs_rounds = true},
    {"moved_calls", net_of_other_calls, "it makes calls that were made from elsewhere", NET_COST},
    {"trade", net_of_lasting_callers, "its callers cost no more than before", NET_COST},
    {"trade", net_of_edited_siblings, "an edited function beside it fell by as much", NET_COST},
    {"trade", net_of_edited_callers, "the edited code that calls it costs no more than before",
     NET_COST},
    {"cut_stacks", net_of_cut_stacks, "the baseline's cut stacks hold this cost",
     "the baseline's cut stacks could hold this cost"},
    {EXEMPTION_PLACEMENT, unedited_is_placement,
     "the same instructions lie at a new address; -falign-functions=64, or in Rust "
     "-C llvm-args=-align-all-functions=6, prevents most of that",
     "its instructions are the same, and it may only lie at a worse address", .is_move = true,
     .takes_total = true, .is_set_aside = true, .is_off_total = true, .needs_rounds = true,
     .needs_counts = true},
    {"same_instructions", unedited_is_same_work,
     "it is not edited and runs no more instructions, and the total did not rise",
     .is_set_aside = true},
    {"refuted", unedited_is_refuted_by_total,
     "no edit is known to reach it, and the total rules its rise out", .is_set_aside = true,
     .needs_counts = true},
    {"scheduler", is_scheduling, "the scheduler's work depends on the load and the machine",
     "the scheduler's work depends on the load and the machine", .is_set_aside = true},
    {"traffic_mix", is_traffic_mix,
     "the change does not touch it; traffic mix or environment could explain it",
     "the change does not touch it; traffic mix or environment could explain it"},
    {"unconfirmed", unedited_is_unconfirmed,
     .doubt = "no edit is known to reach it, and the total does not confirm it",
     .needs_rounds = true, .needs_counts = true},
};

struct assessment exemptions_assess(const struct rise *rise)
{
    struct assessment best = {UNSUPPORTED};

    for (size_t i = 0; i < ARRAY_LEN(exemptions) && best.support != PROVEN; i++) {
        if (rise->subject.measure == MEASURE_TOTAL && !exemptions[i].takes_total)
            continue;

        enum support support = exemptions[i].test(rise);

        if (support > best.support)
            best = (struct assessment){support, &exemptions[i]};
    }
    return best;
}

const char *assessment_reason(struct assessment assessment)
{
    return assessment.support == PROVEN ? assessment.exemption->reason
                                        : assessment.exemption->doubt;
}
