/* Whole verdicts on pprof files: several measurements, production, and confirmation. */
#include "gate/analysis/analysis.h"
#include "gate/check/alignment_hint.h"
#include "gate/result/result_json.h"
#include "profile/format/format.h"
#include "tests/unit/synthetic.h"
#include "util/clock.h"
#include "util/scratch.h"

enum { REQUESTS = 1000, BYSTANDERS = 12 };

struct kind {
    const char *type, *unit;
    double sample; /* the value of one */
    bool has_bystanders;
};

static const struct kind CPU = {"cpu", "nanoseconds", 1e6, true};
static const struct kind LEAK = {"leak", "bytes", 4096}, SMALL_LEAK = {"leak", "bytes", 64};
static const struct kind WAITING = {"waiting", "nanoseconds", 1e6},
                         SHORT_WAITS = {"waiting", "nanoseconds", 1e4};

struct fixture {
    struct scratch *scratch;
    struct random random;
    struct measurement measurements[10];
    struct strlist production;
    struct policy_settings policy;
    struct analysis_input input;
    const struct decision *condition;
    json_t *result;
    int files;
};

static void add_stack(struct profile *profile, const char *stack, double samples,
                      const struct kind *kind)
{
    uint32_t frames[DATASET_MAX_DEPTH];
    size_t depth = 0;

    for (const char *at = stack; *at; at += *at == ';') {
        AUTO_FREE char *name = xstrndup(at, strcspn(at, ";"));

        frames[depth++] =
            profile_add_frame(profile, (struct profile_frame){profile_add_function(
                                           profile, &(struct profile_function){name})});
        at += strlen(name);
    }

    double *values = profile_add_sample(profile, frames, depth, 0);

    values[0] = samples;
    values[1] = samples * kind->sample;
}

static void write_side(struct fixture *fixture, struct strlist *paths, const struct kind *kind,
                       const struct planted *stacks, enum side side, int count)
{
    for (int i = 0; i < count; i++) {
        struct profile *profile = profile_new();

        profile_add_type(profile, "samples", "count");
        profile_add_type(profile, kind->type, kind->unit);
        profile->origin.requests = REQUESTS;
        profile->origin.instance = i % 2 ? "odd" : "even";
        profile->duration_ns = 10 * NS_PER_SECOND;
        for (const struct planted *planted = stacks; planted->stack; planted++)
            if (planted->samples[side] > 0)
                add_stack(profile, planted->stack,
                          draw_poisson(&fixture->random, planted->samples[side]), kind);
        for (int other = 0; kind->has_bystanders && other < BYSTANDERS; other++) {
            AUTO_FREE char *stack = xasprintf("main;serve;work%d", other);

            add_stack(profile, stack, draw_poisson(&fixture->random, 500), kind);
        }
        strlist_addf(paths, "%s/%d.pb.gz", scratch_path(fixture->scratch), fixture->files++);
        assert_succeeds(profile_save(profile, paths->items[paths->count - 1], &err));
        profile_free(profile);
    }
}

static void measure(struct fixture *fixture, const struct kind *kind, const struct planted *stacks)
{
    struct measurement *measurement = &fixture->measurements[fixture->input.measurement_count++];

    measurement->type = kind->type;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        strlist_release(&measurement->replicates[side]);
        write_side(fixture, &measurement->replicates[side], kind, stacks, side, 15);
    }
}

#define STACKS(...) ((const struct planted[]){__VA_ARGS__, {0}})

static const json_t *expect_verdict(struct fixture *fixture, const char *verdict)
{
    AUTO_RESULT result;

    result_init(&result);
    if (fixture->condition)
        result_add_condition(&result, *fixture->condition);
    assert_succeeds(analyze(&fixture->input, &result, &err));
    json_decref(fixture->result);
    fixture->result = result_to_json(&result);
    assert_string_equal(json_get_text(fixture->result, "verdict"), verdict);
    return json_array_get(json_object_get(fixture->result, "findings"), 0);
}

static void assert_near(const json_t *object, const char *key, double expected)
{
    if (!(fabs(json_get_number(object, key) / expected - 1) < 0.15))
        fail_msg("%s is %g, not about %g", key, json_get_number(object, key), expected);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));

    assert_succeeds(scratch_new(&fixture->scratch, &err));
    fixture->input = (struct analysis_input){DESIGN_PAIRED, &fixture->policy,
                                             .measurements = fixture->measurements,
                                             .production = &fixture->production};
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    for (size_t i = 0; i < ARRAY_LEN(fixture->measurements); i++)
        measurement_release(&fixture->measurements[i]);
    strlist_release(&fixture->production);
    json_decref(fixture->result);
    scratch_free(fixture->scratch);
    free(fixture);
    return 0;
}

