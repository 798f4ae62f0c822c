#include "record/ptrace/waits.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/check.h"

static void the_kernels_three_forms_are_read(UNUSED void **state)
{
    struct wait wait;

    assert_false(wait_parse(&wait, "running\n"));
    assert_true(wait_parse(&wait, "-1 0x7ff0 0x4010\n"));
    assert_int_equal(wait.pc, 0x4010);
    assert_true(wait_parse(&wait, "202 0x1 0x80 0x2 0x0 0x0 0x6 0x7ff0 0x4010\n"));
    assert_int_equal(wait.arguments[5], 6);
    assert_int_equal(wait.sp, 0x7ff0);
}

static void waits_for_work_are_told_from_waits_in_work(UNUSED void **state)
{
    const struct timespec brief = {0, 2000000};
    const struct timespec minute = {60, 0};
    int ends[2];

    assert_int_equal(pipe(ends), 0);

    const struct {
        const char *label;
        struct wait wait;
        enum wait_kind kind;
    } rows[] = {
        {"event loop", {SYS_epoll_pwait}, WAIT_IN_DOUBT},
        {"pipe", {SYS_read, {(uint64_t)ends[0]}}, WAIT_IN_DOUBT},
        {"condition", {SYS_futex, {0, FUTEX_WAIT_BITSET_PRIVATE, 0}}, WAIT_IN_DOUBT},
        {"timer", {SYS_nanosleep, {(uintptr_t)&minute}}, WAIT_IDLE},
        {"any child", {SYS_wait4, {UINT64_MAX}}, WAIT_IDLE},
        {"mutex", {SYS_futex, {0, FUTEX_WAIT_PRIVATE, 2}}, WAIT_HOLDS_UP},
        {"sleep", {SYS_nanosleep, {(uintptr_t)&brief}}, WAIT_HOLDS_UP},
        {"poll as a sleep", {SYS_ppoll, {0, 0}}, WAIT_HOLDS_UP},
        {"one child", {SYS_wait4, {42}}, WAIT_HOLDS_UP},
        {"disk", {SYS_fsync}, WAIT_HOLDS_UP},
        {"page fault", {NO_SYSTEM_CALL}, WAIT_HOLDS_UP},
    };
    struct socket_roles sockets = {0};

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (wait_classify(&rows[i].wait, getpid(), &sockets) != rows[i].kind)
            fail_msg("%s", rows[i].label);
    socket_roles_release(&sockets);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_three_forms_are_read),
        cmocka_unit_test(waits_for_work_are_told_from_waits_in_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
