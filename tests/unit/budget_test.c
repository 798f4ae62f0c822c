#include "tests/unit/check.h"

#include "replay/budget.h"
#include "util/clock.h"

/* Plays a budget out on a clock of its own, and gives the seconds used. */
static double spend(struct budget *budget, double budget_seconds, double overhead_seconds)
{
    int64_t overhead_ns = (int64_t)(overhead_seconds * 1e9);
    int64_t round_ns = 0;
    int64_t now_ns = 0;

    budget->budget_ns = budget->deadline_ns = (int64_t)(budget_seconds * 1e9);
    budget->most_rounds = 40;
    for (; budget_has_room(budget, round_ns, now_ns); budget->rounds_done++) {
        round_ns = overhead_ns + budget_measuring_ns(budget, overhead_ns, now_ns + overhead_ns);
        now_ns += round_ns;
    }
    return clock_seconds(now_ns);
}

static void slower_starts_get_fewer_and_longer_rounds(UNUSED void **state)
{
    static const struct {
        double overhead_seconds;
        size_t rounds;
    } rows[] = {{0.05, 40}, {1, 15}, {2.5, 10}, {8, 5}};

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct budget budget = {.is_strict = true};

        assert_float_equal(spend(&budget, 60, rows[i].overhead_seconds), 60, 0.1);
        assert_int_equal(budget.rounds_done, rows[i].rounds);
    }
}

static void only_a_chosen_budget_cuts_the_least_rounds_short(UNUSED void **state)
{
    struct budget chosen = {.is_strict = true};
    struct budget usual = {0};

    assert_true(spend(&chosen, 60, 30) <= 120);
    assert_int_equal(chosen.rounds_done, 3);
    spend(&usual, 60, 30);
    assert_int_equal(usual.rounds_done, BUDGET_LEAST_ROUNDS);
}

static void processes_that_differ_by_luck_get_more_and_shorter_rounds(UNUSED void **state)
{
    struct budget usual = {0};
    struct budget lucky = {.varies_by_start = true};

    spend(&usual, 300, 16);
    assert_float_equal(spend(&lucky, 300, 16), 300, 0.1);
    assert_int_equal(usual.rounds_done, 9);
    assert_int_equal(lucky.rounds_done, 15);
}

static void rate_and_turns_follow_the_measured_cost(UNUSED void **state)
{
    assert_int_equal(budget_rate_hz(10 * NS_PER_SECOND, 1), 4999);
    assert_int_equal(budget_rate_hz(30 * NS_PER_SECOND, 1), 9999);
    assert_int_equal(budget_rate_hz(100 * NS_PER_SECOND, 4), 999);
    assert_int_equal(budget_turn_requests(200e3, 4), 20);
    assert_int_equal(budget_turn_requests(50e6, 4), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slower_starts_get_fewer_and_longer_rounds),
        cmocka_unit_test(only_a_chosen_budget_cuts_the_least_rounds_short),
        cmocka_unit_test(processes_that_differ_by_luck_get_more_and_shorter_rounds),
        cmocka_unit_test(rate_and_turns_follow_the_measured_cost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
