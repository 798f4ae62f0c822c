#include "tests/unit/check.h"

#include "gate/config/config.h"
#include "util/clock.h"

static int parse(struct config **config, const char *text, struct error *err)
{
    return config_parse(config, "x.yml", text, strlen(text), err);
}

static void keys_replace_their_defaults(UNUSED void **state)
{
    struct config *config = NULL;

    assert_succeeds(parse(&config,
                          "run: ./shop $PORT # why\nbudget: 1m30s\nmeasure: [alloc, heap]\nwrites: "
                          "yes\ntraffic: a.har\nbuild:\n",
                          &err));
    assert_string_equal(config->check.run, "./shop $PORT");
    assert_null(config->check.build);
    assert_int_equal(config->check.budget_ns, 90 * NS_PER_SECOND);
    assert_int_equal(config->check.ready_timeout_ns, 60 * NS_PER_SECOND);
    assert_int_equal(config->check.measures.count, 2);
    assert_true(config->traffic.writes);
    assert_string_equal(config->traffic.captures.items[0], "a.har");
    config_free(config);
}

static void mistakes_are_given_with_their_line(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"run: a\nbuld: b\n", "x.yml: line 2: unknown key 'buld'"},
        {"login:\n  pth: /a\n", "line 2: unknown key 'pth'"},
        {"run: a\nrun: b\n", "line 2: the key 'run' is given twice"},
        {"\nbudget: 60\n", "line 2: 'budget': '60' is not a duration"},
        {"measure: [cpu, disk]\n", "'disk' is not one of cpu, alloc"},
        {"run: [a, b]\n", "expected one value, not a list"},
        {"run: a\n\tbuild: b\n", "line 2: not valid YAML"},
        {"- run\n", "line 1: expected lines of the form"},
        {"run: a\n---\nrun: b\n", "a second YAML document"},
        {"port: 70000\n", "not a port"},
        {"baseline: git+https://ci:secret@host/a.git\n", "must not hold a password"},
        {"store:\n  endpoint: http://ci:secret@[::1]:9000\n", "must not hold a password"},
    };
    struct config *config = NULL;

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_fails_with(parse(&config, rows[i][0], &err), rows[i][1]);
    assert_null(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_replace_their_defaults),
        cmocka_unit_test(mistakes_are_given_with_their_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
