#include "tests/unit/check.h"

#include "replay/load/http_client.h"
#include "util/clock.h"

/* This definition takes the place of libcurl's, which fails only when memory runs out. */
CURLMcode curl_multi_add_handle(UNUSED CURLM *multi, UNUSED CURL *handle)
{
    return CURLM_OUT_OF_MEMORY;
}

static void a_request_that_cannot_start_is_an_error(UNUSED void **state)
{
    struct http_client_options options = {.target.timeout_ns = NS_PER_SECOND};
    int status = 0;

    assert_fails_with(http_client_probe("http://127.0.0.1:1",
                                        &(struct request){.method = "GET", .target = "/"}, &options,
                                        &status, NULL, &err),
                      "cannot start a request");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_request_that_cannot_start_is_an_error)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
