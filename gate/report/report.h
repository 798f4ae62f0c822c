/*
 * Every report is rendered from a result document alone, which may come from an untrusted fork: any
 * member may be absent or mistyped, and no text in it can become markup or a CI command.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"
#include "util/json.h"

#define RESULT_FILE_NAME "result.json"

struct report_style {
    bool color;
    size_t width;      /* 0: no wrapping */
    size_t size_limit; /* of Markdown, in bytes, met by dropping whole rows; 0: none */
};

/* The formats, from 0 on; NULL after the last. */
const char *report_format_name(size_t index);
int report_check_format(const char *name, struct error *err);
/* Appends the report. `format` is "text", "markdown", "json", "html" and so on. */
int report_render(const json_t *result, const char *format, const struct report_style *style,
                  struct buffer *out, struct error *err);
/* Writes result.json and every report into the folder, which is made if need be. */
int report_save(const json_t *result, const char *folder, struct error *err);
/* Deletes the files that report_save() writes, so that a failed run leaves no stale verdict. */
int report_remove(const char *folder, struct error *err);
/* Reads and validates a result.json, or the one in a folder. The caller owns `*result`. */
int result_load(json_t **result, const char *path, struct error *err);
/* Whether a document from outside is a result that this version understands. */
int result_validate(const json_t *result, struct error *err);

/* For statuses and annotations: one line of plain text, which the caller frees. */
char *report_headline(const json_t *result);
char *report_finding_sentence(const json_t *result, const json_t *finding);
/* For a comment on a line: the finding with its evidence and its trailer, as Markdown. */
char *report_finding_markdown(const json_t *result, const json_t *finding);
/* Names the finding by what it is about, not by its numbers, so that a rerun gives the same. */
char *report_finding_fingerprint(const json_t *result, const json_t *finding);
