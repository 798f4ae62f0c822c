/* A CPU-clock event for each cgroup on each CPU. The kernel copies stacks, and we unwind them. */
#include <stdlib.h>

#include "record/cgroup/cgroup_sampler.h"
#include "record/perf/drainer.h"
#include "record/sampler/native.h"

struct member {
    uint64_t cgroup_id; /* 0 until it has a group */
    uint32_t group;
};

struct session {
    struct process_listener listener; /* first, so that it leads to the session */
    struct cgroup_settings settings;
    int64_t period_ns;
    struct perf_events *events;
    struct drainer drainer;

    /* Of the open window. Between two, we hear of no fork, exec or mapping. */
    struct decoder decoder;
    struct intern_table pids;
    struct member *members; /* by the number of the pid */
    size_t member_capacity;
    struct stack_counts **counts; /* by group; NULL for one without samples */
    size_t group_count, group_capacity;
};

static struct member *member_of(struct session *session, pid_t pid)
{
    size_t known = session->pids.count;
    uint32_t number = intern_add(&session->pids, &pid, sizeof(pid));

    if (number == known)
        *ARRAY_PUSH(session->members, known, session->member_capacity) = (struct member){0};
    return &session->members[number];
}

static void note_fork(struct process_listener *listener, pid_t parent, pid_t child)
{
    struct member inherited = *member_of((struct session *)listener, parent);

    *member_of((struct session *)listener, child) = inherited;
}

static void note_exec(struct process_listener *listener, pid_t pid)
{
    *member_of((struct session *)listener, pid) = (struct member){0};
}

static struct stack_counts *counts_of(struct process_listener *listener, pid_t pid,
                                      uint64_t cgroup_id)
{
    struct session *session = (struct session *)listener;
    const struct cgroup_settings *settings = &session->settings;
    struct member *member = member_of(session, pid);

    if (member->cgroup_id != cgroup_id)
        *member = (struct member){
            cgroup_id,
            settings->choose_group(settings->context, &(struct cgroup_process){pid, cgroup_id})};
    if (member->group == CGROUP_NO_GROUP)
        return NULL;
    while (session->group_count <= member->group) {
        session->counts = array_reserve(session->counts, &session->group_capacity,
                                        session->group_count + 1, sizeof(struct stack_counts *));
        session->counts[session->group_count++] = NULL;
    }
    if (!session->counts[member->group])
        session->counts[member->group] = stack_counts_new();
    return session->counts[member->group];
}

static void release_window(struct session *session)
{
    drainer_release(&session->drainer);
    decoder_release(&session->decoder);
    intern_release(&session->pids);
    while (session->group_count)
        stack_counts_free(session->counts[--session->group_count]);
}

static void close_session(void *opaque)
{
    struct session *session = opaque;

    release_window(session);
    perf_events_free(session->events);
    free(session->members);
    free(session->counts);
    free(session);
}

static int open_session(void **result, const struct cgroup_settings *settings, struct error *err)
{
    struct session *session = xcalloc(1, sizeof(*session));

    session->listener = (struct process_listener){note_fork, note_exec, counts_of};
    session->settings = *settings;
    session->period_ns =
        perf_events_period_ns(MIN_OF(settings->rate_hz, perf_sampler.highest_rate_hz));
    if (perf_events_new_for_cgroups(&session->events, settings->cgroup_fds, settings->cgroup_count,
                                    session->period_ns, err) < 0) {
        close_session(session);
        return -1;
    }
    *result = session;
    return 0;
}

static int begin(void *opaque, struct error *err)
{
    struct session *session = opaque;

    release_window(session);
    decoder_init(&session->decoder, session->settings.symbols);
    session->decoder.processes = &session->listener;
    if (drainer_start(&session->drainer, session->events, &session->decoder, err) < 0)
        return -1;
    perf_events_switch(session->events, true);
    return 0;
}

static int end(void *opaque, struct cgroup_window *window, UNUSED struct error *err)
{
    struct session *session = opaque;
    struct counts_terms terms = {
        .type = "cpu", .period_ns = session->period_ns, .scale = (double)session->period_ns};

    drainer_finish(&session->drainer);
    window->lost_samples = session->decoder.lost;
    for (uint32_t group = 0; group < session->group_count; group++)
        if (session->counts[group])
            cgroup_window_add(
                window, group,
                stack_counts_to_profile(session->counts[group], session->decoder.code, &terms));
    release_window(session);
    return 0;
}

const struct cgroup_sampler perf_cgroup_sampler = {
    .name = "perf",
    .types = (const char *const[]){"cpu", NULL},
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
