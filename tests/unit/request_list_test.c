#include "replay/load/request_list.h"

#include "tests/unit/check.h"
#include "util/clock.h"

static void add(struct request_list *request_list, const char *line, int64_t time_ns)
{
    AUTO_FREE char *method = xstrndup(line, strcspn(line, " "));

    request_list_add(
        request_list,
        &(struct request){.method = method, .target = strchr(line, ' ') + 1, .time_ns = time_ns});
}

static const char *route_of(const struct request_list *request_list, size_t position)
{
    return request_list_route_name(request_list, request_list->entries[position].route);
}

static void ids_are_folded_and_names_are_not(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"GET /items/7?page=2", "GET /items/{id}"},
        {"PUT /v2/oauth2/3fa85f64-5717-4562-b3fc-2c963f66afa6/", "PUT /v2/oauth2/{id}/"},
        {"GET /img/3297.png", "GET /img/{id}.png"},
        {"GET /static/app.css", "GET /static/app.css"},
        {"GET /mail/a@shop.test", "GET /mail/{id}"},
        {"GET /caf%C3%A9/2024-05-01;v=1", "GET /{id}/{id}"},
        {"GET /", "GET /"},
        {"GET /users/ann/posts?x", "GET /users/{name}/posts"},
        {"GET /users/ann", "GET /users/ann"},
        {"GET /files/a/b", "GET /files/*"},
    };
    AUTO_STRLIST patterns = {0};

    strlist_add(&patterns, "/users/{name}/posts");
    strlist_add(&patterns, "/files/*");

    struct request_list *request_list =
        request_list_new(&(struct request_list_options){.route_patterns = &patterns});

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        add(request_list, rows[i][0], 0);
    request_list_close(request_list);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_string_equal(route_of(request_list, i), rows[i][1]);
    request_list_free(request_list);
}

static struct request_list *request_list_of_words(int first_words, int second_words)
{
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});

    for (int i = 0; i < first_words; i++) {
        for (int j = 0; j < second_words; j++) {
            AUTO_FREE char *line = xasprintf("GET /by/%c%c/%c%c", 'a' + i / 26, 'a' + i % 26,
                                             'a' + j / 26, 'a' + j % 26);

            add(request_list, line, 0);
        }
    }
    request_list_close(request_list);
    return request_list;
}

static void the_number_of_routes_is_bounded(UNUSED void **state)
{
    struct request_list *slugs = request_list_of_words(100, 2);
    struct request_list *sprawl = request_list_of_words(40, 40);

    assert_int_equal(slugs->routes.count, 2);
    assert_string_equal(route_of(slugs, 0), "GET /by/{id}/aa");
    assert_in_range(sprawl->routes.count, 1, 200);
    request_list_free(slugs);
    request_list_free(sprawl);
}

static void omitted_routes_are_left_out(UNUSED void **state)
{
    AUTO_STRLIST omitted = {0};

    strlist_add(&omitted, "GET /items/{id}");

    struct request_list *request_list =
        request_list_new(&(struct request_list_options){.omitted_routes = &omitted});

    add(request_list, "GET /items/1", 0);
    add(request_list, "PUT /items/1", 0);
    request_list_close(request_list);
    assert_int_equal(request_list_length(request_list), 1);
    assert_string_equal(route_of(request_list, 0), "PUT /items/{id}");
    request_list_free(request_list);
}

static void only_independent_requests_share_a_phase(UNUSED void **state)
{
    static const struct {
        const char *line;
        bool starts_phase;
    } rows[] = {
        {"GET /a/1", true}, {"HEAD /b", false},    {"POST /a", true},   {"POST /a", false},
        {"POST /b", true},  {"PUT /a/1", true},    {"PUT /a/2", false}, {"PUT /a/1", true},
        {"GET /a/1", true}, {"DELETE /a/1", true},
    };
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        add(request_list, rows[i].line, 0);
    request_list_close(request_list);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (request_list->entries[i].starts_phase != rows[i].starts_phase)
            fail_msg("row %zu, %s", i, rows[i].line);
    request_list_free(request_list);
}

static void whole_seconds_are_spread_and_long_pauses_cut(UNUSED void **state)
{
    static const int64_t seconds_and_due_ms[][2] = {{50, 0}, {50, 500}, {51, 1000}, {9000, 11000}};
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});

    for (size_t i = 0; i < ARRAY_LEN(seconds_and_due_ms); i++)
        add(request_list, "GET /", seconds_and_due_ms[i][0] * NS_PER_SECOND);
    request_list_close(request_list);
    for (size_t i = 0; i < ARRAY_LEN(seconds_and_due_ms); i++)
        assert_int_equal(request_list->entries[i].time_ns, seconds_and_due_ms[i][1] * NS_PER_MS);
    request_list_free(request_list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_folded_and_names_are_not),
        cmocka_unit_test(the_number_of_routes_is_bounded),
        cmocka_unit_test(omitted_routes_are_left_out),
        cmocka_unit_test(only_independent_requests_share_a_phase),
        cmocka_unit_test(whole_seconds_are_spread_and_long_pauses_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
