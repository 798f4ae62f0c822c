/* The real loop and analysis, on made-up rounds that take no time on a clock of their own. */
#include "gate/check/loop.h"
#include "tests/unit/synthetic.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/scratch.h"

enum { FUNCTIONS = 10, REQUESTS = 1000, SAMPLE_NS = 100000 };
#define ROUTE "GET /items"
#define RARE_ROUTE "GET /rare"

/* What the change does, as fractions. The first function is the edited one. */
struct rises {
    double edited, total, latency, waiting, unedited;
    double rare_edited, rare_unedited; /* in the rare route alone, and as parts of it */
};

/* Zero means the usual for the times, the samples and the measures. */
struct scenario {
    struct rises first, fresh;
    double noise;         /* of each process as a whole, as the deviation of a logarithm */
    double swing;         /* the candidate is this much over and under, in turns */
    double edited_swing;  /* likewise, for the edited function */
    double latency_swing; /* likewise, for the latency and the waits of the first rounds */
    double rare_swing;    /* likewise, for the rare route in the first rounds */
    double samples;       /* of each function in a round */
    int budget_seconds, round_ms;
    bool is_strict, never_warms_up, has_long_capture, is_shard, has_rare_route;
    const char *further_measure;
};

struct fake {
    const struct scenario *scenario;
    struct random *random;
    int64_t now_ns;
    struct buffer passes; /* "cpu waiting fresh-cpu " */
};

static int64_t fake_now_ns(void *context)
{
    return ((struct fake *)context)->now_ns;
}

static bool is_fresh(const struct pass *pass)
{
    return text_ends_with(pass->recording->folder, RECORDING_CONFIRMATION);
}

static int start_pass(void *context, struct pass *pass, int64_t budget_ns, UNUSED struct error *err)
{
    struct fake *fake = context;

    buffer_printf(&fake->passes, "%s%s ", is_fresh(pass) ? "fresh-" : "", pass->type->name);
    pass->budget = (struct budget){.budget_ns = budget_ns,
                                   .deadline_ns = fake->now_ns + budget_ns,
                                   .is_strict = fake->scenario->is_strict,
                                   .warmup.is_flat = !fake->scenario->never_warms_up};
    pass->has_work_unplayed = fake->scenario->has_long_capture;
    return 0;
}

static void add_function(struct profile *profile, int number, double samples)
{
    AUTO_FREE char *name = xasprintf("work%d", number);
    const struct profile_function functions[] = {{"main", "/repo/main.c"}, {name, "/repo/work.c"}};
    uint32_t frames[ARRAY_LEN(functions)];

    for (size_t i = 0; i < ARRAY_LEN(functions); i++)
        frames[i] = profile_add_frame(
            profile, (struct profile_frame){profile_add_function(profile, &functions[i])});

    double *values = profile_add_sample(profile, frames, ARRAY_LEN(frames), 0);

    values[0] = samples;
    values[1] = samples * SAMPLE_NS;
}

static struct profile *draw_profile(struct fake *fake, const struct pass *pass, struct rises rises)
{
    const struct scenario *scenario = fake->scenario;
    double samples = (scenario->samples > 0 ? scenario->samples : 20000) *
                     draw_factor(fake->random, scenario->noise);
    struct profile *profile = profile_new();

    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, pass->type->name,
                     pass->type->unit ? pass->type->unit : "nanoseconds");
    profile->origin.requests = REQUESTS;
    for (int i = 0; i < FUNCTIONS; i++) {
        double factor = pass->type->is_cpu ? (1 + rises.total) * (i == 0 ? 1 + rises.edited : 1)
                                           : (i == 0 ? 1 + rises.waiting : 1) / 10;

        factor *= i == 1 ? 1 + rises.unedited : 1;
        add_function(profile, i, draw_poisson(fake->random, samples * factor));
    }
    return profile;
}

