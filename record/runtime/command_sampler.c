/* Runs any profiler as a shell command, and reads the file that it writes. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "profile/format/format.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"

/* An unknown profiler cannot tell us when it has attached. */
#define ATTACH_NS (300 * NS_PER_MS)
#define WRITE_TIMEOUT_NS (60 * NS_PER_SECOND)
#define OPEN_ENDED_NS NS_PER_DAY

struct session {
    char *script;
    char *output_path;
    char *log_path;
    const char *type;
    int64_t rate_hz;
    int64_t planned_end_ns;
    struct process *profiler;
};

static int open_session(void **out, const struct record_settings *settings,
                        UNUSED struct strlist *environment, struct error *err)
{
    if (!settings->command) {
        error_set(err, "the command sampler has no command to run");
        return error_hint(err, "set `profiler:` to one that samples $PID and writes $OUTPUT");
    }

    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){
        /* The shell outlasts SIGINT, so that a second command can convert what the first wrote. */
        .script = xasprintf("trap : INT; %s", settings->command),
        .output_path = path_join(settings->scratch, "profile"),
        .log_path = path_join(settings->scratch, "profiler.log"),
        .type = settings->type,
        .rate_hz = settings->rate_hz,
    };
    *out = session;
    return 0;
}

static void describe_target(const struct record_target *target, struct strlist *environment)
{
    AUTO_STRLIST pids = {0};

    for (size_t i = 0; target->pids && i < target->pids->count; i++)
        strlist_addf(&pids, "%d", target->pids->pids[i]);

    AUTO_FREE char *joined = strlist_join(&pids, " ");

    strlist_addf(environment, "PIDS=%s", joined);
    if (pids.count)
        strlist_addf(environment, "PID=%d", runtime_main_process(target->pids));
    if (target->url)
        strlist_addf(environment, "URL=%s", target->url);
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    int64_t duration_ns = ATTACH_NS + (target->expected_ns ? target->expected_ns : OPEN_ENDED_NS);
    AUTO_STRLIST environment = {0};
    struct process_spec spec = {
        .script = session->script, .environment = &environment, .log_path = session->log_path};

    describe_target(target, &environment);
    strlist_addf(&environment, "DURATION=%" PRId64, (duration_ns - 1) / NS_PER_SECOND + 1);
    strlist_addf(&environment, "RATE=%" PRId64, session->rate_hz);
    strlist_addf(&environment, "TYPE=%s", session->type);
    strlist_addf(&environment, "OUTPUT=%s", session->output_path);
    unlink(session->output_path);
    session->planned_end_ns = clock_now_ns() + target->expected_ns;
    if (process_start(&session->profiler, &spec, err) < 0)
        return -1;
    if (process_has_ended(session->profiler, ATTACH_NS) && process_exit_code(session->profiler)) {
        error_set(err, "the profiler command %s", process_describe_end(session->profiler).text);
        return process_attach_log(session->profiler, err);
    }
    return 0;
}

static int read_output(const struct session *session, struct profile_list *windows,
                       struct error *err)
{
    struct profile *profile;

    if (!process_has_ended(session->profiler, 0))
        return error_set(err, "the profiler command did not end after SIGINT");
    if (!file_exists(session->output_path)) {
        error_set(err, "the profiler command %s and wrote no $OUTPUT",
                  process_describe_end(session->profiler).text);
        return error_hint(err, "it gets SIGINT when the window ends; if it must run for all of "
                               "$DURATION seconds instead, begin the command with `trap '' INT;`");
    }
    if (profile_load(&profile, session->output_path, err) < 0)
        return error_wrap(err, "cannot read what the profiler command wrote");
    profile_list_add(windows, profile);
    return 0;
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;
    int64_t left_ns = MAX_OF(session->planned_end_ns - clock_now_ns(), 0);

    process_stop(session->profiler, SIGINT, left_ns + WRITE_TIMEOUT_NS);
    if (read_output(session, windows, err) < 0)
        return process_attach_log(session->profiler, err);
    process_free(session->profiler);
    session->profiler = NULL;
    return 0;
}

static void close_session(void *state)
{
    struct session *session = state;

    process_free(session->profiler);
    free(session->script);
    free(session->output_path);
    free(session->log_path);
    free(session);
}

const struct sampler command_sampler = {
    .name = "command",
    .summary = "any profiler that a shell command can run",
    .types = (const char *const[]){"cpu", "alloc", "heap", "waiting", NULL},
    .highest_rate_hz = 999,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
