/* What one build answered, request by request: the proof of equal work, and latency by route. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "replay/load/operation_count.h"
#include "util/error.h"
#include "util/json.h"
#include "util/strlist.h"

/* Builds whose outcomes differ on a larger share of the work are not compared. */
#define MOST_UNEQUAL_SHARE 0.005

struct request_list;

struct response {
    uint32_t entry; /* in the request list */
    int status;
    uint64_t bytes; /* of the body, as it came */
    int64_t latency_ns;
    bool has_error_body;
};

struct response_log {
    const struct request_list *request_list; /* borrowed; NULL if the driver has none */
    struct response *responses;              /* in the order in which they came */
    size_t count;
    size_t capacity;
    struct operation_count operations; /* all that a load generator tells */
};

struct response_log *response_log_new(const struct request_list *request_list);
void response_log_free(struct response_log *log);
void response_log_record(struct response_log *log, const struct response *response);
/* Appends the responses in `more`, which stays as it is. */
void response_log_add(struct response_log *log, const struct response_log *more);

/*
 * Fails if most answers are errors or redirects where the capture's were not, and says why; fewer
 * are a warning. So are those that follow from repeating a write, such as a second DELETE's 404.
 */
int response_log_check_against_capture(const struct response_log *log, struct strlist *warnings,
                                       struct error *err);

/* Whether it is an error, by its status or its body, that the capture is not known to have had. */
bool response_has_failed(const struct response_log *log, const struct response *response);
/* Whether two mean sizes differ by more than dates and ids would. */
bool response_size_differs(double before, double after);

/* Whether every answer is a 401 or a 403. */
bool response_log_is_all_refusals(const struct response_log *log);

/*
 * Both sides got the same requests in the same order. Outcomes (a status, and whether the body
 * reports an error) that differ on over 0.5% of them, or on much of one route, are an error, and
 * fewer a warning; both name the routes. So does a warning on response sizes.
 */
int response_log_check_equal_work(const struct response_log *base,
                                  const struct response_log *candidate, struct strlist *warnings,
                                  struct error *err);

/*
 * {"GET /items/{id}": {"requests", "median_ns", "tail_ns", "tail_quantile", "bytes"}, ...}, which
 * the caller owns. The tail is the highest of 0.9, 0.95 and 0.99 that has ten requests above it,
 * and null under 100 requests. "bytes" is the mean, and "failures" counts response_has_failed().
 */
json_t *response_log_summarize_routes(const struct response_log *log);
/* {"200": 1990, "404": 10}, in the order of the statuses; the caller owns it. */
json_t *response_log_summarize_statuses(const struct response_log *log);
