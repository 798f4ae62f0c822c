#include <stdlib.h>
#include <string.h>

#include "replay/load/transport.h"
#include "util/clock.h"
#include "util/text.h"

struct pooled_handle {
    CURL *handle;
    CURLSH *share; /* of its own, or libcurl would hand it whichever connection is idle */
    struct exchange *exchange; /* NULL while it is idle */
    bool was_resent;
};

struct http1_pool {
    struct target_options options;
    CURLM *multi;
    size_t count;
    struct pooled_handle connections[];
};

static size_t receive_body(const char *data, UNUSED size_t one, size_t size, void *context)
{
    const struct pooled_handle *connection = context;

    exchange_add_body(connection->exchange, data, size);
    return size;
}

static size_t receive_header(const char *data, UNUSED size_t one, size_t size, void *context)
{
    const struct pooled_handle *connection = context;
    AUTO_FREE char *name = connection->exchange->keeps_headers ? xstrndup(data, size) : NULL;
    char *colon = name ? strchr(name, ':') : NULL;

    if (colon) {
        *colon = '\0';
        /* libcurl has decoded a body that is kept. */
        if (strcasecmp(name, "Content-Encoding") != 0)
            exchange_add_header(connection->exchange, name, text_trim(colon + 1));
    }
    return size;
}

static int open_connection(struct pooled_handle *connection, const char *url,
                           const struct target_options *options, struct error *err)
{
    if (target_open(&connection->handle, url, options, err) < 0)
        return -1;
    connection->share = curl_share_init();
    if (!connection->share ||
        curl_share_setopt(connection->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT))
        return error_set(err, "libcurl did not start");
    curl_easy_setopt(connection->handle, CURLOPT_SHARE, connection->share);
    curl_easy_setopt(connection->handle, CURLOPT_PRIVATE, connection);
    curl_easy_setopt(connection->handle, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(connection->handle, CURLOPT_WRITEDATA, connection);
    curl_easy_setopt(connection->handle, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(connection->handle, CURLOPT_HEADERDATA, connection);
    return 0;
}

static int open_pool(void **out, const char *url, const struct target_options *options,
                     size_t count, struct error *err)
{
    struct http1_pool *pool = xcalloc(1, sizeof(*pool) + count * sizeof(*pool->connections));

    *out = pool;
    pool->options = *options;
    pool->options.http_version = HTTP_VERSION_1_1;
    pool->count = count;
    for (size_t i = 0; i < count; i++)
        if (open_connection(&pool->connections[i], url, &pool->options, err) < 0)
            return -1;
    pool->multi = curl_multi_init();
    return pool->multi ? 0 : error_set(err, "libcurl did not start");
}

static void close_pool(void *context)
{
    struct http1_pool *pool = context;

    for (size_t i = 0; i < pool->count; i++) {
        if (pool->connections[i].exchange)
            curl_multi_remove_handle(pool->multi, pool->connections[i].handle);
        curl_easy_cleanup(pool->connections[i].handle);
        curl_share_cleanup(pool->connections[i].share);
    }
    curl_multi_cleanup(pool->multi);
    free(pool);
}

static int add_transfer(struct http1_pool *pool, struct pooled_handle *connection,
                        struct exchange *exchange, struct error *err)
{
    CURLMcode code = curl_multi_add_handle(pool->multi, connection->handle);

    if (code != CURLM_OK)
        return error_set(err, "libcurl cannot start a request: %s", curl_multi_strerror(code));
    connection->exchange = exchange;
    return 0;
}

static bool accepts_compression(const struct curl_slist *line)
{
    while (line && strncasecmp(line->data, "Accept-Encoding:", strlen("Accept-Encoding:")) != 0)
        line = line->next;
    return line != NULL;
}

static int start(void *context, size_t number, struct exchange *exchange, struct error *err)
{
    struct http1_pool *pool = context;
    struct pooled_handle *connection = &pool->connections[number];
    bool decodes = exchange->keeps_body && accepts_compression(exchange->headers);

    target_set_request(connection->handle, exchange->method, exchange->target, exchange->headers,
                       exchange->body, exchange->body_size);
    /* This turns decoding on. The request's own header keeps libcurl from adding one. */
    curl_easy_setopt(connection->handle, CURLOPT_ACCEPT_ENCODING, decodes ? "" : NULL);
    return add_transfer(pool, connection, exchange, err);
}

/*
 * libcurl sends a request again if the server closed the kept-alive connection under it, but only
 * five times in a handle's life.
 */
static bool met_closed_connection(const struct pooled_handle *connection, CURLcode code)
{
    long new_connections = 0;
    long received = 0;

    if (code != CURLE_SEND_ERROR || connection->was_resent)
        return false;
    curl_easy_getinfo(connection->handle, CURLINFO_NUM_CONNECTS, &new_connections);
    curl_easy_getinfo(connection->handle, CURLINFO_HEADER_SIZE, &received);
    return new_connections == 0 && received == 0;
}

static int finish_transfer(struct http1_pool *pool, struct pooled_handle *connection, CURLcode code,
                           struct error *err)
{
    struct exchange *exchange = connection->exchange;
    curl_off_t duration_us = 0;
    long status = 0;

    connection->was_resent = met_closed_connection(connection, code);
    curl_multi_remove_handle(pool->multi, connection->handle);
    connection->exchange = NULL;
    if (connection->was_resent)
        return add_transfer(pool, connection, exchange, err);
    if (code != CURLE_OK)
        return target_explain(connection->handle, code, &pool->options, err);
    curl_easy_getinfo(connection->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(connection->handle, CURLINFO_TOTAL_TIME_T, &duration_us);
    exchange->status = (int)status;
    exchange->latency_ns = duration_us * NS_PER_US;
    exchange->is_done = true;
    return 0;
}

static int step(void *context, int wait_ms, const struct exchange **failed, struct error *err)
{
    struct http1_pool *pool = context;
    CURLMcode code = curl_multi_perform(pool->multi, &(int){0});
    bool has_finished_one = false;

    if (code != CURLM_OK)
        return error_set(err, "libcurl failed: %s", curl_multi_strerror(code));
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &(int){0}));) {
        void *private_data = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private_data);

        struct pooled_handle *connection = private_data;

        has_finished_one = true;
        *failed = connection->exchange;
        if (finish_transfer(pool, connection, message->data.result, err) < 0)
            return -1;
    }
    if (!has_finished_one)
        curl_multi_poll(pool->multi, NULL, 0, wait_ms, NULL);
    return 0;
}

const struct transport http1_transport = {open_pool, start, step, close_pool};
