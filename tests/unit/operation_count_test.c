#include "tests/unit/check.h"

#include "replay/load/operation_count.h"

static void real_generators_are_understood(UNUSED void **state)
{
    static const struct {
        const char *file;
        size_t total;
        size_t failed;
    } rows[] = {
        {"fixtures/load-generators/ab.txt", 50, 10},
        {"fixtures/load-generators/h2load.txt", 50, 10},
        {"fixtures/load-generators/hey.txt", 50, 10},
        {"fixtures/load-generators/k6.txt", 50, 10},
        {"fixtures/load-generators/pgbench.txt", 50, 26},
        {"fixtures/load-generators/redis-benchmark.txt", 50, 0},
        {"fixtures/load-generators/wrk.txt", 6386, 1277},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *path = source_path(rows[i].file);
        AUTO_BUFFER output = {0};
        struct operation_count count;

        assert_succeeds(file_read(path, &output, &err));
        assert_true(operation_count_read(&count, buffer_text(&output), NULL));
        assert_int_equal(count.total, rows[i].total);
        assert_int_equal(count.failed, rows[i].failed);
    }
}

static void a_pattern_adds_up_its_matches(UNUSED void **state)
{
    struct operation_count count;

    assert_true(operation_count_read(&count, "1,200 jobs\r\nidle\n34.5 jobs", "^([0-9,.]+) jobs"));
    assert_int_equal(count.total, 1234);
    assert_false(operation_count_read(&count, "no work", "([0-9]+) jobs"));
    assert_false(operation_count_read(&count, "12 passed in 0.4s", NULL));
}

static void a_pattern_needs_a_group(UNUSED void **state)
{
    assert_fails_with(operation_count_check_pattern("[0-9]+ jobs", &err), "needs a group");
    assert_fails_with(operation_count_check_pattern("([0-9]+", &err), "not a regular expression");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_generators_are_understood),
        cmocka_unit_test(a_pattern_adds_up_its_matches),
        cmocka_unit_test(a_pattern_needs_a_group),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
