/* Spends the budget: a survey for each measure, early looks, and fresh rounds for what they leave
 * open. */
#include <math.h>

#include "gate/analysis/verdict.h"
#include "gate/check/hearing.h"
#include "gate/check/measure_run.h"
#include "gate/check/soak.h"
#include "stats/test/sequential.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

/* Beyond the budget, and spent only on a slower route that CPU does not explain. */
#define EXPLAINING_SHARE 0.25
#define SHORTEST_EXPLAINING_NS (5 * NS_PER_SECOND)

static int look(const struct job *job, double alarm_share, json_t **result, struct error *err)
{
    return hearing_look(
        &(struct hearing){&job->recording, 1, &job->policy->config->policy, job->change},
        alarm_share, result, err);
}

static bool gives_verdict(const struct job *job)
{
    return !job->options->shard && !job->options->calibrate;
}

static bool may_look(const struct measure_run *run)
{
    return run->is_main && gives_verdict(run->experiment->job) && !run->survey->growth_part;
}

/* Of a rise in the whole service or a route, more rounds may yet name the cause. */
static bool blames_function(const json_t *result)
{
    const json_t *first = json_array_get(json_object_get(result, "findings"), 0);

    return text_equal(json_get_text(first, "kind"), "regression") &&
           json_get_text(first, "function");
}

static int look_early(struct measure_run *run, struct schedule *schedule, bool *is_certain,
                      struct error *err)
{
    json_t *result = NULL;
    double alarm_share =
        schedule_look(schedule, run->budget.rounds_done, measure_run_progress(run));

    if (alarm_share == 0)
        return 0;
    if (measure_run_check(run, err) < 0 ||
        look(run->experiment->job, alarm_share, &result, err) < 0)
        return -1;
    *is_certain = blames_function(result);
    json_decref(result);
    return 0;
}

static int run_rounds(struct measure_run *run, struct schedule *schedule, bool *is_certain,
                      struct error *err)
{
    while (!*is_certain && measure_run_has_room(run))
        if (measure_run_round(run, err) < 0 ||
            (may_look(run) && look_early(run, schedule, is_certain, err) < 0))
            return -1;
    return 0;
}

/* A budget that nobody chose gives way to a machine that is too noisy for a pass within it. */
static int grant_overtime(struct measure_run *run, struct error *err)
{
    json_t *result = NULL;

    if (!may_look(run) || run->budget.is_strict || run->experiment->design != DESIGN_PAIRED ||
        !run->budget.warmup.is_flat)
        return 0;
    if (measure_run_check(run, err) < 0 ||
        look(run->experiment->job, SCHEDULE_FINAL_SHARE, &result, err) < 0)
        return -1;

    const json_t *total = json_object_get(result, "total");
    double share =
        schedule_overtime((json_get_number(total, "high") - json_get_number(total, "low")) / 2,
                          json_get_number(result, "resolution"));

    if (share > 0 && !text_equal(json_get_text(result, "verdict"), verdict_names[VERDICT_PASS])) {
        measure_run_extend(run, share);
        log_note("The rounds are noisy; measuring for %.0f s more",
                 clock_seconds(run->budget.overtime_ns));
    }
    json_decref(result);
    return 0;
}

static void describe_survey(const struct measure_run *run, bool stopped_early)
{
    json_t *description = json_ensure_object(run->recording->manifest, "run");

    json_put_number(description, "rounds", (double)run->budget.rounds_done);
    json_put_number(description, "requests", (double)run->requests);
    json_put_flag(description, "stopped_early", stopped_early);
    json_put_flag(description, "extended", run->budget.overtime_ns > 0);
}

static int run_survey(struct experiment *experiment, const struct survey *survey,
                      struct recording *recording, int64_t budget_ns, struct error *err)
{
    struct measure_run run;
    struct schedule schedule = {0};
    bool is_certain = false;
    int status = measure_run_start(&run, experiment, survey, recording, budget_ns, err);

    if (status == 0)
        status = run_rounds(&run, &schedule, &is_certain, err);
    if (status == 0 && !is_certain)
        status = grant_overtime(&run, err);
    if (status == 0 && run.budget.overtime_ns)
        status = run_rounds(&run, &schedule, &is_certain, err);
    if (status == 0)
        status = measure_run_finish(&run, err);
    if (status == 0 && !run.keeps_latencies && run.budget.rounds_done < BUDGET_LEAST_ROUNDS)
        json_put_text(recording->manifest, "shortfall",
                      "the budget held too few pairs of processes for one of the measures; raise "
                      "it, or measure less");
    if (status == 0 && run.is_main)
        describe_survey(&run, is_certain);
    measure_run_release(&run);
    return status;
}

static bool is_wanted(const struct experiment *experiment, const struct survey *survey)
{
    return strlist_has(&experiment->job->policy->config->check.measures, survey->measure) &&
           (!survey->runtime || text_equal(survey->runtime, experiment->found.runtime->name));
}

static int run_wanted_surveys(struct experiment *experiment, struct recording *recording,
                              int64_t budget_ns, struct error *err)
{
    int64_t weights = 0;

    for (const struct survey *survey = surveys; survey->measure; survey++)
        weights += is_wanted(experiment, survey) ? survey->weight : 0;
    if (weights == 0)
        return error_set(err, "the 'measure' key names nothing to measure");
    for (const struct survey *survey = surveys; survey->measure; survey++)
        if (is_wanted(experiment, survey) &&
            run_survey(experiment, survey, recording, budget_ns / weights * survey->weight, err) <
                0)
            return error_wrap(err, "cannot measure %s", survey->measure);
    return 0;
}

