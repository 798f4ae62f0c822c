#include "stats/decide/unedited.h"

#include <math.h>

#include "stats/model/tuning.h"
#include "stats/test/estimate.h"
#include "util/alloc.h"

/* Other measures do not depend on addresses, and other designs have no total to confirm with. */
static bool is_paired_time(const struct model *model)
{
    return model->totals.is_paired && model->type->is_cpu;
}

/* An edit that leaves the instructions as they were, such as a comment, changes no own cost. */
static bool is_changed(const struct model *model, struct subject subject)
{
    enum code_change code = model->facts[subject.function].code;

    return model_is_edited(model, subject.function) &&
           (subject.measure == MEASURE_INCLUSIVE || (code != CODE_SAME && code != CODE_MOVED));
}

static bool is_unedited_time(const struct rise *rise)
{
    return is_paired_time(rise->model) && !is_changed(rise->model, rise->subject) &&
           (rise->model->input->has_edits || model_is_library(rise->model, rise->subject.function));
}

/* An inlined function's instructions are counted in the function that holds it. */
static struct count_change counted_at(const struct rise *rise, uint32_t node)
{
    const struct model *model = rise->model;
    double sign = rise->family->direction;

    while (node && isnan(model->counts[model->tree.nodes[node].function].self))
        node = model->tree.nodes[node].parent;

    struct count_change change =
        model->counts[node ? model->tree.nodes[node].function : model->tree.function_count];

    return (struct count_change){sign * change.self, sign * change.inclusive};
}

/* Counts do not see into the kernel. */
static bool is_in_user_code(const struct rise *rise)
{
    residual_slice(rise->residual, rise->subject);

    struct shift kernel = family_shift(rise->family, residual_kernel_costs(rise->residual));

    return kernel.to - kernel.from < EQUIVALENCE_PART * rise_size(rise);
}

static bool counts_are_flat(const struct rise *rise)
{
    if (!rise->model->counts)
        return false;

    struct count_change added = counted_at(rise, rise_main_node(rise));

    return fmax(added.self, added.inclusive) < NEGLIGIBLE_PART * rise_share(rise) &&
           is_in_user_code(rise);
}

static bool counts_confirm(const struct rise *rise)
{
    return rise->model->counts &&
           counted_at(rise, rise_main_node(rise)).inclusive >= NEGLIGIBLE_PART * rise_share(rise);
}

/* An edited caller, constant or macro can make a function do more, and then it does far more. */
static bool follows_edit_nearby(const struct rise *rise)
{
    const struct model *model = rise->model;
    struct function_facts facts = model->facts[rise->subject.function];
    uint32_t caller = model->tree.nodes[rise_main_node(rise)].parent;

    return rise_size(rise) > USUAL_PLACEMENT_CHANGE * rise->shift.from &&
           (facts.edit == EDIT_DECLARATIONS ||
            model_is_edited(model, model->tree.nodes[caller].function));
}

static bool has_moved(struct function_facts facts)
{
    return facts.code == CODE_MOVED;
}

static bool is_library(struct function_facts facts)
{
    return facts.origin == ORIGIN_LIBRARY;
}

/* How much of the rise lands in the own code of such functions. */
static double rise_landing_in(const struct rise *rise, bool (*is_such)(struct function_facts))
{
    residual_slice(rise->residual, rise->subject);

    AUTO_FREE struct costs *leaves = residual_leaf_costs(rise->residual);
    double sum = 0;

    for (size_t function = 0; function < rise->model->tree.function_count; function++) {
        struct shift shift = family_shift(rise->family, leaves[function]);

        sum += is_such(rise->model->facts[function]) ? shift.to - shift.from : 0;
    }
    return sum;
}

static bool changed_code_was_sampled(const struct model *model)
{
    for (uint32_t function = 0; function < model->tree.function_count; function++)
        if (is_changed(model, (struct subject){function, MEASURE_SELF}) ||
            model->facts[function].edit == EDIT_DECLARATIONS ||
            model->facts[function].code == CODE_DIFFERS)
            return true;
    return false;
}

