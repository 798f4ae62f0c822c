#include "stats/decide/rise.h"

#include "stats/model/tuning.h"

struct rise rise_of(const struct test_family *family, struct residual *residual,
                    struct subject subject)
{
    return (struct rise){family->model, family, residual, subject,
                         family_shift(family, residual_costs(residual, subject))};
}

double rise_size(const struct rise *rise)
{
    return rise->shift.to - rise->shift.from;
}

double rise_share(const struct rise *rise)
{
    return rise_size(rise) / rise->model->noise.service.side[SIDE_BASELINE];
}

uint32_t rise_main_node(const struct rise *rise)
{
    residual_slice(rise->residual, rise->subject);
    return residual_main_node(rise->residual, rise->family, rise->subject.function);
}

bool rise_stands_for_service(const struct rise *rise)
{
    const struct model *model = rise->model;

    if (rise->subject.measure == MEASURE_TOTAL)
        return true;
    if (rise->subject.measure == MEASURE_SELF || !model_has_total(model) || !model->type->is_cpu ||
        model_is_edited(model, rise->subject.function))
        return false;

    double share = rise->shift.from / family_shift(rise->family, model->noise.service).from;

    return share >= NEARLY_ALL_OF_SERVICE ||
           (share >= BULK_OF_SERVICE && rise->shift.to < (1 + THIN_RISE) * rise->shift.from);
}

bool rise_is_confirmed_by_total(const struct rise *rise)
{
    const struct model *model = rise->model;
    struct moments total =
        moments_of_set(&model->tree, &model->totals, rise->residual->filter, NULL, NULL);

    return test_total_alone(rise->family, &total, 0) <= FALSE_ALARM_RATE;
}
