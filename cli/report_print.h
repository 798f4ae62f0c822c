/* Shows a result on stdout, in the format that the flags ask for. */
#pragma once

#include "gate/report/report.h"
#include "util/options.h"

enum report_color { REPORT_COLOR_AUTO, REPORT_COLOR_ALWAYS, REPORT_COLOR_NEVER };

/* The flags that the commands which print a result share. */
struct report_options {
    const char *format; /* NULL: text */
    enum report_color color;
    int64_t width;      /* 0: the terminal's */
    int64_t size_limit; /* 0: none */
};

extern const struct option report_flags[];

/* What the flags and the terminal ask for. */
struct report_style report_style_of(const struct report_options *options);
int report_print(const json_t *result, const struct report_options *options, struct error *err);
