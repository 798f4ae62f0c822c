/* Whole verdicts on pprof files: several measurements, production, and confirmation. */
#include "gate/analysis/verdict.h"
#include "gate/check/alignment_hint.h"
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

struct stage {
    struct scratch *scratch;
    struct random random;
    struct measurement measurements[3];
    struct strlist production;
    struct policy_settings policy;
    struct verdict_request request;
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

static void write_side(struct stage *stage, struct strlist *paths, const struct kind *kind,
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
                          draw_poisson(&stage->random, planted->samples[side]), kind);
        for (int other = 0; kind->has_bystanders && other < BYSTANDERS; other++) {
            AUTO_FREE char *stack = xasprintf("main;serve;work%d", other);

            add_stack(profile, stack, draw_poisson(&stage->random, 500), kind);
        }
        strlist_addf(paths, "%s/%d.pb.gz", scratch_path(stage->scratch), stage->files++);
        assert_succeeds(profile_save(profile, paths->items[paths->count - 1], &err));
        profile_free(profile);
    }
}

static void measure(struct stage *stage, const struct kind *kind, const struct planted *stacks)
{
    struct measurement *measurement = &stage->measurements[stage->request.measurement_count++];

    measurement->type = kind->type;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        strlist_release(&measurement->replicates[side]);
        write_side(stage, &measurement->replicates[side], kind, stacks, side, 15);
    }
}

#define STACKS(...) ((const struct planted[]){__VA_ARGS__, {0}})

static const json_t *reach(struct stage *stage, const char *verdict)
{
    json_decref(stage->result);
    stage->result = NULL;
    assert_succeeds(verdict_reach(&stage->request, &stage->result, &err));
    assert_string_equal(json_get_text(stage->result, "verdict"), verdict);
    return json_array_get(json_object_get(stage->result, "findings"), 0);
}

static void assert_near(const json_t *object, const char *key, double expected)
{
    if (!(fabs(json_get_number(object, key) / expected - 1) < 0.15))
        fail_msg("%s is %g, not about %g", key, json_get_number(object, key), expected);
}

static int set_up(void **state)
{
    struct stage *stage = *state = xcalloc(1, sizeof(*stage));

    assert_succeeds(scratch_new(&stage->scratch, &err));
    stage->request =
        (struct verdict_request){DESIGN_PAIRED, &stage->policy, .measurements = stage->measurements,
                                 .production = &stage->production};
    return 0;
}

