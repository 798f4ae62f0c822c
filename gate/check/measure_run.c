#include "gate/check/measure_run.h"

#include <math.h>

#include "gate/check/aim.h"
#include "gate/check/counting.h"
#include "gate/check/identical_builds.h"
#include "gate/check/round_metrics.h"
#include "gate/check/soak.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* Among fewer responses, a handful that differ by chance would be over the limit. */
enum { LEAST_RESPONSES_TO_JUDGE = 1000 };
#define TOLERABLE_LOSS 0.01
/* Time in the kernel may go unsampled, and some services spend most of theirs there. */
#define LEAST_SAMPLED_SHARE 0.05
#define AMPLE_SAMPLES 1000

static int64_t now_ns(UNUSED void *context)
{
    return clock_now_ns();
}

static int start_pass(void *context, struct pass *pass, int64_t budget_ns, struct error *err)
{
    struct measure_run *run = context;
    struct experiment *experiment = run->experiment;

    for (int side = 0; side < SIDE_COUNT; side++)
        if (experiment->spec.services[side])
            run->responses[side] = response_log_new(experiment->workload.request_list);
    experiment_plan(experiment, pass->type, budget_ns, &run->spec, &pass->budget);
    if (pass->type->is_exact && experiment->design == DESIGN_ACROSS) {
        error_set(err, "production has no counts to compare with");
        return error_hint(err, "leave '%s' out of 'measure' with --no-base-build",
                          pass->type->pass.key);
    }
    if (pass->type->is_exact)
        counting_plan(experiment, &pass->budget);
    if (!measure_type_growth(pass->type) ||
        (experiment->workload.driver->has_service && experiment->design != DESIGN_ACROSS))
        return 0;
    error_set(err, "what is held can be compared only after the same requests to two builds");
    return error_hint(err,
                      "leave '%s' out of 'measure' for a plain command or with --no-base-build",
                      pass->type->pass.key);
}

static int check_work(const struct measure_run *run, struct strlist *warnings, struct error *err)
{
    return workload_check_work(&run->experiment->workload, run->responses[SIDE_BASELINE],
                               run->responses[SIDE_CANDIDATE], warnings, err);
}

static void take_window(struct measure_run *run, const struct pass *pass, enum side side,
                        struct profile *window)
{
    struct check *check = run->experiment->check;
    double samples = profile_count_samples(window);

    window->origin.service = arena_strdup(&window->arena, config_service(check->policy->config));
    window->origin.commit = arena_strdup(
        &window->arena, check->sides[side].commit.hex[0] ? check->sides[side].commit.hex : NULL);
    window->origin.source = "replay";
    run->samples[side] += samples;
    run->due_samples[side] += pass->type->is_cpu ? profile_count_due_samples(window) : 0;
    if (pass->type->is_cpu)
        sampled_code_add(run->experiment->sampled_code, side, window);
    /* Later rounds would only repeat them, with other figures. */
    for (size_t i = 0; i < window->warnings.count && pass->budget.rounds_done == 1; i++)
        strlist_addf_once(&check->warnings, "%s", window->warnings.items[i]);
    if (side == SIDE_CANDIDATE && window->origin.lost_samples > TOLERABLE_LOSS * samples)
        run->spec.record.rate_hz = budget_lower_rate_hz(run->spec.record.rate_hz);
}

static int take_side(struct measure_run *run, const struct pass *pass, enum side side,
                     struct round_result *result, struct error *err)
{
    struct profile_list *windows = &result->windows;
    bool takes_snapshots = measure_type_growth(pass->type) != NULL;

    response_log_add(run->responses[side], result->response_log);
    if (windows->count == 0 || (takes_snapshots && windows->count != GROWTH_SNAPSHOTS))
        return error_set(err, "the %s build's profiler gave %zu %s profiles of a round, not %zu",
                         side_names[side], windows->count, pass->type->name, pass->budget.windows);
    for (size_t i = 0; i < windows->count; i++)
        take_window(run, pass, side, windows->items[i]);
    if (!takes_snapshots)
        return recording_add_round(pass->recording, pass->type->folder, side,
                                   pass->budget.rounds_done, windows->items, windows->count, err);
    for (size_t i = 0; i < windows->count; i++)
        profile_list_add(&run->snapshots[side], windows->items[i]);
    windows->count = 0;
    return 0;
}

