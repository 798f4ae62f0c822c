#include "tests/unit/check.h"

#include "record/ptrace/wait_table.h"
#include "util/clock.h"

enum { THREAD = 7, QUEUE_NS = 500, HANDLER_NS = 30 };

static uint32_t stack_at(struct stack_counts *tally, uint64_t address)
{
    struct raw_stack stack = {.frames = {{.address = address}}, .depth = 1};

    return stack_counts_find(tally, &stack, false);
}

static void add_wait(struct wait_table *book, struct stack_counts *tally, uint32_t stack,
                     int64_t length_ns)
{
    int64_t now_ns = clock_now_ns();

    wait_table_add(book, tally,
                   (struct wait_entry){THREAD, stack, now_ns - length_ns, now_ns, length_ns});
}

static void only_waits_that_hold_work_up_are_counted(UNUSED void **state)
{
    static const struct {
        const char *label;
        enum wait_kind queue_kind;
        bool ends_at_rest;
        int64_t handler_ns;
        double counted_ns;
    } rows[] = {
        {"the longest doubtful wait is idle", WAIT_IN_DOUBT, false, HANDLER_NS, HANDLER_NS},
        {"a lock is never idle by its length", WAIT_HOLDS_UP, false, HANDLER_NS, QUEUE_NS},
        {"at rest, length does not matter", WAIT_IN_DOUBT, true, 900, 900},
        {"at rest, even a lock is idle", WAIT_HOLDS_UP, true, HANDLER_NS, HANDLER_NS},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct code_map *code = code_map_new(NULL);
        struct stack_counts *tally = stack_counts_new();
        struct wait_table *book = wait_table_new(rows[i].ends_at_rest);
        uint32_t queue = stack_at(tally, 0x1000);

        wait_table_classify(book, queue, rows[i].queue_kind);
        add_wait(book, tally, stack_at(tally, 0x2000), rows[i].handler_ns);
        assert_succeeds(wait_table_await_rest(book, &err));
        add_wait(book, tally, queue, QUEUE_NS);

        struct profile *profile = wait_table_to_profile(book, tally, code, 0, 1);

        if (profile_total(profile, 1) != rows[i].counted_ns)
            fail_msg("%s: %g", rows[i].label, profile_total(profile, 1));
        profile_free(profile);
        wait_table_free(book);
        stack_counts_free(tally);
        code_map_free(code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_waits_that_hold_work_up_are_counted)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
