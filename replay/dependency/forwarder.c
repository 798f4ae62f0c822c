#include "replay/dependency/forwarder.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "replay/dependency/http_server.h"
#include "replay/dependency/listener.h"
#include "replay/traffic/target.h"
#include "util/clock.h"
#include "util/text.h"

#define CALL_TIMEOUT_NS (60 * NS_PER_SECOND)
enum { STEP_US = 20000, BAD_GATEWAY = 502 };

static const struct target_options target_options = {.timeout_ns = CALL_TIMEOUT_NS};

struct forwarder {
    const char *url;
    struct sink *sink;
    struct listener *listener;
    pthread_mutex_t lock;
    struct strlist packed_calls; /* from request_pack(), so not text */
    struct strlist warnings;
};

/* One connection from the service, and the call that it waits for. */
struct client {
    struct forwarder *forwarder;
    CURL *handle;
    struct captured_response response;
    struct buffer body;
    struct arena arena;
};

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct client *client = context;
    char *name = arena_strndup(&client->arena, bytes, size * count);
    char *colon = strchr(name, ':');

    /* An interim response's headers are not the final one's. */
    if (text_starts_with(name, "HTTP/")) {
        client->response = (struct captured_response){0};
    } else if (colon) {
        *colon = '\0';
        /* libcurl has decoded the body. */
        if (strcasecmp(name, "Content-Encoding") != 0 && !http_is_hop_header(name))
            response_add_header(&client->response, name, text_trim(colon + 1), &client->arena);
    }
    return size * count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct client *client = context;

    if (client->body.length + size * count > LARGEST_BODY)
        return 0;
    buffer_add(&client->body, bytes, size * count);
    return size * count;
}

static struct curl_slist *list_headers(const struct request *request)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");

    if (!request_header(request, "Content-Type"))
        headers = curl_slist_append(headers, "Content-Type:");
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];
        AUTO_FREE char *line = xasprintf("%s: %s", header->name, header->value);

        if (!http_is_hop_header(header->name) && strcasecmp(header->name, "Accept-Encoding") != 0)
            headers = curl_slist_append(headers, line);
    }
    return headers;
}

static int call_api(struct client *client, struct request *call, struct error *err)
{
    if (call->body_is_lost)
        return error_set(err, "its body is over %zu MiB", LARGEST_BODY >> 20);
    if (!client->handle &&
        target_open(&client->handle, client->forwarder->url, &target_options, err) < 0)
        return -1;

    struct curl_slist *headers = list_headers(call);
    int64_t start_ns = clock_now_ns();
    curl_off_t setup_us = 0;
    long status = 0;

    target_set_request(client->handle, call->method, http_target_path(call->target), headers,
                       call->body || !method_takes_body(call->method) ? call->body : "",
                       call->body_size);
    curl_easy_setopt(client->handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(client->handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(client->handle, CURLOPT_HEADERDATA, client);
    curl_easy_setopt(client->handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(client->handle, CURLOPT_WRITEDATA, client);
    call->time_ns = clock_wall_ns();

    CURLcode code = curl_easy_perform(client->handle);

    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return target_explain(client->handle, code, &target_options, err);
    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    /* The handshakes of our own connection are no part of a call's latency. */
    curl_easy_getinfo(client->handle, CURLINFO_PRETRANSFER_TIME_T, &setup_us);
    call->status = (int)status;
    call->response = client->response;
    call->response.body = buffer_text(&client->body);
    call->response.body_size = client->body.length;
    call->response.latency_ns = MAX_OF(1, clock_now_ns() - start_ns - setup_us * NS_PER_US);
    return 0;
}

static void answer(void *context, const struct request *request, struct buffer *out)
{
    struct client *client = context;
    struct forwarder *forwarder = client->forwarder;
    struct request call = *request;
    struct buffer packed = {0};
    struct error err;
    bool is_answered = call_api(client, &call, &err) == 0;

    http_add_response(out, is_answered ? call.status : BAD_GATEWAY, &call.response);
    pthread_mutex_lock(&forwarder->lock);
    if (is_answered) {
        request_pack(&call, &packed);
        strlist_take(&forwarder->packed_calls, buffer_detach(&packed));
    } else if (forwarder->warnings.count == 0) {
        strlist_addf(&forwarder->warnings, "a call got 502 and was not recorded: %s", err.message);
    }
    pthread_mutex_unlock(&forwarder->lock);
    client->response = (struct captured_response){0};
    buffer_release(&client->body);
    arena_release(&client->arena);
}

static void serve(void *context, int fd)
{
    struct client client = {.forwarder = context};

    http_serve(fd, answer, &client);
    curl_easy_cleanup(client.handle);
}

int forwarder_new(struct forwarder **out, int port, const char *url, struct sink *sink,
                  struct error *err)
{
    struct forwarder *forwarder = xcalloc(1, sizeof(*forwarder));

    forwarder->url = url;
    forwarder->sink = sink;
    pthread_mutex_init(&forwarder->lock, NULL);
    /* Before there are threads, in which an older libcurl could not start safely. */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (listener_new(&forwarder->listener, port, serve, forwarder, err) < 0) {
        forwarder_free(forwarder);
        return -1;
    }
    *out = forwarder;
    return 0;
}

void forwarder_free(struct forwarder *forwarder)
{
    if (!forwarder)
        return;
    listener_free(forwarder->listener);
    strlist_release(&forwarder->packed_calls);
    strlist_release(&forwarder->warnings);
    pthread_mutex_destroy(&forwarder->lock);
    free(forwarder);
}

int forwarder_port(const struct forwarder *forwarder)
{
    return listener_port(forwarder->listener);
}

static int offer_calls(struct forwarder *forwarder, struct error *err)
{
    pthread_mutex_lock(&forwarder->lock);

    AUTO_STRLIST calls = forwarder->packed_calls;
    int status = 0;

    forwarder->packed_calls = (struct strlist){0};
    for (size_t i = 0; i < forwarder->warnings.count; i++)
        strlist_addf_once(&forwarder->sink->warnings, "%s", forwarder->warnings.items[i]);
    pthread_mutex_unlock(&forwarder->lock);
    for (size_t i = 0; i < calls.count && status == 0; i++) {
        struct arena arena = {0};
        struct request call;

        request_unpack(&call, calls.items[i], &arena);
        status = sink_offer(forwarder->sink, &call, &arena, err);
        arena_release(&arena);
    }
    return status;
}

int forwarder_step(struct forwarder *forwarder, struct error *err)
{
    usleep(STEP_US);
    return offer_calls(forwarder, err);
}

int forwarder_drain(struct forwarder *forwarder, struct error *err)
{
    listener_free(forwarder->listener);
    forwarder->listener = NULL;
    return offer_calls(forwarder, err);
}
