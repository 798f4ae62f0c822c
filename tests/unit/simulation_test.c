/*
 * False alarms, intervals and power on a made-up service of 2,000 functions, whose costs scatter
 * between processes far more than sampling explains. PROFDUEL_SIMULATIONS sets the number of runs.
 */
#include <stdio.h>

#include "stats/compare.h"
#include "tests/unit/synthetic.h"
#include "util/units.h"

enum {
    FUNCTIONS = 2000,
    HANDLERS = 12,
    LAYERS = 60,
    USUAL_RUNS = 100,
    HOT = 0,
    ALWAYS_LISTED = 150
};
static const double SAMPLES = 10000;

static const struct scenario {
    const char *label;
    enum design design;
    struct conditions conditions;
    double planted; /* the rise in a function with a tenth of the service that must be named */
} scenarios[] = {
    {"paired, 5 rounds", DESIGN_PAIRED, {{5, 5}, true, .drift = 0.1, .speed = 0.01}, 0.4},
    {"paired, 15 rounds", DESIGN_PAIRED, {{15, 15}, true, .drift = 0.1, .speed = 0.01}, 0.2},
    {"independent, 3 + 3",
     DESIGN_INDEPENDENT,
     {{3, 3}, true, .speed = 0.05, .traffic = 0.5, .environment = 0.05},
     0.4},
    {"independent, 12 + 4",
     DESIGN_INDEPENDENT,
     {{12, 4}, .speed = 0.1, .traffic = 0.5, .environment = 0.05},
     0.4},
    {"across, 8 + 5", DESIGN_ACROSS, {{8, 5}, .traffic = 0.5, .environment = 0.15, .rate = 3}, 1.5},
    {"across, 1 + 1", DESIGN_ACROSS, {{1, 1}, .environment = 0.15, .rate = 3}, 1.5},
};

static int count_runs(void)
{
    const char *text = getenv("PROFDUEL_SIMULATIONS");
    int64_t runs = USUAL_RUNS;

    if (text)
        assert_succeeds(units_parse_count(text, &runs, &err));
    return (int)runs;
}

/* Costs fall off like Zipf's law. One function in thirty is as erratic as a JIT can make it. */
static void make_service(struct synthetic *made, int functions)
{
    struct random random = {1};
    double sum = 0;

    synthetic_init(made, "cpu", "count");
    synthetic_add(made, (struct planted){"main;serve;hot", {SAMPLES / 10, SAMPLES / 10}, 0.02});
    for (int i = 0; i < functions; i++)
        sum += 1.0 / (i + 3);
    for (int i = 0; i < functions; i++) {
        AUTO_FREE char *stack =
            xasprintf("main;serve;handler%d;layer%d;leaf%d", (int)random_below(&random, HANDLERS),
                      (int)random_below(&random, LAYERS), i);
        double samples = 0.9 * SAMPLES / (i + 3) / sum;
        double scatter = i % 30 == 7 ? 0.25 : 0.04 * draw_factor(&random, 0.5);

        synthetic_add(made, (struct planted){stack, {samples, samples}, scatter});
    }
}

static struct comparison judge_with(const struct synthetic *made, struct comparison_input input)
{
    struct policy policy = policy_default(input.design);
    struct comparison comparison;

    input.dataset = &made->dataset;
    input.policy = &policy;
    input.facts = made->facts;
    assert_succeeds(compare_dataset(&input, &comparison, &err));
    return comparison;
}

static void harmless_changes_pass_and_intervals_hold(UNUSED void **state)
{
    int runs = count_runs(), all_alarms = 0;
    struct synthetic made;

    make_service(&made, FUNCTIONS);
    for (const struct scenario *scenario = scenarios; scenario < scenarios + ARRAY_LEN(scenarios);
         scenario++) {
        struct random random = {2};
        int alarms = 0, intervals = 0, covered = 0;

        for (int run = 0; run < runs; run++) {
            synthetic_record(&made, &scenario->conditions, &random);

            struct comparison comparison = judge_with(
                &made, (struct comparison_input){scenario->design, .alarm_rate = FALSE_ALARM_RATE,
                                                 .wants_overview = run % 4 == 0});

            alarms += verdict_of(&comparison) == VERDICT_REGRESSION;
            for (size_t i = 0; i < comparison.function_count; i++) {
                struct estimate self = comparison.functions[i].estimates[MEASURE_SELF];

                /* Smaller functions get into the table by being unusually high. */
                if (comparison.functions[i].function < ALWAYS_LISTED && self.baseline > 0) {
                    intervals++;
                    covered += self.low <= 0 && self.high >= 0;
                }
            }
            comparison_release(&comparison);
        }
        require(intervals > 0);
        printf("%s: %d false alarms in %d runs; intervals cover %.1f%%\n", scenario->label, alarms,
               runs, 100.0 * covered / intervals);
        assert_true(alarms <= runs / 100);
        assert_in_range(1000LL * covered / intervals, 930, 969);
        all_alarms += alarms;
    }
    assert_true(all_alarms <= runs * (int)ARRAY_LEN(scenarios) / 200);
    synthetic_release(&made);
}

static bool names_first(const struct comparison *comparison, const struct synthetic *made,
                        const char *name)
{
    return verdict_of(comparison) == VERDICT_REGRESSION &&
           comparison->findings->subject.function == intern_find_text(&made->names, name);
}

static void a_planted_rise_is_named_first(UNUSED void **state)
{
    int runs = count_runs() / 5;
    struct synthetic made;

    make_service(&made, FUNCTIONS);
    for (const struct scenario *scenario = scenarios; scenario < scenarios + ARRAY_LEN(scenarios);
         scenario++) {
        struct random random = {3};
        int named = 0;

        made.stacks[HOT].samples[SIDE_CANDIDATE] = SAMPLES / 10 * (1 + scenario->planted);
        for (int run = 0; run < runs; run++) {
            synthetic_record(&made, &scenario->conditions, &random);

            struct comparison comparison = judge_with(
                &made, (struct comparison_input){scenario->design, .alarm_rate = FALSE_ALARM_RATE});

            named += names_first(&comparison, &made, "hot");
            comparison_release(&comparison);
        }
        printf("%s: +%.0f%% named first in %d of %d runs\n", scenario->label,
               100 * scenario->planted, named, runs);
        assert_true(named >= runs * 8 / 10);
    }
    synthetic_release(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(harmless_changes_pass_and_intervals_hold),
        cmocka_unit_test(a_planted_rise_is_named_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
