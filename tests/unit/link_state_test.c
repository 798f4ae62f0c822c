#include "replay/load/link_state.h"

#include "tests/unit/check.h"

/* Two users sign in. The first makes an order, reads it and pays for it. Ids are indexes plus 1. */
static struct request_list *make_list(void)
{
    static const struct {
        const char *method;
        const char *target;
        uint64_t token_source;
        uint64_t id_source;
    } rows[] = {
        {"POST", "/login", 0, 0},  {"POST", "/login", 0, 0},        {"GET", "/news", 1, 0},
        {"POST", "/orders", 1, 0}, {"GET", "/news", 2, 0},          {"GET", "/orders/7", 1, 4},
        {"GET", "/news", 0, 0},    {"POST", "/orders/7/pay", 1, 4},
    };
    struct request_list *list = request_list_new(&(struct request_list_options){0});
    struct arena arena = {0};

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct request request = {.method = rows[i].method, .target = rows[i].target, .id = i + 1};
        struct link token = {"header:authorization", "json:token", rows[i].token_source};
        struct link id = {"path:2", "json:id", rows[i].id_source};

        request_add_header(&request, "Authorization", "Bearer scrubbed-1", &arena);
        if (token.source)
            request_add_link(&request, token, &arena);
        if (id.source)
            request_add_link(&request, id, &arena);
        request_list_add(list, &request);
    }
    request_list_close(list);
    assert_int_equal(link_plan_close(list, &(struct strlist){0}), 0);
    arena_release(&arena);
    return list;
}

static void sources_that_were_passed_over_are_sent_first(UNUSED void **state)
{
    /* Indexes as they are scheduled, and as they are sent. */
    static const char *const rows[][2] = {
        {"0123456701234567", "0123456701234567"},
        {"67012", "6037012"},
        {"4567", "1403567"},
        {"555", "03555"},
        {"777", "0373737"},
    };
    struct request_list *list = make_list();

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct link_state *links = link_state_new(list, NULL, NULL);
        AUTO_BUFFER sent = {0};

        for (const char *at = rows[i][0]; *at; at++) {
            link_state_schedule(links, (size_t)(*at - '0'));
            for (size_t index = 0; link_state_take_missing(links, &index);)
                buffer_printf(&sent, "%zu", index);
            buffer_add_char(&sent, *at);
        }
        assert_string_equal(sent.data, rows[i][1]);
        link_state_free(links);
    }
    request_list_free(list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_that_were_passed_over_are_sent_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
