#include "replay/traffic/scrub.h"

#include "tests/unit/check.h"

#define JWT "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2ln"

#define PHRASE "legal winner thank year wave sausage worth useful legal winner thank yellow"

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
        {"pay with 4111 1111 1111 1111, or 4111-1111-1111-1111.",
         "pay with 4000009000000011, or 4000009000000011."},
        {"{\"n\":378282246310005}", "{\"n\":4000009000000011}"},
        {"to=GB82+WEST+1234+5698+7654+32&x=1", "to=DE09000000000000000001&x=1"},
        {"key=a1b2c3d4e5f6&code=493817&master_key=x",
         "key=scrubbed-1&code=scrubbed-2&master_key=scrubbed-3"},
        {"code=SplxlOBeZQQYbYS6WxSbIA", "code=scrubbed-1"},
        {"{\"note\":\"Words: " PHRASE ".\"}", "{\"note\":\"Words: scrubbed-1.\"}"},
        {"[{\"value\":\"x\",\"name\":\"password\"},{\"name\":\"a\",\"value\":\"y\"}]",
         "[{\"value\":\"scrubbed-1\",\"name\":\"password\"},{\"name\":\"a\",\"value\":\"y\"}]"},
        {"[[\"token\",\"x\"],[\"a\",\"y\"]]", "[[\"token\",\"scrubbed-1\"],[\"a\",\"y\"]]"},
        {"f[0][name]=pin&f[0][value]=1&value=2", "f[0][name]=pin&f[0][value]=scrubbed-1&value=2"},
        {"<p name=\"pwd\" value=\"x\"/><p name=\"pin\">y</p><p name=\"a\">z</p>",
         "<p name=\"pwd\" value=\"scrubbed-1\"/><p name=\"pin\">scrubbed-2</p><p name=\"a\">z</p>"},
        {"<name>password</name><value><string>x</string></value>",
         "<name>password</name><value><string>scrubbed-1</string></value>"},
        {"<add value=\"x\" key=\"pin\"/>", "<add value=\"scrubbed-1\" key=\"pin\"/>"},
        {"<auth><p>x</p></auth><p>y</p>", "<auth><p>scrubbed-1</p></auth><p>y</p>"},
        {"<a>&lt;pin&gt;1&lt;/pin&gt;</a>", "<a>&lt;pin&gt;scrubbed-1&lt;/pin&gt;</a>"},
        {"<password><![CDATA[a<b]]></password>", "<password><![CDATA[scrubbed-1]]></password>"},
        {"db:\n  password: a b\n  port: 1\nenv:\n- name: API_KEY\n  value: c\n",
         "db:\n  password: scrubbed-1\n  port: 1\nenv:\n- name: API_KEY\n  value: scrubbed-2\n"},
        {"secret: |\n  a\n  b\nbackup_codes:\n- c\nport: 1\n",
         "secret: |\n  scrubbed-1\n  scrubbed-2\nbackup_codes:\n- scrubbed-3\nport: 1\n"},
        {"[db]\npassword = a\npwd = 'b'\n", "[db]\npassword = scrubbed-1\npwd = 'scrubbed-2'\n"},
        {"{\"b\":\"eyJwYXNzd29yZCI6IngifQ==\"}",
         "{\"b\":\"eyJwYXNzd29yZCI6InNjcnViYmVkLTEifQ==\"}"},
        {"\x82\xa4user\xa3me1\xa8password\xa7hunter2",
         "\x82\xa4user\xa3me1\xa8password\xa7xxxxxxx"},
        {"\n\x05"
         "alice\x12\x0ek3J9xP2mQ7vL4z2\x01",
         "\n\x05"
         "alice\x12\x0escrubbed-1xxxx2\x01"},
        {"db_pass=a&cardPin=1&user%5Bpass1%5D=b&passwort=c",
         "db_pass=scrubbed-1&cardPin=scrubbed-2&user%5Bpass1%5D=scrubbed-3&passwort=scrubbed-4"},
        {"token_v2=k3J9xP2mQ7vL4zR8&token_type=bearer", "token_v2=scrubbed-1&token_type=bearer"},
        {"/verify-email/k3J9xP2mQ7vL4zR8?a=1", "/verify-email/scrubbed-1?a=1"},
        {"-H 'Authorization: Basic YTpi' -u me:x --token y -v",
         "-H 'Authorization: Basic scrubbed-1' -u scrubbed-2 --token scrubbed-3 -v"},
        {"sent Bearer k3J9xP2mQ7vL4zR8, 078-05-1120", "sent Bearer scrubbed-1, scrubbed-2"},
        {"PASSWORD 'a b'; identified by 'c'", "PASSWORD 'scrubbed-1'; identified by 'scrubbed-2'"},
        {"array('pwd' => 'a')", "array('pwd' => 'scrubbed-1')"},
        {"[\"a\", \"--token\", \"x\", \"y\"]", "[\"a\", \"--token\", \"scrubbed-1\", \"y\"]"},
        {"[{\"path\":\"/pin\",\"value\":\"x\"}]", "[{\"path\":\"/pin\",\"value\":\"scrubbed-1\"}]"},
        {"h $2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW", "h scrubbed-1"},
        {"--b\r\nContent-Disposition: form-data; name=\"name\"\r\n\r\npin\r\n"
         "--b\r\nContent-Disposition: form-data; name=\"value\"\r\n\r\nx\r\n--b--\r\n",
         "--b\r\nContent-Disposition: form-data; name=\"name\"\r\n\r\npin\r\n"
         "--b\r\nContent-Disposition: form-data; name=\"value\"\r\n\r\nscrubbed-1\r\n--b--\r\n"},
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
        "id=4111111111111112&t=1714557600004&u=41111111-1111-1111-8111-111111111111&n=GB82WEST1",
        "key=user:17:cart&cache_key=a1b2c3d4e5f6&to=me@shop.test&from=10.0.0.1&code=404",
        "mutation M($pin: Int) {\n login(pin: $pin) {\n token: t }}",
        "thanks for the quick reply and for all the help with our new order from last week",
        "spin=1&bypass=2&boarding_pass=3&token_id=41111111-1111-1111-8111-111111111111",
        "/items/k3J9xP2mQ7vL4zR8/reset/password?d=2024-05-01",
        "the bearer of a basic password reset, sorted by 'name' -u me --token --dry-run",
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
        {"X-Parse-Master-Key", "short", "scrubbed-5"},
        {"X-Acme-Key", "plain", "scrubbed-6"},
        {"X-Idempotency-Key", "a1b2c3d4e5f6", "a1b2c3d4e5f6"},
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
