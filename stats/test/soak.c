#include "stats/test/soak.h"

#include <math.h>

#include "util/text.h"

int soak_check(const struct dataset *soak, struct error *err)
{
    size_t base_looks = soak->replicate_count[SIDE_BASELINE];

    if (soak->replicate_count[SIDE_CANDIDATE] == TREND_LOOKS &&
        (base_looks == 0 || base_looks == TREND_LOOKS))
        return 0;
    return error_set(err, "the soak for '%s' lacks some of its %d snapshots", soak->type,
                     TREND_LOOKS);
}

/* Every stack passes through a NULL function. */
static bool passes_through(const struct dataset *dataset, uint32_t stack, const char *function)
{
    for (; function && stack; stack = dataset->nodes[stack].parent)
        if (text_equal(dataset->functions[dataset->nodes[stack].function].name, function))
            return true;
    return !function;
}

static double held_under(const struct dataset *soak, enum side side, size_t look,
                         const char *function)
{
    double held = 0;

    if (soak->replicate_count[side] == 0)
        return 0;

    const struct replicate *snapshot = &soak->replicates[side][look];

    for (size_t i = 0; i < snapshot->cost_count; i++)
        if (passes_through(soak, snapshot->costs[i].stack, function))
            held += snapshot->costs[i].value;
    return held;
}

enum trend soak_trend(const struct model *model, struct subject subject, double rise)
{
    const struct dataset *soak = model->input->soak;
    const char *function =
        subject.function == NO_FUNCTION ? NULL : model->dataset->functions[subject.function].name;
    double excess[TREND_LOOKS];

    for (size_t look = 0; look < TREND_LOOKS; look++)
        excess[look] = held_under(soak, SIDE_CANDIDATE, look, function) -
                       held_under(soak, SIDE_BASELINE, look, function);
    return trend_of(excess, fmax(rise, model->type->least_rise) *
                                soak->replicates[SIDE_CANDIDATE]->requests);
}

double soak_requests(const struct dataset *soak)
{
    return TREND_LOOKS * soak->replicates[SIDE_CANDIDATE]->requests;
}
