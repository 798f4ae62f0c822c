/* The row of the samplers: a session of record/ebpf/session.h for each window. */
#include <stdlib.h>

#include "record/ebpf/session.h"
#include "record/sampler/launcher.h"
#include "record/sampler/native.h"
#include "util/alloc.h"
#include "util/text.h"

struct recording {
    struct ebpf_settings settings;
    struct ebpf_session *session;
};

void ebpf_window_release(struct ebpf_window *window)
{
    for (size_t i = 0; i < window->count; i++)
        profile_free(window->groups[i].profile);
    free(window->groups);
    *window = (struct ebpf_window){0};
}

static int open_recording(void **result, const struct record_settings *settings,
                          struct strlist *environment, struct error *err)
{
    if (environment && text_equal(settings->type, "alloc")) {
        error_set(err, "the ebpf sampler records allocations only in a process that is running");
        return error_hint(err, "leave out the sampler: the usual one costs far less");
    }

    struct recording *recording = xcalloc(1, sizeof(*recording));

    recording->settings = (struct ebpf_settings){
        .type = settings->type,
        .rate_hz = settings->rate_hz,
        .launcher_execs = launcher_count_execs(settings),
        /* A comparison takes the kernel as one frame, so there the names would only cost time. */
        .names_kernel_frames = !settings->is_replay,
        .symbols = settings->symbols,
    };
    *result = recording;
    return 0;
}

static void end_session(struct recording *recording)
{
    ebpf_session_free(recording->session);
    recording->session = NULL;
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct recording *recording = opaque;
    struct ebpf_settings settings = recording->settings;

    end_session(recording);
    settings.pids = target->pids;
    settings.ends_at_rest = target->ends_at_rest;
    if (ebpf_session_new(&recording->session, &settings, err) < 0)
        return -1;
    return ebpf_session_begin(recording->session, err);
}

static int end(void *opaque, struct profile_list *windows, struct error *err)
{
    struct recording *recording = opaque;
    struct ebpf_window window;

    if (ebpf_session_end(recording->session, &window, err) < 0)
        return -1;
    profile_list_add(windows, window.groups[0].profile);
    window.groups[0].profile = NULL;
    ebpf_window_release(&window);
    end_session(recording);
    return 0;
}

static void close_recording(void *recording)
{
    end_session(recording);
    free(recording);
}

const struct sampler ebpf_sampler = {
    .name = "ebpf",
    .summary = "native code, unwound and counted in the kernel",
    .types = (const char *const[]){"cpu", "waiting", "alloc", NULL},
    .highest_rate_hz = 10000,
    .is_native = true,
    .measures_cpu_time = true,
    .probe = ebpf_probe,
    .open = open_recording,
    .begin = begin,
    .end = end,
    .close = close_recording,
};
