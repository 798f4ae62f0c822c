#include "gate/check/measure_run.h"

#include "gate/check/identical_builds.h"
#include "gate/check/latencies.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* Among fewer answers, a handful that differ by chance would be over the limit. */
enum { LEAST_ANSWERS_TO_JUDGE = 1000 };
#define TOLERABLE_LOSS 0.01

int measure_run_start(struct measure_run *run, struct experiment *experiment,
                      const struct survey *survey, struct recording *recording, int64_t budget_ns,
                      struct error *err)
{
    *run = (struct measure_run){
        .experiment = experiment,
        .survey = survey,
        .recording = recording,
        .keeps_latencies = !json_object_get(recording->manifest, "rounds"),
    };
    for (int side = 0; side < SIDE_COUNT; side++)
        if (experiment->spec.services[side])
            run->answers[side] = response_log_new(experiment->workload.request_list);
    run->is_main = run->keeps_latencies && recording == &experiment->job->recording;
    experiment_plan(experiment, survey, budget_ns, &run->spec, &run->budget);
    if (!survey->growth_part ||
        (experiment->workload.driver->has_service && experiment->design != DESIGN_ACROSS))
        return 0;
    error_set(err, "what is held can be compared only after the same requests to two builds");
    return error_hint(err,
                      "leave '%s' out of 'measure' for a plain command or with --no-base-build",
                      survey->measure);
}

bool measure_run_has_room(const struct measure_run *run)
{
    return budget_has_room(&run->budget, run->last_round_ns, clock_now_ns());
}

static int64_t allotted_ns(const struct measure_run *run)
{
    return run->budget.budget_ns + run->budget.overtime_ns;
}

double measure_run_progress(const struct measure_run *run)
{
    return 1 - (double)(run->budget.deadline_ns - clock_now_ns()) / (double)allotted_ns(run);
}

void measure_run_extend(struct measure_run *run, double share)
{
    run->budget.overtime_ns = (int64_t)(share * (double)run->budget.budget_ns);
    run->budget.deadline_ns = clock_now_ns() + run->budget.overtime_ns;
}

static int check_answers(const struct measure_run *run, struct strlist *warnings, struct error *err)
{
    return workload_check_work(&run->experiment->workload, run->answers[SIDE_BASELINE],
                               run->answers[SIDE_CANDIDATE], warnings, err);
}

static double count_samples(const struct profile *profile)
{
    int type = profile_find_type(profile, "samples");

    return type < 0 ? (double)profile->sample_count : profile_total(profile, (size_t)type);
}

static void take_window(struct measure_run *run, enum side side, struct profile *window)
{
    struct job *job = run->experiment->job;
    double samples = count_samples(window);

    window->origin.service = arena_strdup(&window->arena, config_service(job->policy->config));
    window->origin.commit = arena_strdup(
        &window->arena, job->sides[side].commit.hex[0] ? job->sides[side].commit.hex : NULL);
    window->origin.source = "replay";
    run->samples[side] += samples;
    /* Later rounds would only repeat them, with other figures. */
    for (size_t i = 0; i < window->warnings.count && run->budget.rounds_done == 1; i++)
        strlist_addf_once(&job->warnings, "%s", window->warnings.items[i]);
    if (side == SIDE_CANDIDATE && window->origin.lost_samples > TOLERABLE_LOSS * samples)
        run->spec.record.rate_hz = budget_lower_rate_hz(run->spec.record.rate_hz);
}

static int take_outcome(struct measure_run *run, enum side side, struct round_result *outcome,
                        struct error *err)
{
    struct profile_list *windows = &outcome->windows;

    response_log_add(run->answers[side], outcome->response_log);
    if (windows->count == 0 || (run->survey->growth_part && windows->count != GROWTH_SNAPSHOTS))
        return error_set(err, "the %s build's profiler gave %zu %s profiles of a round, not %zu",
                         side_names[side], windows->count, run->survey->type, run->budget.windows);
    for (size_t i = 0; i < windows->count; i++)
        take_window(run, side, windows->items[i]);
    if (!run->survey->growth_part)
        return recording_add_round(run->recording, run->survey->part, side, run->budget.rounds_done,
                                   windows->items, windows->count, err);
    for (size_t i = 0; i < windows->count; i++)
        profile_list_add(&run->snapshots[side], windows->items[i]);
    windows->count = 0;
    return 0;
}