static struct rises rises_in_round(const struct scenario *scenario, const struct pass *pass)
{
    struct rises rises = scenario->first;
    double sign = pass->budget.rounds_done % 2 ? 1 : -1;

    if (is_fresh(pass))
        return scenario->fresh;
    rises.total = (1 + rises.total) * exp(sign * scenario->swing) - 1;
    rises.edited = (1 + rises.edited) * exp(sign * scenario->edited_swing) - 1;
    rises.latency = (1 + rises.latency) * exp(sign * scenario->latency_swing) - 1;
    rises.waiting = (1 + rises.waiting) * exp(sign * scenario->latency_swing) - 1;
    return rises;
}

/* As the live source does, it chooses the route in the first round and plays it in later ones. */
static int play_rare_route(struct fake *fake, struct pass *pass, struct error *err)
{
    const struct scenario *scenario = fake->scenario;
    struct manifest *manifest = &pass->recording->manifest;
    AUTO_FREE char *folder = recording_route_folder(0, "cpu");
    struct rises given = is_fresh(pass) ? scenario->fresh : scenario->first;
    double swing = is_fresh(pass) ? 0 : scenario->rare_swing;
    struct rises rises = {FUNCTIONS * given.rare_edited,
                          expm1(pass->budget.rounds_done % 2 ? swing : -swing),
                          .unedited = FUNCTIONS * given.rare_unedited};
    int status = 0;

    if (pass->is_main && pass->budget.rounds_done == 1) {
        manifest_add_route(manifest, &manifest->aimed, (struct route_share){RARE_ROUTE, 0.003});
        return 0;
    }
    if (manifest->aimed.count == 0 || pass->is_route_settled[0])
        return 0;
    pass->routes_ns += pass->last_round_ns / 3;
    for (enum side side = 0; side < SIDE_COUNT && status == 0; side++) {
        struct profile *profile = draw_profile(fake, pass, side ? rises : (struct rises){0});

        status = recording_add_round(pass->recording, folder, side, pass->budget.rounds_done,
                                     &profile, 1, err);
        profile_free(profile);
    }
    return status;
}

static int run_round(void *context, struct pass *pass, struct error *err)
{
    struct fake *fake = context;
    struct manifest *manifest = &pass->recording->manifest;
    size_t round = pass->budget.rounds_done++;

    fake->now_ns += (fake->scenario->round_ms ? fake->scenario->round_ms : 1500) * NS_PER_MS;
    manifest->round_count += pass->keeps_metrics;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct rises rises = side ? rises_in_round(fake->scenario, pass) : (struct rises){0};
        struct profile *profile = draw_profile(fake, pass, rises);
        int status = recording_add_round(pass->recording, pass->type->folder, side, round + 1,
                                         &profile, 1, err);

        profile_free(profile);
        if (status < 0)
            return -1;
        if (pass->keeps_metrics)
            manifest_add_value(manifest, (struct round_value){round, side, ROUTE, "median_ns",
                                                              1e6 * (1 + rises.latency)});
    }
    return fake->scenario->has_rare_route && pass->type->is_cpu ? play_rare_route(fake, pass, err)
                                                                : 0;
}

static int check_rounds(UNUSED void *context, UNUSED const struct pass *pass,
                        UNUSED struct error *err)
{
    return 0;
}

static int finish_pass(UNUSED void *context, UNUSED struct pass *pass, UNUSED struct error *err)
{
    return 0;
}

static void end_pass(UNUSED void *context)
{
}

/* As where Valgrind is not installed. */
static int count_nothing(UNUSED void *context, UNUSED struct error *err)
{
    return 0;
}

static const struct round_source fake_rounds = {
    .now_ns = fake_now_ns,
    .start_pass = start_pass,
    .run_round = run_round,
    .check_rounds = check_rounds,
    .finish_pass = finish_pass,
    .end_pass = end_pass,
    .count = count_nothing,
};

struct ending {
    struct result result;
    char passes[100];
    double seconds;
};

