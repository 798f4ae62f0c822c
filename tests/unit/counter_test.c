#include "gate/canary/counter.h"

#include "tests/unit/check.h"

static const char page[] =
    "# HELP http_requests_total Requests.\n"
    "# TYPE http_requests_total counter\n"
    "http_requests_total{code=\"200\",path=\"/a\"} 100\n"
    "http_requests_total{code=\"500\",path=\"/a\",} 2.0e1 1700000000000\r\n"
    "http_requests_total{code=\"200\",path=\"/x\\\"} 9 {\"} 3 # {id=\"7\"} 1\n"
    "http_requests_total{code=\"200\",path=\"/health\"} 1000\n"
    "http_requests_total{code=\"204\"} NaN\n"
    "http_requests_total{code=\"200 7\n"
    "http_requests_total_created 1700000000\n"
    "jobs_done 42";

static void sums_the_series_that_the_selector_picks(UNUSED void **state)
{
    static const struct {
        const char *selector;
        double count;
    } cases[] = {
        {NULL, 1123},
        {"http_requests_total", 1123},
        {"http_requests_total{code=\"500\"}", 20},
        {" http_requests_total { path != \"/health\", code=\"200\" } ", 103},
        {"http_requests_total{code=\"418\"}", 0},
        {"jobs_done", 42},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        double count = -1;

        assert_succeeds(counter_parse(page, strlen(page), cases[i].selector, &count, &err));
        assert_float_equal(count, cases[i].count, 0);
    }
}

static void a_missing_metric_is_no_count_of_zero(UNUSED void **state)
{
    double count;

    assert_fails_with(counter_parse(page, strlen(page), "jobs", &count, &err), "no metric 'jobs'");
    assert_fails_with(counter_parse("<html>", 6, NULL, &count, &err), "none of the usual");
    assert_fails_with(counter_parse("", 0, NULL, &count, &err), "none of the usual");
}

static void refuses_selectors_that_it_would_misread(UNUSED void **state)
{
    static const char *const selectors[] = {"",       "{a=\"b\"}",      "m{a=~\"b\"}", "m{a=b}",
                                            "m{a=\"", "m{a=\"b\"} + n", "m{",          "m{a=\"\\"};

    for (size_t i = 0; i < ARRAY_LEN(selectors); i++)
        assert_fails_with(counter_check_selector(selectors[i], &err), "not a metric's name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_the_series_that_the_selector_picks),
        cmocka_unit_test(a_missing_metric_is_no_count_of_zero),
        cmocka_unit_test(refuses_selectors_that_it_would_misread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
