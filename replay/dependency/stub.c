#include "replay/dependency/stub.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "replay/dependency/http_server.h"
#include "replay/dependency/listener.h"
#include "replay/traffic/capture.h"
#include "replay/traffic/route.h"
#include "util/file.h"
#include "util/text.h"

/* These bound the search for a call that was not recorded exactly. */
enum { MOST_COMPARED_CALLS = 64, MOST_COMPARED_WORDS = 128 };

#define UNRECORDED_ANSWER                                                                          \
    "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nX-Profduel: not recorded\r\n"            \
    "Content-Length: 2\r\n\r\n{}"

struct words {
    uint32_t hashes[MOST_COMPARED_WORDS]; /* sorted */
    size_t count;
};

struct recorded_call {
    const char *method;
    const char *target;
    struct words words;
    const char *answer; /* as it is sent */
    size_t answer_size;
    int64_t latency_ns;
};

struct route_calls {
    size_t *calls;
    size_t count;
    size_t capacity;
    int64_t latency_ns;
};

struct stub {
    struct recorded_call *calls; /* numbered like `exact` */
    size_t call_count;
    size_t call_capacity;
    struct intern_table exact; /* of method, target and body */
    bool has_responses;
    struct strlist patterns;
    struct intern_table route_names;
    struct route_calls *routes;
    int64_t latency_ns;
    pthread_mutex_t router_lock;
    struct router router;
    struct arena arena;
    struct listener *listener;
};

static int compare_hashes(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;

    return (left > right) - (left < right);
}

static void find_words(struct words *words, const struct buffer *text)
{
    words->count = 0;
    for (size_t at = 0; at < text->length && words->count < MOST_COMPARED_WORDS; at++) {
        size_t start = at;

        while (isalnum((unsigned char)text->data[at]))
            at++;
        if (at > start)
            words->hashes[words->count++] = (uint32_t)hash_bytes(text->data + start, at - start);
    }
    qsort(words->hashes, words->count, sizeof(words->hashes[0]), compare_hashes);
}

/* The Dice coefficient. */
static double similarity(const struct words *a, const struct words *b)
{
    size_t shared = 0;

    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        int order = compare_hashes(&a->hashes[i], &b->hashes[j]);

        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return 2 * (double)shared / (double)MAX_OF(a->count + b->count, 1);
}

static void add_key(struct buffer *key, const struct request *request)
{
    buffer_printf(key, "%s %s\n", request->method, http_target_path(request->target));
    if (request->body_size > 0)
        buffer_add(key, request->body, request->body_size);
}

/* A redirect must lead back to the stub, and not to the real host. */
static void add_answer(struct buffer *out, const struct request *request)
{
    struct captured_response response = request->response;
    AUTO_FREE struct header *headers = xcalloc(response.header_count + 1, sizeof(*headers));

    for (size_t i = 0; i < response.header_count; i++) {
        const char *value = response.headers[i].value;

        if (strcasecmp(response.headers[i].name, "Location") == 0) {
            if (text_starts_with(value, "//"))
                value += strlen("//") + strcspn(value + strlen("//"), "/");
            else if (strstr(value, "://"))
                value = http_target_path(value);
            value = *value ? value : "/";
        }
        headers[i] = (struct header){response.headers[i].name, value};
    }
    response.headers = headers;
    http_add_response(out, request->status, &response);
}

static int take_call(void *context, const struct request *request, struct error *err)
{
    struct stub *stub = context;
    const struct captured_response *response = &request->response;
    AUTO_BUFFER key = {0};
    AUTO_BUFFER bytes = {0};

    add_key(&key, request);
    if (request->status < 200 || response->body_is_lost ||
        intern_add(&stub->exact, key.data, key.length) < stub->call_count)
        return 0;
    if (stub->call_count >= STUB_MOST_CALLS ||
        stub->arena.total_size + stub->exact.arena.total_size > STUB_LARGEST_RECORDING) {
        error_set(err, "it has over %d different calls or %d MiB of them", STUB_MOST_CALLS,
                  STUB_LARGEST_RECORDING >> 20);
        return error_hint(err, "cut it down with 'profduel traffic scrub --responses --limit N'");
    }
    add_answer(&bytes, request);

    struct recorded_call *call = ARRAY_PUSH(stub->calls, stub->call_count, stub->call_capacity);

    *call = (struct recorded_call){.method = arena_strdup(&stub->arena, request->method),
                                   .target = arena_strdup(&stub->arena, request->target),
                                   .latency_ns = response->latency_ns};
    call->answer = arena_copy(&stub->arena, bytes.data, bytes.length);
    call->answer_size = bytes.length;
    find_words(&call->words, &key);
    stub->has_responses |= response->header_count > 0 || response->body_size > 0;
    return 0;
}

/* A segment that scrubbing replaced was a secret, and so varies like an id. */
static void learn_route(struct router *router, const struct recorded_call *call,
                        struct buffer *route)
{
    AUTO_FREE char *target = xstrdup(call->target);

    for (char *at = target; (at = strstr(at, "/scrubbed-")); at++)
        memset(at + 1, '0', strlen("scrubbed"));
    buffer_set_length(route, 0);
    router_learn(router, call->method, target, route);
}

