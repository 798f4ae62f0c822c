#include "record/recorder.h"

#include <stdlib.h>

#include "record/memory/shim_sampler.h"
#include "record/runtime/runtime.h"
#include "record/sampler/cpu_total.h"
#include "record/sampler/kernel.h"
#include "record/sampler/native.h"
#include "record/sampler/thread_meter.h"
#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"

/* Native ones in order of preference. */
static const struct sampler *const samplers[] = {
    &perf_sampler, &ptrace_sampler, &switch_sampler,   &waiting_sampler, &callgrind_sampler,
    &shim_sampler, &ebpf_sampler,   &go_pprof_sampler, &node_sampler,    &python_sampler,
    &jvm_sampler,  &ruby_sampler,   &php_sampler,      &command_sampler, NULL,
};

struct window {
    int64_t start_ns; /* since the epoch */
    int64_t duration_ns;
    int64_t charged_ns; /* 0 if unknown */
};

struct recorder {
    const struct sampler *sampler;
    struct record_settings settings;
    void *session;
    char *fallback_warning;
    struct profile_list profiles;

    /* Of the open window. */
    bool is_open;
    struct pid_list tree;
    struct process *launched;
    int64_t began_ns;
    int64_t charged_before_ns;
    struct thread_meter uncounted;
};

static bool records_type(const struct sampler *sampler, const char *type)
{
    for (const char *const *known = sampler->types; *known; known++)
        if (text_equal(*known, type))
            return true;
    return false;
}

static int find_sampler(const struct sampler **found, const char *name, struct error *err)
{
    AUTO_STRLIST names = {0};

    for (const struct sampler *const *sampler = samplers; *sampler; sampler++) {
        if (text_equal((*sampler)->name, name)) {
            *found = *sampler;
            return 0;
        }
        strlist_add(&names, (*sampler)->name);
    }

    AUTO_FREE char *known = strlist_join(&names, ", ");

    return error_set(err, "unknown sampler '%s': expected one of %s", name, known);
}

int recorder_check_sampler_name(const char *name, struct error *err)
{
    const struct sampler *sampler = NULL;

    return find_sampler(&sampler, name, err);
}

/* `chosen` is NULL for the native samplers as a whole. */
static int refuse_type(const struct sampler *chosen, const char *type, struct error *err)
{
    AUTO_STRLIST types = {0};

    for (const struct sampler *const *sampler = samplers; *sampler; sampler++)
        if (chosen ? *sampler == chosen : (*sampler)->is_native)
            for (const char *const *known = (*sampler)->types; *known; known++)
                strlist_addf_once(&types, "%s", *known);

    AUTO_FREE char *known = strlist_join(&types, ", ");

    return error_set(err, "the %s sampler cannot record '%s': expected one of %s",
                     chosen ? chosen->name : "native", type, known);
}

static int pick_native(struct recorder *recorder, struct error *err)
{
    struct error first = {0};

    for (const struct sampler *const *row = samplers; *row; row++) {
        const struct sampler *sampler = *row;

        if (!sampler->is_native || !records_type(sampler, recorder->settings.type))
            continue;
        if (!sampler->probe || sampler->probe(err) == 0) {
            recorder->sampler = sampler;
            if (*first.message)
                recorder->fallback_warning =
                    xasprintf("the slower %s sampler was used, since %s (%s)", sampler->name,
                              first.message, first.hint);
            return 0;
        }
        if (!*first.message)
            first = *err;
    }
    if (!*first.message)
        return refuse_type(NULL, recorder->settings.type, err);
    *err = first;
    return error_wrap(err, "no sampler works here");
}

/* A host without the rights or the kernel for it is still worth a profile. */
static int replace_ebpf(struct recorder *recorder, struct error *err)
{
    struct error refusal = *err;

    if (pick_native(recorder, err) < 0)
        return error_wrap(err, "%s", refusal.message);
    /* The shim is no stand-in, since it cannot enter a process that is running. */
    if (recorder->sampler == &shim_sampler) {
        *err = refusal;
        return -1;
    }
    free(recorder->fallback_warning);
    recorder->fallback_warning = xasprintf("the %s sampler was used, since %s (%s)",
                                           recorder->sampler->name, refusal.message, refusal.hint);
    return 0;
}

static int pick_counter(struct recorder *recorder, struct error *err)
{
    const struct runtime *runtime = recorder->settings.runtime;

    if (runtime && (runtime->sampler || runtime->recipe)) {
        error_set(err, "instructions are counted only in native code, and this runs on %s",
                  runtime->name);
        return error_hint(err, "measure its CPU time instead");
    }
    recorder->sampler = &callgrind_sampler;
    return callgrind_sampler.probe(err);
}

static int pick_sampler(struct recorder *recorder, struct error *err)
{
    const struct record_settings *settings = &recorder->settings;
    const struct runtime *runtime = settings->runtime;
    const char *name = settings->sampler;

    /* There is one way to count, whichever sampler is named for time. */
    if (records_type(&callgrind_sampler, settings->type))
        return pick_counter(recorder, err);
    if (!name && settings->command)
        name = command_sampler.name;
    if (!name && runtime && runtime->recipe) {
        error_record(err, ERROR_FAILED,
                     "%s has no built-in profiler, and a native sampler would "
                     "see only the interpreter",
                     runtime->name);
        return error_hint(err, "%s", runtime->recipe);
    }
    if (!name && runtime)
        name = text_equal(settings->type, "cpu") ? runtime->sampler : runtime->memory_sampler;
    if (!name)
        return pick_native(recorder, err);
    if (find_sampler(&recorder->sampler, name, err) < 0)
        return -1;
    if (!records_type(recorder->sampler, settings->type))
        return refuse_type(recorder->sampler, settings->type, err);
    if (!recorder->sampler->probe || recorder->sampler->probe(err) == 0)
        return 0;
    return recorder->sampler == &ebpf_sampler ? replace_ebpf(recorder, err) : -1;
}

