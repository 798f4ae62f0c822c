#include "record/memory/shim_sampler.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/measure.h"
#include "record/memory/alloc_file.h"
#include "record/runtime/agent.h"
#include "record/runtime/runtime.h"
#include "record/stack/symbolizer.h"
#include "util/file.h"
#include "util/procfs.h"
#include "util/text.h"

/* One process image's file of allocations, as it was when it was read. */
struct account {
    char *stem; /* its path without the suffix */
    pid_t pid;
    bool is_running;
    struct alloc_file_header header;
    struct alloc_file_stack *stacks;
};

struct accounts {
    struct account *items;
    size_t count;
    size_t capacity;
};

struct session {
    char *folder;
    bool is_heap;
    struct symbol_cache *symbols;
    struct pid_list family;
    struct accounts opening;
};

static void accounts_release(struct accounts *accounts)
{
    for (size_t i = 0; i < accounts->count; i++) {
        free(accounts->items[i].stem);
        free(accounts->items[i].stacks);
    }
    free(accounts->items);
    *accounts = (struct accounts){0};
}

/* False for one that its process has only just created. */
static bool read_account(struct account *account, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_whole =
        fd >= 0 && read(fd, &account->header, sizeof(account->header)) == sizeof(account->header) &&
        account->header.stack_count <= ALLOC_FILE_MOST_STACKS;

    if (is_whole) {
        size_t size = account->header.stack_count * sizeof(*account->stacks);

        account->stacks = xmalloc(size);
        is_whole =
            pread(fd, account->stacks, size, offsetof(struct alloc_file, stacks)) == (ssize_t)size;
    }
    if (fd >= 0)
        close(fd);
    return is_whole;
}

static int read_accounts(const char *folder, struct accounts *accounts, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_list(folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct account account = {.pid = (pid_t)strtol(path_name(path), NULL, 10)};

        if (!text_ends_with(path, ALLOC_FILE_SUFFIX) || !read_account(&account, path)) {
            free(account.stacks);
            continue;
        }
        account.stem = xstrndup(path, strlen(path) - strlen(ALLOC_FILE_SUFFIX));
        account.is_running = proctree_is_alive(account.pid);
        /* In name order, the images that one pid went through are neighbours. */
        if (accounts->count && accounts->items[accounts->count - 1].pid == account.pid)
            accounts->items[accounts->count - 1].is_running = false;
        *ARRAY_PUSH(accounts->items, accounts->count, accounts->capacity) = account;
    }
    return 0;
}

static const struct account *find_account(const struct accounts *accounts, const char *stem)
{
    for (size_t i = 0; i < accounts->count; i++)
        if (text_equal(accounts->items[i].stem, stem))
            return &accounts->items[i];
    return NULL;
}

static void learn_mappings(struct symbolizer *symbolizer, const struct account *account)
{
    AUTO_FREE char *path = xasprintf("%s" ALLOC_FILE_MAPS_SUFFIX, account->stem);
    AUTO_BUFFER maps = {0};
    struct error ignored;

    if (!(account->is_running && symbolizer_read_process(symbolizer, account->pid)) &&
        file_read(path, &maps, &ignored) == 0)
        symbolizer_read_maps(symbolizer, account->pid, buffer_text(&maps));
}

static struct alloc_file_counts amount_of(const struct session *session,
                                          const struct account *account,
                                          const struct account *opening, uint32_t number)
{
    const struct alloc_file_stack *stack = &account->stacks[number];
    struct alloc_file_counts less = {0};

    if (session->is_heap)
        less = stack->freed;
    else if (opening && number < opening->header.stack_count)
        less = opening->stacks[number].allocated;
    return (struct alloc_file_counts){stack->allocated.bytes - less.bytes,
                                      stack->allocated.objects - less.objects,
                                      stack->allocated.samples - less.samples};
}

static void add_account(const struct session *session, const struct account *account,
                        struct profile *profile)
{
    const struct account *opening = find_account(&session->opening, account->stem);
    struct symbolizer *symbolizer = NULL;

    profile->period = account->header.period_bytes;
    profile->origin.lost_samples += (double)account->header.lost_samples;
    for (uint32_t number = 0; number < account->header.stack_count; number++) {
        const struct alloc_file_stack *stack = &account->stacks[number];
        struct alloc_file_counts amount = amount_of(session, account, opening, number);
        size_t depth = 0;

        if (amount.samples <= 0 || stack->depth > ALLOC_FILE_DEEPEST_STACK)
            continue;
        if (!symbolizer) {
            symbolizer = symbolizer_new(session->symbols, profile);
            learn_mappings(symbolizer, account);
        }

        const uint32_t *frames =
            symbolizer_name(symbolizer, account->pid, stack->addresses, stack->depth,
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
static int check_shim_was_used(const struct session *session, const struct accounts *accounts,
                               struct error *err)
{
    pid_t pid = runtime_main_process(&session->family);
    AUTO_BUFFER maps = {0};
    bool is_bypassed = false;
    bool has_samples = false;

    for (size_t i = 0; i < accounts->count; i++) {
        is_bypassed |= accounts->items[i].header.is_bypassed != 0;
        has_samples |= accounts->items[i].header.stack_count > 0;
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

    pid_list_release(&session->family);
    for (size_t i = 0; i < target->pids->count; i++)
        pid_list_add(&session->family, target->pids->pids[i]);
    accounts_release(&session->opening);
    return session->is_heap ? 0 : read_accounts(session->folder, &session->opening, err);
}

static int shim_end(void *context, struct profile_list *windows, struct error *err)
{
    struct session *session = context;
    struct accounts accounts = {0};
    bool any_is_running = false;

    if (read_accounts(session->folder, &accounts, err) < 0 ||
        check_shim_was_used(session, &accounts, err) < 0) {
        accounts_release(&accounts);
        return -1;
    }

    struct profile *profile = start_profile(session->is_heap);

    for (size_t i = 0; i < accounts.count; i++)
        any_is_running |= accounts.items[i].is_running;
    /* An ended process holds nothing; but of a command that has ended, show what it held last. */
    for (size_t i = 0; i < accounts.count; i++)
        if (!session->is_heap || !any_is_running ||
            (accounts.items[i].is_running && !is_shell(accounts.items[i].pid)))
            add_account(session, &accounts.items[i], profile);
    if (profile->origin.lost_samples > 0)
        strlist_addf(&profile->warnings,
                     "the allocation shim's tables were full, and %.0f samples are missing",
                     profile->origin.lost_samples);
    profile_list_add(windows, profile);
    accounts_release(&accounts);
    return 0;
}

static int shim_open(void **context, const struct record_settings *settings,
                     struct strlist *environment, struct error *err)
{
    AUTO_FREE char *shim = path_find_installed(ALLOC_FILE_SHIM_NAME);

    if (!environment) {
        error_set(err,
                  "allocations cannot be recorded in a native process that is already running");
        return error_hint(err, "let profduel start it, so that it loads the allocation shim");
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

    accounts_release(&session->opening);
    pid_list_release(&session->family);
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
