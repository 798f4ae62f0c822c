#include "replay/load/response_log.h"

#include <math.h>

#include "replay/load/error_body.h"
#include "replay/load/request_list.h"
#include "tests/unit/check.h"

enum { ITEM, MISSING, DELETION, UNKNOWN };

struct bench {
    struct request_list *request_list;
    struct response_log *base;
    struct response_log *candidate;
    struct strlist warnings;
};

static int set_up(void **state)
{
    static const struct request requests[] = {
        [ITEM] = {.method = "GET", .target = "/items/1", .status = 200},
        [MISSING] = {.method = "GET", .target = "/missing", .status = 404},
        [DELETION] = {.method = "DELETE", .target = "/carts/1", .status = 204},
        [UNKNOWN] = {.method = "GET", .target = "/unknown"},
    };
    struct bench *bench = xcalloc(1, sizeof(*bench));

    bench->request_list = request_list_new(&(struct request_list_options){0});
    for (size_t i = 0; i < ARRAY_LEN(requests); i++)
        request_list_add(bench->request_list, &requests[i]);
    request_list_close(bench->request_list);
    bench->base = response_log_new(bench->request_list);
    bench->candidate = response_log_new(bench->request_list);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    response_log_free(bench->base);
    response_log_free(bench->candidate);
    request_list_free(bench->request_list);
    strlist_release(&bench->warnings);
    free(bench);
    return 0;
}

static void answer(struct response_log *response_log, int times, uint32_t entry, int status,
                   uint64_t bytes)
{
    for (int i = times; i > 0; i--)
        response_log_record(response_log, &(struct response){entry, status, bytes, i});
}

static void assert_warned(const struct bench *bench, const char *words)
{
    require(bench->warnings.count == 1);
    if (!strstr(bench->warnings.items[0], words))
        fail_msg("'%s' does not say '%s'", bench->warnings.items[0], words);
}

static void mostly_failing_where_the_capture_did_not_is_invalid(void **state)
{
    static const struct {
        uint32_t entry;
        int status;
        const char *words; /* NULL: valid */
    } rows[] = {
        {ITEM, 401, "GET /items/{id} got 401 where the capture had 200"},
        {ITEM, 404, "got 404"},
        {ITEM, 503, "got 503"},
        {ITEM, 302, "got 302"},
        {UNKNOWN, 404, "GET /unknown got 404 (6)"},
        {MISSING, 500, "got 500"},
        {MISSING, 401, "got 401"},
        {ITEM, 304, NULL},
        {MISSING, 404, NULL},
        {MISSING, 200, NULL},
        {UNKNOWN, 302, NULL},
    };
    struct bench *bench = *state;

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        bench->base->count = 0;
        answer(bench->base, 4, ITEM, 200, 0);
        answer(bench->base, 6, rows[i].entry, rows[i].status, 0);
        if (rows[i].words)
            assert_fails_with(
                response_log_check_against_capture(bench->base, &bench->warnings, &err),
                rows[i].words);
        else
            assert_succeeds(
                response_log_check_against_capture(bench->base, &bench->warnings, &err));
    }
    assert_int_equal(bench->warnings.count, 0);
}

static void a_repeated_delete_only_warns_unless_nothing_works(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 9, DELETION, 404, 0);
    assert_fails_with(response_log_check_against_capture(bench->base, &bench->warnings, &err),
                      "100%");
    answer(bench->base, 1, ITEM, 200, 0);
    assert_succeeds(response_log_check_against_capture(bench->base, &bench->warnings, &err));
    assert_warned(bench, "repeat");
}

static void unequal_statuses_warn_and_above_half_a_percent_fail(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 1000, ITEM, 200, 0);
    answer(bench->candidate, 995, ITEM, 200, 0);
    answer(bench->candidate, 5, ITEM, 500, 0);
    assert_succeeds(
        response_log_check_equal_work(bench->base, bench->candidate, &bench->warnings, &err));
    assert_warned(bench, "GET /items/{id} got 500 where the base had 200 (5)");
    answer(bench->base, 1, MISSING, 404, 0);
    answer(bench->candidate, 1, MISSING, 200, 0);
    assert_fails_with(
        response_log_check_equal_work(bench->base, bench->candidate, &bench->warnings, &err),
        "GET /missing got 200");
}

static void like_requests_may_trade_answers(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 1, DELETION, 204, 0);
    answer(bench->base, 1, DELETION, 404, 0);
    answer(bench->candidate, 1, DELETION, 404, 0);
    answer(bench->candidate, 1, DELETION, 204, 0);
    assert_succeeds(
        response_log_check_equal_work(bench->base, bench->candidate, &bench->warnings, &err));
    assert_int_equal(bench->warnings.count, 0);
}

