#include "record/ebpf/session.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "record/ebpf/allocations.h"
#include "record/ebpf/clock.h"
#include "record/ebpf/waits.h"
#include "record/sampler/kernel.h"
#include "record/sampler/launcher.h"
#include "record/sampler/worker.h"
#include "util/clock.h"
#include "util/text.h"

/* So that the map of a JIT is found while its process is there. */
#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
/* The samples of a process that come before its group is chosen follow within so many others. */
enum { REMEMBERED_CHOICES = 16384 };

_Static_assert(EBPF_NO_GROUP == GROUP_IGNORED, "the kernel gets the callback's answer as it is");

struct profile_kind {
    const char *type;
    const char *program;
    int (*start)(struct ebpf_session *session, struct error *err);
};

/* While the worker runs, it alone may use the ring, the files and the stacks. */
struct ebpf_session {
    struct ebpf_settings settings;
    const struct profile_kind *kind;
    struct symbol_cache *own_symbols;
    struct pid_list tree; /* as it was at the start */
    struct pid_list pids; /* the same without our launchers */
    int64_t period_ns;
    struct ebpf_program program;
    struct ring_buffer *ring;
    struct ebpf_files *files;
    struct worker worker;
    uint32_t choices[REMEMBERED_CHOICES]; /* groups, by serial */

    /* Of the open window. */
    struct ebpf_stacks stacks;
    struct ebpf_clock clock;
    struct ebpf_waits *waits;
    struct ebpf_allocations allocations;
    struct kernel_losses lost_before;
    int64_t began_ns;
};

static int start_clock(struct ebpf_session *session, struct error *err)
{
    return ebpf_clock_start(&session->clock, &session->program, &session->tree, session->period_ns,
                            err);
}

static int start_waits(struct ebpf_session *session, struct error *err)
{
    return ebpf_waits_start(&session->waits, &session->program, &session->stacks, &session->pids,
                            session->settings.ends_at_rest, err);
}

static int start_allocations(struct ebpf_session *session, struct error *err)
{
    session->stacks.drops_leaf = true;
    return ebpf_allocations_start(&session->allocations, &session->program,
                                  session->settings.symbols, &session->pids, err);
}

static const struct profile_kind kinds[] = {
    {"cpu", "on_clock", start_clock},
    {"waiting", "on_switch", start_waits},
    {"alloc", "on_allocation", start_allocations},
};

static void choose_group(struct ebpf_session *session, const struct process_record *record)
{
    const struct ebpf_file *file = ebpf_files_find(session->files, record->executable);
    struct ebpf_process process = {
        .pid = (pid_t)record->pid,
        .parent = (pid_t)record->parent,
        .cgroup_id = record->cgroup_id,
        .executable = file ? file->path : "",
        .build_id = file && file->image ? image_build_id(file->image) : "",
    };
    uint32_t group = session->settings.choose_group(session->settings.context, &process);

    session->choices[record->serial % REMEMBERED_CHOICES] = group;
    ebpf_program_run(&session->program, "assign_group", record->pid, record->serial, group);
}

static void take_stack(struct ebpf_session *session, const struct stack_record *record)
{
    uint32_t chosen = session->choices[record->serial % REMEMBERED_CHOICES];

    if (session->stacks.code)
        ebpf_stacks_take(&session->stacks, session->files, record,
                         record->group == GROUP_UNDECIDED ? chosen : record->group);
}

static int take_record(void *context, void *record, UNUSED size_t size)
{
    struct ebpf_session *session = context;

    switch (*(const uint32_t *)record) {
    case RECORD_FILE:
        ebpf_files_take(session->files, record);
        break;
    case RECORD_PROCESS:
        choose_group(session, record);
        break;
    case RECORD_STACK:
        take_stack(session, record);
        break;
    default:
        if (session->waits)
            ebpf_waits_take_thread(session->waits, record);
    }
    return 0;
}