static int tear_down(void **state)
{
    struct stage *stage = *state;

    for (size_t i = 0; i < ARRAY_LEN(stage->measurements); i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            strlist_release(&stage->measurements[i].replicates[side]);
    strlist_release(&stage->production);
    json_decref(stage->result);
    scratch_free(stage->scratch);
    free(stage);
    return 0;
}

static void a_leak_and_a_new_wait_fail_from_a_baseline_of_zero(void **state)
{
    measure(*state, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(*state, &LEAK, STACKS({"main;serve;remember", {0, 30}}));
    measure(*state, &WAITING, STACKS({"main;serve;lock", {0, 100}}));

    const json_t *leak = reach(*state, "regression");
    const json_t *findings = json_object_get(((struct stage *)*state)->result, "findings");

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
    assert_null(reach(*state, "pass"));
}

static void only_the_first_measurement_can_be_inconclusive(void **state)
{
    measure(*state, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(*state, &WAITING, STACKS({"main;serve;lock", {3, 3}}));
    measure(*state, &LEAK, STACKS({"main;serve;remember", {0, 0}}));
    reach(*state, "pass");
}

static void a_measurement_that_told_nothing_says_so(void **state)
{
    struct stage *stage = *state;

    measure(stage, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(stage, &(struct kind){"leak", "bytes", 1e6}, STACKS({"main;serve;remember", {0, 0.1}}));
    reach(stage, "pass");
    assert_non_null(
        strstr(json_string_value(json_array_get(json_object_get(stage->result, "warnings"), 0)),
               "too little data on 'leak'"));
}

static void a_likely_leak_is_no_pass(void **state)
{
    struct stage *stage = *state;

    measure(stage, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    measure(stage, &LEAK, STACKS({"main;serve;remember", {0, 30}}));
    stage->request.alarm_share = 1e-30;
    assert_string_equal(json_get_text(reach(stage, "inconclusive"), "function"), "remember");
}

static void production_prices_findings_and_shows_what_the_replay_misses(void **state)
{
    struct stage *stage = *state;

    measure(stage, &CPU, STACKS({"main;serve;parse", {500, 750}}));
    write_side(stage, &stage->production, &CPU,
               STACKS({"main;serve;parse", {2000}}, {"main;serve;export;to_csv", {2000}}),
               SIDE_BASELINE, 4);

    struct edited_file edit = {"csv.c", {&(struct source_function){"to_csv"}}, {1}};

    stage->request.change = &(struct change_record){true, .edits = &edit, .edit_count = 1};

    const json_t *price = json_object_get(reach(stage, "regression"), "production");
    const json_t *production = json_object_get(stage->result, "production");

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
    struct stage *stage = *state;

    stage->policy.floor = "1%";
    stage->policy.resolution = "5%";
    measure(stage, &CPU, STACKS({"main;serve;parse", {30, 60}}));
    reach(stage, "pass");
    write_side(stage, &stage->production, &CPU, STACKS({"main;serve;parse", {1500}}), SIDE_BASELINE,
               1);
    assert_string_equal(json_get_text(reach(stage, "regression"), "function"), "parse");
}

static void an_unusable_production_profile_is_a_warning(void **state)
{
    struct stage *stage = *state;

    measure(stage, &CPU, STACKS({"main;serve;parse", {500, 500}}));
    strlist_addf(&stage->production, "%s/missing.pb.gz", scratch_path(stage->scratch));
    reach(stage, "pass");
    assert_null(json_object_get(stage->result, "production"));
    assert_non_null(
        strstr(json_string_value(json_array_get(json_object_get(stage->result, "warnings"), 0)),
               "missing.pb.gz"));
}

/* Judges with ever less of the false-alarm rate, until the regression is only a suspect. */
static void leave_suspect(struct stage *stage)
{
    stage->policy.resolution = "10%";
    measure(stage, &CPU, STACKS({"main;serve;parse", {100, 130}}));
    stage->request.alarm_share =
        json_get_number(reach(stage, "regression"), "q") / (SUSPECT_RATE / 2);
    assert_string_equal(json_get_text(reach(stage, "pass"), "kind"), "suspect");
    assert_true(verdict_has_suspects(stage->result));
    stage->request.measurement_count = 0;
}

static void fresh_rounds_confirm_a_suspect(void **state)
{
    struct stage *stage = *state;

    leave_suspect(stage);
    measure(stage, &CPU, STACKS({"main;serve;parse", {100, 130}}));
    assert_succeeds(verdict_confirm(&stage->request, stage->result, &err));
    assert_string_equal(json_get_text(stage->result, "verdict"), "regression");
    assert_int_equal(json_array_size(json_object_get(stage->result, "findings")), 1);
}

static void fresh_rounds_test_nothing_but_the_suspects(void **state)
{
    struct stage *stage = *state;

    leave_suspect(stage);
    measure(stage, &CPU, STACKS({"main;serve;parse", {100, 100}}, {"main;serve;sort", {100, 300}}));
    assert_succeeds(verdict_confirm(&stage->request, stage->result, &err));
    assert_string_equal(json_get_text(stage->result, "verdict"), "pass");
    assert_false(verdict_has_suspects(stage->result));
}

static void a_withheld_verdict_blames_nobody(void **state)
{
    struct stage *stage = *state;

    measure(stage, &CPU, STACKS({"main;serve;parse", {500, 750}}));

    const json_t *finding = reach(stage, "regression");

    verdict_withhold(stage->result, "the warm-up never ended", NAN);
    assert_string_equal(json_get_text(finding, "kind"), "suspect");
    assert_int_equal(verdict_exit_code(stage->result, &stage->policy), EXIT_INCONCLUSIVE);
}

static bool gets_layout_advice(const char *runtime, bool is_edited, double change)
{
    json_t *result =
        json_pack("{s:{s:s}, s:[{s:s, s:s, s:b, s:f}]}", "run", "runtime", runtime, "findings",
                  "kind", "regression", "type", "cpu", "touched", is_edited, "change", change);

    layout_add_advice(result);

    bool is_advised = json_array_size(json_object_get(result, "warnings")) == 1;

    json_decref(result);
    return is_advised;
}

static void only_a_small_rise_in_unedited_native_code_may_be_layout(UNUSED void **state)
{
    assert_true(gets_layout_advice("native", false, 0.15));
    assert_false(gets_layout_advice("native", true, 0.15));
    assert_false(gets_layout_advice("native", false, 1));
    assert_false(gets_layout_advice("node", false, 0.15));
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_leak_and_a_new_wait_fail_from_a_baseline_of_zero),
        STAGED(a_few_bytes_or_microseconds_fail_nothing),
        STAGED(only_the_first_measurement_can_be_inconclusive),
        STAGED(a_measurement_that_told_nothing_says_so),
        STAGED(a_likely_leak_is_no_pass),
        STAGED(production_prices_findings_and_shows_what_the_replay_misses),
        STAGED(a_function_that_is_hot_in_production_has_a_lower_floor),
        STAGED(an_unusable_production_profile_is_a_warning),
        STAGED(fresh_rounds_confirm_a_suspect),
        STAGED(fresh_rounds_test_nothing_but_the_suspects),
        STAGED(a_withheld_verdict_blames_nobody),
        cmocka_unit_test(only_a_small_rise_in_unedited_native_code_may_be_layout),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
