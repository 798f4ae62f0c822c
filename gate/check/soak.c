#include "gate/check/soak.h"

#include <math.h>

#include "stats/test/leak_trend.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "util/units.h"

#define SHORTEST_SOAK_NS (5 * NS_PER_SECOND)
enum { SOAKS_IN_BUDGET = 2 };
/* Samples slow the service, and a large leak needs few of them. */
enum { REQUESTS_PER_SAMPLE = 24, MOST_SAMPLE_BYTES = 32768 };
/* Of the candidate's growth. Below it the base is left out, which doubles the requests. */
#define NOTABLE_BASE_GROWTH 0.2

struct suspicion {
    bool is_raised;
    bool needs_base;
    double least_growth; /* for each request */
};

static struct suspicion find_suspicion(const json_t *result, const char *type)
{
    struct suspicion suspicion = {.least_growth = INFINITY};
    const json_t *finding;
    size_t i;

    json_array_foreach (json_object_get(result, "findings"), i, finding) {
        if (text_equal(json_get_text(finding, "type"), type) &&
            (text_equal(json_get_text(finding, "kind"), "regression") ||
             json_get_flag(finding, "confirmable"))) {
            double base = json_get_number(finding, "baseline");
            double candidate = json_get_number(finding, "candidate");

            suspicion.is_raised = true;
            suspicion.needs_base |= base > NOTABLE_BASE_GROWTH * candidate;
            suspicion.least_growth = fmin(suspicion.least_growth, candidate - base);
        }
    }
    return suspicion;
}

static int save_snapshots(const struct recording *recording, const struct survey *survey,
                          enum side side, const struct profile_list *snapshots, struct error *err)
{
    AUTO_FREE char *part = recording_soak_part(survey->growth_part);

    for (size_t i = 0; i < snapshots->count; i++)
        if (recording_add_round(recording, part, side, i + 1, &snapshots->items[i], 1, err) < 0)
            return -1;
    return 0;
}

static int soak(struct experiment *experiment, const struct survey *survey,
                struct suspicion suspicion, struct error *err)
{
    int64_t length_ns =
        MAX_OF(experiment_budget_ns(experiment) / SOAKS_IN_BUDGET, SHORTEST_SOAK_NS);
    struct round_result outcomes[SIDE_COUNT] = {0};
    struct round_spec spec;
    struct budget budget;
    struct survey coarser = *survey;

    if (survey->sample_bytes)
        coarser.sample_bytes = (int)CLAMP(suspicion.least_growth * REQUESTS_PER_SAMPLE,
                                          survey->sample_bytes, MOST_SAMPLE_BYTES);
    /* It is the first round of a survey that has the fewest, and so the longest. */
    experiment_plan(experiment, &coarser, length_ns * BUDGET_LEAST_ROUNDS, &spec, &budget);
    budget.most_rounds = BUDGET_LEAST_ROUNDS;
    budget.windows = TREND_LOOKS;
    if (!suspicion.needs_base)
        spec.services[SIDE_BASELINE] = NULL;
    log_note("The %s profile grows; watching for %s whether it levels off", survey->type,
             units_duration((double)length_ns).text);

    int status = round_run(&spec, &budget, outcomes, err);

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (status == 0)
            status = save_snapshots(&experiment->job->recording, survey, side,
                                    &outcomes[side].windows, err);
        round_result_release(&outcomes[side]);
    }
    return status;
}

int soak_leaks(struct experiment *experiment, const json_t *result, struct error *err)
{
    for (const struct survey *survey = surveys; survey->measure; survey++) {
        if (!survey->growth_part)
            continue;

        struct suspicion suspicion = find_suspicion(result, survey->growth_part);

        if (suspicion.is_raised && soak(experiment, survey, suspicion, err) < 0)
            return error_wrap(err, "cannot confirm a leak");
    }
    return 0;
}
