#include "gate/check/survey_run.h"

#include "gate/check/latencies.h"
#include "gate/check/same_files.h"
#include "gate/cli/console.h"
#include "util/clock.h"
#include "util/text.h"

/* Among fewer answers, a handful that differ by chance would be over the limit. */
enum { LEAST_ANSWERS_TO_JUDGE = 1000 };
#define TOLERABLE_LOSS 0.01

int survey_run_start(struct survey_run *run, struct venue *venue, const struct survey *survey,
                     struct recording *recording, int64_t budget_ns, struct error *err)
{
    *run = (struct survey_run){
        .venue = venue,
        .survey = survey,
        .recording = recording,
        .keeps_latencies = !json_object_get(recording->manifest, "rounds"),
    };
    for (int side = 0; side < SIDE_COUNT; side++)
        if (venue->stage.playlist && venue->spec.recipes[side])
            run->answers[side] = tally_new(venue->stage.playlist);
    run->is_main = run->keeps_latencies && recording == &venue->job->recording;
    venue_plan(venue, survey, budget_ns, &run->spec, &run->pacing);
    if (!survey->growth_part || (venue->stage.playlist && venue->design != DESIGN_ACROSS))
        return 0;
    error_set(err, "what is held can be compared only after the same requests to two builds");
    return error_hint(err,
                      "leave '%s' out of 'measure' for a plain command or with --no-base-build",
                      survey->measure);
}

bool survey_run_has_room(const struct survey_run *run)
{
    return pacing_has_room(&run->pacing, run->last_round_ns, clock_now_ns());
}

static int64_t allotted_ns(const struct survey_run *run)
{
    return run->pacing.budget_ns + run->pacing.overtime_ns;
}

double survey_run_progress(const struct survey_run *run)
{
    return 1 - (double)(run->pacing.deadline_ns - clock_now_ns()) / (double)allotted_ns(run);
}

void survey_run_extend(struct survey_run *run, double share)
{
    run->pacing.overtime_ns = (int64_t)(share * (double)run->pacing.budget_ns);
    run->pacing.deadline_ns = clock_now_ns() + run->pacing.overtime_ns;
}

static int check_answers(const struct survey_run *run, struct strlist *warnings, struct error *err)
{
    const struct tally *base = run->answers[SIDE_BASELINE];
    const struct tally *candidate = run->answers[SIDE_CANDIDATE];

    if (!candidate)
        return 0;
    if (base && tally_check_equal_work(base, candidate, warnings, err) < 0)
        return -1;
    return tally_check_against_capture(candidate, warnings, err);
}

static double count_samples(const struct profile *profile)
{
    int type = profile_find_type(profile, "samples");

    return type < 0 ? (double)profile->sample_count : profile_total(profile, (size_t)type);
}

static void take_window(struct survey_run *run, enum side side, struct profile *window)
{
    struct job *job = run->venue->job;
    double samples = count_samples(window);

    window->origin.service = arena_strdup(&window->arena, config_service(job->policy->config));
    window->origin.commit = arena_strdup(
        &window->arena, job->sides[side].commit.hex[0] ? job->sides[side].commit.hex : NULL);
    window->origin.source = "replay";
    run->samples[side] += samples;
    /* Later rounds would only repeat them, with other figures. */
    for (size_t i = 0; i < window->warnings.count && run->pacing.rounds_done == 1; i++)
        strlist_addf_once(&job->warnings, "%s", window->warnings.items[i]);
    if (side == SIDE_CANDIDATE && window->origin.lost_samples > TOLERABLE_LOSS * samples)
        run->spec.record.rate_hz = pacing_lower_rate_hz(run->spec.record.rate_hz);
}

static int take_outcome(struct survey_run *run, enum side side, struct outcome *outcome,
                        struct error *err)
{
    struct profile_list *windows = &outcome->windows;

    if (outcome->tally)
        tally_add(run->answers[side], outcome->tally);
    if (windows->count == 0 || (run->survey->growth_part && windows->count != GROWTH_SNAPSHOTS))
        return error_set(err, "the %s build's profiler gave %zu %s profiles of a round, not %zu",
                         side_names[side], windows->count, run->survey->type, run->pacing.windows);
    for (size_t i = 0; i < windows->count; i++)
        take_window(run, side, windows->items[i]);
    if (!run->survey->growth_part)
        return recording_add_round(run->recording, run->survey->part, side, run->pacing.rounds_done,
                                   windows->items, windows->count, err);
    for (size_t i = 0; i < windows->count; i++)
        profile_list_add(&run->snapshots[side], windows->items[i]);
    windows->count = 0;
    return 0;
}