/* The first pattern that fits wins, so the user's come first, and those with ids last. */
static void find_patterns(struct stub *stub, const struct strlist *given)
{
    struct router router = {.patterns = given};
    AUTO_BUFFER route = {0};
    size_t crowded_count = SIZE_MAX;

    while (crowded_count != router.crowded_count) {
        crowded_count = router.crowded_count;
        for (size_t i = 0; i < stub->call_count; i++)
            learn_route(&router, &stub->calls[i], &route);
    }
    strlist_add_all(&stub->patterns, given);
    for (int wants_ids = 0; wants_ids < 2; wants_ids++) {
        for (size_t i = 0; i < stub->call_count; i++) {
            learn_route(&router, &stub->calls[i], &route);
            if ((strchr(route.data, '{') != NULL) == wants_ids)
                strlist_addf_once(&stub->patterns, "%s", strchr(route.data, ' ') + 1);
        }
    }
    router_release(&router);
    stub->router.patterns = &stub->patterns;
}

static int compare_latencies(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

/* Of the listed calls, or of the first `count` if there is no list. */
static int64_t median_latency_ns(const struct stub *stub, const size_t *calls, size_t count)
{
    AUTO_FREE int64_t *latencies = xcalloc(count, sizeof(*latencies));

    for (size_t i = 0; i < count; i++)
        latencies[i] = stub->calls[calls ? calls[i] : i].latency_ns;
    qsort(latencies, count, sizeof(*latencies), compare_latencies);
    return latencies[count / 2];
}

static void group_by_route(struct stub *stub)
{
    stub->routes = xcalloc(stub->call_count, sizeof(*stub->routes));
    for (size_t i = 0; i < stub->call_count; i++) {
        AUTO_BUFFER name = {0};

        router_learn(&stub->router, stub->calls[i].method, stub->calls[i].target, &name);

        struct route_calls *route = &stub->routes[intern_add_text(&stub->route_names, name.data)];

        *ARRAY_PUSH(route->calls, route->count, route->capacity) = i;
    }
    for (size_t i = 0; i < stub->route_names.count; i++)
        stub->routes[i].latency_ns =
            median_latency_ns(stub, stub->routes[i].calls, stub->routes[i].count);
    stub->latency_ns = median_latency_ns(stub, NULL, stub->call_count);
}

static const struct route_calls *find_route(struct stub *stub, const char *method,
                                            const char *target)
{
    AUTO_BUFFER name = {0};

    pthread_mutex_lock(&stub->router_lock);
    router_learn(&stub->router, method, http_target_path(target), &name);
    pthread_mutex_unlock(&stub->router_lock);

    uint32_t number = intern_find_text(&stub->route_names, buffer_text(&name));

    return number == INTERN_ABSENT ? NULL : &stub->routes[number];
}

static const struct recorded_call *find_call(struct stub *stub, const struct request *request)
{
    AUTO_BUFFER key = {0};

    add_key(&key, request);

    uint32_t number = intern_find(&stub->exact, key.data, key.length);

    if (number != INTERN_ABSENT)
        return &stub->calls[number];

    const struct route_calls *route = find_route(stub, request->method, request->target);
    const struct recorded_call *best = NULL;
    double best_similarity = -1;
    struct words words;

    find_words(&words, &key);
    for (size_t i = 0; route && i < route->count; i += 1 + route->count / MOST_COMPARED_CALLS) {
        const struct recorded_call *call = &stub->calls[route->calls[i]];
        double found = similarity(&words, &call->words);

        if (found > best_similarity) {
            best = call;
            best_similarity = found;
        }
    }
    return best;
}

static void answer(void *context, const struct request *request, struct buffer *out)
{
    const struct recorded_call *call = find_call(context, request);

    if (call)
        buffer_add(out, call->answer, call->answer_size);
    else
        buffer_add_text(out, UNRECORDED_ANSWER);
}

static void serve(void *context, int fd)
{
    http_serve(fd, answer, context);
}

static int read_recording(struct stub *stub, const char *path, struct error *err)
{
    AUTO_STRLIST paths = {0};
    struct sink sink = {.take = take_call, .context = stub, .keeps_responses = true};

    strlist_add(&paths, path);

    int status = capture_read(&paths, &sink, err);

    sink_release(&sink);
    if (status == 0 && !stub->has_responses)
        status = error_set(err, "it holds no responses");
    if (status < 0 && !*err->hint)
        error_hint(err, "record the calls with 'profduel traffic capture --downstream'");
    return status;
}

int stub_new(struct stub **out, const char *recording_path, const struct strlist *routes,
             struct error *err)
{
    struct stub *stub = xcalloc(1, sizeof(*stub));

    pthread_mutex_init(&stub->router_lock, NULL);
    if (read_recording(stub, recording_path, err) < 0) {
        stub_free(stub);
        return error_wrap(err, "the recording '%s'", path_name(recording_path));
    }
    find_patterns(stub, routes);
    group_by_route(stub);
    if (listener_new(&stub->listener, 0, serve, stub, err) < 0) {
        stub_free(stub);
        return -1;
    }
    *out = stub;
    return 0;
}

void stub_free(struct stub *stub)
{
    if (!stub)
        return;
    listener_free(stub->listener);
    for (size_t i = 0; i < stub->route_names.count; i++)
        free(stub->routes[i].calls);
    free(stub->routes);
    free(stub->calls);
    intern_release(&stub->exact);
    intern_release(&stub->route_names);
    strlist_release(&stub->patterns);
    router_release(&stub->router);
    pthread_mutex_destroy(&stub->router_lock);
    arena_release(&stub->arena);
    free(stub);
}

int stub_port(const struct stub *stub)
{
    return listener_port(stub->listener);
}

const struct strlist *stub_routes(const struct stub *stub)
{
    return &stub->patterns;
}

bool stub_look_up(struct stub *stub, const char *method, const char *target, int64_t *latency_ns)
{
    const struct route_calls *route = find_route(stub, method, target);

    *latency_ns = route ? route->latency_ns : stub->latency_ns;
    return route != NULL;
}
