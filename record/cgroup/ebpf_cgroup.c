/* The kernel unwinds and counts the stacks itself. */
#include <stdlib.h>

#include "record/cgroup/cgroup_sampler.h"
#include "record/ebpf/session.h"
#include "record/sampler/native.h"

_Static_assert(CGROUP_NO_GROUP == EBPF_NO_GROUP, "a group is passed on as it is");

struct session {
    struct cgroup_settings settings;
    struct ebpf_session *ebpf;
};

static uint32_t choose_group(void *context, const struct ebpf_process *process)
{
    const struct cgroup_settings *settings = context;

    return settings->choose_group(
        settings->context,
        &(struct cgroup_process){process->pid, process->cgroup_id, process->build_id});
}

static int open_session(void **result, const struct cgroup_settings *settings, struct error *err)
{
    struct session *session = xcalloc(1, sizeof(*session));
    struct ebpf_settings in_kernel = {
        .type = settings->type,
        .rate_hz = MIN_OF(settings->rate_hz, ebpf_sampler.highest_rate_hz),
        .cgroup_fds = settings->cgroup_fds,
        .cgroup_count = settings->cgroup_count,
        .names_kernel_frames = true,
        .symbols = settings->symbols,
        .choose_group = choose_group,
        .context = &session->settings,
    };

    session->settings = *settings;
    if (ebpf_session_new(&session->ebpf, &in_kernel, err) < 0) {
        free(session);
        return -1;
    }
    *result = session;
    return 0;
}

static int begin(void *session, struct error *err)
{
    return ebpf_session_begin(((struct session *)session)->ebpf, err);
}

static int end(void *session, struct cgroup_window *window, struct error *err)
{
    struct ebpf_window sampled;

    if (ebpf_session_end(((struct session *)session)->ebpf, &sampled, err) < 0)
        return -1;
    window->lost_samples = sampled.losses.samples;
    window->full_maps = sampled.losses.stacks + sampled.losses.processes + sampled.losses.files;
    for (size_t i = 0; i < sampled.count; i++) {
        cgroup_window_add(window, sampled.groups[i].group, sampled.groups[i].profile);
        sampled.groups[i].profile = NULL;
    }
    ebpf_window_release(&sampled);
    return 0;
}

static void close_session(void *session)
{
    ebpf_session_free(((struct session *)session)->ebpf);
    free(session);
}

const struct cgroup_sampler ebpf_cgroup_sampler = {
    .name = "ebpf",
    .types = (const char *const[]){"cpu", NULL},
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
