/*
 * Counts every instruction, by running the command under Valgrind's callgrind. A window in a
 * service's life is cut out by vgdb, which has each process zero its counts and later dump them.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/sampler/kernel.h"
#include "record/sampler/native.h"
#include "record/valgrind/dumps.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"

#define COMMAND_TIMEOUT_NS (60 * NS_PER_SECOND)

static const char *const fixed_options[] = {
    "--tool=callgrind",
    "--quiet",
    "--command-line-only=yes", /* a project's .valgrindrc is meant for another tool */
    "--trace-children=yes",
    "--fair-sched=yes", /* or a thread that spins may keep the others from running */
    "--dump-instr=yes",
    "--dump-line=no",
    "--demangle=no",
    "--separate-recs=1",
    /* More would make the dumps of a parser or an interpreter very large. */
    "--separate-callers=10",
    /* A child would otherwise inherit its parent's counts, and report them again. */
    "--dump-before=fork",
};

struct session {
    struct record_settings settings;
    char *dump_folder;
    char *vgdb_option;
    struct pid_list processes;
};

static int probe(struct error *err)
{
    AUTO_FREE char *valgrind = path_find_program("valgrind");

    if (valgrind)
        return 0;
    error_set_kind(err, ERROR_NOT_FOUND,
                   "counting instructions needs valgrind, which is not on PATH");
    return error_hint(err, "install it with: sudo apt-get install valgrind");
}

static int open_session(void **result, const struct record_settings *settings,
                        struct strlist *environment, struct error *err)
{
    if (!environment) {
        error_set(err, "instructions cannot be counted in a process that is already running");
        return error_hint(err, "let profduel start the command");
    }

    struct session *session = xcalloc(1, sizeof(*session));
    const char *go_options = getenv("GODEBUG");

    session->settings = *settings;
    session->dump_folder = path_join(settings->scratch, "dumps");
    session->vgdb_option = xasprintf("--vgdb-prefix=%s/vgdb", settings->scratch);
    /* Callgrind cannot follow the signals with which Go preempts its goroutines. */
    strlist_addf(environment, "GODEBUG=%s%sasyncpreemptoff=1", go_options ? go_options : "",
                 go_options ? "," : "");
    *result = session;
    return folder_make(session->dump_folder, err);
}

static void prefix_command(void *opaque, struct strlist *argv)
{
    const struct session *session = opaque;
    AUTO_BUFFER folder = {0};

    for (const char *at = session->dump_folder; *at; at++)
        buffer_printf(&folder, *at == '%' ? "%c%%" : "%c", *at);
    strlist_add(argv, "valgrind");
    for (size_t i = 0; i < ARRAY_LEN(fixed_options); i++)
        strlist_add(argv, fixed_options[i]);
    strlist_add(argv, session->vgdb_option);
    strlist_addf(argv, "--callgrind-out-file=%s/%%p", buffer_text(&folder));
}

/* A process that ends meanwhile dumps its counts by itself. */
static int tell_process(const struct session *session, pid_t pid, const char *command,
                        struct error *err)
{
    AUTO_FREE char *pid_option = xasprintf("--pid=%d", pid);
    const char *const argv[] = {"vgdb", session->vgdb_option, pid_option, "--wait=2", command,
                                NULL};

    if (!proctree_is_alive(pid) ||
        process_run(&(struct process_spec){.argv = argv}, COMMAND_TIMEOUT_NS, NULL, err) == 0)
        return 0;
    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    if (!proctree_is_alive(pid))
        return 0;
    error_wrap(err, "cannot reach callgrind in process %d", pid);
    return error_hint(err, "'run' must start the service itself, not in a container, and it must "
                           "not change to another user");
}

static int tell_processes(struct session *session, const char *command, struct error *err)
{
    kernel_add_descendants(&session->processes);
    for (size_t i = 0; i < session->processes.count; i++)
        if (tell_process(session, session->processes.pids[i], command, err) < 0)
            return -1;
    return 0;
}

static int remove_dumps(const struct session *session, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_list(session->dump_folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.items[i]);
    return 0;
}

static int begin(void *opaque, const struct record_target *target, struct error *err)
{
    struct session *session = opaque;

    pid_list_release(&session->processes);
    if (!target->pids || !target->pids->count)
        return error_set(err, "the callgrind sampler needs a process on this machine");
    for (size_t i = 0; i < target->pids->count; i++)
        pid_list_add(&session->processes, target->pids->pids[i]);
    if (session->settings.is_whole_run)
        return 0;
    return tell_processes(session, "zero", err) < 0 ? -1 : remove_dumps(session, err);
}

static int end(void *opaque, struct profile_list *windows, struct error *err)
{
    struct session *session = opaque;
    pid_t launcher = session->settings.is_replay ? session->processes.pids[0] : 0;
    AUTO_STRLIST paths = {0};
    struct profile *profile = NULL;

    if (tell_processes(session, "dump", err) < 0 ||
        folder_list(session->dump_folder, &paths, err) < 0 ||
        dumps_to_profile(&profile, &paths, launcher, session->settings.symbols, err) < 0)
        return -1;
    profile_list_add(windows, profile);
    if (profile->sample_count)
        return 0;
    error_set(err, "callgrind counted no instructions");
    return error_hint(err,
                      "see whether 'valgrind --tool=callgrind' can run the program; an old one "
                      "gives up on Clang's debug information, unless that is built with -gdwarf-4");
}

static void close_session(void *opaque)
{
    struct session *session = opaque;

    pid_list_release(&session->processes);
    free(session->dump_folder);
    free(session->vgdb_option);
    free(session);
}

const struct sampler callgrind_sampler = {
    .name = "callgrind",
    .summary = "exact counts of instructions in native code, by Valgrind",
    .types = (const char *const[]){"instructions", NULL},
    .highest_rate_hz = 1,
    .is_native = true,
    .probe = probe,
    .open = open_session,
    .prefix_command = prefix_command,
    .begin = begin,
    .end = end,
    .close = close_session,
};
