#include "gate/analysis/accept.h"
#include "tests/unit/check.h"
#include "util/text.h"

enum reading { MALFORMED, FUNCTION, ROUTE };

static void trailers_are_read_as_people_write_them(UNUSED void **state)
{
    static const struct {
        const char *value;
        enum reading reading;
        const char *pattern;
        double limit;
        const char *reason;
    } rows[] = {
        {"verify_token +25% stronger hash", FUNCTION, "verify_token", 0.25, "stronger hash"},
        {"  verify_token\t25%  ", FUNCTION, "verify_token", 0.25},
        {"`main.(*T).Run` +50%: up 3% more", FUNCTION, "main.(*T).Run", 0.5, "up 3% more"},
        {"operator new(unsigned long) +100% pool", FUNCTION, "operator new(unsigned long)", 1,
         "pool"},
        {"MD5 +25% why not", FUNCTION, "MD5", 0.25, "why not"},
        {"total +50% new middleware", FUNCTION, NULL, 0.5, "new middleware"},
        {"GET /items/{id} +25% bigger answer", ROUTE, "GET /items/{id}", 0.25, "bigger answer"},
        {"POST /orders now sends mail", ROUTE, "POST /orders", 0, "now sends mail"},
        {"/search", ROUTE, "/search"},
        {"verify_token"},
        {"verify_token 25 percent"},
        {"verify_token -25% faster"},
        {"+25% of something"},
        {""},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_STRLIST values = {0};
        AUTO_STRLIST warnings = {0};
        struct arena arena = {0};

        strlist_add(&values, rows[i].value);

        struct accepts accepts = accepts_parse(&values, &arena, &warnings);
        const struct limit *read = rows[i].reading == ROUTE ? accepts.routes : accepts.limits;

        if (accepts.count != (rows[i].reading == FUNCTION) ||
            accepts.route_count != (rows[i].reading == ROUTE) ||
            warnings.count != (rows[i].reading == MALFORMED) ||
            !text_equal(read->pattern, rows[i].pattern) || read->limit != rows[i].limit ||
            !text_equal(read->reason, rows[i].reason))
            fail_msg("misread '%s'", rows[i].value);
        arena_release(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(trailers_are_read_as_people_write_them)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