static void a_leak_and_a_new_wait_fail_from_a_baseline_of_zero(void **state)
{
    measure(*state, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(*state, &LEAK, STACKS({"main;serve;remember", {0, 30}}));
    measure(*state, &WAITING, STACKS({"main;serve;lock", {0, 100}}));

    const json_t *leak = expect_verdict(*state, "regression");
    const json_t *findings = json_object_get(((struct fixture *)*state)->result, "findings");

    assert_string_equal(json_get_text(leak, "function"), "remember");
    assert_true(json_is_null(json_object_get(leak, "change")));
    assert_near(leak, "candidate", 30 * LEAK.sample / REQUESTS);
    assert_int_equal(json_array_size(findings), 2);
    assert_string_equal(json_get_text(json_array_get(findings, 1), "function"), "lock");
}

static void a_few_bytes_or_microseconds_fail_nothing(void **state)
{
    measure(*state, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(*state, &SMALL_LEAK, STACKS({"main;serve;remember", {0, 100}}));
    measure(*state, &SHORT_WAITS, STACKS({"main;serve;lock", {0, 300}}));
    assert_null(expect_verdict(*state, "pass"));
}

static void only_the_first_measurement_can_be_inconclusive(void **state)
{
    measure(*state, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(*state, &WAITING, STACKS({"main;serve;lock", {3, 3}}));
    measure(*state, &LEAK, STACKS({"main;serve;remember", {0, 0}}));
    expect_verdict(*state, "pass");
}

static void a_measurement_that_told_nothing_says_so(void **state)
{
    struct fixture *fixture = *state;

    measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(fixture, &(struct kind){"leak", "bytes", 1e6},
            STACKS({"main;serve;remember", {0, 0.1}}));
    expect_verdict(fixture, "pass");
    assert_non_null(
        strstr(json_string_value(json_array_get(json_object_get(fixture->result, "warnings"), 0)),
               "too little data on 'leak'"));
}

static void a_likely_leak_is_no_pass(void **state)
{
    struct fixture *fixture = *state;

    measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(fixture, &LEAK, STACKS({"main;serve;remember", {0, 30}}));
    fixture->input.look.alarm_share = 1e-30;
    assert_string_equal(json_get_text(expect_verdict(fixture, "inconclusive"), "function"),
                        "remember");
}

static void production_prices_findings_and_shows_what_the_replay_misses(void **state)
{
    struct fixture *fixture = *state;

    measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 750}}));
    write_side(fixture, &fixture->production, &CPU,
               STACKS({"main;serve;parse", {2000}}, {"main;serve;export;to_csv", {2000}}),
               SIDE_BASELINE, 4);

    struct edited_file edit = {"csv.c", {&(struct source_function){"to_csv"}}, {1}};

    fixture->input.change = &(struct change_record){true, .edits = &edit, .edit_count = 1};

    const json_t *price = json_object_get(expect_verdict(fixture, "regression"), "production");
    const json_t *production = json_object_get(fixture->result, "production");

    assert_near(production, "cores", 2);
    assert_near(production, "coverage", 0.8);
    assert_near(price, "share", 0.1);
    assert_near(price, "cores", 0.2);
    assert_string_equal(
        json_get_text(json_array_get(json_object_get(production, "gaps"), 0), "function"),
        "export");
    assert_string_equal(
        json_get_text(json_array_get(json_object_get(production, "missed"), 0), "function"),
        "to_csv");
    assert_near(json_array_get(json_object_get(production, "drift"), 0), "change", -0.75);
    assert_non_null(json_get_text(json_object_get(production, "across"), "verdict"));
}

static void a_function_that_is_hot_in_production_has_a_lower_floor(void **state)
{
    struct fixture *fixture = *state;

    fixture->policy.floor = "1%";
    fixture->policy.resolution = "5%";
    measure(fixture, &CPU, STACKS({"main;serve;parse", {30, 60}}));
    expect_verdict(fixture, "pass");
    write_side(fixture, &fixture->production, &CPU, STACKS({"main;serve;parse", {1500}}),
               SIDE_BASELINE, 1);
    assert_string_equal(json_get_text(expect_verdict(fixture, "regression"), "function"), "parse");
}

static void an_unusable_production_profile_is_a_warning(void **state)
{
    struct fixture *fixture = *state;

    measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    strlist_addf(&fixture->production, "%s/missing.pb.gz", scratch_path(fixture->scratch));
    expect_verdict(fixture, "pass");
    assert_null(json_object_get(fixture->result, "production"));
    assert_non_null(
        strstr(json_string_value(json_array_get(json_object_get(fixture->result, "warnings"), 0)),
               "missing.pb.gz"));
}