static void describe_first_round(struct measure_run *run,
                                 const struct round_result outcomes[SIDE_COUNT])
{
    struct job *job = run->experiment->job;
    const struct profile *window = outcomes[SIDE_CANDIDATE].windows.items[0];
    json_t *description = json_ensure_object(run->recording->manifest, "run");

    json_put_text(description, "sampler", window->origin.sampler);
    if (text_equal(run->survey->type, "cpu") && window->period > 0)
        json_put_number(description, "rate_hz",
                        (double)(int64_t)((double)NS_PER_SECOND / (double)window->period));
    if (run->experiment->workload.driver->interleaves_requests)
        json_put_number(description, "turn_requests", (double)run->budget.turn_requests);
    if (same_files_ran(run->experiment, outcomes))
        strlist_addf_once(
            &job->warnings,
            "BOTH SIDES RAN THE VERY SAME FILES, though the change touches code, so this run may "
            "be unable to fail: check that 'build' rebuilds, and that 'run' starts the program in "
            "its own folder and not an installed one or an old image");
}

static int take_round(struct measure_run *run, struct round_result outcomes[SIDE_COUNT],
                      struct error *err)
{
    AUTO_STRLIST too_early_to_warn = {0};

    if (run->keeps_latencies)
        latencies_add_round(run->recording, outcomes);
    if (run->is_main && run->budget.rounds_done == 1 && outcomes[SIDE_CANDIDATE].windows.count)
        describe_first_round(run, outcomes);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->spec.services[side] && take_outcome(run, side, &outcomes[side], err) < 0)
            return -1;
    run->requests += outcomes[SIDE_CANDIDATE].requests;
    run->most_requests = MAX_OF(run->most_requests, outcomes[SIDE_CANDIDATE].requests);
    return run->requests < LEAST_ANSWERS_TO_JUDGE ? 0 : check_answers(run, &too_early_to_warn, err);
}

int measure_run_round(struct measure_run *run, struct error *err)
{
    struct round_result outcomes[SIDE_COUNT] = {0};
    int64_t start_ns = clock_now_ns();
    double budget_seconds = clock_seconds(allotted_ns(run));

    log_progress("Measuring %s: round %zu, %.0f of %.0f s", run->survey->type,
                 run->budget.rounds_done + 1, measure_run_progress(run) * budget_seconds,
                 budget_seconds);

    int status = round_run(&run->spec, &run->budget, outcomes, err);

    if (status == 0)
        status = take_round(run, outcomes, err);
    for (int side = 0; side < SIDE_COUNT; side++)
        round_result_release(&outcomes[side]);
    run->experiment->warmup = run->budget.warmup;
    run->last_round_ns = clock_now_ns() - start_ns;
    return status;
}

static int write_snapshots(const struct measure_run *run, enum side side, struct error *err)
{
    const struct survey *survey = run->survey;
    const struct profile_list *snapshots = &run->snapshots[side];
    struct profile_list growths = {0};
    int status = growth_derive(snapshots, survey->type, survey->growth_part, &growths, err);

    for (size_t round = 0; round < growths.count && status == 0; round++) {
        struct profile *last = snapshots->items[(round + 1) * GROWTH_SNAPSHOTS - 1];

        /* What is held after the same work is a level, and no cost per request. */
        last->origin.requests = 0;
        status = recording_add_round(run->recording, survey->growth_part, side, round + 1,
                                     &growths.items[round], 1, err);
        if (status == 0 && survey->part)
            status =
                recording_add_round(run->recording, survey->part, side, round + 1, &last, 1, err);
    }
    profile_list_release(&growths);
    return status;
}

static void warn_of_unplayed_traffic(const struct measure_run *run)
{
    const struct request_list *request_list = run->experiment->workload.request_list;
    size_t played = run->spec.has_state ? run->most_requests : run->requests;

    if (request_list && played < request_list_length(request_list))
        strlist_addf(&run->experiment->job->warnings,
                     "only %zu of the capture's %zu requests were measured%s; 'profduel traffic "
                     "scrub' can cut it down with the same mix of routes",
                     played, request_list_length(request_list),
                     run->spec.has_state ? ", since with writes each round starts from the first"
                                         : "");
}

int measure_run_check(const struct measure_run *run, struct error *err)
{
    AUTO_STRLIST too_early_to_warn = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (run->spec.services[side] && run->samples[side] == 0 &&
            text_equal(run->survey->type, "cpu")) {
            error_set(err, "the %s build gave no CPU samples in %zu rounds", side_names[side],
                      run->budget.rounds_done);
            return error_hint(err, "check that the sampled processes do the work; 'profduel "
                                   "doctor' tests the sampler");
        }
    }
    return check_answers(run, &too_early_to_warn, err);
}

int measure_run_finish(struct measure_run *run, struct error *err)
{
    if (measure_run_check(run, err) < 0)
        return -1;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->snapshots[side].count && write_snapshots(run, side, err) < 0)
            return -1;
    if (!run->is_main)
        return 0;
    warn_of_unplayed_traffic(run);
    return check_answers(run, &run->experiment->job->warnings, err);
}

void measure_run_release(struct measure_run *run)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        response_log_free(run->answers[side]);
        profile_list_release(&run->snapshots[side]);
    }
}
