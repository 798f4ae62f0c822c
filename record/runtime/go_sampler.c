/* Go's own profilers, through the service's /debug/pprof. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "record/runtime/combine.h"
#include "record/runtime/go_endpoint.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/text.h"

#define GO_RATE_HZ 100
/* Go sends nothing until a CPU profile ends, so only a refusal can be waited for. */
#define REFUSAL_WAIT_NS (20 * NS_PER_MS)
/* A caller that is a moment late with the end does not get a whole second more. */
#define LATE_END_POLLS 10

/*
 * A snapshot of many goroutines is slow, and must not take over a service that has users. Under a
 * replay it mostly queues behind the requests, and a window lasts a fraction of a second.
 */
static const struct rest {
    int64_t least_ns;
    int64_t factor; /* of the time that the last snapshot took */
} LIVE_REST = {20 * NS_PER_MS, 9}, REPLAY_REST = {2 * NS_PER_MS, 2};

struct session;

struct reading {
    const char *resource;
    bool (*keeps_sample)(const struct profile *profile, const struct profile_sample *sample);
};

struct method {
    const char *type;
    struct profile_type types[3];
    struct reading readings[3];
    bool is_cumulative; /* so a window is its last reading less its first */
    /* Runs on a thread of its own for as long as the window is open. May be NULL. */
    int (*watch)(struct session *session, struct error *err);
};

struct session {
    const struct method *method;
    const char *path;
    char *base;
    int64_t expected_ns;
    struct rest rest;
    struct combiner window;
    pthread_t watcher;
    bool is_watching;
    bool saw_samples; /* in any reading, kept or not */
    atomic_bool window_ended;
    atomic_bool watch_failed;
    struct error watch_error;
};

static bool is_service_work(const struct profile *profile, const struct profile_sample *sample)
{
    return !sample_has_function(profile, sample, "net/http/pprof.*") &&
           !sample_has_function(profile, sample, "runtime/pprof.profileWriter");
}

/* Waits elsewhere are mostly idle: a pool with no work, a ticker, a connection between requests. */
static bool is_in_handler(const struct profile *profile, const struct profile_sample *sample)
{
    return (sample_has_function(profile, sample, "*.ServeHTTP") ||
            sample_has_function(profile, sample, "google.golang.org/grpc.(*Server).process*")) &&
           is_service_work(profile, sample);
}

/* The mutex profile has a lock's waits too, and charges them to its holder. */
static bool is_wait_without_lock(const struct profile *profile, const struct profile_sample *sample)
{
    return is_in_handler(profile, sample) &&
           !sample_has_function(profile, sample, "sync.(*Mutex).*Lock");
}

/* The runtime's own locks follow the machine's load more than the service's code. */
static bool is_service_lock(const struct profile *profile, const struct profile_sample *sample)
{
    return sample_has_function(profile, sample, "sync.*") && is_service_work(profile, sample) &&
           !sample_has_function(profile, sample, "sync.(*Pool).*") &&
           !sample_has_function(profile, sample, "runtime.unlock");
}

/* The block profile sees neither a sleep nor a wait for the network. */
static bool is_handler_asleep(const struct profile *profile, const struct profile_sample *sample)
{
    return (sample_has_function(profile, sample, "time.Sleep") ||
            sample_has_function(profile, sample, "internal/poll.runtime_pollWait")) &&
           is_in_handler(profile, sample);
}

static int add_reading(struct session *session, const struct reading *reading, int64_t wait_ns,
                       double factor, struct error *err)
{
    struct profile *profile;

    if (go_endpoint_fetch(&profile, session->base, reading->resource, wait_ns, err) < 0)
        return -1;

    struct combine_rule rule = combine_rule_by_name(&session->window, profile, factor);
    bool fits = rule.sources[0] >= 0;

    session->saw_samples |= profile->sample_count > 0;
    rule.keeps_sample = reading->keeps_sample;
    combiner_add(&session->window, profile, &rule);
    profile_free(profile);
    if (!fits)
        return error_set(err, "%s%s holds no %s", session->base, reading->resource,
                         session->method->types[0].name);
    return 0;
}

static int add_cpu_profile(struct session *session, int64_t seconds, struct error *err)
{
    AUTO_FREE char *resource = xasprintf("profile?seconds=%" PRId64, seconds);

    return add_reading(session, &(struct reading){resource, is_service_work},
                       seconds * NS_PER_SECOND, 1, err);
}

/* Go must be told the length in whole seconds. A window that runs over gets one more at a time. */
static int watch_cpu(struct session *session, struct error *err)
{
    if (session->expected_ns > 0) {
        if (add_cpu_profile(session, (session->expected_ns - 1) / NS_PER_SECOND + 1, err) < 0)
            return -1;
        for (int i = 0; i < LATE_END_POLLS && !session->window_ended; i++)
            clock_sleep(REFUSAL_WAIT_NS, err);
    }
    while (!session->window_ended)
        if (add_cpu_profile(session, 1, err) < 0)
            return -1;
    return 0;
}

