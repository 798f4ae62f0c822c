#include <math.h>

#include "gate/bisect/search.h"
#include "gate/bisect/subject.h"
#include "tests/unit/check.h"
#include "util/random.h"

enum { COMMITS = 32 };

struct branch {
    double rises[COMMITS + 1]; /* that each commit makes */
    bool is_broken[COMMITS + 1];
    double noise;
    struct random random;
    size_t runs;
};

static int meter(void *context, struct commit_pair pair, struct rise *rise, struct error *err)
{
    struct branch *branch = context;
    double normal = sqrt(-2 * log(random_fraction(&branch->random))) *
                    cos(2 * M_PI * random_fraction(&branch->random));

    if (branch->is_broken[pair.newer])
        return error_set_kind(err, ERROR_NOT_FOUND, "it does not build");
    branch->runs++;
    *rise = (struct rise){branch->noise * normal, branch->noise};
    for (size_t i = pair.older + 1; i <= pair.newer; i++)
        rise->size += branch->rises[i];
    return 0;
}

static struct search_outcome search(struct branch *branch)
{
    struct search_outcome outcome;

    assert_succeeds(bisect_search(COMMITS, meter, branch, &outcome, &err));
    return outcome;
}

static void clear_runs_need_no_repeat(UNUSED void **state)
{
    for (size_t commit = 1; commit <= COMMITS; commit++) {
        struct branch branch = {.noise = 0.01, .random = {commit}};

        branch.rises[commit] = 1;

        struct search_outcome outcome = search(&branch);

        assert_true(outcome.culprit_count == 1 && !outcome.is_spread);
        assert_int_equal(outcome.culprits[0].pair.newer, commit);
        assert_int_equal(branch.runs, 7);
    }
}

/* One run of each commit would take a wrong turn in about a third of these searches. */
static void noisy_runs_are_repeated(UNUSED void **state)
{
    size_t right = 0;
    size_t wrong = 0;

    for (size_t seed = 0; seed < 200; seed++) {
        struct branch branch = {.noise = 0.33, .random = {seed}};

        branch.rises[1 + seed % COMMITS] = 1;

        struct search_outcome outcome = search(&branch);
        size_t named = outcome.culprit_count ? outcome.culprits[0].pair.newer : 0;

        right += named == 1 + seed % COMMITS;
        wrong += named && named != 1 + seed % COMMITS;
    }
    assert_in_range(right, 180, 200);
    assert_in_range(wrong, 0, 4);
}

static void broken_commits_are_stepped_over(UNUSED void **state)
{
    struct branch branch = {.rises[20] = 1, .is_broken = {[16] = true, [19] = true}, .noise = 0.01};
    struct search_outcome outcome = search(&branch);

    assert_int_equal(outcome.culprit_count, 1);
    assert_int_equal(outcome.culprits[0].pair.older, 18);
    assert_int_equal(outcome.culprits[0].pair.newer, 20);
}

static void a_spread_rise_is_called_so(UNUSED void **state)
{
    struct branch three = {.rises = {[4] = 1, [15] = 1, [30] = 1}, .noise = 0.01};
    struct branch all = {.noise = 0.01};
    struct search_outcome outcome = search(&three);

    assert_true(outcome.is_spread && outcome.culprit_count == 3);
    assert_int_equal(outcome.culprits[0].pair.newer, 4);
    assert_int_equal(outcome.culprits[2].pair.newer, 30);
    for (size_t commit = 1; commit <= COMMITS; commit++)
        all.rises[commit] = 0.1;
    outcome = search(&all);
    assert_true(outcome.is_spread && outcome.culprit_count == 0);
}

static void without_a_rise_no_commit_is_named(UNUSED void **state)
{
    struct branch branch = {.noise = 0.1, .random = {1}};
    struct search_outcome outcome = search(&branch);

    assert_true(!outcome.has_rise && outcome.culprit_count == 0);
}

static void a_route_is_followed_by_the_statistic_that_rose(UNUSED void **state)
{
    static const char *const findings[] = {NULL, "regression"};

    for (size_t i = 0; i < ARRAY_LEN(findings); i++) {
        json_auto_t *result = json_pack("{ss s[] s[]}", "type", "cpu", "series", "findings");
        struct bisect_subject subject = {.route = "GET /a"};

        for (int is_tail = 0; is_tail <= 1; is_tail++) {
            json_t *entry =
                json_pack("{ss ss ss ss? sf sf sf}", "type", "latency", "route", "GET /a",
                          "measure", is_tail ? "tail" : "median", "kind", findings[i], "change",
                          0.5 * is_tail, "low", 0.5 * is_tail - 0.1, "high", 0.5 * is_tail + 0.1);

            json_array_append_new(json_object_get(result, "series"), entry);
            if (is_tail && findings[i])
                json_array_append(json_object_get(result, "findings"), entry);
        }
        assert_succeeds(subject_settle(&subject, result, &err));
        assert_float_equal(subject_rise(&subject, result).size, 0.5, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clear_runs_need_no_repeat),
        cmocka_unit_test(noisy_runs_are_repeated),
        cmocka_unit_test(broken_commits_are_stepped_over),
        cmocka_unit_test(a_spread_rise_is_called_so),
        cmocka_unit_test(without_a_rise_no_commit_is_named),
        cmocka_unit_test(a_route_is_followed_by_the_statistic_that_rose),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
