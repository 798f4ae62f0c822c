#include <stdlib.h>

#include "record/perf/drainer.h"
#include "record/runtime/runtime.h"
#include "record/sampler/native.h"

#define NOTABLE_LOST_SHARE 0.05

struct session {
    struct symbol_cache *symbols;
    int64_t period_ns;
    enum stack_copy copy;
    int launcher_execs;
    struct perf_events *events;
    struct decoder decoder;
    struct drainer drainer;
};

/*
 * A goroutine's stack lies in the heap, so its copy never ends early. At a high rate the copying
 * doubles the noise in the total. At a low one it is cheap, and serves any C that Go calls.
 */
static enum stack_copy choose_copy(const struct record_settings *settings)
{
    enum { HIGHEST_CHEAP_RATE_HZ = 999 };
    bool can_spare = settings->runtime && settings->runtime->keeps_frame_pointers;

    return can_spare && settings->rate_hz > HIGHEST_CHEAP_RATE_HZ ? STACK_COPY_SHORT
                                                                  : STACK_COPY_LONG;
}

static int open_session(void **result, const struct record_settings *settings,
                        UNUSED struct strlist *environment, UNUSED struct error *err)
{
    struct session *session = xcalloc(1, sizeof(*session));

    session->symbols = settings->symbols;
    session->period_ns = perf_events_period_ns(settings->rate_hz);
    session->copy = choose_copy(settings);
    session->launcher_execs = launcher_count_execs(settings);
    *result = session;
    return 0;
}

static void release_window(struct session *session)
{
    drainer_release(&session->drainer);
    perf_events_free(session->events);
    session->events = NULL;
    decoder_release(&session->decoder);
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct session *session = opaque;

    release_window(session);
    if (!target->pids)
        return error_set(err, "the perf sampler needs a process on this machine");
    if (perf_events_new(&session->events, target->pids, session->period_ns, session->copy, err) < 0)
        return -1;
    decoder_init(&session->decoder, session->symbols);
    launcher_init(&session->decoder.launcher, target->pids, session->launcher_execs);
    /* Switched on first, so that no new mapping falls between the two. */
    perf_events_switch(session->events, true);
    for (size_t i = 0; i < target->pids->count; i++)
        code_map_read_process(session->decoder.code, target->pids->pids[i]);
    return drainer_start(&session->drainer, session->events, &session->decoder, err);
}

static int end(void *opaque, struct profile_list *windows, UNUSED struct error *err)
{
    struct session *session = opaque;
    struct decoder *decoder = &session->decoder;

    drainer_finish(&session->drainer);

    /* The samples that arrived stand in for the lost ones, whose time is not the kernel's. */
    double taken = (double)(decoder->samples + decoder->lost);
    struct counts_terms terms = {
        .type = "cpu",
        .period_ns = session->period_ns,
        .scale = (double)session->period_ns * taken / (double)MAX_OF(decoder->samples, 1),
    };
    struct profile *profile = stack_counts_to_profile(decoder->counts, decoder->code, &terms);

    profile->origin.lost_samples = (double)decoder->lost;
    if ((double)decoder->lost > NOTABLE_LOST_SHARE * taken)
        strlist_add(&profile->warnings, "over 5% of the samples were lost because the machine was "
                                        "too busy: lower the rate, or raise 'ulimit -l'");
    if (decoder->was_throttled)
        strlist_add(&profile->warnings,
                    "the kernel throttled sampling, and the time that it "
                    "skipped counts as " PROFILE_KERNEL_FRAME ": lower the rate");
    profile_list_add(windows, profile);
    release_window(session);
    return 0;
}

static void close_session(void *session)
{
    release_window(session);
    free(session);
}

const struct sampler perf_sampler = {
    .name = "perf",
    .summary = "native code, by perf_event_open",
    .types = (const char *const[]){"cpu", NULL},
    .highest_rate_hz = 20000,
    .is_native = true,
    .measures_cpu_time = true,
    .probe = perf_events_probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
