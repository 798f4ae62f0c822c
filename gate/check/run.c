/* Builds both sides, starts one as a pilot, and runs the loop on live rounds. */
#include <math.h>

#include "gate/check/calls.h"
#include "gate/check/counting.h"
#include "gate/check/limited_routes.h"
#include "gate/check/measure_run.h"
#include "gate/check/phases.h"
#include "util/clock.h"

static void describe_experiment(const struct experiment *experiment)
{
    struct run_summary *run = &experiment->check->recording.manifest.run;

    run->unit = experiment->found.unit;
    if (experiment->design != DESIGN_ACROSS)
        run->mode =
            experiment->spec.is_exclusive ? "whole rounds" : experiment->workload.driver->name;
}

static int run_rounds(struct experiment *experiment, struct error *err)
{
    struct check *check = experiment->check;
    int64_t start_ns = clock_now_ns();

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

    struct idle_pair idle_pair = {0};

    phases_prepare(experiment, &idle_pair);

    bool failed = loop_run(&loop, err) < 0 || limited_routes_measure(experiment, err) < 0 ||
                  phases_follow_up(experiment, &idle_pair, err) < 0;

    experiment->context.idle_pair = NULL;
    idle_pair_release(&idle_pair);
    describe_experiment(experiment);
    return failed ? -1 : 0;
}

/* Once the calls fail the change, no round could alter the verdict, so none is run. */
static int measure(struct experiment *experiment, struct error *err)
{
    struct manifest *manifest = &experiment->check->recording.manifest;
    bool has_failed = false;

    manifest->design = experiment->design;
    if (calls_start_dependencies(experiment, err) < 0)
        return -1;

    int64_t start_ns = clock_now_ns();

    if (calls_count(experiment, &has_failed, err) < 0 ||
        (!has_failed && run_rounds(experiment, err) < 0))
        return -1;
    if (has_failed) {
        manifest->run.rounds = 0;
        manifest->run.stopped_early = true;
    }
    manifest->run.seconds = round(clock_seconds(clock_now_ns() - start_ns));
    manifest->run.traffic = json_incref(experiment->workload.counts);
    return 0;
}

int check_measure(struct check *check, struct error *err)
{
    struct experiment experiment;
    bool failed = experiment_prepare(&experiment, check, err) < 0 ||
                  calls_find_dependencies(&experiment, err) < 0 ||
                  counting_check_tools(check, err) < 0 || check_build(check, err) < 0 ||
                  measure(&experiment, err) < 0;

    calls_release_dependencies(&experiment);
    experiment_release(&experiment);
    return failed ? -1 : 0;
}