static int confirm_suspects(struct experiment *experiment, struct error *err)
{
    const struct recording *first = &experiment->job->recording;
    AUTO_FREE char *folder = path_join(first->folder, RECORDING_CONFIRMATION);
    struct recording fresh = {0};
    size_t rounds = json_array_size(json_object_get(first->manifest, "rounds"));
    int status = recording_create(&fresh, folder, err);

    log_note("Trying the suspects on fresh rounds");
    json_put_text(fresh.manifest, "design", design_names[experiment->design]);
    json_object_set(fresh.manifest, "accepts", json_object_get(first->manifest, "accepts"));
    if (status == 0)
        status = run_wanted_surveys(experiment, &fresh,
                                    experiment_budget_ns(experiment) / (int64_t)rounds *
                                        (int64_t)schedule_confirming_rounds(rounds),
                                    err);
    if (status == 0)
        status = recording_finish(&fresh, err);
    recording_release(&fresh);
    return status;
}

/* Latency is a finding of its own only where no function's CPU explains it. On a noisy machine it
 * may be only a suspect, which the waits can settle. */
static bool latency_rose(const json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *kind = json_get_text(finding, "kind");

        if (text_equal(json_get_text(finding, "type"), "latency") &&
            (text_equal(kind, "regression") || text_equal(kind, "suspect")))
            return true;
    }
    return false;
}

/* Nobody asked for it, so a runtime that cannot tell where it waits costs only the
 * explanation. */
static int find_who_waits(struct experiment *experiment, struct error *err)
{
    struct job *job = experiment->job;
    const struct survey *survey = surveys;
    int64_t share_ns = llround(EXPLAINING_SHARE * (double)experiment_budget_ns(experiment));

    while (!text_equal(survey->type, "waiting"))
        survey++;
    if (is_wanted(experiment, survey))
        return 0;
    log_note("A route got slower than its CPU explains; finding out what waits");
    if (run_survey(experiment, survey, &job->recording, MAX_OF(share_ns, SHORTEST_EXPLAINING_NS),
                   err) == 0)
        return 0;
    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    strlist_addf(&job->warnings, "cannot tell which function waits: %s", err->message);
    return recording_drop_part(&job->recording, survey->part, err);
}

/* A shard does this too, since whoever merges the shards has no service to ask. */
static int confirm_leaks(struct experiment *experiment, struct error *err)
{
    const struct survey *survey = surveys;
    json_t *result = NULL;

    while (survey->measure && !(survey->growth_part && is_wanted(experiment, survey)))
        survey++;
    if (!survey->measure)
        return 0;

    int status = look(experiment->job, SCHEDULE_FINAL_SHARE, &result, err);

    if (status == 0)
        status = soak_leaks(experiment, result, err);
    json_decref(result);
    return status;
}

static int follow_up(struct experiment *experiment, struct error *err)
{
    json_t *result = NULL;
    int status = look(experiment->job, SCHEDULE_FINAL_SHARE, &result, err);

    if (status == 0 && latency_rose(result)) {
        json_decref(result);
        result = NULL;
        status = find_who_waits(experiment, err);
        if (status == 0)
            status = look(experiment->job, SCHEDULE_FINAL_SHARE, &result, err);
    }
    if (status == 0 && verdict_has_suspects(result))
        status = confirm_suspects(experiment, err);
    json_decref(result);
    return status;
}

static void describe_experiment(const struct experiment *experiment, int64_t elapsed_ns)
{
    json_t *manifest = experiment->job->recording.manifest;
    json_t *run = json_ensure_object(manifest, "run");

    json_put_text(run, "runtime", experiment->found.runtime->name);
    if (experiment->design != DESIGN_ACROSS)
        json_put_text(run, "mode",
                      experiment->spec.is_exclusive ? "whole rounds"
                                                    : experiment->workload.driver->name);
    json_put_number(run, "seconds", round(clock_seconds(elapsed_ns)));
    if (experiment->workload.counts)
        json_object_set(run, "traffic", experiment->workload.counts);
    if (!experiment->warmup.is_flat)
        json_put_text(manifest, "doubt",
                      "the service had not finished warming up when the time for that ran out; "
                      "raise the budget, or set 'warmup' to a number of requests");
}

/* Otherwise the verdict is withheld, whatever more rounds would show. */
static bool is_steady(const struct experiment *experiment)
{
    return experiment->warmup.is_flat &&
           json_array_size(json_object_get(experiment->job->recording.manifest, "rounds")) >=
               BUDGET_LEAST_ROUNDS;
}

static int measure(struct experiment *experiment, struct error *err)
{
    struct job *job = experiment->job;
    int64_t start_ns = clock_now_ns();

    json_put_text(job->recording.manifest, "design", design_names[experiment->design]);
    if (experiment_pilot(experiment, err) < 0)
        return -1;

    int64_t budget_ns = experiment_budget_ns(experiment);

    if (run_wanted_surveys(experiment, &job->recording,
                           MAX_OF(budget_ns - (clock_now_ns() - start_ns), budget_ns / 2), err) < 0)
        return -1;
    if (is_steady(experiment) && confirm_leaks(experiment, err) < 0)
        return -1;
    if (gives_verdict(job) && experiment->design == DESIGN_PAIRED && is_steady(experiment) &&
        follow_up(experiment, err) < 0)
        return -1;
    describe_experiment(experiment, clock_now_ns() - start_ns);
    return 0;
}

int job_measure(struct job *job, struct error *err)
{
    struct experiment experiment;
    bool failed = experiment_prepare(&experiment, job, err) < 0 || job_build(job, err) < 0 ||
                  measure(&experiment, err) < 0;

    experiment_release(&experiment);
    return failed ? -1 : 0;
}
