/* Builds both sides, starts one as a pilot, and runs the loop on live rounds. */
#include <math.h>

#include "gate/check/counting.h"
#include "gate/check/measure_run.h"
#include "util/clock.h"

static void describe_experiment(const struct experiment *experiment, int64_t elapsed_ns)
{
    struct run_summary *run = &experiment->check->recording.manifest.run;

    if (experiment->design != DESIGN_ACROSS)
        run->mode =
            experiment->spec.is_exclusive ? "whole rounds" : experiment->workload.driver->name;
    run->seconds = round(clock_seconds(elapsed_ns));
    run->traffic = json_incref(experiment->workload.counts);
}

static int measure(struct experiment *experiment, struct error *err)
{
    struct check *check = experiment->check;
    int64_t start_ns = clock_now_ns();

    check->recording.manifest.design = experiment->design;
    if (experiment_pilot(experiment, err) < 0)
        return -1;
    check->recording.manifest.run.runtime = experiment->found.runtime->name;

    struct loop loop = {
        .source = &live_rounds,
        .context = &(struct measure_run){experiment},
        .recording = &check->recording,
        .policy = &check->policy->config->policy,
        .measures = &check->policy->config->check.measures,
        .runtime = experiment->found.runtime->name,
        .budget_ns = experiment_budget_ns(experiment),
        .spent_ns = clock_now_ns() - start_ns,
        .gives_verdict = !check->options->shard && !check->options->calibrate,
        .warnings = &check->warnings,
    };

    loop.counts_first = check->options->counts_first && loop.gives_verdict &&
                        counting_is_possible(experiment, loop.budget_ns / 3);
    if (loop_run(&loop, err) < 0)
        return -1;
    describe_experiment(experiment, clock_now_ns() - start_ns);
    return 0;
}

int check_measure(struct check *check, struct error *err)
{
    struct experiment experiment;
    bool failed = experiment_prepare(&experiment, check, err) < 0 ||
                  counting_check_tools(check, err) < 0 || check_build(check, err) < 0 ||
                  measure(&experiment, err) < 0;

    experiment_release(&experiment);
    return failed ? -1 : 0;
}
