#include "tests/unit/check.h"

#include "stats/test/leak_trend.h"

static void only_growth_that_lasts_is_a_leak(UNUSED void **state)
{
    static const struct {
        const char *label;
        double held[TREND_LOOKS];
        enum trend trend;
    } rows[] = {
        {"an even leak", {10, 21, 29, 40, 52, 60, 69, 80, 91}, TREND_STEADY},
        {"an array that has just doubled", {16, 32, 32, 64, 64, 64, 128, 128, 128}, TREND_GOES_ON},
        {"an array about to double", {12, 24, 48, 48, 96, 96, 96, 96, 192}, TREND_GOES_ON},
        {"a cache that was full at once", {5, 6, 4, 5, 5, 6, 5, 4, 6}, TREND_LEVELS_OFF},
        {"a cache that fills late", {10, 20, 30, 40, 50, 60, 70, 71, 70}, TREND_LEVELS_OFF},
        {"a cache with ever more hits", {9, 17, 24, 30, 35, 39, 43, 46, 48}, TREND_LEVELS_OFF},
        {"a cache that is emptied", {10, 20, 30, 0, 10, 20, 30, 0, 10}, TREND_LEVELS_OFF},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (trend_of(rows[i].held, 10) != rows[i].trend)
            fail_msg("%s: %d", rows[i].label, trend_of(rows[i].held, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_growth_that_lasts_is_a_leak)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