/* In a route alone only edited code is tested, so it stands for its moved callees. */
static bool is_in_small_route(const struct rise *rise)
{
    return rise->model->input->route_share > 0;
}

static bool is_small(const struct rise *rise)
{
    double scale = is_in_small_route(rise) ? rise->model->input->route_share : 1;

    return rise_share(rise) * scale <= LARGEST_PLACEMENT_SHARE;
}

static bool looks_like_placement(const struct rise *rise)
{
    const struct model *model = rise->model;

    return is_paired_time(model) && model->input->has_edits &&
           (rise->subject.measure == MEASURE_TOTAL || !is_changed(model, rise->subject) ||
            is_in_small_route(rise)) &&
           (is_small(rise) || !changed_code_was_sampled(model)) &&
           rise_landing_in(rise, has_moved) >= EQUIVALENCE_PART * rise_size(rise);
}

/* An edit that is too brief to be sampled can still hand other data to the moved code. */
enum support unedited_is_placement(const struct rise *rise)
{
    const struct model *model = rise->model;

    if (!looks_like_placement(rise))
        return UNSUPPORTED;
    if (model->counts && !counts_are_flat(rise))
        return UNSUPPORTED;
    if (model->counts)
        return is_small(rise) || model->input->edits_never_ran ? PROVEN : PLAUSIBLE;
    if (rise->subject.measure != MEASURE_SELF || rise_is_confirmed_by_total(rise) ||
        follows_edit_nearby(rise))
        return UNSUPPORTED;
    return !changed_code_was_sampled(model) &&
                   rise_size(rise) <= USUAL_PLACEMENT_CHANGE * rise->shift.from
               ? PROVEN
               : PLAUSIBLE;
}

bool unedited_may_be_placement(const struct rise *rise)
{
    return !rise->model->input->counts && looks_like_placement(rise);
}

double unedited_placement_cost(const struct rise *total)
{
    return unedited_is_placement(total) == PROVEN
               ? fmin(rise_landing_in(total, has_moved), rise_size(total))
               : 0;
}

enum support unedited_is_same_work(const struct rise *rise)
{
    return is_unedited_time(rise) && counts_are_flat(rise) && !rise_is_confirmed_by_total(rise)
               ? PROVEN
               : UNSUPPORTED;
}

static bool edited_caller_rose_too(const struct rise *rise)
{
    const struct calltree *tree = &rise->model->tree;

    for (uint32_t node = rise_main_node(rise); node; node = tree->nodes[node].parent) {
        struct rise caller =
            rise_of(rise->family, rise->residual,
                    (struct subject){tree->nodes[node].function, MEASURE_INCLUSIVE});

        if (model_is_edited(rise->model, caller.subject.function) &&
            rise_size(&caller) >= EQUIVALENCE_PART * rise_size(rise))
            return true;
    }
    return false;
}

/* One library in place of another costs some of its callers more instructions, and others fewer. */
enum support unedited_is_refuted_by_total(const struct rise *rise)
{
    if (!is_unedited_time(rise) || rise->family->direction == FALL || follows_edit_nearby(rise) ||
        edited_caller_rose_too(rise) ||
        (counts_confirm(rise) &&
         rise_landing_in(rise, is_library) < EQUIVALENCE_PART * rise_size(rise)))
        return UNSUPPORTED;

    struct moments total = residual_measure(rise->residual, NULL);

    return estimate_total(rise->model, &total, NOMINAL_P).rise_high <
                   EQUIVALENCE_PART * rise_size(rise)
               ? PROVEN
               : UNSUPPORTED;
}

enum support unedited_is_unconfirmed(const struct rise *rise)
{
    return is_unedited_time(rise) && !follows_edit_nearby(rise) &&
                   !rise_is_confirmed_by_total(rise) && !counts_confirm(rise)
               ? PLAUSIBLE
               : UNSUPPORTED;
}