static void describe_first_round(struct measure_run *run, const struct pass *pass,
                                 const struct round_result results[SIDE_COUNT])
{
    struct check *check = run->experiment->check;
    const struct profile *window = results[SIDE_CANDIDATE].windows.items[0];
    struct manifest *manifest = &pass->recording->manifest;

    manifest->run.sampler = arena_strdup(&manifest->arena, window->origin.sampler);
    if (pass->type->is_cpu && window->period > 0)
        manifest->run.rate_hz = (double)(int64_t)((double)NS_PER_SECOND / (double)window->period);
    if (run->experiment->workload.driver->interleaves_requests)
        manifest->run.turn_requests = (double)pass->budget.turn_requests;
    if (same_files_ran(run->experiment, results))
        strlist_addf_once(
            &check->warnings,
            "BOTH SIDES RAN THE VERY SAME FILES, though the change touches code, so this run may "
            "be unable to fail: check that 'build' rebuilds, and that 'run' starts the program in "
            "its own folder and not an installed one or an old image");
}

static int take_round(struct measure_run *run, struct pass *pass,
                      struct round_result results[SIDE_COUNT], struct error *err)
{
    AUTO_STRLIST too_early_to_warn = {0};

    if (pass->keeps_metrics)
        round_metrics_add(&pass->recording->manifest, results);
    if (pass->is_main && pass->budget.rounds_done == 1 && results[SIDE_CANDIDATE].windows.count)
        describe_first_round(run, pass, results);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->spec.services[side] && take_side(run, pass, side, &results[side], err) < 0)
            return -1;
    if (pass->type->is_cpu && sampled_code_save(run->experiment->sampled_code,
                                                run->experiment->check->recording.folder, err) < 0)
        return -1;
    pass->requests += results[SIDE_CANDIDATE].requests;
    run->most_requests = MAX_OF(run->most_requests, results[SIDE_CANDIDATE].requests);
    return pass->requests < LEAST_RESPONSES_TO_JUDGE ? 0 : check_work(run, &too_early_to_warn, err);
}

/* With writes each round starts from the first request, so more rounds reach no further. */
static bool has_work_unplayed(const struct measure_run *run, const struct pass *pass)
{
    const struct request_list *request_list = run->experiment->workload.request_list;

    return request_list && !run->spec.has_state &&
           pass->requests < request_list_length(request_list);
}

/* Release the routes and the results either way. */
static int play_round(struct measure_run *run, struct pass *pass, struct route_windows *routes,
                      struct round_result results[SIDE_COUNT], struct error *err)
{
    struct round_spec spec = run->spec;
    enum repeat repeat = REPEAT_NONE;

    for (;;) {
        /* The windows that came before a route's failure still count. */
        spec.routes = repeat == REPEAT_WITHOUT_ROUTES ? NULL : routes;
        if (spec.routes) {
            route_windows_release(routes);
            aim_plan_round(run->experiment, pass, routes);
        }

        int status = round_run(&spec, &pass->budget, results, err);

        if (status < 0)
            repeat = repeat_after_failure(&run->repeats, err, spec.routes && routes->has_failed);
        else
            repeat = pass->type->is_cpu ? repeat_after_stall(&run->repeats, results) : REPEAT_NONE;
        if (repeat == REPEAT_NONE)
            return status;
        if (repeat == REPEAT_WITHOUT_ROUTES)
            strlist_addf_once(&run->experiment->check->warnings,
                              "Gave up on a route's own windows: %s", err->message);
        else
            log_note("Repeating the round: %s",
                     status < 0 ? err->message : "the machine stalled one side");
        pass->budget.rounds_done -= status == 0;
        *err = (struct error){0};
        for (int side = 0; side < SIDE_COUNT; side++)
            round_result_release(&results[side]);
    }
}

static int run_round(void *context, struct pass *pass, struct error *err)
{
    struct measure_run *run = context;
    struct round_result results[SIDE_COUNT] = {0};
    struct route_windows routes = {0};
    int status = play_round(run, pass, &routes, results, err);

    if (status == 0)
        status = aim_take_round(run->experiment, pass, &routes, err);
    route_windows_release(&routes);
    if (status == 0)
        status = take_round(run, pass, results, err);
    for (int side = 0; side < SIDE_COUNT; side++)
        round_result_release(&results[side]);
    if (pass->type->is_exact)
        counting_repeat_round(&pass->budget);
    else
        run->experiment->warmup = pass->budget.warmup;
    pass->has_work_unplayed = has_work_unplayed(run, pass);
    return status;
}

