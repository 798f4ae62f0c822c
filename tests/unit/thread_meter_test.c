#include "record/sampler/thread_meter.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "tests/unit/check.h"
#include "util/clock.h"

#define WORK_NS (40 * NS_PER_MS)

static void work(int64_t duration_ns)
{
    int64_t end_ns = proctree_own_cpu_ns(getpid()) + duration_ns;

    while (proctree_own_cpu_ns(getpid()) < end_ns)
        continue;
}

static void only_the_named_threads_count_and_only_since_the_start(UNUSED void **state)
{
    struct thread_meter compilers = {0};
    struct thread_meter collectors = {0};
    struct thread_meter none = {0};
    AUTO_PID_LIST family = {0};

    pid_list_add(&family, getpid());
    prctl(PR_SET_NAME, "C2 CompilerThread0");
    work(2 * WORK_NS);
    thread_meter_start(&compilers, (const char *const[]){"C? CompilerThre*", NULL}, &family);
    thread_meter_start(&collectors, (const char *const[]){"GC *", NULL}, &family);
    thread_meter_start(&none, NULL, &family);
    work(WORK_NS);
    assert_in_range(thread_meter_read_ns(&compilers, &family), WORK_NS / 2, 2 * WORK_NS);
    assert_int_equal(thread_meter_read_ns(&collectors, &family), 0);
    assert_int_equal(thread_meter_read_ns(&none, &family), 0);
    thread_meter_release(&compilers);
    thread_meter_release(&collectors);
    thread_meter_release(&none);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_named_threads_count_and_only_since_the_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
