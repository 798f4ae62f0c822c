/* Python's own function names, from py-spy, which reads the interpreter without stopping it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/measure.h"
#include "record/runtime/agent.h"
#include "record/runtime/io_time.h"
#include "record/runtime/python_waits.h"
#include "record/runtime/runtime.h"
#include "record/runtime/stack_readers.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/text.h"

EMBED_TEXT(python_agent, "record/runtime/python_agent.py");

/* A stack starts with the command line, whose last line alone is beside it if it has several. */
#define PY_SPY(...)                                                                                \
    {                                                                                              \
        .program = "py-spy",                                                                       \
        .options = (const char *const[]){"record",           "--subprocesses", "--nonblocking",    \
                                         "--full-filenames", "--format=raw",   __VA_ARGS__},       \
        .output_option = "--output", .started_notice = "Sampling process",                         \
        .failure_hint = "a new Python needs a new py-spy: `pip install --upgrade py-spy`",         \
        .stack_patterns = (const char *const[]){"process *)", "*\";*)", NULL},                     \
    }

static const struct stack_reader_kind running_functions = PY_SPY("--function", NULL);
static const struct stack_reader_kind running_lines = PY_SPY(NULL);
static const struct stack_reader_kind all_lines = PY_SPY("--idle", NULL);

struct session {
    char *folder;
    int64_t rate_hz;
    bool is_waiting;
    bool is_whole_run;
    struct io_time io_time;
    struct stack_readers running;
    struct stack_readers all; /* for waiting: py-spy does not say which of its samples were idle */
};

static int probe(struct error *err)
{
    AUTO_FREE char *program = path_find_program("py-spy");

    if (program)
        return 0;
    error_set_kind(err, ERROR_NOT_FOUND, "Python is profiled with py-spy, which is not on PATH");
    return error_hint(err,
                      "install it with `pip install py-spy`, or set `profiler:` to the command "
                      "of another Python profiler");
}

static int open_session(void **out, const struct record_settings *settings,
                        struct strlist *environment, struct error *err)
{
    AUTO_FREE char *agent_folder = path_join(settings->scratch, "python");
    AUTO_FREE char *agent_path = path_join(agent_folder, "sitecustomize.py");

    if (probe(err) < 0)
        return -1;
    if (environment) {
        if (folder_make(agent_folder, err) < 0 ||
            file_write(agent_path, python_agent, strlen(python_agent), err) < 0)
            return -1;
        environment_prepend(environment, "PYTHONPATH", agent_folder, ':');
        strlist_addf(environment, "PROFDUEL_TRACER=%d", getpid());
    }

    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){.folder = xstrdup(settings->scratch),
                                .rate_hz = settings->rate_hz,
                                .is_waiting = text_equal(settings->type, "waiting"),
                                .is_whole_run = settings->is_whole_run};
    *out = session;
    return 0;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    AUTO_PID_LIST pythons = {0};

    if (runtime_find_processes("python", target, &pythons, err) < 0 ||
        stack_readers_start(&session->running,
                            session->is_waiting ? &running_lines : &running_functions, &pythons,
                            session->rate_hz, session->folder, err) < 0)
        return -1;
    if (session->is_waiting && stack_readers_start(&session->all, &all_lines, &pythons,
                                                   session->rate_hz, session->folder, err) < 0)
        return -1;
    if (stack_readers_await(&session->running, err) < 0 ||
        stack_readers_await(&session->all, err) < 0)
        return -1;
    io_time_begin(&session->io_time, &pythons);
    return 0;
}

/* Splits "name (file:line)". Other frames are the pids and command lines that root each stack. */
static bool split_python_name(struct profile_function *function, struct buffer *space)
{
    if (text_starts_with(function->name, "process ") || !text_matches("* (*:*)", function->name))
        return false;
    buffer_set_length(space, 0);
    buffer_add_text(space, function->name);

    char *file = strstr(space->data, " (");
    char *line = strrchr(space->data, ':');

    *file = *line = '\0';
    *function = (struct profile_function){.name = space->data,
                                          .file = file + strlen(" ("),
                                          .start_line = (uint32_t)strtoul(line + 1, NULL, 10)};
    return true;
}

/*
 * py-spy shows the Python function around a system call, so those are known by their names. gRPC's
 * server and channel only hand each step to threads of its own, and are woken when it is done.
 */
static bool is_library_io(const struct profile_function *leaf)
{
    static const char *const names[] = {"*wait*",    "*select", "*poll",  "*accept", "*connect",
                                        "*recv*",    "*send*",  "*read*", "*write*", "*close",
                                        "shutdown",  "chunk",   "flush",  "run",     "_worker",
                                        "__enter__", NULL};

    static const char *const files[] = {"*/grpc/_server.py", "*/grpc/_channel.py", NULL};

    return strstr(leaf->file, "/lib/python") &&
           (patterns_match(names, leaf->name) || patterns_match(files, leaf->file));
}

static int end_waiting(struct session *session, struct profile_list *windows, struct error *err)
{
    static const struct profile_type types[] = {{"all", UNIT_COUNT}, {"running", UNIT_COUNT}, {0}};
    struct combine_rule all = {.factors[PYTHON_ALL_SAMPLES] = 1,
                               .adapt_function = split_python_name};
    struct combine_rule running = {.factors[PYTHON_RUNNING_SAMPLES] = 1,
                                   .adapt_function = split_python_name};
    AUTO_COMBINER counts = {0};

    combiner_init(&counts, types);
    if (stack_readers_collect(&session->all, &counts, &all, err) < 0 ||
        stack_readers_collect(&session->running, &counts, &running, err) < 0)
        return -1;
    profile_list_add(windows,
                     python_waits_from_counts(counts.profile, NS_PER_SECOND / session->rate_hz,
                                              session->is_whole_run));
    return 0;
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;
    AUTO_COMBINER window = {0};

    if (session->is_waiting)
        return end_waiting(session, windows, err);
    io_time_end(&session->io_time);
    combiner_init_cpu(&window, NS_PER_SECOND / session->rate_hz);

    struct combine_rule rule = combine_rule_of_counts(&window);

    rule.adapt_function = split_python_name;
    if (stack_readers_collect(&session->running, &window, &rule, err) < 0)
        return -1;
    io_time_correct(&session->io_time, window.profile, IO_IS_SYSTEM_TIME, is_library_io);
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

static void close_session(void *state)
{
    struct session *session = state;

    stack_readers_release(&session->running);
    stack_readers_release(&session->all);
    io_time_release(&session->io_time);
    free(session->folder);
    free(session);
}

const struct sampler python_sampler = {
    .name = "python",
    .summary = "py-spy, over every worker",
    .types = (const char *const[]){"cpu", "waiting", NULL},
    .highest_rate_hz = 499,
    .probe = probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
