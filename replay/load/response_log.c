#include "replay/load/response_log.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/request_list.h"
#include "replay/traffic/grpc.h"

enum { STATUS_LIMIT = 1000, FEWEST_IN_TAIL = 10 };

struct response_log *response_log_new(const struct request_list *request_list)
{
    struct response_log *log = xcalloc(1, sizeof(*log));

    log->request_list = request_list;
    return log;
}

void response_log_free(struct response_log *log)
{
    if (log)
        free(log->responses);
    free(log);
}

void response_log_record(struct response_log *log, const struct response *response)
{
    *ARRAY_PUSH(log->responses, log->count, log->capacity) = *response;
}

void response_log_add(struct response_log *log, const struct response_log *more)
{
    for (size_t i = 0; i < more->count; i++)
        response_log_record(log, &more->responses[i]);
    log->operations.total += more->operations.total;
    log->operations.failed += more->operations.failed;
}

struct timing {
    uint32_t route;
    int64_t latency_ns;
    uint64_t bytes;
    bool has_failed;
};

static int compare_timings(const void *left, const void *right)
{
    const struct timing *a = left;
    const struct timing *b = right;

    if (a->route != b->route)
        return a->route < b->route ? -1 : 1;
    return (a->latency_ns > b->latency_ns) - (a->latency_ns < b->latency_ns);
}

static void put_tail(json_t *summary, const struct timing *sorted, size_t count)
{
    static const size_t one_in[] = {100, 20, 10};

    json_object_set_new(summary, "tail_ns", json_null());
    json_object_set_new(summary, "tail_quantile", json_null());
    for (size_t i = 0; i < ARRAY_LEN(one_in); i++) {
        size_t above = count / one_in[i];

        if (above >= FEWEST_IN_TAIL) {
            json_put_number(summary, "tail_ns", (double)sorted[count - above - 1].latency_ns);
            json_put_number(summary, "tail_quantile", 1 - 1 / (double)one_in[i]);
            return;
        }
    }
}

static json_t *summarize_route(const struct timing *sorted, size_t count)
{
    json_t *summary = json_object();
    int64_t median_ns = (sorted[(count - 1) / 2].latency_ns + sorted[count / 2].latency_ns) / 2;
    double bytes = 0, failures = 0;

    for (size_t i = 0; i < count; i++) {
        bytes += (double)sorted[i].bytes;
        failures += sorted[i].has_failed;
    }
    if (failures > 0)
        json_put_number(summary, "failures", failures);
    json_put_number(summary, "requests", (double)count);
    json_put_number(summary, "median_ns", (double)median_ns);
    put_tail(summary, sorted, count);
    json_put_number(summary, "bytes", bytes / (double)count);
    return summary;
}

json_t *response_log_summarize_routes(const struct response_log *log)
{
    AUTO_FREE struct timing *timings = xcalloc(log->count, sizeof(*timings));
    json_t *routes = json_object();

    for (size_t i = 0; i < log->count; i++) {
        const struct response *response = &log->responses[i];

        timings[i] =
            (struct timing){log->request_list->entries[response->entry].route, response->latency_ns,
                            response->bytes, response_has_failed(log, response)};
    }
    qsort(timings, log->count, sizeof(*timings), compare_timings);
    for (size_t first = 0, end = 0; first < log->count; first = end) {
        while (end < log->count && timings[end].route == timings[first].route)
            end++;
        json_object_set_new(routes,
                            request_list_route_name(log->request_list, timings[first].route),
                            summarize_route(timings + first, end - first));
    }
    return routes;
}

json_t *response_log_summarize_statuses(const struct response_log *log)
{
    size_t counts[STATUS_LIMIT] = {0};
    json_t *statuses = json_object();

    for (size_t i = 0; i < log->count; i++)
        counts[CLAMP(log->responses[i].status, 0, STATUS_LIMIT - 1)]++;
    for (int status = 0; status < STATUS_LIMIT; status++) {
        if (counts[status] > 0)
            json_put_number(statuses, status_describe(status).text, (double)counts[status]);
    }
    return statuses;
}
