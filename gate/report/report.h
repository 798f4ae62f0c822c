/* Every report is rendered from a result document alone, which may come from a stranger. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/json.h"
#include "util/options.h"

/* --format, --color and whatever else the commands that print a result share. */
struct report_options {
    const char *format;
};

extern const struct option report_flags[];

struct report_style {
    bool color;
    size_t width;      /* 0: no wrapping */
    size_t size_limit; /* in bytes, met by dropping whole rows; 0: none */
};

/* `format` is "text", "markdown", "json", "html" and so on. */
int report_render(const json_t *result, const char *format, const struct report_style *style,
                  struct buffer *out, struct error *err);
/* Renders to stdout. */
int report_print(const json_t *result, const struct report_options *options, struct error *err);
/* Writes result.json and every report into the folder, which is made if need be. */
int report_save(const json_t *result, const char *folder, struct error *err);
/* Reads and validates a result.json, or the one in a folder. */
int result_load(json_t **result, const char *path, struct error *err);
