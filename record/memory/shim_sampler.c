#include "record/memory/shim_sampler.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/measure.h"
#include "record/memory/alloc_file.h"
#include "record/runtime/agent.h"
#include "record/runtime/runtime.h"
#include "record/sampler/launcher.h"
#include "record/stack/symbolizer.h"
#include "util/file.h"
#include "util/procfs.h"
#include "util/text.h"

/* One process image's file of allocations, as it was when it was read. */
struct snapshot {
    char *stem; /* its path without the suffix */
    pid_t pid;
    bool is_running;
    struct alloc_file_header header;
    struct alloc_file_stack *stacks;
};

struct snapshots {
    struct snapshot *items;
    size_t count;
    size_t capacity;
};

struct session {
    char *folder;
    bool is_heap;
    bool is_behind_shell; /* a plain command, whose first image is our own `sh -c` */
    struct symbol_cache *symbols;
    struct pid_list tree;
    struct snapshots opening;
};

static void snapshots_release(struct snapshots *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++) {
        free(snapshots->items[i].stem);
        free(snapshots->items[i].stacks);
    }
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}

/* False for one that its process has only just created. */
static bool read_snapshot(struct snapshot *snapshot, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_whole =
        fd >= 0 &&
        read(fd, &snapshot->header, sizeof(snapshot->header)) == sizeof(snapshot->header) &&
        snapshot->header.stack_count <= ALLOC_FILE_MOST_STACKS;

    if (is_whole) {
        size_t size = snapshot->header.stack_count * sizeof(*snapshot->stacks);

        snapshot->stacks = xmalloc(size);
        is_whole =
            pread(fd, snapshot->stacks, size, offsetof(struct alloc_file, stacks)) == (ssize_t)size;
    }
    if (fd >= 0)
        close(fd);
    return is_whole;
}

static int read_snapshots(const char *folder, struct snapshots *snapshots, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_list(folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct snapshot snapshot = {.pid = (pid_t)strtol(path_name(path), NULL, 10)};

        if (!text_ends_with(path, ALLOC_FILE_SUFFIX) || !read_snapshot(&snapshot, path)) {
            free(snapshot.stacks);
            continue;
        }
        snapshot.stem = xstrndup(path, strlen(path) - strlen(ALLOC_FILE_SUFFIX));
        snapshot.is_running = proctree_is_alive(snapshot.pid);
        /* In name order, the images that one pid went through are neighbours. */
        if (snapshots->count && snapshots->items[snapshots->count - 1].pid == snapshot.pid)
            snapshots->items[snapshots->count - 1].is_running = false;
        *ARRAY_PUSH(snapshots->items, snapshots->count, snapshots->capacity) = snapshot;
    }
    return 0;
}

static const struct snapshot *find_snapshot(const struct snapshots *snapshots, const char *stem)
{
    for (size_t i = 0; i < snapshots->count; i++)
        if (text_equal(snapshots->items[i].stem, stem))
            return &snapshots->items[i];
    return NULL;
}

static void learn_mappings(struct symbolizer *symbolizer, const struct snapshot *snapshot)
{
    AUTO_FREE char *path = xasprintf("%s" ALLOC_FILE_MAPS_SUFFIX, snapshot->stem);
    AUTO_BUFFER maps = {0};
    struct error ignored;

    if (!(snapshot->is_running && symbolizer_read_process(symbolizer, snapshot->pid)) &&
        file_read(path, &maps, &ignored) == 0)
        symbolizer_read_maps(symbolizer, snapshot->pid, buffer_text(&maps));
}

static struct alloc_file_counts amount_of(const struct session *session,
                                          const struct snapshot *snapshot,
                                          const struct snapshot *opening, uint32_t number)
{
    const struct alloc_file_stack *stack = &snapshot->stacks[number];
    struct alloc_file_counts less = {0};

    if (session->is_heap)
        less = stack->freed;
    else if (opening && number < opening->header.stack_count)
        less = opening->stacks[number].allocated;
    return (struct alloc_file_counts){stack->allocated.bytes - less.bytes,
                                      stack->allocated.objects - less.objects,
                                      stack->allocated.samples - less.samples};
}

static void add_snapshot(const struct session *session, const struct snapshot *snapshot,
                         struct profile *profile)
{
    const struct snapshot *opening = find_snapshot(&session->opening, snapshot->stem);
    struct symbolizer *symbolizer = NULL;

    profile->period = snapshot->header.period_bytes;
    if (session->is_behind_shell && snapshot->pid == session->tree.pids[0] &&
        text_ends_with(snapshot->stem, "-0"))
        return;
    profile->origin.lost_samples += (double)snapshot->header.lost_samples;
    for (uint32_t number = 0; number < snapshot->header.stack_count; number++) {
        const struct alloc_file_stack *stack = &snapshot->stacks[number];
        struct alloc_file_counts amount = amount_of(session, snapshot, opening, number);
        size_t depth = 0;

        if (amount.samples <= 0 || stack->depth > ALLOC_FILE_DEEPEST_STACK)
            continue;
        if (!symbolizer) {
            symbolizer = symbolizer_new(session->symbols, profile);
            learn_mappings(symbolizer, snapshot);
        }

        const uint32_t *frames =
            symbolizer_name(symbolizer, snapshot->pid, stack->addresses, stack->depth,
                            stack->depth == ALLOC_FILE_DEEPEST_STACK, &depth);
        double *values = profile_add_sample(profile, frames, depth, 0);

        values[0] = amount.samples;
        values[1] = amount.objects;
        values[2] = amount.bytes;
    }
    symbolizer_free(symbolizer);
}

static struct profile *start_profile(bool is_heap)
{
    struct profile *profile = profile_new();

