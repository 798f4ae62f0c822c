#include "gate/canary/instances.h"

#include "tests/unit/check.h"
#include "util/text.h"

static int resolve(struct instance_list *list, const char *target, struct error *err)
{
    AUTO_STRLIST targets = {0};

    strlist_add(&targets, target);
    return instance_list_resolve(list, &targets, err);
}

static void finds_name_and_metrics_of_a_target(UNUSED void **state)
{
    static const struct {
        const char *target, *place, *name, *metrics;
    } cases[] = {
        {"10.0.0.1:6060", "/metrics", "10.0.0.1:6060", "http://10.0.0.1:6060/metrics"},
        {"https://me:secret@web/debug/pprof/", ":9090/m", "web/debug/pprof/",
         "https://me:secret@web:9090/m"},
        {"http://[::1]:6060,name=web-1", ":9090/m", "web-1", "http://[::1]:9090/m"},
        {"pid:7,name=a,metrics=http://web/m", "/metrics", "a", "http://web/m"},
        {"7,name=a", "/metrics", "a", NULL},
        {"dns+http://127.0.0.1:1", "/m", "127.0.0.1:1", "http://127.0.0.1:1/m"},
        {"exec:printf '0 web:1\\r\\n\\nweb:1\\n'", "/m", "web:1", "http://web:1/m"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_INSTANCE_LIST list = {0};

        assert_succeeds(resolve(&list, cases[i].target, &err));
        require(list.count == 1);

        AUTO_FREE char *metrics = instance_metrics_url(list.items, cases[i].place);

        assert_string_equal(list.items->name, cases[i].name);
        assert_true(text_equal(metrics, cases[i].metrics));
    }
}

static void refuses_what_is_no_target(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"stable", "neither a URL nor a pid"},
        {"", "neither a URL nor a pid"},
        {":6060", "neither a URL nor a pid"},
        {"file:///etc/hosts", "neither a URL nor a pid"},
        {"0", "not a pid"},
        {"pid:99999999999", "not a pid"},
        {"a:1,b:2", "'b:2' is not name=NAME"},
        {"exec:exit 3", "exited with code 3"},
        {"exec:echo a:1,name=x b:1,name=x", "two instances are named 'x'"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_INSTANCE_LIST list = {0};

        assert_fails_with(resolve(&list, cases[i][0], &err), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_name_and_metrics_of_a_target),
        cmocka_unit_test(refuses_what_is_no_target),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
