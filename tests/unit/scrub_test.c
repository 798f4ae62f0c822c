#include "replay/traffic/scrub.h"

#include "tests/unit/check.h"

#define JWT "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2ln"

static struct scrubber scrubber_with_rules(void)
{
    struct scrubber scrubber = {0};

    strlist_add(&scrubber.rules.chosen, "e_mail");
    strlist_add(&scrubber.rules.kept, "locale");
    strlist_add(&scrubber.rules.kept, "colorToken");
    return scrubber;
}

static void release(struct scrubber *scrubber)
{
    strlist_release(&scrubber->rules.chosen);
    strlist_release(&scrubber->rules.kept);
    scrubber_release(scrubber);
}

static void assert_body_becomes(const char *body, const char *expected, bool finds_a_secret)
{
    struct scrubber scrubber = scrubber_with_rules();
    struct header type = {"Content-Type", "multipart/form-data; boundary=b"};
    struct request request = {.target = "/",
                              .headers = &type,
                              .header_count = *body == '-',
                              .body = body,
                              .body_size = strlen(body)};

    scrubber_clean(&scrubber, &request);
    assert_string_equal(request.body, expected);
    assert_int_equal(scrubber.replaced_count > 0, finds_a_secret);
    release(&scrubber);
}

static void secrets_in_bodies_are_replaced_once(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"a=1&password=x%20y&b=2&pwd=x+y", "a=1&password=scrubbed-1&b=2&pwd=scrubbed-1"},
        {"user%5Bemail%5D=a&user[pass]=b", "user%5Bemail%5D=scrubbed-1&user[pass]=scrubbed-2"},
        {"next=%2F%3Ftoken%3Dabc", "next=%2F%3Ftoken%3Dscrubbed-1"},
        {"/a;jsessionid=AB12?x=1", "/a;jsessionid=scrubbed-1?x=1"},
        {"/reset/" JWT "/done", "/reset/scrubbed-1/done"},
        {"code=4f9a8b7c6d5e4f3a2b1c0d", "code=scrubbed-1"},
        {"{ \"apiKey\" : \"a\\\"b\", \"n\": 1.50 }",
         "{ \"apiKey\" : \"scrubbed-1\", \"n\": 1.50 }"},
        {"[{\"pin\":1234,\"otp\":null}]", "[{\"pin\":90000001,\"otp\":null}]"},
        {"{\"auth\":{\"a\":[\"x\"],\"b\":\"y\"},\"c\":\"z\"}",
         "{\"auth\":{\"a\":[\"scrubbed-1\"],\"b\":\"scrubbed-2\"},\"c\":\"z\"}"},
        {"{\"pass\\u0077ord\":\"x\"}", "{\"pass\\u0077ord\":\"scrubbed-1\"}"},
        {"{\"v\":\"{\\\"email\\\":\\\"x\\\"}\"}", "{\"v\":\"{\\\"email\\\":\\\"scrubbed-1\\\"}\"}"},
        {"{\"db\":\"postgres://me:pw@db/x\"}", "{\"db\":\"postgres://scrubbed-1@db/x\"}"},
        {"{\"token\":\"cut", "{\"token\":\"scrubbed-1"},
        {"mutation { login(password: \"x\") }", "mutation { login(password: \"scrubbed-1\") }"},
        {"<a><w:Password t=\"1\">x y</w:Password></a>",
         "<a><w:Password t=\"1\">scrubbed-1</w:Password></a>"},
        {"k -----BEGIN PRIVATE KEY-----\nAA\n-----END PRIVATE KEY-----\n", "k scrubbed-1\n"},
        {"--b\r\nContent-Disposition: form-data; name=\"secret\"\r\n\r\nx\r\n--b--\r\n",
         "--b\r\nContent-Disposition: form-data; name=\"secret\"\r\n\r\nscrubbed-1\r\n--b--\r\n"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        assert_body_becomes(rows[i][0], rows[i][1], true);
        assert_body_becomes(rows[i][1], rows[i][1], false);
    }
}

static void everything_else_keeps_its_bytes(UNUSED void **state)
{
    static const char *const rows[] = {
        "q=a+b%2Fc&&=&author=me&key=color&code=SAVE10&password=",
        "pageToken=abc&cursor=eyJpZCI6MTIzNDU2Nzg5MDEyMzQ1Njc4OTB9&color_token=red",
        "{\"max_tokens\": 5, \"name\": \"caf\\u00e9\", \"passenger\": [1e3, true]}\n{\"a\":1}",
        "<a b='c'>\xff\x01</a> http://shop.test/a@b",
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_body_becomes(rows[i], rows[i], false);
}

static void headers_keep_schemes_and_cookie_names(UNUSED void **state)
{
    static const char *const rows[][3] = {
        {"authorization", "Bearer abc", "Bearer scrubbed-1"},
        {"Cookie", "s=abc; locale=de; t=x=y; bare",
         "s=scrubbed-1; locale=de; t=scrubbed-2; scrubbed-3"},
        {"X-Api-Key", "x=y", "scrubbed-2"},
        {"X-Anything", JWT, "scrubbed-4"},
        {"Accept", "text/html;q=0.9", "text/html;q=0.9"},
    };
    struct scrubber scrubber = scrubber_with_rules();

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct header header = {rows[i][0], rows[i][1]};
        struct request request = {.target = "/", .headers = &header, .header_count = 1};

        scrubber_clean(&scrubber, &request);
        assert_string_equal(request.headers[0].value, rows[i][2]);
    }
    release(&scrubber);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_in_bodies_are_replaced_once),
        cmocka_unit_test(everything_else_keeps_its_bytes),
        cmocka_unit_test(headers_keep_schemes_and_cookie_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
