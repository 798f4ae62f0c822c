#include "cli/mcp/call.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/mcp/answer.h"
#include "gate/result/exit_code.h"
#include "util/text.h"

enum { STREAM_OUT, STREAM_ERROR };
enum { READ_BYTES = 65536, MOST_OUTPUT_BYTES = 64 << 20, ERROR_TAIL_BYTES = 4000 };

static void become_child(const struct strlist *words, int pipes[CALL_STREAMS][2])
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(pipes[STREAM_OUT][1], STDOUT_FILENO) >= 0 &&
        dup2(pipes[STREAM_ERROR][1], STDERR_FILENO) >= 0)
        execv("/proc/self/exe", words->items);
    _exit(EXIT_ERROR);
}

int call_start(struct call *call, struct error *err)
{
    int pipes[CALL_STREAMS][2] = {{-1, -1}, {-1, -1}};
    AUTO_STRLIST words = {0};

    strlist_add(&words, "profduel");
    strlist_add_all(&words, &call->plan.steps[call->step]);
    call->pid = pipe2(pipes[0], O_CLOEXEC) == 0 && pipe2(pipes[1], O_CLOEXEC) == 0 ? fork() : -1;
    if (call->pid == 0)
        become_child(&words, pipes);

    int status = call->pid < 0 ? error_errno(err, "cannot start '%s'", words.items[1]) : 0;

    for (size_t i = 0; i < CALL_STREAMS; i++) {
        if (pipes[i][1] >= 0)
            close(pipes[i][1]);
        call->streams[i] = pipes[i][0];
        buffer_release(&call->output[i]);
    }
    call->reported_bytes = 0;
    return status;
}

void call_read(struct call *call, size_t stream)
{
    struct buffer *output = &call->output[stream];
    ssize_t count = read(call->streams[stream], buffer_reserve(output, READ_BYTES), READ_BYTES);

    if (count > 0 && output->length < MOST_OUTPUT_BYTES)
        buffer_set_length(output, output->length + (size_t)count);
    else
        buffer_set_length(output, output->length);
    if (count == 0 || (count < 0 && errno != EINTR)) {
        close(call->streams[stream]);
        call->streams[stream] = -1;
    }
}

char *call_next_progress(struct call *call)
{
    const char *start = buffer_text(&call->output[STREAM_ERROR]) + call->reported_bytes;
    const char *end = strchr(start, '\n');

    if (!end)
        return NULL;
    call->reported_bytes += (size_t)(end - start) + 1;
    call->reported_lines++;
    return xstrndup(start, (size_t)(end - start));
}

static json_t *failure_of(const struct call *call)
{
    const struct buffer *errors = &call->output[STREAM_ERROR];
    const char *tail =
        buffer_text(errors) + errors->length - MIN_OF(errors->length, ERROR_TAIL_BYTES);
    const char *message = strstr(tail, "profduel: ");

    /* An invalid run ends as an error too, and its report says why. */
    if (!message && call->output[STREAM_OUT].length)
        return answer_from_text(call->output[STREAM_OUT].data, true);
    return answer_from_text(message ? message : *tail ? tail : "the command was killed", true);
}

/* "Wrote 3 profiles of commit 6a8475d5f3 (12 min old, 2 commits behind …) to 'FOLDER'" */
static void note_source(struct call *call, const char *output)
{
    const char *start = text_after(output, "Wrote ");
    const char *end = start ? strstr(start, " to '") : NULL;

    if (end)
        buffer_printf(&call->sources, "Read %.*s.\n", (int)(end - start), start);
}

/* The fetched baselines go with the call, so a line that names their folder leads nowhere. */
static json_t *text_answer(const struct call *call, const char *output)
{
    AUTO_BUFFER kept = {0};

    for (const char *line = output, *end; *line; line = end + (*end != 0)) {
        end = strchrnul(line, '\n');

        AUTO_FREE char *text = xstrndup(line, (size_t)(end - line));

        if (!call->plan.scratch || !strstr(text, scratch_path(call->plan.scratch)))
            buffer_printf(&kept, "%s\n", text);
    }
    return answer_from_text(buffer_text(&kept), false);
}

json_t *call_advance(struct call *call)
{
    const char *output = buffer_text(&call->output[STREAM_OUT]);
    struct error err = {0};
    int status = 0;

    if (call->streams[STREAM_OUT] >= 0 || call->streams[STREAM_ERROR] >= 0)
        return NULL;
    while (waitpid(call->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    call->pid = -1;
    /* A regression or an open verdict is an answer, and no failure of the tool. */
    if (!WIFEXITED(status) || WEXITSTATUS(status) == EXIT_ERROR || call->is_cancelled)
        return failure_of(call);
    if (++call->step < call->plan.step_count) {
        note_source(call, output);
        return call_start(call, &err) < 0 ? answer_from_text(err.message, true) : NULL;
    }

    json_t *answer = call->plan.gives_json ? answer_from_json(output) : text_answer(call, output);

    if (call->sources.length)
        answer_add_text(answer, call->sources.data);
    return answer;
}

void call_cancel(struct call *call)
{
    call->is_cancelled = true;
    if (call->pid > 0)
        kill(call->pid, SIGTERM);
}

void call_release(struct call *call)
{
    for (size_t i = 0; i < CALL_STREAMS; i++) {
        if (call->pid != 0 && call->streams[i] >= 0)
            close(call->streams[i]);
        buffer_release(&call->output[i]);
    }
    buffer_release(&call->sources);
    json_decref(call->id);
    json_decref(call->progress_token);
    tool_plan_release(&call->plan);
    *call = (struct call){0};
}