static void *serve_until_stopped(void *argument)
{
    struct ebpf_session *session = argument;
    struct pollfd polled[] = {{.fd = session->worker.stop_fd, .events = POLLIN},
                              {.fd = session->program.records, .events = POLLIN}};

    worker_ask_for_promptness();
    while (!polled[0].revents) {
        ring_buffer__consume(session->ring);

        int64_t pause_ns = session->waits ? ebpf_waits_classify(session->waits) : LONGEST_SLEEP_NS;

        if (ebpf_files_make_table(session->files))
            pause_ns = 0;
        ppoll(polled, ARRAY_LEN(polled), &(struct timespec){.tv_nsec = pause_ns}, NULL);
    }
    return NULL;
}

static int follow_cgroups(struct ebpf_session *session, struct error *err)
{
    const struct ebpf_settings *settings = &session->settings;

    for (uint32_t i = 0; i < settings->cgroup_count; i++)
        if (bpf_map_update_elem(session->program.cgroups, &i, &settings->cgroup_fds[i], 0) < 0)
            return error_errno(err, "cannot follow a folder that is no cgroup of version 2");
    return 0;
}

static bool follow_process(struct ebpf_session *session, pid_t pid, bool is_launcher)
{
    struct followed_process process = {
        .execs_left = is_launcher ? (uint32_t)session->settings.launcher_execs : 0};

    bpf_map_update_elem(session->program.processes, &pid, &process, BPF_NOEXIST);
    if (proctree_is_alive(pid))
        return true;
    /* Its exit has passed, and its pid will be another's. */
    bpf_map_delete_elem(session->program.processes, &pid);
    return false;
}

static int follow_pids(struct ebpf_session *session, const struct pid_list *pids, struct error *err)
{
    struct pid_list *tree = &session->tree;
    struct launcher launcher;
    bool is_any_alive = false;

    launcher_init(&launcher, pids, session->settings.launcher_execs);
    for (size_t i = 0; i < pids->count; i++) {
        is_any_alive |=
            follow_process(session, pids->pids[i], launcher_has(&launcher, pids->pids[i]));
        pid_list_add(tree, pids->pids[i]);
    }

    /* Loading took a while, and the kernel has seen no fork from before this. */
    size_t listed = tree->count;

    kernel_add_descendants(tree);
    for (size_t i = listed; i < tree->count; i++)
        follow_process(session, tree->pids[i], false);
    for (size_t i = 0; i < tree->count; i++)
        if (!launcher_has(&launcher, tree->pids[i]))
            pid_list_add(&session->pids, tree->pids[i]);
    for (size_t i = 0; i < session->pids.count; i++)
        ebpf_files_prepare_process(session->files, session->pids.pids[i]);
    if (session->pids.count < tree->count)
        ebpf_files_prepare_command(session->files);
    launcher_release(&launcher);
    return is_any_alive
               ? 0
               : error_set_kind(err, ERROR_NOT_FOUND, "the processes to sample have ended");
}

static int check_settings(struct ebpf_session *session, struct error *err)
{
    const struct ebpf_settings *settings = &session->settings;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (text_equal(kinds[i].type, settings->type))
            session->kind = &kinds[i];
    if (!session->kind || (session->kind != kinds && (!settings->pids || settings->choose_group)))
        return error_set(err, "the ebpf sampler cannot record '%s' here", settings->type);
    if (settings->cgroup_count > EBPF_MOST_CGROUPS)
        return error_set(err, "the ebpf sampler follows at most %d cgroups", EBPF_MOST_CGROUPS);
    if (!settings->pids == !settings->cgroup_count)
        return error_set(err, "the ebpf sampler needs processes or cgroups on this machine");
    return 0;
}

