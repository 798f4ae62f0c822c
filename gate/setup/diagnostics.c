#include "gate/setup/diagnostics.h"

#include <string.h>

#include "util/escape.h"

enum { HEALTH_WIDTH = 9, TOPIC_WIDTH = 12 };

static void add_line(struct buffer *report, const char *first, const char *second, const char *text)
{
    buffer_printf(report, "%-*s%-*s", HEALTH_WIDTH, first, TOPIC_WIDTH, second);
    escape_add_line(report, text);
    buffer_add_char(report, '\n');
}

void diagnostics_add(struct diagnostics *diagnostics, enum health health, const char *fix,
                     const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "PROBLEM"};
    AUTO_BUFFER text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    add_line(&diagnostics->report, words[health], diagnostics->topic, buffer_text(&text));
    if (fix && *fix) {
        AUTO_FREE char *advice = xasprintf("fix: %s", fix);

        add_line(&diagnostics->report, "", "", advice);
    }
    diagnostics->problem_count += health == HEALTH_PROBLEM;
}

void diagnostics_add_error(struct diagnostics *diagnostics, enum health health,
                           const struct error *cause, const char *fix)
{
    diagnostics_add(diagnostics, health, *cause->hint ? cause->hint : fix, "%s", cause->message);

    AUTO_FREE char *output = xstrdup(cause->output);

    for (char *rest = output, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            add_line(&diagnostics->report, "", "", line);
}
