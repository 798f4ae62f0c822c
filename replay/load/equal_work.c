/* Whether a replay did the work that was captured, and whether two builds did the same. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/load/request_list.h"
#include "replay/load/response_log.h"
#include "replay/traffic/grpc.h"
#include "util/units.h"

enum {
    MOST_NAMED = 5,
    SMALLEST_SIZE_CHANGE = 64, /* bytes; dates and ids vary by less */
    FIRST_REDIRECT = 300,
    NOT_MODIFIED = 304,
    FIRST_ERROR = 400,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    CONFLICT = 409,
    GONE = 410,
    ERROR_BODY = 1 << 16, /* added to a good status */
    FEWEST_OF_WHOLE_ROUTE = 3,
    CHANCE_DEVIATIONS = 3,
};

#define NOTABLE_SIZE_RATIO 1.2
#define MOST_UNEQUAL_ROUTE_SHARE 0.1

/* How often a route got one status where another was due. */
struct mismatch {
    uint32_t route;
    int expected;
    int got;
    uint32_t count;
};

struct mismatches {
    struct intern_table keys;
    struct mismatch *items;
    size_t count;
    size_t capacity;
    size_t total;
};

static void note_mismatch(struct mismatches *list, uint32_t route, int expected, int got)
{
    struct mismatch key = {route, expected, got, 0};
    uint32_t number = intern_add(&list->keys, &key, sizeof(key));

    if (number == list->count)
        *ARRAY_PUSH(list->items, list->count, list->capacity) = key;
    list->items[number].count++;
    list->total++;
}

static void release_mismatches(struct mismatches *list)
{
    intern_release(&list->keys);
    free(list->items);
}

#define AUTO_MISMATCHES __attribute__((cleanup(release_mismatches))) struct mismatches

static int compare_mismatches(const void *left, const void *right)
{
    const struct mismatch *a = left;
    const struct mismatch *b = right;

    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : memcmp(a, b, sizeof(*a));
}

static void add_outcome(struct buffer *text, int outcome)
{
    buffer_printf(text, "%s%s", status_describe(outcome % ERROR_BODY).text,
                  outcome >= ERROR_BODY ? " with an error in its body" : "");
}

/* Sorts the list, which must not be empty, and names the commonest. */
static char *describe(struct mismatches *list, const struct request_list *request_list,
                      const char *expected_from)
{
    struct buffer text = {0};

    qsort(list->items, list->count, sizeof(*list->items), compare_mismatches);
    for (size_t i = 0; i < MIN_OF(list->count, MOST_NAMED); i++) {
        const struct mismatch *item = &list->items[i];

        buffer_printf(&text, "%s%s got ", i > 0 ? "; " : "",
                      request_list_route_name(request_list, item->route));
        add_outcome(&text, item->got);
        if (item->expected) {
            buffer_printf(&text, " where %s had ", expected_from);
            add_outcome(&text, item->expected);
        }
        buffer_printf(&text, " (%s)", units_count(item->count).text);
    }
    if (list->count > MOST_NAMED)
        buffer_printf(&text, "; and %zu more", list->count - MOST_NAMED);
    return buffer_detach(&text);
}

static bool is_redirect(int status)
{
    return status >= FIRST_REDIRECT && status < FIRST_ERROR && status != NOT_MODIFIED;
}

static bool is_worse_than_captured(int status, int captured)
{
    if (status >= FIRST_ERROR)
        return status != captured;
    return is_redirect(status) && captured != 0 && captured < FIRST_ERROR && !is_redirect(captured);
}

static int outcome_of(const struct response *response)
{
    return response->status +
           (response->has_error_body && response->status < FIRST_ERROR ? ERROR_BODY : 0);
}

bool response_has_failed(const struct response_log *log, const struct response *response)
{
    return outcome_of(response) >= ERROR_BODY ||
           is_worse_than_captured(response->status,
                                  log->request_list->entries[response->entry].captured_status);
}

static bool follows_from_repeating(const struct request_list_entry *entry, int status)
{
    if (status == NOT_FOUND || status == GONE)
        return entry->is_deleted;
    return status == CONFLICT && !method_only_reads(entry->method);
}

