#include "cli/report_print.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/console.h"
#include "util/text.h"

#define NARROWEST_PAGE 40
#define WIDEST_PAGE 120

static const char *const color_choices[] = {"auto", "always", "never", NULL};

const struct option report_flags[] = {
    {.name = "format",
     .type = OPTION_TEXT,
     .offset = offsetof(struct report_options, format),
     .placeholder = "FORMAT",
     .fallback = "text",
     .check = report_check_format,
     .help = "What goes to stdout: text, markdown, json, html, svg, junit, codequality or sarif",
     .example = "markdown"},
    {.name = "color",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct report_options, color),
     .placeholder = "WHEN",
     .fallback = "auto",
     .choices = color_choices,
     .help = "Colour in text; auto needs a terminal, and NO_COLOR unset",
     .example = "always"},
    {.name = "width",
     .type = OPTION_COUNT,
     .offset = offsetof(struct report_options, width),
     .placeholder = "COLUMNS",
     .help = "Wrap text at this width instead of the terminal's",
     .example = "80"},
    {.name = "size-limit",
     .type = OPTION_SIZE,
     .offset = offsetof(struct report_options, size_limit),
     .placeholder = "SIZE",
     .help = "Keep Markdown within this size, by dropping its least important rows",
     .example = "64kB"},
    {0},
};

static size_t page_width(const struct report_options *options)
{
    struct winsize window = {0};

    if (options->width)
        return MAX_OF((size_t)options->width, NARROWEST_PAGE);
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) < 0 || window.ws_col == 0)
        return 0;
    return CLAMP((size_t)window.ws_col, NARROWEST_PAGE, WIDEST_PAGE);
}

static bool wants_color(const struct report_options *options)
{
    const char *refusal = getenv("NO_COLOR");

    if (options->color != REPORT_COLOR_AUTO)
        return options->color == REPORT_COLOR_ALWAYS;
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !text_equal(getenv("TERM"), "dumb");
}

struct report_style report_style_of(const struct report_options *options)
{
    return (struct report_style){
        .color = wants_color(options),
        .width = page_width(options),
        .size_limit = (size_t)options->size_limit,
    };
}

int report_print(const json_t *result, const struct report_options *options, struct error *err)
{
    struct report_style style = report_style_of(options);
    AUTO_BUFFER report = {0};

    if (report_render(result, options->format ? options->format : "text", &style, &report, err) < 0)
        return -1;
    console_end_progress();
    if (fwrite(buffer_text(&report), 1, report.length, stdout) < report.length || fflush(stdout))
        return error_errno(err, "cannot write to standard output");
    return 0;
}
