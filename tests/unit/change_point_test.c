#include "tests/unit/check.h"
#include "tests/unit/simulated_history.h"

static struct change_points changes_of(uint64_t seed, struct planted planted)
{
    AUTO_FREE struct simulated_history *history = simulate_history(seed, planted);

    return simulated_changes(history);
}

static void load_and_hosts_are_no_change(UNUSED void **state)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct change_points found = changes_of(seed, (struct planted){0});

        assert_true(found.tested > 100);
        assert_int_equal(found.count, 0);
        change_points_release(&found);
    }
}

static void a_step_and_a_drift_are_told_apart_and_measured(UNUSED void **state)
{
    struct change_points found = changes_of(4, (struct planted){60, DEPLOYS, 0.10, 0.003});

    require(found.count == 2);

    const struct change_point *step = &found.items[0];
    const struct change_point *drift = &found.items[1];

    assert_int_equal(step->series, STEPPED);
    assert_int_equal(step->place.kind, CHANGE_STEP);
    assert_int_equal(step->place.first, 60);
    assert_true(step->low < 0.10 && step->high > 0.10 && step->high - step->low < 0.04);
    assert_int_equal(drift->series, DRIFTING);
    assert_int_equal(drift->place.kind, CHANGE_DRIFT);
    assert_float_equal(drift->change, pow(1.003, DEPLOYS - 1) - 1, 0.06);
    change_points_release(&found);
}

static void a_spike_that_went_away_is_left_out(UNUSED void **state)
{
    static const struct planted spikes[] = {{50, 51, 3}, {98, 99, 1}, {80, 86, 0.5}, {0, 0, 0}};

    for (size_t i = 0; spikes[i].step != 0; i++) {
        struct change_points found = changes_of(5 + i, spikes[i]);

        assert_int_equal(found.count, 0);
        change_points_release(&found);
    }
}

static void a_long_regression_that_was_fixed_is_undone(UNUSED void **state)
{
    struct change_points found = changes_of(9, (struct planted){20, 70, 0.5});

    require(found.count == 2);
    assert_true(found.items[0].is_undone);
    assert_int_equal(found.items[1].place.first, 70);
    assert_float_equal(found.items[1].change, -1.0 / 3, 0.02);
    change_points_release(&found);
}

/* The line through (0, 1), (1, 3) and (2, 4) is 7/6 + 3x/2, and its slope has the variance 1/2. */
static void least_squares_passes_over_a_repeated_column(UNUSED void **state)
{
    static const double values[] = {1, 3, 4};
    struct least_squares fit = {.count = 3};

    for (size_t x = 0; x < ARRAY_LEN(values); x++)
        least_squares_add(&fit, (double[]){1, (double)x, 2 * (double)x}, values[x], 1);
    least_squares_solve(&fit);
    assert_float_equal(fit.coefficients[0], 7.0 / 6, 1e-6);
    assert_float_equal(fit.coefficients[1], 1.5, 1e-6);
    assert_float_equal(fit.coefficients[2], 0, 1e-6);
    assert_float_equal(least_squares_variance(&fit, (double[]){0, 1, 0}), 0.5, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(load_and_hosts_are_no_change),
        cmocka_unit_test(a_step_and_a_drift_are_told_apart_and_measured),
        cmocka_unit_test(a_spike_that_went_away_is_left_out),
        cmocka_unit_test(a_long_regression_that_was_fixed_is_undone),
        cmocka_unit_test(least_squares_passes_over_a_repeated_column),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
