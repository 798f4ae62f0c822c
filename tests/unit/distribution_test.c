/* The expected values are SciPy 1.10.1's; each table names the call. */
#include <math.h>

#include "stats/model/distribution.h"
#include "stats/model/robust.h"
#include "stats/model/variance.h"
#include "tests/unit/check.h"

static void assert_close(double got, double expected)
{
    if (!(fabs(got - expected) <= 1e-8 * fabs(expected)))
        fail_msg("%.15g is not %.15g", got, expected);
}

/* stats.t.sf */
static void tails_agree_with_scipy(UNUSED void **state)
{
    static const double rows[][3] = {
        {0, 5, 0.5},
        {0.3, 1, 0.4072264209222577},
        {1.5, 2.5, 0.12391822654314802},
        {-2, 7, 0.9571903357185121},
        {2.0, 30, 0.02731252248149155},
        {4.5, 4, 0.0054112752313041235},
        {6, 39, 2.5894439127865505e-07},
        {3.3, 1000, 0.0005004983625010439},
        {25, 12.75, 1.6271032227767985e-12},
        {12, 400, 7.542131691532949e-29},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_close(student_tail(rows[i][0], rows[i][1]), rows[i][2]);
}

/* stats.t.isf */
static void quantiles_agree_with_scipy(UNUSED void **state)
{
    static const double rows[][3] = {
        {0.025, 1, 12.706204736432102}, {0.025, 4, 2.7764451051977996},
        {0.2, 9.5, 0.8811117763190768}, {0.003, 39, 2.906388748853438},
        {1e-05, 3, 47.92772847444216},  {1e-06, 1000, 4.781608620455028},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_close(student_quantile(rows[i][0], rows[i][1]), rows[i][2]);
}

/* special.polygamma(1, x) */
static void trigamma_agrees_with_scipy(UNUSED void **state)
{
    static const double rows[][2] = {
        {0.5, 4.93480220054468},     {1, 1.6449340668482266},      {2.5, 0.4903577561002349},
        {19.5, 0.05261944121365593}, {300, 0.0033388950617146773},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        assert_close(trigamma(rows[i][0]), rows[i][1]);
        assert_close(trigamma_inverse(rows[i][1]), rows[i][0]);
    }
}

enum { ROUNDS = 8 };

static struct uncertainty test_totals(enum design design, size_t candidates, double *rise)
{
    static const double totals[SIDE_COUNT][ROUNDS] = {
        {10120, 9870, 10340, 9950, 10210, 10060, 9790, 10400},
        {10630, 10210, 11020, 10180, 10900, 10350, 10420, 10770},
    };
    struct replicate replicates[SIDE_COUNT][ROUNDS];
    struct dataset dataset = {.type = "cpu",
                              .unit = "count",
                              .replicates = {replicates[0], replicates[1]},
                              .replicate_count = {ROUNDS, candidates}};
    AUTO_STRLIST warnings = {0};
    struct scale scale;

    for (int side = 0; side < SIDE_COUNT; side++)
        for (int i = 0; i < ROUNDS; i++)
            replicates[side][i] = (struct replicate){
                .total = totals[side][i], .samples = totals[side][i], .requests = 1};
    assert_succeeds(scale_init(&scale, design, &dataset, &warnings, &err));

    struct moments moments = moments_of_set(NULL, &scale, (struct sample_filter){0}, NULL, NULL);
    struct uncertainty uncertainty = noise_of_total(&scale, &moments, 1);

    *rise = moments.mean.side[SIDE_CANDIDATE] - moments.mean.side[SIDE_BASELINE];
    scale_release(&scale);
    return uncertainty;
}

/* stats.ttest_rel */
static void paired_test_agrees_with_scipy(UNUSED void **state)
{
    double rise;
    struct uncertainty uncertainty = test_totals(DESIGN_PAIRED, ROUNDS, &rise);

    assert_close(2 * uncertainty_p(uncertainty, rise), 0.00017852898572194985);
    assert_close(rise - uncertainty_margin(uncertainty), 313.81566509361306);
}

/* stats.ttest_ind(equal_var=False) */
static void welch_test_agrees_with_scipy(UNUSED void **state)
{
    double rise;
    struct uncertainty uncertainty = test_totals(DESIGN_INDEPENDENT, 5, &rise);

    assert_close(2 * uncertainty_p(uncertainty, rise), 0.04188983936721113);
}

/* stats.trim_mean(0.2), and stats.ttest_ind(trim=0.2, equal_var=False) */
static void trimmed_test_agrees_with_scipy(UNUSED void **state)
{
    double first[] = {3.1, 2.7, 9.9, 3.4, 2.2, 3.0, -4, 2.9, 3.8, 3.3, 2.5};
    double second[] = {1.2, 1.9, 2.4, 1.1, 7.5, 1.6, 2.0, 1.4};
    struct trimmed_mean x = trimmed_mean(first, ARRAY_LEN(first)),
                        y = trimmed_mean(second, ARRAY_LEN(second));
    struct uncertainty both = {x.variance + y.variance,
                               combined_df(x.variance, x.df, y.variance, y.df)};

    assert_close(x.mean, 2.9857142857142853);
    assert_close(2 * uncertainty_p(both, x.mean - y.mean), 0.0021241591380061087);
}

static void weighted_median_follows_the_weight(UNUSED void **state)
{
    assert_close(weighted_median((struct weighted[]){{9, 5}, {1, 1}, {2, 1}}, 3), 9);
    assert_close(weighted_median((struct weighted[]){{4, 1}, {2, 1}}, 2), 3);
    assert_close(weighted_median((struct weighted[]){{4, 0}}, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_agree_with_scipy),
        cmocka_unit_test(quantiles_agree_with_scipy),
        cmocka_unit_test(trigamma_agrees_with_scipy),
        cmocka_unit_test(paired_test_agrees_with_scipy),
        cmocka_unit_test(welch_test_agrees_with_scipy),
        cmocka_unit_test(trimmed_test_agrees_with_scipy),
        cmocka_unit_test(weighted_median_follows_the_weight),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