static void describe_first_round(struct survey_run *run, const struct outcome outcomes[SIDE_COUNT])
{
    struct job *job = run->venue->job;
    const struct profile *window = outcomes[SIDE_CANDIDATE].windows.items[0];
    json_t *description = json_ensure_object(run->recording->manifest, "run");

    json_put_text(description, "sampler", window->origin.sampler);
    if (text_equal(run->survey->type, "cpu") && window->period > 0)
        json_put_number(description, "rate_hz",
                        (double)(int64_t)((double)NS_PER_SECOND / (double)window->period));
    if (run->venue->stage.playlist)
        json_put_number(description, "turn_requests", (double)run->pacing.turn_requests);
    if (same_files_ran(run->venue, outcomes))
        strlist_addf_once(
            &job->warnings,
            "BOTH SIDES RAN THE VERY SAME FILES, though the change touches code, so this run may "
            "be unable to fail: check that 'build' rebuilds, and that 'run' starts the program in "
            "its own folder and not an installed one or an old image");
}

static int take_round(struct survey_run *run, struct outcome outcomes[SIDE_COUNT],
                      struct error *err)
{
    AUTO_STRLIST too_early_to_warn = {0};

    if (run->keeps_latencies)
        latencies_add_round(run->recording, outcomes);
    if (run->is_main && run->pacing.rounds_done == 1 && outcomes[SIDE_CANDIDATE].windows.count)
        describe_first_round(run, outcomes);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->spec.recipes[side] && take_outcome(run, side, &outcomes[side], err) < 0)
            return -1;
    run->requests += outcomes[SIDE_CANDIDATE].requests;
    run->most_requests = MAX_OF(run->most_requests, outcomes[SIDE_CANDIDATE].requests);
    return run->requests < LEAST_ANSWERS_TO_JUDGE ? 0 : check_answers(run, &too_early_to_warn, err);
}

int survey_run_round(struct survey_run *run, struct error *err)
{
    struct outcome outcomes[SIDE_COUNT] = {0};
    int64_t start_ns = clock_now_ns();
    double budget_seconds = clock_seconds(allotted_ns(run));

    console_progress("Measuring %s: round %zu, %.0f of %.0f s", run->survey->type,
                     run->pacing.rounds_done + 1, survey_run_progress(run) * budget_seconds,
                     budget_seconds);

    int status = round_run(&run->spec, &run->pacing, outcomes, err);

    if (status == 0)
        status = take_round(run, outcomes, err);
    for (int side = 0; side < SIDE_COUNT; side++)
        outcome_release(&outcomes[side]);
    run->venue->warmup = run->pacing.warmup;
    run->last_round_ns = clock_now_ns() - start_ns;
    return status;
}

static int write_snapshots(const struct survey_run *run, enum side side, struct error *err)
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

static void warn_of_unplayed_traffic(const struct survey_run *run)
{
    const struct playlist *playlist = run->venue->stage.playlist;
    size_t played = run->spec.has_state ? run->most_requests : run->requests;

    if (playlist && played < playlist_length(playlist))
        strlist_addf(&run->venue->job->warnings,
                     "only %zu of the capture's %zu requests were measured%s; 'profduel traffic "
                     "scrub' can cut it down with the same mix of routes",
                     played, playlist_length(playlist),
                     run->spec.has_state ? ", since with writes each round starts from the first"
                                         : "");
}

int survey_run_check(const struct survey_run *run, struct error *err)
{
    AUTO_STRLIST too_early_to_warn = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (run->spec.recipes[side] && run->samples[side] == 0 &&
            text_equal(run->survey->type, "cpu")) {
            error_set(err, "the %s build gave no CPU samples in %zu rounds", side_names[side],
                      run->pacing.rounds_done);
            return error_hint(err, "check that the sampled processes do the work; 'profduel "
                                   "doctor' tests the sampler");
        }
    }
    return check_answers(run, &too_early_to_warn, err);
}

int survey_run_finish(struct survey_run *run, struct error *err)
{
    if (survey_run_check(run, err) < 0)
        return -1;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (run->snapshots[side].count && write_snapshots(run, side, err) < 0)
            return -1;
    if (!run->is_main)
        return 0;
    warn_of_unplayed_traffic(run);
    return check_answers(run, &run->venue->job->warnings, err);
}

void survey_run_release(struct survey_run *run)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        tally_free(run->answers[side]);
        profile_list_release(&run->snapshots[side]);
    }
}
