#include "replay/load/request_list.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/link_plan.h"
#include "replay/traffic/grpc.h"
#include "replay/traffic/operation.h"
#include "replay/traffic/route.h"
#include "util/clock.h"
#include "util/text.h"

enum { MOST_ROUTES = 200 };

#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)
#define RARE_ROUTES "(other routes)"

/* They describe the captured connection, not the request. */
static const char hop_headers[] =
    "Connection, Keep-Alive, TE, Trailer, Transfer-Encoding, Upgrade, "
    "HTTP2-Settings, Expect, Content-Length";
/* A cheap 304 from one build and a full 200 from the other would look like a regression. */
static const char condition_headers[] = "If-None-Match, If-Modified-Since, If-Range";
/* They would make redirects point at production. */
static const char host_headers[] = "X-Forwarded-Host, X-Forwarded-Port, X-Forwarded-Server, "
                                   "X-Original-Host, Forwarded";

struct request_list *request_list_new(const struct request_list_options *options)
{
    struct request_list *request_list = xcalloc(1, sizeof(*request_list));

    request_list->options = *options;
    return request_list;
}

void request_list_free(struct request_list *request_list)
{
    if (!request_list)
        return;
    free(request_list->entries);
    intern_release(&request_list->routes);
    arena_release(&request_list->arena);
    free(request_list);
}

size_t request_list_length(const struct request_list *request_list)
{
    return request_list->count;
}

const char *request_list_route_name(const struct request_list *request_list, uint32_t route)
{
    return request_list->routes.keys[route].bytes;
}

struct curl_slist *header_line_new(const char *name, const char *value, struct arena *arena)
{
    struct curl_slist *line = arena_alloc(arena, 1, sizeof(*line));

    if (value && value[strspn(value, " \t")])
        line->data = arena_printf(arena, "%s: %s", name, value);
    else
        line->data = arena_printf(arena, "%s%c", name, value ? ';' : ':');
    return line;
}

static bool is_replaced(const struct request_list_options *options, const char *name)
{
    for (size_t i = 0; options->replaced_headers && i < options->replaced_headers->count; i++)
        if (strcasecmp(options->replaced_headers->items[i], name) == 0)
            return true;
    return false;
}

static bool is_sent(const struct request_list_options *options, const struct request *request,
                    const char *name)
{
    return !http_list_has(hop_headers, name) &&
           strncasecmp(name, "Proxy-", strlen("Proxy-")) != 0 &&
           !http_list_has(request_header(request, "Connection"), name) &&
           (options->keeps_conditions || !http_list_has(condition_headers, name)) &&
           (options->keeps_host || !http_list_has(host_headers, name)) &&
           !is_replaced(options, name);
}

static void copy_headers(struct request_list *request_list, const struct request *request,
                         struct request_list_entry *entry)
{
    static const char *const added_by_curl[] = {"Accept", "Content-Type", "Expect"};
    const struct request_list_options *options = &request_list->options;
    struct curl_slist **link = &entry->headers;
    AUTO_BUFFER cookies = {0};

    if (options->keeps_host && request->host && !is_replaced(options, "Host")) {
        *link = header_line_new("Host", request->host, &request_list->arena);
        link = &(*link)->next;
    }
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];

        if (!is_sent(options, request, header->name))
            continue;
        if (strcasecmp(header->name, "Cookie") == 0) {
            buffer_printf(&cookies, "%s%s", cookies.length > 0 ? "; " : "", header->value);
            continue;
        }
        *link = header_line_new(header->name, header->value, &request_list->arena);
        link = &(*link)->next;
    }
    for (size_t i = 0; i < (entry->body ? ARRAY_LEN(added_by_curl) : 1); i++) {
        *link = header_line_new(added_by_curl[i], NULL, &request_list->arena);
        link = &(*link)->next;
    }
    if (cookies.length > 0)
        entry->cookies = arena_strdup(&request_list->arena, cookies.data);
}

void request_list_add(struct request_list *request_list, const struct request *request)
{
    struct request_list_entry entry = {
        .method = arena_strdup(&request_list->arena, request->method),
        .target = arena_strdup(&request_list->arena, request->target),
        .body_size = request->body_size,
        .captured_status = request->status,
        .time_ns = request->time_ns,
        .is_grpc = request_is_grpc(request),
        .id = request->id,
        .links = link_plan_locate(request, &request_list->arena),
    };

    if (request->body_size > 0 || method_takes_body(request->method) ||
        request_declared_size(request) == 0)
        entry.body = arena_strndup(&request_list->arena,
                                   request->body_size > 0 ? request->body : "", request->body_size);
    copy_headers(request_list, request, &entry);
    request_list->has_grpc |= entry.is_grpc;
    *ARRAY_PUSH(request_list->entries, request_list->count, request_list->capacity) = entry;
}

/* Numbers each entry's route in `names`. */
static void fold_routes(struct request_list *request_list, struct intern_table *names)
{
    struct router router = {.patterns = request_list->options.route_patterns};
    AUTO_BUFFER name = {0};
    size_t crowded_before = 0;

    do {
        crowded_before = router.crowded_count;
        intern_release(names);
        *names = (struct intern_table){0};
        for (size_t i = 0; i < request_list->count; i++) {
            struct request_list_entry *entry = &request_list->entries[i];

            buffer_set_length(&name, 0);
            router_learn(&router, entry->method, entry->target, &name);
            operation_add_to_route(entry->body, entry->body_size, &name);
            entry->route = intern_add_text(names, name.data);
        }
    } while (router.crowded_count > crowded_before);
    router_release(&router);
}

static int compare_descending(const void *left, const void *right)
{
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;

    return (a < b) - (a > b);
}

