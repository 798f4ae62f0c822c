#include "gate/canary/fleet.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "gate/canary/counter.h"
#include "record/recorder.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/scratch.h"
#include "util/text.h"

#define USUAL_METRICS "/metrics"

static int check_metrics_place(const char *place, struct error *err)
{
    if (*place == '/' || text_matches(":?*/*", place))
        return 0;
    error_set(err, "it must be /PATH or :PORT/PATH");
    return error_hint(err,
                      "each instance has its own page; name another host as TARGET,metrics=URL");
}

#define FIELD(name) .offset = offsetof(struct fleet_options, name)

const struct option fleet_flags[] = {
    {.name = "type",
     .type = OPTION_LIST,
     FIELD(types),
     .placeholder = "TYPE",
     .choices = (const char *const[]){"cpu", "alloc", "heap", "waiting", "block", "mutex",
                                      "goroutine", NULL},
     .help = "What to record, cpu unless named; several types take turns",
     .example = "alloc"},
    {.name = "window",
     .type = OPTION_DURATION,
     FIELD(window_ns),
     .placeholder = "TIME",
     .fallback = "10s",
     .help = "The length of one profile, rounded up to whole seconds",
     .example = "30s"},
    {.name = "rate",
     .type = OPTION_COUNT,
     FIELD(rate_hz),
     .placeholder = "HZ",
     .fallback = "99",
     .help = "Samples a second, for pids and cgroups; Go's endpoint always takes 100",
     .example = "999"},
    {.name = "sampler",
     .type = OPTION_TEXT,
     FIELD(sampler),
     .placeholder = "NAME",
     .check = recorder_check_sampler_name,
     .help = "The sampler for pids and cgroups, instead of the one that fits their runtime",
     .example = "perf"},
    {.name = "profiler",
     .type = OPTION_TEXT,
     FIELD(profiler),
     .placeholder = "COMMAND",
     .help = "A shell command that profiles $PID or $URL and writes $OUTPUT",
     .example = "asprof -d $DURATION -o collapsed -f $OUTPUT $PID"},
    {.name = "pprof-path",
     .type = OPTION_TEXT,
     FIELD(pprof_path),
     .placeholder = "PATH",
     .help = "Where Go's endpoints are, if not at /debug/pprof",
     .example = "/internal/pprof"},
    {.name = "metrics",
     .type = OPTION_TEXT,
     FIELD(metrics),
     .placeholder = "PLACE",
     .check = check_metrics_place,
     .help = "Each instance's Prometheus page, as /PATH or :PORT/PATH; " USUAL_METRICS
             " is tried unless named",
     .example = ":9090/metrics"},
    {.name = "counter",
     .type = OPTION_TEXT,
     FIELD(counter),
     .placeholder = "METRIC",
     .check = counter_check_selector,
     .help = "The metric that counts requests, if it is not one of the usual ones",
     .example = "api_calls_total{path!=\"/health\"}"},
    {0},
};

struct job {
    const struct fleet_options *options;
    const struct instance *instance;
    const char *type;
    char *folder;
    struct symbol_cache *symbols; /* kept from window to window */
    struct fleet_window *window;
    pthread_t thread;
    bool is_running;
};

struct fleet {
    const struct fleet_options *options;
    struct scratch *scratch;
    struct job *jobs;
    size_t job_count;
    size_t job_capacity;
    struct fleet_window *windows;
    size_t window_count;
};

bool fleet_type_is_snapshot(const char *type)
{
    return text_equal(type, "heap") || text_equal(type, "goroutine");
}

struct count {
    double requests; /* NaN if the instance has no counter, and none was asked for */
    int64_t time_ns;
};

static int read_count(const struct job *job, struct count *count, struct error *err)
{
    const struct fleet_options *options = job->options;
    AUTO_FREE char *url =
        instance_metrics_url(job->instance, options->metrics ? options->metrics : USUAL_METRICS);
    bool is_required = options->metrics || options->counter || job->instance->metrics;

    *count = (struct count){.requests = NAN, .time_ns = clock_now_ns()};
    if (fleet_type_is_snapshot(job->type) || (!url && !is_required))
        return 0;
    if (!url) {
        error_set(err, "a pid does not tell where its metrics are");
        return error_hint(err, "name it as %d,metrics=URL", job->instance->pid);
    }
    if (counter_fetch(url, options->counter, &count->requests, err) == 0)
        return 0;
    count->requests = NAN;
    return is_required ? -1 : 0;
}

static int list_family(const struct instance *instance, struct pid_list *family, struct error *err)
{
    for (size_t i = 0; instance->members && i < instance->members->count; i++)
        if (proctree_is_alive(instance->members->pids[i]))
            pid_list_add(family, instance->members->pids[i]);
    if (!instance->members && proctree_is_alive(instance->pid)) {
        pid_list_add(family, instance->pid);
        proctree_add_descendants(family);
    }
    return family->count ? 0 : error_set(err, "there is no process %d", instance->pid);
}