/* Each goroutine that a snapshot finds asleep in a handler stands for the time since the last. */
static int watch_sleepers(struct session *session, struct error *err)
{
    int64_t last_ns = clock_now_ns();
    int64_t pause_ns = session->rest.least_ns;

    while (!session->window_ended && clock_sleep(pause_ns, err) == 0) {
        int64_t now_ns = clock_now_ns();
        struct combine_rule rule = {.sources = {0, 0},
                                    .factors = {1, (double)(now_ns - last_ns)},
                                    .keeps_sample = is_handler_asleep};
        struct profile *goroutines;

        if (go_endpoint_fetch(&goroutines, session->base, "goroutine", 0, err) < 0)
            return err->kind == ERROR_INTERRUPTED ? 0 : -1;
        combiner_add(&session->window, goroutines, &rule);
        profile_free(goroutines);
        last_ns = now_ns;
        pause_ns = MAX_OF(session->rest.least_ns, (clock_now_ns() - now_ns) * session->rest.factor);
    }
    return 0;
}

#define DELAYS                                                                                     \
    {                                                                                              \
        {"contentions", "count"},                                                                  \
        {                                                                                          \
            "delay", "nanoseconds"                                                                 \
        }                                                                                          \
    }

/* Heap figures are up to two collections old, unless gc=1 forces one. */
static const struct method methods[] = {
    {"cpu", {{"samples", "count"}, {"cpu", "nanoseconds"}}, .watch = watch_cpu},
    {"alloc",
     {{"alloc_objects", "count"}, {"alloc_space", "bytes"}},
     {{"heap?gc=1", is_service_work}},
     .is_cumulative = true},
    {"heap",
     {{"inuse_objects", "count"}, {"inuse_space", "bytes"}},
     {{"heap?gc=1", is_service_work}},
     .is_cumulative = false},
    {"waiting",
     DELAYS,
     {{"block", is_wait_without_lock}, {"mutex", is_service_lock}},
     .is_cumulative = true,
     .watch = watch_sleepers},
    {"block", DELAYS, {{"block", is_service_work}}, .is_cumulative = true},
    {"mutex", DELAYS, {{"mutex", is_service_work}}, .is_cumulative = true},
    {"goroutine",
     {{"goroutine", "count"}},
     {{"goroutine", is_service_work}},
     .is_cumulative = false},
};

static int open_session(void **out, const struct record_settings *settings,
                        UNUSED struct strlist *environment, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        if (text_equal(methods[i].type, settings->type)) {
            struct session *session = xcalloc(1, sizeof(*session));

            session->method = &methods[i];
            session->path = settings->pprof_path;
            session->rest = settings->is_replay ? REPLAY_REST : LIVE_REST;
            *out = session;
            return 0;
        }
    }
    return error_set(err, "Go has no profile of type '%s'", settings->type);
}

static void *run_watcher(void *state)
{
    struct session *session = state;

    session->watch_failed = session->method->watch(session, &session->watch_error) < 0;
    return NULL;
}

static int stop_watcher(struct session *session, struct error *err)
{
    if (!session->is_watching)
        return 0;
    session->window_ended = true;
    pthread_join(session->watcher, NULL);
    session->is_watching = false;
    if (!session->watch_failed)
        return 0;
    *err = session->watch_error;
    return -1;
}

static int add_readings(struct session *session, double factor, struct error *err)
{
    for (const struct reading *reading = session->method->readings; reading->resource; reading++)
        if (add_reading(session, reading, 0, factor, err) < 0)
            return -1;
    return 0;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;

    if (!target->url) {
        error_set(err, "Go's %s profile comes from /debug/pprof, and no URL is known",
                  session->method->type);
        return error_hint(err, "name the service by its URL");
    }
    free(session->base);
    session->base = go_endpoint_base(target->url, session->path);
    session->expected_ns = target->expected_ns;
    session->window_ended = session->watch_failed = false;
    combiner_release(&session->window);
    combiner_init(&session->window, session->method->types);
    if (session->method->is_cumulative && add_readings(session, -1, err) < 0)
        return -1;
    if (!session->method->watch)
        return 0;
    session->is_watching = pthread_create(&session->watcher, NULL, run_watcher, session) == 0;
    if (!session->is_watching)
        return error_set(err, "cannot start a thread");
    if (clock_sleep(REFUSAL_WAIT_NS, err) < 0)
        return -1;
    return session->watch_failed ? stop_watcher(session, err) : 0;
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;

    if (stop_watcher(session, err) < 0 || add_readings(session, 1, err) < 0)
        return -1;

    struct profile *window = combiner_finish(&session->window);

    if (!session->saw_samples && profile_find_type(window, "delay") >= 0)
        strlist_add(&window->warnings,
                    "Go has recorded no waits since the service started: it does so only after "
                    "runtime.SetBlockProfileRate and runtime.SetMutexProfileFraction");
    profile_list_add(windows, window);
    return 0;
}

static void close_session(void *state)
{
    struct session *session = state;
    struct error ignored;

    stop_watcher(session, &ignored);
    combiner_release(&session->window);
    free(session->base);
    free(session);
}

const struct sampler go_pprof_sampler = {
    .name = "go-pprof",
    .summary = "a Go service's /debug/pprof",
    .types = (const char *const[]){"cpu", "alloc", "heap", "waiting", "block", "mutex", "goroutine",
                                   NULL},
    .highest_rate_hz = GO_RATE_HZ,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