/* The number of requests that a route must exceed to be among the MOST_ROUTES. */
static size_t rarity_threshold(const size_t *counts, size_t route_count)
{
    if (route_count <= MOST_ROUTES)
        return 0;

    AUTO_FREE size_t *sorted = xcalloc(route_count, sizeof(*sorted));

    memcpy(sorted, counts, route_count * sizeof(*sorted));
    qsort(sorted, route_count, sizeof(*sorted), compare_descending);
    return sorted[MOST_ROUTES - 1];
}

bool route_is_named_by(const char *route, const char *name)
{
    const char *path = strchr(route, ' ');
    const char *rest = text_after(*name == '/' && path ? path + 1 : route, name);

    return rest && (!*rest || *rest == '#');
}

static bool is_omitted(const struct strlist *omitted, const char *route)
{
    for (size_t i = 0; omitted && i < omitted->count; i++)
        if (route_is_named_by(route, omitted->items[i]))
            return true;
    return false;
}

static void name_routes(struct request_list *request_list)
{
    const struct strlist *omitted = request_list->options.omitted_routes;
    struct intern_table names = {0};
    size_t kept = 0;

    fold_routes(request_list, &names);

    AUTO_FREE size_t *counts = xcalloc(names.count, sizeof(*counts));

    for (size_t i = 0; i < request_list->count; i++)
        counts[request_list->entries[i].route]++;

    size_t threshold = rarity_threshold(counts, names.count);

    for (size_t i = 0; i < request_list->count; i++) {
        struct request_list_entry entry = request_list->entries[i];
        const char *name = names.keys[entry.route].bytes;

        if (is_omitted(omitted, name))
            continue;
        entry.route = intern_add_text(&request_list->routes,
                                      counts[entry.route] > threshold ? name : RARE_ROUTES);
        request_list->entries[kept++] = entry;
    }
    request_list->count = kept;
    intern_release(&names);
}

static bool is_at_or_under(const struct intern_table *paths, const char *target)
{
    size_t length = strcspn(target, "?");

    for (size_t end = 1; end <= length; end++)
        if ((end == length || target[end] == '/') &&
            intern_find(paths, target, end) != INTERN_ABSENT)
            return true;
    return false;
}

static void identify_entries(struct request_list *request_list)
{
    struct request_list_entry *end = request_list->entries + request_list->count;
    struct intern_table identities = {0};
    struct intern_table deleted = {0};

    for (struct request_list_entry *entry = request_list->entries; entry < end; entry++) {
        AUTO_FREE char *line = xasprintf("%u %s %s", entry->route, entry->method, entry->target);

        entry->identity = intern_add_text(&identities, line);
        if (strcmp(entry->method, "DELETE") == 0)
            intern_add(&deleted, entry->target, strcspn(entry->target, "?"));
    }
    for (struct request_list_entry *entry = request_list->entries; deleted.count && entry < end;
         entry++)
        entry->is_deleted = is_at_or_under(&deleted, entry->target);
    request_list->identity_count = identities.count;
    intern_release(&identities);
    intern_release(&deleted);
}

/* POSTs add, in any order. Two PUTs or DELETEs of one thing leave what the later one says. */
static bool commutes_with_itself(const struct request_list_entry *entry)
{
    return method_only_reads(entry->method) || strcmp(entry->method, "POST") == 0;
}

static void mark_phases(struct request_list *request_list)
{
    AUTO_FREE size_t *last_phase = xcalloc(request_list->identity_count, sizeof(*last_phase));
    size_t phase = 1;

    for (size_t i = 0; i < request_list->count; i++) {
        struct request_list_entry *entry = &request_list->entries[i];
        const struct request_list_entry *before =
            &request_list->entries[(i ? i : request_list->count) - 1];
        bool are_alike =
            method_only_reads(entry->method)
                ? method_only_reads(before->method)
                : entry->route == before->route && strcmp(entry->method, before->method) == 0;
        bool may_repeat = i == 0 || last_phase[entry->identity] == phase;

        entry->starts_phase = !are_alike || (may_repeat && !commutes_with_itself(entry));
        phase += entry->starts_phase;
        last_phase[entry->identity] = phase;
    }
}

/* Logs stamp whole seconds, which would send each second's requests in one burst. */
static void spread_whole_seconds(struct request_list *request_list)
{
    struct request_list_entry *entries = request_list->entries;

    for (size_t i = 0; i < request_list->count; i++)
        if (entries[i].time_ns % NS_PER_SECOND != 0 || entries[i].time_ns == 0)
            return;
    for (size_t first = 0, end = 0; first < request_list->count; first = end) {
        while (end < request_list->count && entries[end].time_ns == entries[first].time_ns)
            end++;
        for (size_t i = first + 1; i < end; i++)
            entries[i].time_ns += NS_PER_SECOND * (int64_t)(i - first) / (int64_t)(end - first);
    }
}

static void set_pace(struct request_list *request_list)
{
    spread_whole_seconds(request_list);

    int64_t previous_ns = request_list->entries[0].time_ns;
    int64_t elapsed_ns = 0;

    for (size_t i = 0; i < request_list->count; i++) {
        struct request_list_entry *entry = &request_list->entries[i];

        elapsed_ns += CLAMP(entry->time_ns - previous_ns, 0, LONGEST_PAUSE_NS);
        previous_ns = entry->time_ns;
        entry->time_ns = elapsed_ns;
    }
}

void request_list_close(struct request_list *request_list)
{
    name_routes(request_list);
    if (request_list->count > 0) {
        identify_entries(request_list);
        if (!request_list->options.overlaps_writes)
            mark_phases(request_list);
        set_pace(request_list);
    }
    request_list->options = (struct request_list_options){0};
}
