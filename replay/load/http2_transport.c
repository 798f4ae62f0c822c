#include <stdlib.h>

#include "replay/load/http2_session.h"
#include "replay/load/transport.h"

struct http2_pool {
    struct endpoint endpoint;
    struct pollfd *polled;
    size_t count;
    struct http2_session *sessions[];
};

static int open_pool(void **out, const char *url, const struct target_options *options,
                     size_t count, struct error *err)
{
    struct http2_pool *pool = xcalloc(1, sizeof(*pool) + count * sizeof(struct http2_session *));

    *out = pool;
    if (endpoint_parse(&pool->endpoint, url, err) < 0)
        return -1;
    pool->polled = xcalloc(count, sizeof(*pool->polled));
    pool->count = count;
    for (size_t i = 0; i < count; i++)
        pool->sessions[i] = http2_session_new(&pool->endpoint, options);
    return 0;
}

static void close_pool(void *context)
{
    struct http2_pool *pool = context;

    for (size_t i = 0; i < pool->count; i++)
        http2_session_free(pool->sessions[i]);
    free(pool->polled);
    free(pool);
}

static int start(void *context, size_t connection, struct exchange *exchange, struct error *err)
{
    struct http2_pool *pool = context;

    return http2_session_start(pool->sessions[connection], exchange, err);
}

static int step(void *context, int wait_ms, const struct exchange **failed, struct error *err)
{
    struct http2_pool *pool = context;

    for (size_t i = 0; i < pool->count; i++)
        pool->polled[i] = http2_session_interest(pool->sessions[i]);
    /* A signal only cuts the wait short. */
    poll(pool->polled, pool->count, wait_ms);
    for (size_t i = 0; i < pool->count; i++) {
        *failed = http2_session_exchange(pool->sessions[i]);
        if (*failed && http2_session_advance(pool->sessions[i], pool->polled[i].revents, err) < 0)
            return -1;
    }
    return 0;
}

const struct transport http2_transport = {open_pool, start, step, close_pool};
