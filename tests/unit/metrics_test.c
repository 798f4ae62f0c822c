#include "stats/test/metrics.h"
#include "tests/unit/synthetic.h"

enum { ROUTES = 5, MOST_ROUNDS = 30 };
static const char *const routes[ROUTES] = {"GET /a", "GET /b", "GET /c", "GET /d", "GET /e"};

struct latency_run {
    size_t rounds;
    double noise;         /* of a round's logarithm; one round in ten also stalls */
    double rises[ROUTES]; /* of the median and the tail alike */
    double latency_ns;    /* 0: a millisecond */
    struct delay accounted;
};

/* Gives the regressions as a bit for each route, and insists on one finding for a route. */
static unsigned failed_routes(struct latency_run run, struct random *random)
{
    double values[2 * ROUTES][SIDE_COUNT][MOST_ROUNDS];
    struct metric metrics[2 * ROUTES];
    struct metric_result results[2 * ROUTES];
    unsigned failed = 0;

    for (size_t i = 0; i < ARRAY_LEN(metrics); i++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            for (size_t round = 0; round < run.rounds; round++)
                values[i][side][round] = (run.latency_ns > 0 ? run.latency_ns : 1e6) *
                                         (1 + side * run.rises[i / 2]) *
                                         draw_factor(random, run.noise) *
                                         (run.rounds > 10 && random_below(random, 10) == 0 ? 8 : 1);
        metrics[i] = (struct metric){"latency",
                                     "nanoseconds",
                                     i % 2 ? "tail" : "median",
                                     routes[i / 2],
                                     1.0 / ROUTES,
                                     {values[i][0], values[i][1]},
                                     {run.rounds, run.rounds}};
    }
    metrics_test(&(struct metrics_input){metrics, ARRAY_LEN(metrics), true, 0.10, FALSE_ALARM_RATE,
                                         .accounted = run.accounted},
                 results);
    for (size_t i = 0; i < ARRAY_LEN(metrics); i++) {
        if (results[i].is_reported && results[i].is_regression) {
            assert_false(failed & 1U << i / 2);
            failed |= 1U << i / 2;
        }
    }
    return failed;
}

static void noisy_routes_raise_few_alarms(UNUSED void **state)
{
    enum { RUNS = 1000 };
    static const size_t rounds[] = {5, 8, 30};
    struct random random = {1};

    for (size_t i = 0; i < ARRAY_LEN(rounds); i++) {
        int alarms = 0;

        for (int run = 0; run < RUNS; run++)
            alarms += failed_routes((struct latency_run){rounds[i], 0.3}, &random) != 0;
        assert_true(alarms <= RUNS / 100);
    }
}

static void the_slower_route_is_named(UNUSED void **state)
{
    static const struct {
        const char *label;
        struct latency_run run;
        unsigned failed;
    } rows[] = {
        {"one route, among stalls", {30, 0.05, {0, 0.5}}, 2},
        {"two routes", {10, 0.05, {1, 0, 1}}, 5},
        {"a gross rise in five wild rounds", {5, 0.2, {4.5}}, 1},
        {"too few rounds", {4, 0.01, {4.5}}, 0},
        {"within the tolerance", {10, 0.001, {0.08}}, 0},
        {"a few microseconds", {10, 0.01, {0.3}, 30e3}, 0},
        {"explained by CPU", {10, 0.05, {0.5}, .accounted = {100e3, 0.05}}, 0},
        {"more than CPU explains", {10, 0.05, {4}, .accounted = {100e3, 0.05}}, 1},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (failed_routes(rows[i].run, &(struct random){2}) != rows[i].failed)
            fail_msg("%s", rows[i].label);
}

static void a_rise_on_every_route_is_one_finding(UNUSED void **state)
{
    unsigned failed =
        failed_routes((struct latency_run){10, 0.05, {1, 1, 1, 1, 1}}, &(struct random){3});

    assert_int_equal(__builtin_popcount(failed), 1);
}

/* Two routes of a millisecond; the second has 0.1% of the requests. 50 µs are accepted. */
static bool common_tail_fails(double common_tail_ns, double rare_median_ns)
{
    enum { ROUNDS = 10 };
    const double candidates[] = {1.05e6, common_tail_ns, rare_median_ns};
    double values[ARRAY_LEN(candidates)][SIDE_COUNT][ROUNDS];
    struct metric metrics[] = {{"latency", "nanoseconds", "median", "GET /common", 0.999},
                               {"latency", "nanoseconds", "tail", "GET /common", 0.999},
                               {"latency", "nanoseconds", "median", "GET /rare", 0.001}};
    struct metric_result results[ARRAY_LEN(metrics)];
    struct random random = {4};

    for (size_t i = 0; i < ARRAY_LEN(metrics); i++) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            for (size_t round = 0; round < ROUNDS; round++)
                values[i][side][round] = (side ? candidates[i] : 1e6) * draw_factor(&random, 0.03);
            metrics[i].values[side] = values[i][side];
            metrics[i].count[side] = ROUNDS;
        }
    }
    metrics_test(&(struct metrics_input){metrics, ARRAY_LEN(metrics), true, 0.10, FALSE_ALARM_RATE,
                                         .accounted = {50e3, 0.05}},
                 results);
    return results[1].is_regression;
}

static void an_accepted_cost_excuses_a_tail_only_as_far_as_a_route_got_slower(UNUSED void **state)
{
    assert_true(common_tail_fails(20e6, 1.05e6));
    assert_false(common_tail_fails(20e6, 51e6));
    assert_false(common_tail_fails(1.1e6, 1.05e6));
}

/* Over eight rounds, of which the base's cost `baseline`. */
static struct metric_result test_phase(const char *type, double baseline, double rise,
                                       double warm_rise, struct random *random)
{
    double values[SIDE_COUNT][8];
    struct metric metric = {type, "nanoseconds", "total", NULL, 1, {values[0], values[1]}, {8, 8}};
    struct metric_result result;

    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t round = 0; round < ARRAY_LEN(values[side]); round++)
            values[side][round] = baseline * (1 + side * rise) * draw_factor(random, 0.3);
    metrics_test(&(struct metrics_input){&metric, 1, true, 0.10, FALSE_ALARM_RATE / 10,
                                         .warm_rise = warm_rise},
                 &result);
    return result;
}

static void a_phase_fails_only_on_a_large_rise_of_its_own(UNUSED void **state)
{
    struct random random = {1};
    size_t alarms = 0, suspects = 0;

    for (int run = 0; run < 2000; run++) {
        struct metric_result same = test_phase("first_time", 1e9, 0, 0, &random);

        alarms += same.is_regression;
        suspects += same.is_suspect;
    }
    assert_in_range(alarms, 0, 2);
    assert_in_range(suspects, 0, 20);
    assert_true(test_phase("first_time", 2e7, 9, 0, &random).is_regression);
    assert_false(test_phase("first_time", 2e7, 9, 9, &random).may_be_rising);
    assert_false(test_phase("first_time", 2e5, 9, 0, &random).may_be_rising);
    assert_true(test_phase("idle_cpu", 1e5, 2000, 0, &random).is_regression);
    assert_false(test_phase("idle_cpu", 1e5, 20, 0, &random).may_be_rising);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noisy_routes_raise_few_alarms),
        cmocka_unit_test(the_slower_route_is_named),
        cmocka_unit_test(an_accepted_cost_excuses_a_tail_only_as_far_as_a_route_got_slower),
        cmocka_unit_test(a_rise_on_every_route_is_one_finding),
        cmocka_unit_test(a_phase_fails_only_on_a_large_rise_of_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
