#include <string.h>

#include "gate/agent/cgroup_tree.h"
#include "gate/agent/containers.h"
#include "tests/unit/check.h"
#include "util/text.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void a_path_tells_the_container_and_the_unit(UNUSED void **state)
{
    static const struct {
        const char *path, *container, *unit;
    } cases[] = {
        {"/system.slice/shop.service", NULL, "shop"},
        {"/system.slice/system-shop.slice/shop@2.service/worker", NULL, "shop"},
        {"/system.slice/shop.api.service", NULL, "shop.api"},
        {"/user.slice/user@1000.service/app.slice/run-1.scope", NULL, NULL},
        {"/system.slice/docker-" ID ".scope", ID, NULL},
        {"/../../kubepods/burstable/pod5e1f-42/" ID, ID, NULL},
        {"/kubepods.slice/crio-conmon-" ID ".scope", NULL, NULL},
        {"/docker/" ID "0", NULL, NULL},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *container = cgroup_container_id(cases[i].path);
        AUTO_FREE char *unit = cgroup_unit_name(cases[i].path);

        if (!text_equal(container, cases[i].container) || !text_equal(unit, cases[i].unit))
            fail_msg("%s", cases[i].path);
    }
}

static int parse(json_t *containers, const char *text, struct error *err)
{
    AUTO_STRLIST wanted = {0};

    strlist_add(&wanted, "app");
    return containers_parse(containers, text, strlen(text), &wanted, err);
}

static const char *label_of(const json_t *containers, const char *id, const char *name)
{
    return json_get_text(json_object_get(json_object_get(containers, id), "labels"), name);
}

static void docker_gives_its_name_and_the_wanted_labels(UNUSED void **state)
{
    json_t *containers = json_object();
    struct error err;

    assert_int_equal(parse(containers,
                           "[{\"Id\": \"a1\", \"Name\": \"/shop-1\", \"Config\": {\"Labels\": "
                           "{\"app\": \"shop\", \"team\": \"web\"}}}, {\"Id\": \"b2\"}, 7]",
                           &err),
                     0);
    assert_string_equal(json_get_text(json_object_get(containers, "a1"), "name"), "shop-1");
    assert_string_equal(label_of(containers, "a1", "app"), "shop");
    assert_null(label_of(containers, "a1", "team"));
    assert_null(label_of(containers, "b2", "app"));
    json_decref(containers);
}

static void a_pods_labels_go_to_its_default_container(UNUSED void **state)
{
    json_t *containers = json_object();
    struct error err;

    assert_int_equal(
        parse(containers,
              "{\"items\": [{\"metadata\": {\"labels\": {\"app\": \"shop\"}, \"annotations\": "
              "{\"kubectl.kubernetes.io/default-container\": \"web\"}}, \"spec\": {\"containers\": "
              "[{\"name\": \"proxy\"}, {\"name\": \"web\"}]}, \"status\": {\"containerStatuses\": "
              "[{\"name\": \"proxy\", \"containerID\": \"cri-o://a1\"}, {\"name\": \"web\", "
              "\"containerID\": \"cri-o://b2\"}, {\"name\": \"not-started\"}]}}]}",
              &err),
        0);
    assert_null(label_of(containers, "a1", "app"));
    assert_string_equal(label_of(containers, "b2", "app"), "shop");
    json_decref(containers);
}

static void other_output_is_refused_and_not_quoted(UNUSED void **state)
{
    json_t *containers = json_object();
    struct error err;

    assert_int_equal(parse(containers, "\n", &err), 0);
    assert_int_equal(parse(containers, "{\"kind\": \"Pod\"}", &err), -1);
    assert_int_equal(parse(containers, "[\n\"TOKEN=secret", &err), -1);
    assert_string_equal(err.message, "line 2 is not JSON");
    json_decref(containers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_tells_the_container_and_the_unit),
        cmocka_unit_test(docker_gives_its_name_and_the_wanted_labels),
        cmocka_unit_test(a_pods_labels_go_to_its_default_container),
        cmocka_unit_test(other_output_is_refused_and_not_quoted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
