#include "gate/analysis/leaks.h"

#include <math.h>

#include "profile/measure_type.h"
#include "stats/test/leak_trend.h"
#include "util/text.h"
#include "util/units.h"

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

static enum trend follow(const struct dataset *soak, const char *function, double per_request)
{
    double excess[TREND_LOOKS];

    for (size_t look = 0; look < TREND_LOOKS; look++)
        excess[look] = held_under(soak, SIDE_CANDIDATE, look, function) -
                       held_under(soak, SIDE_BASELINE, look, function);
    return trend_of(excess, per_request * soak->replicates[SIDE_CANDIDATE]->requests);
}

/* False if the finding is to be dropped. */
static bool settle(struct comparison *comparison, struct finding *finding,
                   const struct dataset *growth, const struct dataset *soak)
{
    uint32_t number = finding->subject.function;
    const char *function = number == NO_FUNCTION ? NULL : growth->functions[number].name;
    double rise = finding->estimate.candidate - finding->estimate.baseline;
    enum trend trend = follow(soak, function, fmax(rise, measure_type_of(growth)->least_rise));
    struct short_text requests =
        units_count(TREND_LOOKS * soak->replicates[SIDE_CANDIDATE]->requests);

    if (trend == TREND_LEVELS_OFF) {
        if (finding->kind == FINDING_REGRESSION)
            strlist_addf_once(&comparison->warnings,
                              "What %s holds grew at first, but levelled off within %s requests, "
                              "as a cache does: that is no leak.",
                              function ? function : "the service", requests.text);
        return false;
    }
    if (trend == TREND_STEADY)
        finding->kind = FINDING_REGRESSION;
    finding->wants_confirming = false;
    finding->reason = arena_printf(
        &comparison->arena, "%s%s after %s requests to one process",
        finding->reason ? arena_printf(&comparison->arena, "%s; ", finding->reason) : "",
        finding->kind == FINDING_REGRESSION ? "still growing" : "growing too unevenly to be sure",
        requests.text);
    return true;
}

int leaks_settle(struct comparison *comparison, const struct dataset *growth,
                 const struct dataset *soak, struct error *err)
{
    size_t base_looks = soak->replicate_count[SIDE_BASELINE];
    size_t kept = 0;

    if (soak->replicate_count[SIDE_CANDIDATE] != TREND_LOOKS ||
        (base_looks && base_looks != TREND_LOOKS))
        return error_set(err, "the soak for '%s' lacks some of its %d snapshots", growth->type,
                         TREND_LOOKS);
    for (size_t i = 0; i < comparison->finding_count; i++) {
        struct finding *finding = &comparison->findings[i];

        if (finding->wants_confirming)
            finding->reason = NULL;
        if ((finding->kind != FINDING_REGRESSION && !finding->wants_confirming) ||
            settle(comparison, finding, growth, soak))
            comparison->findings[kept++] = *finding;
    }
    comparison->finding_count = kept;
    return 0;
}