static int open_session(struct ebpf_session *session, struct error *err)
{
    struct ebpf_settings *settings = &session->settings;
    struct kernel_settings in_kernel = {
        .cgroup_count = (uint32_t)settings->cgroup_count,
        .bytes_per_sample = EBPF_BYTES_PER_SAMPLE,
        .chooses_groups = settings->choose_group != NULL,
        .wants_kernel_frames = settings->names_kernel_frames,
    };
    /* The kernel lowers its limit by itself on a slow machine, and throttles at the limit. */
    int64_t allowed_hz = kernel_setting("perf_event_max_sample_rate", INT32_MAX) * 3 / 4;

    if (check_settings(session, err) < 0 || ebpf_probe(err) < 0 ||
        ebpf_program_load(&session->program, session->kind->program, in_kernel, err) < 0)
        return -1;
    session->period_ns = NS_PER_SECOND / MAX_OF(MIN_OF(settings->rate_hz, allowed_hz), 1);
    if (!settings->symbols)
        settings->symbols = session->own_symbols = symbol_cache_new();
    session->files = ebpf_files_new(&session->program, settings->symbols);
    session->ring = ring_buffer__new(session->program.records, take_record, session, NULL);
    if (!session->ring)
        return error_errno(err, "cannot map the buffer for new stacks");
    if ((settings->pids ? follow_pids(session, settings->pids, err)
                        : follow_cgroups(session, err)) < 0)
        return -1;
    return worker_start(&session->worker, serve_until_stopped, session, err);
}

int ebpf_session_new(struct ebpf_session **result, const struct ebpf_settings *settings,
                     struct error *err)
{
    struct ebpf_session *session = xcalloc(1, sizeof(*session));

    session->settings = *settings;
    if (open_session(session, err) < 0) {
        ebpf_session_free(session);
        return -1;
    }
    *result = session;
    return 0;
}

static void release_window(struct ebpf_session *session)
{
    worker_stop(&session->worker);
    ebpf_clock_stop(&session->clock);
    ebpf_allocations_stop(&session->allocations);
    ebpf_waits_free(session->waits);
    session->waits = NULL;
    ebpf_stacks_release(&session->stacks);
}

int ebpf_session_begin(struct ebpf_session *session, struct error *err)
{
    release_window(session);
    /* The window's number is in each hash, so every stack is sent anew. */
    ebpf_program_run(&session->program, "next_window", 0, 0, 0);
    ebpf_stacks_init(&session->stacks, session->settings.symbols);
    if (!session->settings.choose_group)
        ebpf_stacks_of_group(&session->stacks, 0);
    if (session->kind->start(session, err) < 0) {
        release_window(session);
        return -1;
    }
    session->began_ns = clock_now_ns();
    return worker_start(&session->worker, serve_until_stopped, session, err);
}

static void take_amount(void *context, const void *key, const void *value)
{
    struct ebpf_session *session = context;
    const struct stack_amount *amount = value;
    uint64_t hash = *(const uint64_t *)key;

    ebpf_stacks_count(&session->stacks, hash, amount->samples, amount->weight);
    if (session->waits)
        ebpf_waits_take_amount(session->waits, hash, amount);
}

/* Since the window before. */
static struct kernel_losses take_losses(struct ebpf_session *session)
{
    struct kernel_losses now = ebpf_program_state(&session->program).losses;
    struct kernel_losses before = session->lost_before;

    now.files += ebpf_files_left_out(session->files);
    session->lost_before = now;
    return (struct kernel_losses){now.samples - before.samples, now.stacks - before.stacks,
                                  now.processes - before.processes, now.files - before.files,
                                  now.outside - before.outside};
}