static int open_session(struct recorder *recorder, struct strlist *environment, struct error *err)
{
    struct record_settings *settings = &recorder->settings;

    if (!settings->type)
        settings->type = "cpu";
    if (pick_sampler(recorder, err) < 0)
        return -1;
    settings->rate_hz = MIN_OF(settings->rate_hz > 0 ? settings->rate_hz : RECORDER_USUAL_RATE_HZ,
                               recorder->sampler->highest_rate_hz);
    return recorder->sampler->open(&recorder->session, settings, environment, err);
}

int recorder_new(struct recorder **result, const struct record_settings *settings,
                 struct strlist *environment, struct error *err)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));

    recorder->settings = *settings;
    if (open_session(recorder, environment, err) < 0) {
        recorder_free(recorder);
        return -1;
    }
    *result = recorder;
    return 0;
}

const struct sampler *recorder_sampler(const struct recorder *recorder)
{
    return recorder->sampler;
}

void recorder_prefix_command(const struct recorder *recorder, struct strlist *argv)
{
    if (recorder->sampler->prefix_command)
        recorder->sampler->prefix_command(recorder->session, argv);
}

static int64_t read_charge_ns(const struct recorder *recorder)
{
    return recorder->launched ? process_tree_cpu_ns(recorder->launched)
                              : proctree_cpu_ns(&recorder->tree);
}

int recorder_begin(struct recorder *recorder, const struct record_target *target, struct error *err)
{
    pid_list_release(&recorder->tree);
    for (size_t i = 0; target->pids && i < target->pids->count; i++)
        pid_list_add(&recorder->tree, target->pids->pids[i]);
    recorder->launched = target->launched;
    if (recorder->sampler->begin(recorder->session, target, err) < 0)
        return -1;
    /* Only now, since starting a runtime's profiler costs the service time. */
    thread_meter_start(&recorder->uncounted, recorder->sampler->uncounted_threads, &recorder->tree);
    recorder->charged_before_ns = read_charge_ns(recorder);
    recorder->began_ns = clock_now_ns();
    recorder->is_open = true;
    return 0;
}

static struct window measure_window(struct recorder *recorder)
{
    struct window window = {.duration_ns = clock_now_ns() - recorder->began_ns};

    window.start_ns = clock_wall_ns() - window.duration_ns;
    if (!recorder->launched) {
        /* The kernel forgets the time of a process whose parent is outside the process tree. */
        if (!recorder->tree.count || !proctree_is_alive(recorder->tree.pids[0]))
            return window;
        kernel_add_descendants(&recorder->tree);
    }
    window.charged_ns = read_charge_ns(recorder) - recorder->charged_before_ns;
    window.charged_ns -= thread_meter_read_ns(&recorder->uncounted, &recorder->tree);
    return window;
}

static void complete(const struct recorder *recorder, struct profile *profile, struct window window)
{
    profile->start_ns = window.start_ns;
    profile->duration_ns = window.duration_ns;
    profile->origin.sampler = recorder->sampler->name;
    if (recorder->fallback_warning)
        strlist_add(&profile->warnings, recorder->fallback_warning);
    if (window.charged_ns <= 0)
        return;
    if (recorder->sampler->is_native && recorder->sampler->measures_cpu_time)
        cpu_total_warn_if_unsampled(profile, (double)window.charged_ns);
    if (recorder->sampler->measures_cpu_time)
        cpu_total_fill(profile, (double)window.charged_ns);
    else
        cpu_total_scale(profile, (double)window.charged_ns);
}

int recorder_end(struct recorder *recorder, struct error *err)
{
    struct profile_list *profiles = &recorder->profiles;

    if (!recorder->is_open)
        return error_set(err, "no recording has begun");
    recorder->is_open = false;

    struct window window = measure_window(recorder);

    if (recorder->sampler->end(recorder->session, profiles, err) < 0)
        return -1;
    complete(recorder, profiles->items[profiles->count - 1], window);
    return 0;
}

int recorder_prime(struct recorder *recorder, const struct record_target *target, struct error *err)
{
    const struct sampler *sampler = recorder->sampler;
    struct profile_list discarded = {0};

    if (!sampler->upsets_jit)
        return 0;

    bool failed = sampler->begin(recorder->session, target, err) < 0 ||
                  sampler->end(recorder->session, &discarded, err) < 0;

    profile_list_release(&discarded);
    return failed ? -1 : 0;
}

int recorder_finish(struct recorder *recorder, struct profile_list *windows, struct error *err)
{
    struct profile_list *profiles = &recorder->profiles;

    if (recorder->is_open)
        return error_set(err, "the recording has not ended");
    for (size_t i = 0; i < profiles->count; i++)
        profile_list_add(windows, profiles->items[i]);
    profiles->count = 0;
    return 0;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->session)
        recorder->sampler->close(recorder->session);
    profile_list_release(&recorder->profiles);
    pid_list_release(&recorder->tree);
    thread_meter_release(&recorder->uncounted);
    free(recorder->fallback_warning);
    free(recorder);
}
