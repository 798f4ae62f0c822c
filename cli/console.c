#include "cli/console.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/output.h"
#include "util/clock.h"
#include "util/secret.h"

#define LOG_PROGRESS_EVERY_NS (5 * NS_PER_SECOND)

static bool progress_is_showing;

void console_end_progress(void)
{
    if (progress_is_showing)
        fputs("\r\033[K", stderr);
    progress_is_showing = false;
}

static void print_line(FILE *stream, const char *prefix, const char *text, const char *ending)
{
    AUTO_BUFFER line = {0};

    buffer_add_text(&line, prefix);
    escape_add_line(&line, text);
    console_end_progress();
    fprintf(stream, "%s%s", buffer_text(&line), ending);
}

PRINTF_LIKE(4, 0)
static void print_formatted(FILE *stream, const char *prefix, const char *ending,
                            const char *format, va_list arguments)
{
    AUTO_BUFFER text = {0};

    buffer_vprintf(&text, format, arguments);
    print_line(stream, prefix, buffer_text(&text), ending);
}

void console_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_formatted(stdout, "", "\n", format, arguments);
    va_end(arguments);
}

void console_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_formatted(stderr, "", "\n", format, arguments);
    va_end(arguments);
}

void console_progress(const char *format, ...)
{
    static int64_t next_line_ns;
    bool is_terminal = isatty(STDERR_FILENO);
    va_list arguments;

    if (!is_terminal && clock_now_ns() < next_line_ns)
        return;
    next_line_ns = clock_now_ns() + LOG_PROGRESS_EVERY_NS;
    va_start(arguments, format);
    print_formatted(stderr, "", is_terminal ? "" : "\n", format, arguments);
    va_end(arguments);
    progress_is_showing = is_terminal;
}

void console_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_formatted(stderr, "warning: ", "\n", format, arguments);
    va_end(arguments);
}

void console_warn_all(const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        console_warn("%s", warnings->items[i]);
}

static void print_lines(const char *prefix, const char *text)
{
    AUTO_BUFFER redacted = {0};

    /* First as a whole, since a secret may span lines. */
    secret_add_redacted(&redacted, text);
    for (const char *at = buffer_text(&redacted); *at;) {
        size_t length = strcspn(at, "\n");
        AUTO_FREE char *line = xstrndup(at, length);

        print_line(stderr, prefix, line, "\n");
        at += length + (at[length] == '\n');
    }
}

void console_error(const struct error *err)
{
    print_line(stderr, "profduel: ", err->message, "\n");
    if (err->output[0]) {
        print_line(stderr, "", "its output ended with:", "\n");
        print_lines("  | ", err->output);
    }
    print_lines("hint: ", err->hint);
}

void console_log(enum log_level level, const char *message)
{
    switch (level) {
    case LOG_PROGRESS:
        console_progress("%s", message);
        break;
    case LOG_NOTE:
        console_note("%s", message);
        break;
    case LOG_WARNING:
        console_warn("%s", message);
        break;
    case LOG_CI_COMMANDS:
        /* The runner reads both streams, and standard output belongs to the report. */
        console_end_progress();
        fputs(message, stderr);
        break;
    }
}