static void warn_of_losses(struct profile *profile, const struct kernel_losses *losses)
{
    const struct {
        uint64_t count;
        const char *what;
    } rows[] = {
        {losses->samples, "samples were lost, since a buffer in the kernel was full or busy: lower "
                          "the rate"},
        {losses->stacks, "samples found the kernel's map of stacks full, and cost more: record for "
                         "a shorter time"},
        {losses->processes, "times the kernel's map of processes or threads was full, so that one "
                            "was not sampled: follow fewer"},
        {losses->files, "times a file or its unwind table did not fit into the kernel's maps, so "
                        "that stacks through it may be cut: follow fewer programs"},
        {losses->outside, "samples were of processes outside our pid namespace, and were left "
                          "out: run in the host's"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (rows[i].count)
            strlist_addf(&profile->warnings, "%" PRIu64 " %s", rows[i].count, rows[i].what);
}

/* The samples that arrived stand in for the lost ones, by `scale`. */
static struct profile *name_stacks(const struct ebpf_session *session,
                                   const struct stack_counts *counts, const struct code_map *code,
                                   double scale)
{
    bool is_time = session->kind == kinds;
    struct counts_terms terms = {
        .type = "cpu",
        .period_ns = session->period_ns,
        .scale = is_time ? scale * (double)session->period_ns : scale,
    };
    struct profile *profile = stack_counts_to_profile(counts, code, &terms);

    if (!is_time)
        ebpf_allocations_describe(profile);
    return profile;
}

static int stop_sampling(struct ebpf_session *session, struct error *err)
{
    if (!session->stacks.code)
        return error_set(err, "no recording has begun");
    if (session->waits && ebpf_waits_stop(session->waits, err) < 0)
        return -1;
    ebpf_clock_stop(&session->clock);
    ebpf_allocations_stop(&session->allocations);
    worker_stop(&session->worker);
    ring_buffer__consume(session->ring);
    if (session->waits)
        ebpf_waits_count_open(session->waits);
    ebpf_map_visit(session->program.stacks, sizeof(uint64_t), sizeof(struct stack_amount), true,
                   take_amount, session);
    return 0;
}

int ebpf_session_end(struct ebpf_session *session, struct ebpf_window *window, struct error *err)
{
    int64_t duration_ns = clock_now_ns() - session->began_ns;
    int64_t start_ns = clock_wall_ns() - duration_ns;

    if (stop_sampling(session, err) < 0)
        return -1;

    struct kernel_losses losses = take_losses(session);
    double lost_share = (double)losses.samples / (double)MAX_OF(session->stacks.samples, 1);
    struct profile *waiting =
        session->waits ? ebpf_waits_to_profile(session->waits, 1 + lost_share) : NULL;
    struct ebpf_stacks stacks = session->stacks;

    /* Naming can take seconds, during which new processes must not go unanswered. */
    session->stacks = (struct ebpf_stacks){0};
    release_window(session);
    if (worker_start(&session->worker, serve_until_stopped, session, err) < 0) {
        profile_free(waiting);
        ebpf_stacks_release(&stacks);
        return -1;
    }
    *window = (struct ebpf_window){
        xcalloc(stacks.group_numbers.count, sizeof(*window->groups)),
        stacks.group_numbers.count,
        {losses.samples, losses.stacks, losses.processes, losses.files},
    };
    for (size_t i = 0; i < window->count; i++) {
        struct profile *profile =
            waiting ? waiting
                    : name_stacks(session, stacks.groups[i].counts, stacks.code, 1 + lost_share);

        profile->start_ns = start_ns;
        profile->duration_ns = duration_ns;
        profile->origin.sampler = "ebpf";
        profile->origin.lost_samples = lost_share * profile_total(profile, 0);
        warn_of_losses(profile, &losses);
        window->groups[i] = (struct ebpf_group){stacks.groups[i].group, profile};
    }
    ebpf_stacks_release(&stacks);
    return 0;
}

void ebpf_session_free(struct ebpf_session *session)
{
    if (!session)
        return;
    release_window(session);
    ring_buffer__free(session->ring);
    ebpf_files_free(session->files);
    ebpf_program_release(&session->program);
    symbol_cache_free(session->own_symbols);
    pid_list_release(&session->tree);
    pid_list_release(&session->pids);
    free(session);
}
