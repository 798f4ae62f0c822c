#include <stdlib.h>
#include <string.h>

#include "replay/load/workload.h"
#include "replay/traffic/grpc.h"
#include "util/text.h"

#define GRPC_HEALTH_METHOD "/grpc.health.v1.Health/Check"

enum { FIRST_ERROR_STATUS = 400 };

struct http_load {
    const struct request_list *request_list;
    size_t length; /* of what is selected from it */
    struct http_client *http_client;
};

/* A server without the health service answers UNIMPLEMENTED, and is ready since it answers. */
static int probe_grpc_health(const struct workload *workload, const char *url, struct error *err)
{
    /* Each message follows a flag byte and four bytes of length. Field 1 is the status. */
    static const char empty_request[] = {0, 0, 0, 0, 0};
    static const char serving[] = {0, 0, 0, 0, 2, 1 << 3, 1};
    struct request request = {
        .method = "POST",
        .target = GRPC_HEALTH_METHOD,
        .headers = &(struct header){"content-type", "application/grpc"},
        .header_count = 1,
        .body = empty_request,
        .body_size = sizeof(empty_request),
    };
    AUTO_BUFFER body = {0};
    int status = 0;

    if (http_client_probe(url, &request, &workload->http_client, &status, &body, err) < 0)
        return -1;
    if (status == GRPC_STATUS_BASE + GRPC_UNAVAILABLE)
        return error_set(err, "its health service answers %s", status_describe(status).text);
    if (status < FIRST_ERROR_STATUS &&
        (body.length != sizeof(serving) || memcmp(body.data, serving, sizeof(serving)) != 0))
        return error_set(err, "its health service does not say SERVING");
    return 0;
}

static int probe(const struct workload *workload, const char *url, const char *path,
                 struct error *err)
{
    struct request request = {.method = "GET", .target = path ? path : "/"};
    bool has_grpc = workload->request_list && workload->request_list->has_grpc;
    int status = 0;

    if (path ? text_equal(path, GRPC_HEALTH_METHOD) : has_grpc)
        return probe_grpc_health(workload, url, err);
    if (http_client_probe(url, &request, &workload->http_client, &status, NULL, err) < 0)
        return -1;
    return path && status >= FIRST_ERROR_STATUS ? error_set(err, "%s answers %d", path, status) : 0;
}

static int open_client(void **client, const struct workload *workload,
                       const struct load_target *target, struct error *err)
{
    struct http_load *load = xcalloc(1, sizeof(*load));

    *client = load;
    load->request_list = workload->request_list;
    load->length = request_list_length(load->request_list);
    if (http_client_new(&load->http_client, load->request_list, target->url, &workload->http_client,
                        err) < 0)
        return -1;
    return http_client_log_in(load->http_client, err);
}

static int play(void *client, struct load_batch *batch, struct error *err)
{
    struct http_load *load = client;

    batch->is_done = true;
    batch->operations = batch->count;
    return http_client_send(load->http_client, batch->first % load->length, batch->count,
                            batch->response_log, err);
}

static void select_requests(void *client, const struct route_requests *requests)
{
    struct http_load *load = client;

    load->length = requests ? requests->count : request_list_length(load->request_list);
    http_client_select(load->http_client, requests);
}

static void close_client(void *client)
{
    struct http_load *load = client;

    http_client_free(load->http_client);
    free(load);
}

static int check_work(const struct response_log *base, const struct response_log *candidate,
                      struct strlist *warnings, struct error *err)
{
    if (base && response_log_check_equal_work(base, candidate, warnings, err) < 0)
        return -1;
    return response_log_check_against_capture(candidate, warnings, err);
}

const struct load_driver http_driver = {
    .name = "turns",
    .unit = "request",
    .has_service = true,
    .interleaves_requests = true,
    .probe = probe,
    .open = open_client,
    .play = play,
    .select = select_requests,
    .close = close_client,
    .check_work = check_work,
    .summarize_routes = response_log_summarize_routes,
};