    profile_add_type(
        profile, is_heap ? "inuse_space" MEASURE_COUNT_SUFFIX : "alloc_space" MEASURE_COUNT_SUFFIX,
        UNIT_COUNT);
    profile_add_type(profile, is_heap ? "inuse_objects" : "alloc_objects", UNIT_COUNT);
    profile_add_type(profile, is_heap ? "inuse_space" : "alloc_space", UNIT_BYTES);
    profile->period_type = (struct profile_type){"space", UNIT_BYTES};
    profile->origin.sampler = shim_sampler.name;
    return profile;
}

/* A shell that starts a static binary loads the shim, but the process that matters does not. */
static int check_shim_was_used(const struct session *session, const struct snapshots *snapshots,
                               struct error *err)
{
    pid_t pid = runtime_main_process(&session->tree);
    AUTO_BUFFER maps = {0};
    bool is_bypassed = false;
    bool has_samples = false;

    for (size_t i = 0; i < snapshots->count; i++) {
        is_bypassed |= snapshots->items[i].header.is_bypassed != 0;
        has_samples |= snapshots->items[i].header.stack_count > 0;
    }
    procfs_read(pid, "maps", &maps);
    if (is_bypassed) {
        error_set(
            err,
            "the program has a malloc of its own, which the allocation shim cannot stand in for");
        return error_hint(err, "link the allocator as a shared library for this build, or compare "
                               "its own heap profiles with 'profduel compare'");
    }
    if (maps.length > 0 ? strstr(buffer_text(&maps), ALLOC_FILE_SHIM_NAME) != NULL : has_samples)
        return 0;
    error_set(err, "the allocation shim did not load into the program, or saw no allocation");
    return error_hint(err, "it needs a dynamically linked program that inherits LD_PRELOAD: not a "
                           "static binary, a setuid one or a container");
}

/* The shell that started the service holds a few bytes under no useful name. */
static bool is_shell(pid_t pid)
{
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
    AUTO_FREE char *program = path_absolute(link);
    AUTO_FREE char *shell = path_absolute("/bin/sh");

    return text_equal(program, shell);
}

static int shim_begin(void *context, const struct record_target *target, struct error *err)
{
    struct session *session = context;

    pid_list_release(&session->tree);
    for (size_t i = 0; i < target->pids->count; i++)
        pid_list_add(&session->tree, target->pids->pids[i]);
    snapshots_release(&session->opening);
    return session->is_heap ? 0 : read_snapshots(session->folder, &session->opening, err);
}

static int shim_end(void *context, struct profile_list *windows, struct error *err)
{
    struct session *session = context;
    struct snapshots snapshots = {0};
    bool any_is_running = false;

    if (read_snapshots(session->folder, &snapshots, err) < 0 ||
        check_shim_was_used(session, &snapshots, err) < 0) {
        snapshots_release(&snapshots);
        return -1;
    }

    struct profile *profile = start_profile(session->is_heap);

    for (size_t i = 0; i < snapshots.count; i++)
        any_is_running |= snapshots.items[i].is_running;
    /* An ended process holds nothing; but of a command that has ended, show what it held last. */
    for (size_t i = 0; i < snapshots.count; i++)
        if (!session->is_heap || !any_is_running ||
            (snapshots.items[i].is_running && !is_shell(snapshots.items[i].pid)))
            add_snapshot(session, &snapshots.items[i], profile);
    if (profile->origin.lost_samples > 0)
        strlist_addf(&profile->warnings,
                     "the allocation shim's tables were full, and %.0f samples are missing",
                     profile->origin.lost_samples);
    profile_list_add(windows, profile);
    snapshots_release(&snapshots);
    return 0;
}

static int shim_open(void **context, const struct record_settings *settings,
                     struct strlist *environment, struct error *err)
{
    AUTO_FREE char *shim = path_find_installed(ALLOC_FILE_SHIM_NAME);

    if (!environment) {
        error_set(err,
                  "allocations cannot be recorded in a native process that is already running");
        return error_hint(err, "let profduel start it, so that it loads the allocation shim; or "
                               "for --type alloc, add '--sampler ebpf'");
    }
    if (!shim) {
        error_set(err, "cannot find " ALLOC_FILE_SHIM_NAME);
        return error_hint(
            err, "it belongs beside the program or in ../lib/profduel; install profduel again");
    }

    AUTO_FREE char *shim_folder = path_folder(shim);
    struct session *session = xcalloc(1, sizeof(*session));
    /* A space parts the entries of LD_PRELOAD, but not those of the search path. */
    bool has_space = strchr(shim, ' ') != NULL;

    session->folder = xstrdup(settings->scratch);
    session->is_heap = text_equal(settings->type, "heap");
    session->is_behind_shell = launcher_count_execs(settings) > 1;
    session->symbols = settings->symbols;
    if (has_space)
        environment_prepend(environment, "LD_LIBRARY_PATH", shim_folder, ':');
    environment_prepend(environment, "LD_PRELOAD", has_space ? ALLOC_FILE_SHIM_NAME : shim, ':');
    strlist_addf(environment, ALLOC_FILE_FOLDER_VARIABLE "=%s", session->folder);
    *context = session;
    return 0;
}

static void shim_close(void *context)
{
    struct session *session = context;

    snapshots_release(&session->opening);
    pid_list_release(&session->tree);
    free(session->folder);
    free(session);
}

const struct sampler shim_sampler = {
    .name = "shim",
    .summary = "allocations of native programs, by a preloaded library",
    .types = (const char *const[]){"alloc", "heap", NULL},
    .highest_rate_hz = INT32_MAX,
    .is_native = true,
    .open = shim_open,
    .begin = shim_begin,
    .end = shim_end,
    .close = shim_close,
};
