#include "util/pipeline.h"

#include "tests/unit/check.h"

enum { JOB_COUNT = 2000 };

struct log {
    size_t first_bad_job; /* it and all after it fail */
    size_t finished;
    bool was_out_of_order;
};

static int prepare(void *context, size_t job, void **result, struct error *err)
{
    const struct log *log = context;

    if (job >= log->first_bad_job)
        return error_set(err, "job %zu.", job);
    *result = memcpy(xmalloc(sizeof(job)), &job, sizeof(job));
    return 0;
}

static int finish(void *context, size_t job, void *result, UNUSED struct error *err)
{
    struct log *log = context;

    log->was_out_of_order |= job != log->finished++ || *(size_t *)result != job;
    return 0;
}

static void jobs_finish_in_order(UNUSED void **state)
{
    struct log log = {.first_bad_job = JOB_COUNT};
    struct pipeline pipeline = {JOB_COUNT, &log, prepare, finish, free};

    assert_succeeds(pipeline_run(&pipeline, &err));
    assert_int_equal(log.finished, JOB_COUNT);
    assert_false(log.was_out_of_order);
}

static void the_earliest_failure_is_the_one_reported(UNUSED void **state)
{
    struct log log = {.first_bad_job = 777};
    struct pipeline pipeline = {JOB_COUNT, &log, prepare, finish, free};

    assert_fails_with(pipeline_run(&pipeline, &err), "job 777.");
    assert_int_equal(log.finished, 777);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_finish_in_order),
        cmocka_unit_test(the_earliest_failure_is_the_one_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