static const char *advice_for(int status)
{
    static const struct {
        int lowest;
        int highest;
        const char *advice;
    } rows[] = {
        {300, 399,
         "the service redirects, probably to a login page or to https: set 'login', 'headers' "
         "or 'host'"},
        {401, 403,
         "the capture's credentials have expired or were scrubbed: inject fresh ones with "
         "'headers', or set 'login'"},
        {404, 405,
         "the service lacks the capture's data or routes: start it with that data, or narrow the "
         "capture with 'hosts' or 'only_paths'"},
        {429, 429, "turn the service's rate limit off, or set 'pace: captured'"},
        {500, 999, "the service is failing: see its log, and that what it depends on is running"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (status >= rows[i].lowest && status <= rows[i].highest)
            return rows[i].advice;
    return "see the service's log for why it refuses them; it may want another 'host'";
}

int response_log_check_against_capture(const struct response_log *log, struct strlist *warnings,
                                       struct error *err)
{
    AUTO_MISMATCHES worse = {0};
    AUTO_MISMATCHES repeated = {0};

    for (size_t i = 0; i < log->count; i++) {
        const struct request_list_entry *entry =
            &log->request_list->entries[log->responses[i].entry];
        int status = log->responses[i].status;

        if (is_worse_than_captured(status, entry->captured_status))
            note_mismatch(follows_from_repeating(entry, status_as_http(status)) ? &repeated
                                                                                : &worse,
                          entry->route, entry->captured_status, status);
    }

    bool all_failed = worse.total + repeated.total == log->count;
    struct mismatches *cause = worse.total > 0 ? &worse : &repeated;

    if (cause->total == 0)
        return 0;

    AUTO_FREE char *routes = describe(cause, log->request_list, "the capture");
    struct short_text share = units_percent((double)cause->total / (double)log->count);

    if (all_failed || 2 * worse.total > log->count - repeated.total) {
        error_set(err, "invalid run: %s of the requests failed where the capture's did not: %s",
                  share.text, routes);
        return error_hint(err, "%s", advice_for(status_as_http(cause->items[0].got)));
    }
    strlist_addf_once(warnings, "%s of the requests failed where the capture's did not%s: %s",
                      share.text, cause == &repeated ? ", as they repeat or follow a write" : "",
                      routes);
    return 0;
}

bool response_log_is_all_refusals(const struct response_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        int status = status_as_http(log->responses[i].status);

        if (status != UNAUTHORIZED && status != FORBIDDEN)
            return false;
    }
    return true;
}

struct result {
    uint32_t identity;
    int status;
    uint32_t route;
};

static int compare_results(const void *left, const void *right)
{
    const struct result *a = left;
    const struct result *b = right;

    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return a->status - b->status;
}

static struct result *sort_results(const struct response_log *log)
{
    struct result *results = xcalloc(log->count, sizeof(*results));

    for (size_t i = 0; i < log->count; i++) {
        const struct request_list_entry *entry =
            &log->request_list->entries[log->responses[i].entry];

        results[i] = (struct result){entry->identity, outcome_of(&log->responses[i]), entry->route};
    }
    qsort(results, log->count, sizeof(*results), compare_results);
    return results;
}

/*
 * Requests of one method and target may trade answers in a race (which of two POSTs gets the 409),
 * and the work is still the same. So equal results cancel, and only the rest are paired.
 */
static void find_unequal(const struct response_log *base, const struct response_log *candidate,
                         struct mismatches *unequal)
{
    AUTO_FREE struct result *before = sort_results(base);
    AUTO_FREE struct result *after = sort_results(candidate);
    size_t count = base->count;
    size_t left_before = 0;
    size_t left_after = 0;

    for (size_t i = 0, j = 0; i < count || j < count;) {
        int order = i == count ? 1 : j == count ? -1 : compare_results(&before[i], &after[j]);

        if (order < 0)
            before[left_before++] = before[i];
        if (order > 0)
            after[left_after++] = after[j];
        i += order <= 0;
        j += order >= 0;
    }
    for (size_t i = 0; i < left_before; i++)
        note_mismatch(unequal, before[i].route, before[i].status, after[i].status);
}

/*
 * A rare route hides in the share of all requests. Its work is unequal if every answer differs, or
 * if one build fails more often than a route that is flaky on both sides would.
 */
static bool is_route_unequal(const struct mismatches *unequal, uint32_t route, double requests)
{
    double differing = 0, excess_failures = 0;

    for (size_t i = 0; i < unequal->count; i++) {
        const struct mismatch *item = &unequal->items[i];

        if (item->route != route)
            continue;
        differing += item->count;
        excess_failures +=
            (double)item->count * ((item->got >= FIRST_ERROR) - (item->expected >= FIRST_ERROR));
    }
    return (differing == requests && requests >= FEWEST_OF_WHOLE_ROUTE) ||
           fabs(excess_failures) >
               fmax(MOST_UNEQUAL_ROUTE_SHARE * requests, CHANCE_DEVIATIONS * sqrt(differing));
}

/* The name of the first such route, or NULL. */
static const char *find_unequal_route(const struct response_log *base,
                                      const struct mismatches *unequal)
{
    const struct request_list *request_list = base->request_list;
    AUTO_FREE double *requests = xcalloc(request_list->routes.count, sizeof(*requests));

    for (size_t i = 0; i < base->count; i++)
        requests[request_list->entries[base->responses[i].entry].route]++;
    for (uint32_t route = 0; route < request_list->routes.count; route++)
        if (is_route_unequal(unequal, route, requests[route]))
            return request_list_route_name(request_list, route);
    return NULL;
}

bool response_size_differs(double before, double after)
{
    return fabs(after - before) >= SMALLEST_SIZE_CHANGE &&
           fmax(before, after) > NOTABLE_SIZE_RATIO * fmin(before, after);
}

static void warn_about_sizes(const struct response_log *base, const struct response_log *candidate,
                             struct strlist *warnings)
{
    const struct request_list *request_list = base->request_list;
    AUTO_FREE struct {
        double requests;
        double before;
        double after;
    } *routes = xcalloc(request_list->routes.count, sizeof(*routes));
    AUTO_BUFFER text = {0};
    size_t changed = 0;

    for (size_t i = 0; i < base->count; i++) {
        uint32_t route = request_list->entries[base->responses[i].entry].route;

        routes[route].requests++;
        routes[route].before += (double)base->responses[i].bytes;
        route = request_list->entries[candidate->responses[i].entry].route;
        routes[route].after += (double)candidate->responses[i].bytes;
    }
    for (uint32_t route = 0; route < request_list->routes.count; route++) {
        double before = routes[route].before / fmax(routes[route].requests, 1);
        double after = routes[route].after / fmax(routes[route].requests, 1);

        if (response_size_differs(before, after) && ++changed <= MOST_NAMED)
            buffer_printf(&text, "%s%s from %s to %s", changed > 1 ? "; " : "",
                          request_list_route_name(request_list, route), units_size(before).text,
                          units_size(after).text);
    }
    if (changed > MOST_NAMED)
        buffer_printf(&text, "; and %zu more", changed - MOST_NAMED);
    if (changed > 0)
        strlist_addf_once(warnings, "responses changed in size: %s", text.data);
}

int response_log_check_equal_work(const struct response_log *base,
                                  const struct response_log *candidate, struct strlist *warnings,
                                  struct error *err)
{
    AUTO_MISMATCHES unequal = {0};

    if (base->count != candidate->count)
        return error_set(err, "invalid run: the base answered %zu requests and the candidate %zu",
                         base->count, candidate->count);
    find_unequal(base, candidate, &unequal);
    warn_about_sizes(base, candidate, warnings);
    if (unequal.total == 0)
        return 0;

    AUTO_FREE char *routes = describe(&unequal, base->request_list, "the base");
    double share = (double)unequal.total / (double)base->count;
    const char *route = find_unequal_route(base, &unequal);

    if (share <= MOST_UNEQUAL_SHARE && !route) {
        strlist_addf_once(warnings, "the builds' statuses differ on %s of the requests: %s",
                          units_percent(share).text, routes);
        return 0;
    }
    error_set(err,
              "invalid run: the builds did unequal work, as their statuses differ on %s of the "
              "requests: %s",
              units_percent(share).text, routes);
    return error_hint(err,
                      "if that is meant, leave the route out with the commit trailer "
                      "'Profduel-Accept: %s REASON'; if it is a race, set 'connections: 1'",
                      route ? route
                            : request_list_route_name(base->request_list, unequal.items[0].route));
}
