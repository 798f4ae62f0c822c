/* Ruby's own method names, from rbspy, which reads the interpreter without stopping it. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/runtime/agent.h"
#include "record/runtime/io_time.h"
#include "record/runtime/runtime.h"
#include "record/runtime/stack_readers.h"
#include "record/source_map/script_cache.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/process.h"
#include "util/text.h"

EMBED_TEXT(ruby_agent, "record/runtime/ruby_agent.rb");

static const struct stack_reader_kind rbspy = {
    .program = "rbspy",
    .options =
        (const char *const[]){"record", "--subprocesses", "--nonblocking", "--on-cpu", "--silent",
                              "--format=collapsed", "--raw-file=/dev/null", NULL},
    .output_option = "--file",
    .started_notice = "recording traces",
    .failure_hint = "a new Ruby needs a new rbspy",
    .stack_patterns = (const char *const[]){"* - *", NULL},
};

struct session {
    char *folder;
    int64_t rate_hz;
    pid_t server;
    struct io_time io_time;
    struct stack_readers readers;
};

static int probe(struct error *err)
{
    AUTO_FREE char *program = path_find_program(rbspy.program);

    if (program)
        return 0;
    error_set_kind(err, ERROR_NOT_FOUND, "Ruby is profiled with rbspy, which is not on PATH");
    return error_hint(err, "install it from conda-forge or with `cargo install rbspy`, or set "
                           "`profiler:` to the command of another Ruby profiler");
}

static int open_session(void **out, const struct record_settings *settings,
                        struct strlist *environment, struct error *err)
{
    AUTO_FREE char *agent_path = path_join(settings->scratch, "profduel_agent.rb");

    if (environment) {
        if (file_write(agent_path, ruby_agent, strlen(ruby_agent), err) < 0)
            return -1;
        environment_prepend(environment, "RUBYLIB", settings->scratch, ':');
        environment_prepend(environment, "RUBYOPT", "-rprofduel_agent", ' ');
        strlist_addf(environment, "PROFDUEL_TRACER=%d", getpid());
        strlist_addf(environment, "PROFDUEL_PRCTL=%d", SYS_prctl);
    }

    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){.folder = xstrdup(settings->scratch), .rate_hz = settings->rate_hz};
    *out = session;
    return 0;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    AUTO_PID_LIST rubies = {0};

    if (runtime_find_processes("ruby", target, &rubies, err) < 0 ||
        stack_readers_start(&session->readers, &rbspy, &rubies, session->rate_hz, session->folder,
                            err) < 0 ||
        stack_readers_await(&session->readers, err) < 0)
        return -1;
    session->server = rubies.count ? rubies.pids[0] : 0;
    io_time_begin(&session->io_time, &rubies);
    return 0;
}

/* Splits "name - file:line". A method in C has no file, and its time is its caller's. */
static bool split_ruby_name(struct profile_function *function, struct buffer *space)
{
    if (!text_matches("* - *:*", function->name))
        return false;
    buffer_set_length(space, 0);
    buffer_add_text(space, function->name);

    char *file = strstr(space->data, " - ");
    char *line = strrchr(space->data, ':');

    *file = *line = '\0';
    *function = (struct profile_function){.name = space->data,
                                          .file = file + strlen(" - "),
                                          .start_line = (uint32_t)strtoul(line + 1, NULL, 10)};
    return true;
}

/* rbspy gives the last line of a method or a block. Its first is the nearest that opens one. */
static uint32_t find_first_line(const char *source, const struct profile_function *function)
{
    static const char *const openers[] = {"* do", "* do |*", "*{ |*", "*{|*", "*{", "* { *", NULL};
    bool is_block = text_starts_with(function->name, "block ");
    AUTO_FREE char *plain = xasprintf("*def %s*", function->name);
    AUTO_FREE char *singleton = xasprintf("*def self.%s*", function->name);
    const char *const definitions[] = {plain, singleton, NULL};
    const char *last = source;
    uint32_t number = 1;

    for (const char *next; number < function->start_line && (next = strchr(last, '\n')); number++)
        last = next + 1;

    size_t indentation = strspn(last, " \t");

    for (const char *line = last; number == function->start_line || line != last; number--) {
        AUTO_FREE char *text = xstrndup(line, strcspn(line, "\r\n"));

        if (strspn(line, " \t") <= indentation &&
            patterns_match(is_block ? openers : definitions, text))
            return number;
        if (line == source)
            break;
        for (line--; line > source && line[-1] != '\n';)
            line--;
    }
    return function->start_line;
}

static void correct_start_lines(struct profile *profile, pid_t pid)
{
    const char *path = "";
    AUTO_BUFFER source = {0};
    struct error ignored;

    for (size_t i = 0; i < profile->function_count; i++) {
        struct profile_function *function = &profile->functions[i];

        if (!text_equal(path, function->file)) {
            path = function->file;
            buffer_set_length(&source, 0);
            script_read(pid, path, &source, &ignored);
        }
        function->start_line = find_first_line(buffer_text(&source), function);
    }
}

/* The system call itself is in C, so it is known by the library's method around it. */
static bool is_library_io(const struct profile_function *leaf)
{
    static const char *const names[] = {"*wait*",  "*select*", "*accept*", "*read*",  "*write*",
                                        "*close*", "*cork*",   "*flush*",  "wakeup*", NULL};

    return (strstr(leaf->file, "/gems/") || strstr(leaf->file, "/lib/ruby/") ||
            leaf->file[0] == '<') &&
           patterns_match(names, leaf->name);
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;
    AUTO_COMBINER window = {0};

    io_time_end(&session->io_time);
    combiner_init_cpu(&window, NS_PER_SECOND / session->rate_hz);

    struct combine_rule rule = combine_rule_of_counts(&window);

    rule.adapt_function = split_ruby_name;
    if (stack_readers_collect(&session->readers, &window, &rule, err) < 0)
        return -1;
    correct_start_lines(window.profile, session->server);
    io_time_correct(&session->io_time, window.profile, IO_IS_SYSTEM_TIME, is_library_io);
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

static void close_session(void *state)
{
    struct session *session = state;

    stack_readers_release(&session->readers);
    io_time_release(&session->io_time);
    free(session->folder);
    free(session);
}

const struct sampler ruby_sampler = {
    .name = "ruby",
    .summary = "rbspy, over every worker",
    .types = (const char *const[]){"cpu", NULL},
    .highest_rate_hz = 499,
    .probe = probe,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