static void record_change(const struct recording *recording)
{
    static const char text[] = "{\"roots\": [\"/repo\"], \"edits\": [{\"file\": \"work.c\", "
                               "\"candidate\": [{\"function\": \"work0\"}]}]}";
    AUTO_FREE char *path = path_join(recording->folder, CHANGE_RECORD_FILE);

    assert_succeeds(file_write(path, text, strlen(text), &err));
}

/* The verdict is drawn from the folder, as `check --from` would. Release the result. */
static struct ending run_with(struct scenario scenario, struct random *random)
{
    struct fake fake = {&scenario, random};
    struct scratch *scratch = NULL;
    struct recording recording = {0}, saved = {0};
    struct policy_settings policy = {0};
    struct ending ending;
    AUTO_STRLIST measures = {0};
    AUTO_STRLIST warnings = {0};

    strlist_add(&measures, "cpu");
    if (scenario.further_measure)
        strlist_add(&measures, scenario.further_measure);
    assert_succeeds(scratch_new(&scratch, &err));
    assert_succeeds(recording_create(&recording, scratch_path(scratch), &err));
    record_change(&recording);

    struct loop loop = {&fake_rounds,
                        &fake,
                        &recording,
                        &policy,
                        &measures,
                        "native",
                        (scenario.budget_seconds ? scenario.budget_seconds : 60) * NS_PER_SECOND,
                        .gives_verdict = !scenario.is_shard,
                        .warnings = &warnings};

    assert_succeeds(loop_run(&loop, &err));
    assert_succeeds(recording_finish(&recording, &err));
    assert_succeeds(recording_open(&saved, recording.folder, &err));
    result_init(&ending.result);
    assert_succeeds(
        recordings_conclude(&(struct recordings){&saved, 1, &policy}, NULL, &ending.result, &err));
    snprintf(ending.passes, sizeof(ending.passes), "%s", buffer_text(&fake.passes));
    ending.seconds = clock_seconds(fake.now_ns);
    buffer_release(&fake.passes);
    recording_release(&saved);
    recording_release(&recording);
    scratch_free(scratch);
    return ending;
}

enum timing { EARLY, ON_TIME, EXTENDED };

