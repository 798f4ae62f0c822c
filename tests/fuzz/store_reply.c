/*
 * Every store that speaks HTTP, before a server that answers from the input. Nothing is sent: the
 * linker puts the functions below in place of the HTTP client and the clock.
 *
 * The input is replies with "\n--\n" between them, each "PART-OF-URL STATUS\nHEADERS\n\nBODY".
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/store.h"
#include "gate/config/config.h"
#include "util/clock.h"
#include "util/http.h"

#define SEPARATOR "\n--\n"
#define NOW_NS (1800000000 * NS_PER_SECOND)

enum { MOST_REQUESTS = 60 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int scripted_send(const struct http_request *request, struct http_reply *reply,
                  struct error *err) __asm__("__wrap_http_send");
int64_t fixed_wall_ns(void) __asm__("__wrap_clock_wall_ns");

static struct {
    const char *start;
    const char *end;
    int requests_left;
} script;

int64_t fixed_wall_ns(void)
{
    return NOW_NS;
}

static bool answer(const char *at, const char *end, const char *url, struct http_reply *reply)
{
    const char *head_end = memmem(at, (size_t)(end - at), "\n\n", 2);

    if (!head_end)
        return false;

    AUTO_FREE char *head = xstrndup(at, (size_t)(head_end - at));
    char *rest = head;

    if (!strstr(url, strsep(&rest, " ")) || !rest)
        return false;
    reply->status = strtol(strsep(&rest, "\n"), NULL, 10);
    while (rest)
        strlist_add(&reply->headers, strsep(&rest, "\n"));
    buffer_add(&reply->body, head_end + 2, (size_t)(end - head_end - 2));
    return true;
}

int scripted_send(const struct http_request *request, struct http_reply *reply, struct error *err)
{
    bool is_up = script.requests_left-- > 0;

    for (const char *at = script.start; is_up && at;) {
        const char *end = memmem(at, (size_t)(script.end - at), SEPARATOR, strlen(SEPARATOR));

        if (answer(at, end ? end : script.end, request->url, reply))
            return 0;
        at = end ? end + strlen(SEPARATOR) : NULL;
    }
    return error_set_kind(err, ERROR_UNREACHABLE, "no answer");
}

static void read_first_commit(struct store *store)
{
    AUTO_STRLIST commits = {0};
    AUTO_STORED_LIST stored = {0};
    struct error err;

    if (store_list_commits(store, &commits, &err) < 0 || commits.count == 0 ||
        store_list(store, commits.items[0], NULL, &stored, &err) < 0)
        return;
    for (size_t i = 0; i < stored.count; i++) {
        AUTO_BUFFER profile = {0};

        store_get(store, commits.items[0], &stored.items[i], &profile, &err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const configs[] = {
        "baseline: https://web.invalid",
        "baseline: s3://bucket\nstore: {endpoint: 'https://s3.invalid'}",
        "baseline: pyroscope+https://pyroscope.invalid\nstore: {lookback: 2h}",
        "baseline: parca+https://parca.invalid\nstore: {lookback: 2h}",
    };

    script.start = (const char *)data;
    script.end = script.start + size;
    for (size_t i = 0; i < ARRAY_LEN(configs); i++) {
        struct config *config = NULL;
        struct store *store = NULL;
        struct error err;

        if (config_parse(&config, CONFIG_FILE_NAME, configs[i], strlen(configs[i]), &err) < 0 ||
            store_open(&store, &(struct store_place){&config->baseline, "shop", "."}, &err) < 0)
            abort();
        script.requests_left = MOST_REQUESTS;
        read_first_commit(store);
        store_free(store);
        config_free(config);
    }
    return 0;
}
