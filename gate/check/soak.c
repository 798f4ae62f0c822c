#include "gate/check/soak.h"

#include <math.h>

#include "stats/test/leak_trend.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/units.h"

#define SHORTEST_SOAK_NS (5 * NS_PER_SECOND)
enum { SOAKS_IN_BUDGET = 2 };
/* Samples slow the service, and a large leak needs few of them. */
enum { REQUESTS_PER_SAMPLE = 24, MOST_SAMPLE_BYTES = 32768 };
/* Of the candidate's growth. Below it the base is left out, which doubles the requests. */
#define NOTABLE_BASE_GROWTH 0.2

static int save_snapshots(const struct recording *recording, const struct measure_type *growth,
                          enum side side, const struct profile_list *snapshots, struct error *err)
{
    AUTO_FREE char *folder = recording_soak_folder(growth->folder);

    for (size_t i = 0; i < snapshots->count; i++)
        if (recording_add_round(recording, folder, side, i + 1, &snapshots->items[i], 1, err) < 0)
            return -1;
    return 0;
}

int soak_record(struct experiment *experiment, const struct measure_type *type,
                const struct result_measure *growth, struct error *err)
{
    double base = growth->cost[SIDE_BASELINE], candidate = growth->cost[SIDE_CANDIDATE];
    int64_t length_ns =
        MAX_OF(experiment_budget_ns(experiment) / SOAKS_IN_BUDGET, SHORTEST_SOAK_NS);
    struct round_result results[SIDE_COUNT] = {0};
    struct round_spec spec;
    struct budget budget;
    struct measure_type coarser = *type;

    if (type->pass.sample_bytes)
        coarser.pass.sample_bytes = (int)CLAMP(fmax(candidate - base, 0) * REQUESTS_PER_SAMPLE,
                                               type->pass.sample_bytes, MOST_SAMPLE_BYTES);
    /* It is the first round of a pass that has the fewest, and so the longest. */
    experiment_plan(experiment, &coarser, length_ns * BUDGET_LEAST_ROUNDS, &spec, &budget);
    budget.most_rounds = BUDGET_LEAST_ROUNDS;
    budget.windows = TREND_LOOKS;
    if (base <= NOTABLE_BASE_GROWTH * candidate)
        spec.services[SIDE_BASELINE] = NULL;
    log_note("The %s profile grows; watching for %s whether it levels off", type->name,
             units_duration((double)length_ns).text);

    int status = round_run(&spec, &budget, results, err);

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (status == 0)
            status = save_snapshots(&experiment->check->recording, measure_type_growth(type), side,
                                    &results[side].windows, err);
        round_result_release(&results[side]);
    }
    return status;
}
