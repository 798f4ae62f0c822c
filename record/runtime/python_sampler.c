/* Python's own function names, from py-spy, which reads the interpreter without stopping it. */
#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/format/format.h"
#include "record/runtime/agent.h"
#include "record/runtime/combine.h"
#include "record/runtime/io_time.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/process.h"
#include "util/procfs.h"
#include "util/text.h"

#define SPY_TIMEOUT_NS (30 * NS_PER_SECOND)
#define SPY_POLL_NS (5 * NS_PER_MS)
#define LOG_TAIL_SIZE 4096
#define SAMPLING_NOTICE "Sampling process"

EMBED_TEXT(python_agent, "record/runtime/python_agent.py");

/* One py-spy follows one Python process and all its descendants. */
struct spy {
    struct process *process;
    pid_t target;
    char *output_path;
    char *log_path;
};

struct session {
    char *folder;
    int64_t rate_hz;
    struct io_time io_time;
    struct spy *spies;
    size_t spy_count;
    size_t spy_capacity;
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

    *session = (struct session){.folder = xstrdup(settings->scratch), .rate_hz = settings->rate_hz};
    *out = session;
    return 0;
}

static int start_spy(struct session *session, pid_t target, struct error *err)
{
    struct spy *spy = ARRAY_PUSH(session->spies, session->spy_count, session->spy_capacity);

    *spy = (struct spy){.target = target,
                        .output_path = xasprintf("%s/%d.folded", session->folder, target),
                        .log_path = xasprintf("%s/%d.log", session->folder, target)};

    AUTO_FREE char *pid = xasprintf("--pid=%d", target);
    AUTO_FREE char *rate = xasprintf("--rate=%" PRId64, session->rate_hz);
    const char *const argv[] = {"py-spy",     "record",           pid,
                                rate,         "--subprocesses",   "--nonblocking",
                                "--function", "--full-filenames", "--format=raw",
                                "--output",   spy->output_path,   NULL};

    return process_start(&spy->process,
                         &(struct process_spec){.argv = argv, .log_path = spy->log_path}, err);
}

static bool log_says(const struct spy *spy, const char *words)
{
    AUTO_BUFFER log = {0};

    file_read_tail(spy->log_path, LOG_TAIL_SIZE, &log);
    return strcasestr(buffer_text(&log), words) != NULL;
}

static int blame_spy(const struct spy *spy, struct error *err)
{
    error_set(err, "py-spy could not sample process %d", spy->target);
    if (log_says(spy, "permission denied"))
        error_hint(err, "reading a running process takes root or CAP_SYS_PTRACE where "
                        "kernel.yama.ptrace_scope is above 0, or if it is another user's");
    else
        error_hint(err, "a new Python needs a new py-spy: `pip install --upgrade py-spy`");
    return process_attach_log(spy->process, err);
}

static int await_sampling(const struct spy *spy, struct error *err)
{
    int64_t deadline = clock_now_ns() + SPY_TIMEOUT_NS;

    while (!log_says(spy, SAMPLING_NOTICE)) {
        if (interrupt_check(err) < 0)
            return -1;
        if (process_has_ended(spy->process, SPY_POLL_NS) || clock_now_ns() > deadline)
            return proctree_is_alive(spy->target) ? blame_spy(spy, err) : 0;
    }
    return 0;
}

static bool descends_from_any(pid_t pid, const struct pid_list *others)
{
    while ((pid = procfs_parent(pid)))
        if (pid_list_has(others, pid))
            return true;
    return false;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    AUTO_PID_LIST pythons = {0};

    if (runtime_find_processes("python", target, &pythons, err) < 0)
        return -1;
    for (size_t i = 0; i < pythons.count; i++)
        if (!descends_from_any(pythons.pids[i], &pythons) &&
            start_spy(session, pythons.pids[i], err) < 0)
            return -1;
    for (size_t i = 0; i < session->spy_count; i++)
        if (await_sampling(&session->spies[i], err) < 0)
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

static bool is_readable(const char *line, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t code;

        size = text_decode_utf8(line + at, length - at, &code);
        if (size == 0 || code < ' ')
            return false;
    }
    return true;
}

/* A stack that changed while py-spy read it can hold any bytes for a name, newlines included. */
static void add_whole_lines(const struct buffer *output, struct buffer *stacks)
{
    const char *end;

    for (size_t at = 0;
         at < output->length && (end = memchr(output->data + at, '\n', output->length - at));
         at = (size_t)(end + 1 - output->data)) {
        const char *line = output->data + at;
        const char *count = end;

        while (count > line && isdigit((unsigned char)count[-1]))
            count--;
        if (count < end && count - line > 2 && text_starts_with(count - 2, ") ") &&
            text_starts_with(line, "process ") && is_readable(line, (size_t)(end - line)))
            buffer_add(stacks, line, (size_t)(end + 1 - line));
    }
}

static int add_output(const struct spy *spy, struct combiner *window, struct error *err)
{
    struct combine_rule rule = combine_rule_of_counts(window);
    AUTO_BUFFER output = {0};
    AUTO_BUFFER stacks = {0};
    struct profile *profile;

    process_stop(spy->process, SIGINT, SPY_TIMEOUT_NS);
    /* A script may be over before py-spy has found its interpreter. */
    if (file_read(spy->output_path, &output, err) < 0)
        return log_says(spy, SAMPLING_NOTICE) ? blame_spy(spy, err) : 0;
    add_whole_lines(&output, &stacks);
    if (stacks.length == 0)
        return 0;
    if (profile_parse(&profile, stacks.data, stacks.length, err) < 0)
        return error_wrap(err, "cannot read what py-spy wrote");
    rule.adapt_function = split_python_name;
    combiner_add(window, profile, &rule);
    profile_free(profile);
    return 0;
}

static void release_spies(struct session *session)
{
    for (; session->spy_count; session->spy_count--) {
        struct spy *spy = &session->spies[session->spy_count - 1];

        process_free(spy->process);
        unlink(spy->output_path);
        unlink(spy->log_path);
        free(spy->output_path);
        free(spy->log_path);
    }
}

/* py-spy shows the Python function around a system call, so those are known by their names. */
static bool is_library_io(const struct profile_function *leaf)
{
    static const char *const names[] = {"*wait*",    "*select", "*poll",  "*accept", "*connect",
                                        "*recv*",    "*send*",  "*read*", "*write*", "*close",
                                        "shutdown",  "chunk",   "flush",  "run",     "_worker",
                                        "__enter__", NULL};

    return strstr(leaf->file, "/lib/python") && patterns_match(names, leaf->name);
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;
    AUTO_COMBINER window = {0};

    io_time_end(&session->io_time);
    combiner_init_cpu(&window, NS_PER_SECOND / session->rate_hz);
    for (size_t i = 0; i < session->spy_count; i++)
        if (add_output(&session->spies[i], &window, err) < 0)
            return -1;
    release_spies(session);
    io_time_correct(&session->io_time, window.profile, IO_IS_SYSTEM_TIME, is_library_io);
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

static void close_session(void *state)
{
    struct session *session = state;

    release_spies(session);
    io_time_release(&session->io_time);
    free(session->spies);
    free(session->folder);
    free(session);
}

const struct sampler python_sampler = {
    .name = "python",
    .summary = "py-spy, over every worker",
    .types = (const char *const[]){"cpu", NULL},
    .highest_rate_hz = 499,
    .probe = probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
