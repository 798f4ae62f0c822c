#include <stdlib.h>

#include "replay/load/workload.h"

enum { FIRST_ERROR_STATUS = 400 };

struct http_load {
    const struct request_list *request_list;
    struct http_client *http_client;
};

static int probe(const struct workload *workload, const char *url, const char *path,
                 struct error *err)
{
    int status = 0;

    if (http_client_probe(url, path ? path : "/", &workload->http_client, &status, err) < 0)
        return -1;
    return path && status >= FIRST_ERROR_STATUS ? error_set(err, "%s answers %d", path, status) : 0;
}

static int open_client(void **client, const struct workload *workload,
                       const struct load_target *target, struct error *err)
{
    struct http_load *load = xcalloc(1, sizeof(*load));

    *client = load;
    load->request_list = workload->request_list;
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
    return http_client_send(load->http_client,
                            batch->first % request_list_length(load->request_list), batch->count,
                            batch->response_log, err);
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
    .close = close_client,
    .check_work = check_work,
    .summarize_routes = response_log_summarize_routes,
};