/* Judges with ever less of the false-alarm rate, until the regression is only a suspect. */
static void leave_suspect(struct fixture *fixture)
{
    fixture->policy.resolution = "10%";
    measure(fixture, &CPU, STACKS({"main;serve;parse", {100, 130}}));
    fixture->input.look.alarm_share =
        json_get_number(expect_verdict(fixture, "regression"), "q") / (SUSPECT_RATE / 2);
    assert_string_equal(json_get_text(expect_verdict(fixture, "pass"), "kind"), "suspect");
    assert_true(json_get_flag(expect_verdict(fixture, "pass"), "confirmable"));
}

static void measure_afresh(struct fixture *fixture, const struct planted *stacks)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        write_side(fixture, &fixture->measurements[0].fresh[side], &CPU, stacks, side, 15);
}

static void fresh_rounds_confirm_a_suspect(void **state)
{
    struct fixture *fixture = *state;

    leave_suspect(fixture);
    measure_afresh(fixture, STACKS({"main;serve;parse", {100, 130}}));
    assert_string_equal(json_get_text(expect_verdict(fixture, "regression"), "reason"),
                        "confirmed on fresh rounds");
    assert_int_equal(json_array_size(json_object_get(fixture->result, "findings")), 1);
}

static void fresh_rounds_test_nothing_but_the_suspects(void **state)
{
    struct fixture *fixture = *state;

    leave_suspect(fixture);
    measure_afresh(fixture,
                   STACKS({"main;serve;parse", {100, 100}}, {"main;serve;sort", {100, 300}}));
    assert_string_equal(json_get_text(expect_verdict(fixture, "pass"), "reason"),
                        "fresh rounds did not confirm it");
}

static void an_invalid_run_blames_nobody(void **state)
{
    struct fixture *fixture = *state;

    measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 750}}));
    expect_verdict(fixture, "regression");
    fixture->condition = &(struct decision){DECISION_INVALID, "the warm-up never ended", NAN};
    assert_string_equal(json_get_text(expect_verdict(fixture, "inconclusive"), "kind"), "suspect");
    assert_int_equal(json_get_number(fixture->result, "exit_code"), EXIT_INCONCLUSIVE);
}

static void there_may_be_any_number_of_measures(void **state)
{
    struct fixture *fixture = *state;

    while (fixture->input.measurement_count < ARRAY_LEN(fixture->measurements) - 1)
        measure(fixture, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(fixture, &WAITING, STACKS({"main;serve;lock", {0, 100}}));
    assert_string_equal(json_get_text(expect_verdict(fixture, "regression"), "function"), "lock");
}

static bool gets_alignment_hint(const char *runtime, bool wants_counts)
{
    AUTO_RESULT result;

    result_init(&result);
    result.verdict = VERDICT_INCONCLUSIVE;
    result.run.runtime = runtime;
    *ARRAY_PUSH(result.measures, result.measure_count, result.measure_capacity) =
        (struct result_measure){.evidence.wants_counts = wants_counts};
    alignment_hint_add(&result);
    return result.warnings.count == 1;
}

static void only_an_unsettled_rise_in_native_code_may_be_alignment(UNUSED void **state)
{
    assert_true(gets_alignment_hint("native", true));
    assert_false(gets_alignment_hint("native", false));
    assert_false(gets_alignment_hint("node", true));
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(a_leak_and_a_new_wait_fail_from_a_baseline_of_zero),
        WITH_FIXTURE(a_few_bytes_or_microseconds_fail_nothing),
        WITH_FIXTURE(only_the_first_measurement_can_be_inconclusive),
        WITH_FIXTURE(a_measurement_that_told_nothing_says_so),
        WITH_FIXTURE(a_likely_leak_is_no_pass),
        WITH_FIXTURE(production_prices_findings_and_shows_what_the_replay_misses),
        WITH_FIXTURE(a_function_that_is_hot_in_production_has_a_lower_floor),
        WITH_FIXTURE(an_unusable_production_profile_is_a_warning),
        WITH_FIXTURE(fresh_rounds_confirm_a_suspect),
        WITH_FIXTURE(fresh_rounds_test_nothing_but_the_suspects),
        WITH_FIXTURE(an_invalid_run_blames_nobody),
        WITH_FIXTURE(there_may_be_any_number_of_measures),
        cmocka_unit_test(only_an_unsettled_rise_in_native_code_may_be_alignment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
