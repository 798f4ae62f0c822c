#include "record/runtime/stack_readers.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/format/format.h"
#include "record/runtime/agent.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/patterns.h"
#include "util/process.h"
#include "util/procfs.h"
#include "util/text.h"

#define TIMEOUT_NS (30 * NS_PER_SECOND)
#define POLL_NS (5 * NS_PER_MS)
#define LOG_TAIL_SIZE 4096

struct stack_reader {
    const struct stack_reader_kind *kind;
    struct process *process;
    pid_t target;
    char *output_path;
    char *log_path;
};

static int start_reader(struct stack_reader *reader, int64_t rate_hz, struct error *err)
{
    AUTO_STRLIST argv = {0};

    strlist_add(&argv, reader->kind->program);
    for (const char *const *option = reader->kind->options; *option; option++)
        strlist_add(&argv, *option);
    strlist_addf(&argv, "--pid=%d", reader->target);
    strlist_addf(&argv, "--rate=%" PRId64, rate_hz);
    strlist_add(&argv, reader->kind->output_option);
    strlist_add(&argv, reader->output_path);

    struct process_spec spec = {.argv = (const char *const *)argv.items,
                                .log_path = reader->log_path};

    return process_start(&reader->process, &spec, err);
}

static bool descends_from_any(pid_t pid, const struct pid_list *others)
{
    while ((pid = procfs_parent(pid)))
        if (pid_list_has(others, pid))
            return true;
    return false;
}

int stack_readers_start(struct stack_readers *readers, const struct stack_reader_kind *kind,
                        const struct pid_list *interpreters, int64_t rate_hz, const char *folder,
                        struct error *err)
{
    for (size_t i = 0; i < interpreters->count; i++) {
        if (descends_from_any(interpreters->pids[i], interpreters))
            continue;

        AUTO_FREE char *name = agent_unique_name();
        struct stack_reader *reader = ARRAY_PUSH(readers->items, readers->count, readers->capacity);

        *reader = (struct stack_reader){.kind = kind,
                                        .target = interpreters->pids[i],
                                        .output_path = xasprintf("%s/%s.folded", folder, name),
                                        .log_path = xasprintf("%s/%s.log", folder, name)};
        if (start_reader(reader, rate_hz, err) < 0)
            return -1;
    }
    return 0;
}

static bool log_says(const struct stack_reader *reader, const char *words)
{
    AUTO_BUFFER log = {0};

    file_read_tail(reader->log_path, LOG_TAIL_SIZE, &log);
    return strcasestr(buffer_text(&log), words) != NULL;
}

static int explain_failure(const struct stack_reader *reader, struct error *err)
{
    int signal =
        process_has_ended(reader->process, 0) ? process_exit_code(reader->process) - 128 : 0;

    /* It reads memory that changes under it, and now and then follows a stale pointer. */
    if (signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT)
        return error_set_kind(err, ERROR_PROFILER_CRASHED, "%s crashed (%s)", reader->kind->program,
                              strsignal(signal));
    error_set(err, "%s could not sample process %d", reader->kind->program, reader->target);
    if (log_says(reader, "permission denied") || log_says(reader, "not permitted"))
        error_hint(err, "reading a running process takes root or CAP_SYS_PTRACE where "
                        "kernel.yama.ptrace_scope is above 0, or if it is another user's");
    else
        error_hint(err, "%s", reader->kind->failure_hint);
    return process_attach_log(reader->process, err);
}

static int await_sampling(const struct stack_reader *reader, struct error *err)
{
    int64_t deadline = clock_now_ns() + TIMEOUT_NS;

    while (!log_says(reader, reader->kind->started_notice)) {
        if (interrupt_check(err) < 0)
            return -1;
        if (process_has_ended(reader->process, POLL_NS) || clock_now_ns() > deadline)
            return proctree_is_alive(reader->target) ? explain_failure(reader, err) : 0;
    }
    return 0;
}

int stack_readers_await(const struct stack_readers *readers, struct error *err)
{
    for (size_t i = 0; i < readers->count; i++)
        if (await_sampling(&readers->items[i], err) < 0)
            return -1;
    return 0;
}

static bool is_whole_stack(const struct stack_reader_kind *kind, const char *line, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t code;

        size = text_decode_utf8(line + at, length - at, &code);
        if (size == 0 || code < ' ')
            return false;
    }

    size_t count = length;

    while (count && isdigit((unsigned char)line[count - 1]))
        count--;
    if (count == 0 || count == length || line[count - 1] != ' ')
        return false;

    AUTO_FREE char *stack = xstrndup(line, count - 1);

    return patterns_match(kind->stack_patterns, stack);
}

static int add_output(const struct stack_reader *reader, struct combiner *window,
                      const struct combine_rule *rule, struct error *err)
{
    AUTO_BUFFER output = {0};
    AUTO_BUFFER stacks = {0};
    struct profile *profile;
    const char *end;

    process_stop(reader->process, SIGINT, TIMEOUT_NS);

    bool has_failed = file_read(reader->output_path, &output, err) < 0 ||
                      (!output.length && process_exit_code(reader->process) != 0);

    /* A script may be over before the reader has found its interpreter. */
    if (has_failed)
        return proctree_is_alive(reader->target) ? explain_failure(reader, err) : 0;
    for (size_t at = 0;
         at < output.length && (end = memchr(output.data + at, '\n', output.length - at));
         at = (size_t)(end + 1 - output.data)) {
        size_t length = (size_t)(end - output.data) - at;

        if (is_whole_stack(reader->kind, output.data + at, length))
            buffer_add(&stacks, output.data + at, length + 1);
    }
    if (stacks.length == 0)
        return 0;
    if (profile_parse(&profile, stacks.data, stacks.length, err) < 0)
        return error_wrap(err, "cannot read what %s wrote", reader->kind->program);
    combiner_add(window, profile, rule);
    profile_free(profile);
    return 0;
}

int stack_readers_collect(struct stack_readers *readers, struct combiner *window,
                          const struct combine_rule *rule, struct error *err)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < readers->count; i++)
        status = add_output(&readers->items[i], window, rule, err);
    stack_readers_release(readers);
    return status;
}

void stack_readers_release(struct stack_readers *readers)
{
    for (size_t i = 0; i < readers->count; i++) {
        struct stack_reader *reader = &readers->items[i];

        process_free(reader->process);
        unlink(reader->output_path);
        unlink(reader->log_path);
        free(reader->output_path);
        free(reader->log_path);
    }
    free(readers->items);
    *readers = (struct stack_readers){0};
}