static const struct story {
    const char *label;
    struct scenario scenario;
    enum verdict verdict;
    enum timing timing;
    const char *passes;
    const char *words; /* in the verdict's reason, or else in the first finding's; or NULL */
} stories[] = {
    {"a harmless change passes early", {.noise = 0.002}, VERDICT_PASS, EARLY, "cpu "},
    {"a doubled function fails early", {{1}}, VERDICT_REGRESSION, EARLY, "cpu "},
    {"a pass waits for the whole capture",
     {.has_long_capture = true},
     VERDICT_PASS,
     ON_TIME,
     "cpu "},
    {"a pass waits for an edited function that is noisy",
     {.edited_swing = 0.15},
     VERDICT_PASS,
     ON_TIME,
     "cpu "},
    {"a shard never stops", {{1}, .is_shard = true}, VERDICT_REGRESSION, ON_TIME, "cpu "},
    {"noise extends a budget that nobody chose", {.swing = 0.07}, VERDICT_PASS, EXTENDED, "cpu "},
    {"but not a chosen one",
     {.swing = 0.07, .is_strict = true},
     VERDICT_INCONCLUSIVE,
     ON_TIME,
     "cpu ",
     "cannot rule out"},
    {"too few rounds",
     {.is_strict = true, .budget_seconds = 10, .round_ms = 7000},
     VERDICT_INCONCLUSIVE,
     ON_TIME,
     "cpu ",
     "pairs of processes"},
    {"a steep rise gets the missing rounds",
     {{.total = 0.37}, .is_strict = true, .budget_seconds = 10, .round_ms = 7000},
     VERDICT_REGRESSION,
     EXTENDED,
     "cpu "},
    {"a steep rise in wild rounds is retried",
     {{.total = 0.37}, {.total = 0.37}, .swing = 0.35, .is_strict = true, .round_ms = 10000},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu fresh-cpu ",
     "confirmed on fresh rounds"},
    {"fresh rounds clear a doubt",
     {{.unedited = 0.15}, .swing = 0.06, .is_strict = true},
     VERDICT_PASS,
     ON_TIME,
     "cpu fresh-cpu "},
    {"or make it a regression",
     {{.unedited = 0.15}, {.unedited = 0.15}, .swing = 0.06, .is_strict = true},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu fresh-cpu "},
    {"a further measure with too few rounds gives no pass",
     {.is_strict = true, .round_ms = 6000, .further_measure = "alloc"},
     VERDICT_INCONCLUSIVE,
     EARLY,
     "cpu alloc ",
     "one of the measures"},
    {"an unfinished warm-up voids even a regression",
     {{1}, .never_warms_up = true},
     VERDICT_INCONCLUSIVE,
     EARLY,
     "cpu ",
     "warming up"},
    {"a harmless change to a rare route passes early",
     {.noise = 0.002, .has_rare_route = true},
     VERDICT_PASS,
     EARLY,
     "cpu "},
    {"a rise in a rare route's edited code fails early",
     {{.rare_edited = 0.1}, .has_rare_route = true},
     VERDICT_REGRESSION,
     EARLY,
     "cpu "},
    {"its unedited code is left to the mix",
     {{.rare_unedited = 0.2}, .has_rare_route = true},
     VERDICT_PASS,
     ON_TIME,
     "cpu "},
    {"cost that moves within it is no rise",
     {{.rare_edited = 0.08, .rare_unedited = -0.08}, .has_rare_route = true},
     VERDICT_PASS,
     EARLY,
     "cpu "},
    {"a hopelessly noisy route holds back no pass",
     {.rare_swing = 0.5, .has_rare_route = true},
     VERDICT_PASS,
     EARLY,
     "cpu "},
    {"a suspect in a rare route is confirmed",
     {{.rare_edited = 0.1}, {.rare_edited = 0.1}, .rare_swing = 0.22, .has_rare_route = true},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu fresh-cpu ",
     "confirmed on fresh rounds"},
    {"a noisy mix gets back the time of the routes",
     {.swing = 0.06, .rare_swing = 0.16, .is_strict = true, .has_rare_route = true},
     VERDICT_PASS,
     EXTENDED,
     "cpu "},
    {"a slower route gets its waits recorded",
     {{.latency = 1, .waiting = 1}},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu waiting "},
    {"a suspect route is confirmed",
     {{.latency = 0.5}, {.latency = 0.5}, .latency_swing = 0.4, .round_ms = 3000},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu waiting fresh-cpu ",
     "confirmed on fresh rounds"},
    {"or dismissed",
     {{.latency = 0.5}, .latency_swing = 0.4, .round_ms = 3000},
     VERDICT_PASS,
     ON_TIME,
     "cpu waiting fresh-cpu ",
     "did not confirm"},
    {"a suspect wait is recorded again",
     {{.latency = 0.5, .waiting = 2}, {.waiting = 2}, .latency_swing = 0.4, .round_ms = 3000},
     VERDICT_REGRESSION,
     ON_TIME,
     "cpu waiting fresh-cpu fresh-waiting ",
     "confirmed on fresh rounds"},
};

static enum timing timing_of(const struct run_summary *run)
{
    if (run->was_extended)
        return EXTENDED;
    return run->stopped_early ? EARLY : ON_TIME;
}

static void each_run_ends_as_it_should(UNUSED void **state)
{
    int wrong = 0;

    for (const struct story *story = stories; story < stories + ARRAY_LEN(stories); story++) {
        struct ending ending = run_with(story->scenario, &(struct random){1});
        const struct result *result = &ending.result;
        const char *reason =
            result->reason || !result->finding_count ? result->reason : result->findings->reason;

        if (result->verdict != story->verdict || timing_of(&result->run) != story->timing ||
            !text_equal(ending.passes, story->passes) ||
            (story->words && !(reason && strstr(reason, story->words)))) {
            print_error("%s: %s, timing %d, passes '%s', %s\n", story->label,
                        verdict_names[result->verdict], timing_of(&result->run), ending.passes,
                        reason ? reason : "no reason");
            wrong++;
        }
        result_release(&ending.result);
    }
    assert_int_equal(wrong, 0);
}

struct counts {
    int runs;
    int verdicts[VERDICT_INCONCLUSIVE + 1];
    int early, confirmed;
    double seconds;
};

static struct counts simulate(const char *label, struct rises rises, double noise)
{
    const char *wanted = getenv("PROFDUEL_SIMULATIONS");
    struct scenario scenario = {rises,
                                rises,
                                noise,
                                .samples = 2000,
                                .round_ms = 3000,
                                .has_rare_route = rises.rare_edited > 0};
    struct counts counts = {wanted ? (int)strtol(wanted, NULL, 10) : 30};
    struct random random = {2};

    for (int run = 0; run < counts.runs; run++) {
        struct ending ending = run_with(scenario, &random);

        counts.verdicts[ending.result.verdict]++;
        counts.early += ending.result.run.stopped_early;
        counts.confirmed +=
            ending.result.verdict == VERDICT_REGRESSION && strstr(ending.passes, "fresh");
        counts.seconds += ending.seconds / counts.runs;
        result_release(&ending.result);
    }
    printf("%s: of %d, %d passed and %d failed, %d on fresh rounds; %d ended early; mean %.0f s\n",
           label, counts.runs, counts.verdicts[VERDICT_PASS], counts.verdicts[VERDICT_REGRESSION],
           counts.confirmed, counts.early, counts.seconds);
    return counts;
}

static void looking_again_keeps_both_error_rates(UNUSED void **state)
{
    /* The worst harmless case: a rise of just half the tolerance, as code layout might cause. */
    struct counts harmless = simulate("half the tolerance", (struct rises){0.015}, 0.005);
    struct counts resolvable = simulate("the resolution", (struct rises){.total = 0.02}, 0.02);

    assert_true(harmless.verdicts[VERDICT_REGRESSION] <= (harmless.runs + 99) / 100);
    assert_true(resolvable.verdicts[VERDICT_PASS] <= (resolvable.runs + 19) / 20);
}

static void passing_early_does_not_lose_a_small_rise_in_edited_code(UNUSED void **state)
{
    struct counts unchanged = simulate("no change", (struct rises){0}, 0.005);
    struct counts small = simulate("7% in a tenth", (struct rises){0.07}, 0.005);

    assert_true(unchanged.early > unchanged.runs * 3 / 4);
    assert_true(small.verdicts[VERDICT_REGRESSION] >= small.runs * 9 / 10);
}

static void aiming_keeps_the_false_alarm_rate_and_finds_a_rise_in_a_rare_route(UNUSED void **state)
{
    struct counts harmless =
        simulate("half of both tolerances", (struct rises){0.015, .rare_edited = 0.025}, 0.02);
    struct counts rare = simulate("10% of a rare route", (struct rises){.rare_edited = 0.1}, 0.02);

    assert_true(harmless.verdicts[VERDICT_REGRESSION] <= (harmless.runs + 99) / 100);
    assert_true(rare.verdicts[VERDICT_REGRESSION] >= rare.runs * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_ends_as_it_should),
        cmocka_unit_test(looking_again_keeps_both_error_rates),
        cmocka_unit_test(passing_early_does_not_lose_a_small_rise_in_edited_code),
        cmocka_unit_test(aiming_keeps_the_false_alarm_rate_and_finds_a_rise_in_a_rare_route),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
