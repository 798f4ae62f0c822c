#include "gate/check/repeats.h"
#include "profile/measure.h"
#include "tests/unit/check.h"
#include "util/clock.h"

/* A side's window at one sample a millisecond. */
struct window {
    double sampled_ms, charged_ms;
    const char *sampler;
    double lost_samples;
};

static enum repeat judge(struct repeats *repeats, struct window base, struct window candidate)
{
    const struct window windows[SIDE_COUNT] = {base, candidate};
    struct round_result results[SIDE_COUNT] = {0};

    for (int side = 0; side < SIDE_COUNT; side++) {
        struct profile *profile = profile_new();
        uint32_t function = profile_add_function(profile, &(struct profile_function){.name = "f"});
        uint32_t frame = profile_add_frame(profile, (struct profile_frame){.function = function});

        profile_add_type(profile, "samples", UNIT_COUNT);
        profile_add_type(profile, "cpu", UNIT_NANOSECONDS);

        double *values = profile_add_sample(profile, &frame, 1, 0);

        values[0] = windows[side].sampled_ms;
        values[1] = windows[side].charged_ms * (double)NS_PER_MS;
        profile->period = NS_PER_MS;
        profile->origin.sampler = windows[side].sampler ? windows[side].sampler : "perf";
        profile->origin.lost_samples = windows[side].lost_samples;
        profile_list_add(&results[side].windows, profile);
    }

    enum repeat repeat = repeat_after_stall(repeats, results);

    for (int side = 0; side < SIDE_COUNT; side++)
        round_result_release(&results[side]);
    return repeat;
}

static void only_unsampled_time_on_one_side_is_a_stall(UNUSED void **state)
{
    static const struct {
        const char *name;
        struct window base, candidate;
        enum repeat expected;
    } rounds[] = {
        {"the candidate stalled", {500, 510}, {500, 700}, REPEAT_WHOLE},
        {"the base stalled", {500, 700}, {500, 510}, REPEAT_WHOLE},
        {"a regression", {500, 510}, {900, 915}, REPEAT_NONE},
        {"both are much in the kernel", {500, 900}, {500, 920}, REPEAT_NONE},
        {"a few ticks of a short window", {50, 50}, {50, 70}, REPEAT_NONE},
        {"lost samples", {500, 510}, {500, 700, .lost_samples = 190}, REPEAT_NONE},
        {"a sampler that skips", {500, 510, "ptrace"}, {500, 700, "ptrace"}, REPEAT_NONE},
    };

    for (size_t i = 0; i < ARRAY_LEN(rounds); i++)
        if (judge(&(struct repeats){0}, rounds[i].base, rounds[i].candidate) != rounds[i].expected)
            fail_msg("%s", rounds[i].name);
}

static void a_change_that_looks_like_a_stall_outlasts_the_repeats(UNUSED void **state)
{
    struct repeats repeats = {0};

    for (int round = 0; round < 6; round++)
        assert_int_equal(judge(&repeats, (struct window){500, 510}, (struct window){500, 700}),
                         round < 3 ? REPEAT_WHOLE : REPEAT_NONE);
}

static void a_failure_is_repeated_only_if_another_try_can_help(UNUSED void **state)
{
    struct repeats repeats = {0};
    struct error failure = {0};

    assert_int_equal(repeat_after_failure(&repeats, &failure, false), REPEAT_NONE);
    assert_int_equal(repeat_after_failure(&repeats, &failure, true), REPEAT_WITHOUT_ROUTES);
    failure.kind = ERROR_INTERRUPTED;
    assert_int_equal(repeat_after_failure(&repeats, &failure, true), REPEAT_NONE);
    failure.kind = ERROR_PROFILER_CRASHED;
    for (int crash = 0; crash < 4; crash++)
        assert_int_equal(repeat_after_failure(&repeats, &failure, true),
                         crash < 3 ? REPEAT_WHOLE : REPEAT_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_unsampled_time_on_one_side_is_a_stall),
        cmocka_unit_test(a_change_that_looks_like_a_stall_outlasts_the_repeats),
        cmocka_unit_test(a_failure_is_repeated_only_if_another_try_can_help),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