static void a_rare_route_that_always_fails_is_unequal_work(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 5000, ITEM, 200, 0);
    answer(bench->candidate, 5000, ITEM, 200, 0);
    answer(bench->base, 3, UNKNOWN, 200, 0);
    answer(bench->candidate, 3, UNKNOWN, 500, 0);
    assert_fails_with(
        response_log_check_equal_work(bench->base, bench->candidate, &bench->warnings, &err),
        "GET /unknown got 500");
}

static void errors_are_told_from_the_start_of_a_body(UNUSED void **state)
{
    static const struct {
        const char *body;
        bool is_error;
    } rows[] = {
        {"{\"errors\": [{\"message\": \"cut sh", true},
        {"{\n \"data\": {\"a\": null},\n \"errors\": [{}]}", true},
        {"{\"jsonrpc\":\"2.0\",\"id\":1,\"error\":{\"code\":-1}}", true},
        {"{\"ok\": false}", true},
        {"{\"errors\": [ ], \"error\": null}", false},
        {"{\"errors\": 3, \"error\": \"\"}", false},
        {"{\"job\": {\"id\": 1, \"error\": \"late\"}}", false},
        {"{\"text\": \"\\\",\\\"ok\\\":false\"}", false},
        {"", false},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (body_reports_error(rows[i].body, strlen(rows[i].body)) != rows[i].is_error)
            fail_msg("misread '%s'", rows[i].body);
}

static void operations_are_routes_of_their_own(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"{\"query\": \"query A {a} query B {b}\", \"operationName\": \"B\"}", "POST /api#B"},
        {"{\"query\": \" mutation Pay($id: ID) {pay}\", \"operationName\": null}", "POST /api#Pay"},
        {"{\"query\": \"{ user(id: 1) { name } }\"}", "POST /api#user"},
        {"{\"jsonrpc\": \"2.0\", \"method\": \"cart.get\"}", "POST /api#cart.get"},
        {"{\"query\": \"query planners\", \"method\": \"card\"}", "POST /api"},
    };
    struct request_list *list = request_list_new(&(struct request_list_options){0});

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        request_list_add(list, &(struct request){.method = "POST",
                                                 .target = "/api",
                                                 .body = rows[i][0],
                                                 .body_size = strlen(rows[i][0])});
    request_list_close(list);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_string_equal(request_list_route_name(list, list->entries[i].route), rows[i][1]);
    request_list_free(list);
}

static void only_a_large_change_in_size_warns(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 3, ITEM, 200, 900);
    answer(bench->candidate, 3, ITEM, 200, 300);
    answer(bench->base, 3, MISSING, 404, 10);
    answer(bench->candidate, 3, MISSING, 404, 30);
    assert_succeeds(
        response_log_check_equal_work(bench->base, bench->candidate, &bench->warnings, &err));
    assert_warned(bench, "GET /items/{id} from 900 B to 300 B");
    assert_null(strstr(bench->warnings.items[0], "missing"));
}

static void the_tail_is_a_quantile_that_the_count_supports(void **state)
{
    struct bench *bench = *state;

    answer(bench->base, 1001, ITEM, 200, 7);
    answer(bench->base, 100, MISSING, 404, 0);
    answer(bench->base, 99, UNKNOWN, 200, 0);

    json_t *routes = response_log_summarize_routes(bench->base);
    const json_t *items = json_object_get(routes, "GET /items/{id}");

    assert_int_equal(json_get_number(items, "median_ns"), 501);
    assert_int_equal(json_get_number(items, "tail_ns"), 991);
    assert_int_equal(json_get_number(items, "bytes"), 7);
    assert_int_equal(json_get_number(json_object_get(routes, "GET /missing"), "tail_ns"), 90);
    assert_true(isnan(json_get_number(json_object_get(routes, "GET /unknown"), "tail_ns")));
    json_decref(routes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(mostly_failing_where_the_capture_did_not_is_invalid),
        TEST(a_repeated_delete_only_warns_unless_nothing_works),
        TEST(unequal_statuses_warn_and_above_half_a_percent_fail),
        TEST(like_requests_may_trade_answers),
        TEST(a_rare_route_that_always_fails_is_unequal_work),
        TEST(errors_are_told_from_the_start_of_a_body),
        TEST(operations_are_routes_of_their_own),
        TEST(only_a_large_change_in_size_warns),
        TEST(the_tail_is_a_quantile_that_the_count_supports),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