static int record_window(const struct job *job, struct profile_list *profiles, struct error *err)
{
    const struct fleet_options *options = job->options;
    pid_t pid = job->instance->pid;
    AUTO_PID_LIST family = {0};
    struct record_settings settings = {.type = job->type,
                                       .rate_hz = options->rate_hz,
                                       .scratch = job->folder,
                                       .pprof_path = options->pprof_path,
                                       .command = options->profiler,
                                       .symbols = job->symbols};
    struct record_target target = {
        .pids = pid ? &family : NULL, .url = job->instance->url, .expected_ns = options->window_ns};
    struct recorder *recorder = NULL;

    if (pid) {
        if (list_family(job->instance, &family, err) < 0)
            return -1;
        settings.runtime = runtime_detect(&family);
        settings.sampler = options->sampler;
    } else if (!options->profiler) {
        settings.sampler = go_pprof_sampler.name;
    }

    bool failed = folder_remove(job->folder, err) < 0 || folder_make(job->folder, err) < 0 ||

                  recorder_new(&recorder, &settings, NULL, err) < 0 ||
                  recorder_begin(recorder, &target, err) < 0 ||
                  clock_sleep(options->window_ns, err) < 0 || recorder_end(recorder, err) < 0 ||
                  recorder_finish(recorder, profiles, err) < 0;

    recorder_free(recorder);
    if (!failed && profiles->count == 0)
        return error_set(err, "the sampler gave no profile");
    return failed ? -1 : 0;
}

static int record_and_count(const struct job *job, struct profile_list *profiles, struct error *err)
{
    struct count before;
    struct count after;

    if (read_count(job, &before, err) < 0 || record_window(job, profiles, err) < 0 ||
        read_count(job, &after, err) < 0)
        return -1;
    if (after.requests < before.requests)
        return error_set(err, "its request counter went down, so it restarted during the window");

    struct profile *profile = profiles->items[--profiles->count];
    /* The counts are a little further apart than the window's ends. */
    double requests = (after.requests - before.requests) * (double)job->options->window_ns /
                      (double)(after.time_ns - before.time_ns);

    job->window->profile = profile;
    job->window->is_counted = !isnan(requests);
    profile->origin.requests = isnan(requests) ? 0 : round(requests);
    profile->origin.instance = arena_strdup(&profile->arena, job->instance->name);
    profile->origin.source = "production";
    return 0;
}

static void *run_job(void *state)
{
    struct job *job = state;
    struct profile_list profiles = {0};

    record_and_count(job, &profiles, &job->window->error);
    profile_list_release(&profiles);
    return NULL;
}

static void drop_windows(struct fleet *fleet)
{
    while (fleet->window_count)
        profile_free(fleet->windows[--fleet->window_count].profile);
    free(fleet->windows);
}

struct fleet_window *fleet_record(struct fleet *fleet, const struct instance_list *instances,
                                  const char *type)
{
    drop_windows(fleet);
    fleet->windows = xcalloc(instances->count, sizeof(*fleet->windows));
    fleet->window_count = instances->count;
    while (fleet->job_count < instances->count) {
        char *folder = xasprintf("%s/%zu", scratch_path(fleet->scratch), fleet->job_count);

        *ARRAY_PUSH(fleet->jobs, fleet->job_count, fleet->job_capacity) = (struct job){
            .options = fleet->options, .folder = folder, .symbols = symbol_cache_new()};
    }
    for (size_t i = 0; i < instances->count; i++) {
        struct job *job = &fleet->jobs[i];

        job->instance = &instances->items[i];
        job->type = type;
        job->window = &fleet->windows[i];
        job->is_running = pthread_create(&job->thread, NULL, run_job, job) == 0;
        if (!job->is_running)
            error_record(&job->window->error, ERROR_FAILED, "cannot start a thread");
    }
    for (size_t i = 0; i < instances->count; i++)
        if (fleet->jobs[i].is_running)
            pthread_join(fleet->jobs[i].thread, NULL);
    return fleet->windows;
}

int fleet_options_complete(struct fleet_options *options, struct error *err)
{
    AUTO_STRLIST given = options->types;

    options->types = (struct strlist){0};
    for (size_t i = 0; i < MAX_OF(given.count, 1); i++)
        strlist_addf_once(&options->types, "%s", given.count ? given.items[i] : "cpu");
    if (options->window_ns <= 0 || options->rate_hz <= 0)
        return error_set(err, "--window and --rate must be above zero");
    options->window_ns = ((options->window_ns - 1) / NS_PER_SECOND + 1) * NS_PER_SECOND;
    return 0;
}

int fleet_new(struct fleet **out, const struct fleet_options *options, struct error *err)
{
    struct scratch *scratch;

    if (scratch_new(&scratch, err) < 0)
        return -1;

    *out = xmalloc(sizeof(**out));
    **out = (struct fleet){.options = options, .scratch = scratch};
    return 0;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    drop_windows(fleet);
    for (size_t i = 0; i < fleet->job_count; i++) {
        symbol_cache_free(fleet->jobs[i].symbols);
        free(fleet->jobs[i].folder);
    }
    free(fleet->jobs);
    scratch_free(fleet->scratch);
    free(fleet);
}