static int write_snapshots(const struct measure_run *run, const struct pass *pass, enum side side,
                           struct error *err)
{
    const struct measure_type *type = pass->type, *growth = measure_type_growth(type);
    const struct profile_list *snapshots = &run->snapshots[side];
    struct profile_list growths = {0};
    int status = growth_derive(snapshots, type->name, growth->name, &growths, err);

    for (size_t round = 0; round < growths.count && status == 0; round++) {
        struct profile *last = snapshots->items[(round + 1) * GROWTH_SNAPSHOTS - 1];

        /* What is held after the same work is a level, and no cost per request. */
        last->origin.requests = 0;
        status = recording_add_round(pass->recording, growth->folder, side, round + 1,
                                     &growths.items[round], 1, err);
        if (status == 0 && type->folder)
            status =
                recording_add_round(pass->recording, type->folder, side, round + 1, &last, 1, err);
    }
    profile_list_release(&growths);
    return status;
}

static void record_reach(const struct measure_run *run, const struct pass *pass)
{
    const struct request_list *request_list = run->experiment->workload.request_list;
    size_t played =
        run->spec.has_state || pass->type->is_exact ? run->most_requests : pass->requests;

    if (!request_list)
        return;
    json_put_number(run->experiment->workload.counts, "measured",
                    (double)MIN_OF(played, request_list_length(request_list)));
    for (uint32_t route = 0; pass->keeps_metrics && route < request_list->routes.count; route++)
        strlist_addf_once(&pass->recording->manifest.routes, "%s",
                          request_list_route_name(request_list, route));
    if (played < request_list_length(request_list))
        strlist_addf(&run->experiment->check->warnings,
                     "only %zu of the capture's %zu requests were measured%s; 'profduel traffic "
                     "scrub' can cut it down with the same mix of routes",
                     played, request_list_length(request_list),
                     run->spec.has_state ? ", since with writes each round starts from the first"
                                         : "");
}

/* The total comes from the kernel and may look precise, while the functions are all but unseen. */
static void check_sample_count(const struct measure_run *run, const struct pass *pass)
{
    struct manifest *manifest = &pass->recording->manifest;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->samples[side] < fmin(LEAST_SAMPLED_SHARE * run->due_samples[side], AMPLE_SAMPLES))
            manifest->shortfall = arena_printf(
                &manifest->arena, "the %s build gave %.0f samples where about %.0f were due",
                side_names[side], run->samples[side], run->due_samples[side]);
}

static int check_rounds(void *context, const struct pass *pass, struct error *err)
{
    const struct measure_run *run = context;
    AUTO_STRLIST too_early_to_warn = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (run->spec.services[side] && run->samples[side] == 0 && pass->type->is_cpu) {
            error_set(err, "the %s build gave no CPU samples in %zu rounds", side_names[side],
                      pass->budget.rounds_done);
            return error_hint(err, "check that the sampled processes do the work; 'profduel "
                                   "doctor' tests the sampler");
        }
    }
    return check_work(run, &too_early_to_warn, err);
}

static int finish_pass(void *context, struct pass *pass, struct error *err)
{
    const struct measure_run *run = context;

    if (check_rounds(context, pass, err) < 0)
        return -1;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->snapshots[side].count && write_snapshots(run, pass, side, err) < 0)
            return -1;
    if (!pass->is_main)
        return 0;
    record_reach(run, pass);
    check_sample_count(run, pass);
    return check_work(run, &run->experiment->check->warnings, err);
}

static void end_pass(void *context)
{
    struct measure_run *run = context;

    for (int side = 0; side < SIDE_COUNT; side++) {
        response_log_free(run->responses[side]);
        profile_list_release(&run->snapshots[side]);
    }
    *run = (struct measure_run){run->experiment};
}

static int soak(void *context, const struct measure_type *type, const struct result_measure *growth,
                struct error *err)
{
    return soak_record(((struct measure_run *)context)->experiment, type, growth, err);
}

static int count(void *context, struct error *err)
{
    return counting_record_witness(((struct measure_run *)context)->experiment, err);
}

const struct round_source live_rounds = {now_ns,      start_pass, run_round, check_rounds,
                                         finish_pass, end_pass,   soak,      count};
