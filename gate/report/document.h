/*
 * What a report says, apart from how it looks: rows of inline text, in reading order. The terminal,
 * Markdown and HTML reports all show one document, so each fact is worded once and each format
 * escapes text in one place.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/report/inline.h"
#include "util/arena.h"
#include "util/json.h"

enum row_kind {
    ROW_HEADLINE,
    ROW_PARAGRAPH,
    ROW_FINDING,    /* a finding's heading; its evidence follows */
    ROW_ITEM,       /* of a list */
    ROW_WARNING,    /* an item that must catch the eye */
    ROW_TABLE_HEAD, /* cells; all but the first column hold numbers */
    ROW_TABLE,
    ROW_HUNK,     /* says where the diff lines after it are from */
    ROW_DIFF,     /* a line whose spacing counts; it has no marks */
    ROW_FOLD,     /* the title, in our words alone, of rows that start out hidden */
    ROW_FOLD_END, /* no text */
};

enum tone { TONE_NEUTRAL, TONE_BAD, TONE_GOOD, TONE_DOUBT };

/* Under a size limit rows are dropped from the last priority first, and from its end. */
enum priority {
    PRIORITY_VERDICT,
    PRIORITY_SUMMARY,
    PRIORITY_FINDING,
    PRIORITY_WARNING,
    PRIORITY_DIFF,
    PRIORITY_BACKGROUND
};

struct document_row {
    enum row_kind kind;
    enum tone tone;
    enum priority priority;
    const char *content;
    const json_t *finding; /* of a ROW_FINDING */
};

struct document {
    const json_t *original;
    json_t *result; /* a copy whose strings are short printable lines without secrets */
    struct document_row *rows;
    size_t row_count;
    size_t row_capacity;
    size_t background;      /* the first row after the findings and warnings */
    enum priority priority; /* of the rows that are added next */
    double
        flame_ratio; /* the candidate's total over the baseline's; 0 until needed, -1 if unknown */
    struct arena arena;
};

/* Starts a document without rows. Borrows `result`. */
void document_init(struct document *document, const json_t *result);
void document_release(struct document *document);

#define AUTO_DOCUMENT __attribute__((cleanup(document_release))) struct document

/* Copies of any value, which the caller owns: without secrets, or cleaned as `result` is. */
json_t *redact_json(const json_t *value);
json_t *sanitize_json(const json_t *value);

/* Inline text that lives as long as the document. */
#define document_printf(document, ...) arena_printf(&(document)->arena, __VA_ARGS__)
/* The row is valid until the next is added. */
struct document_row *document_add_row(struct document *document, enum row_kind kind,
                                      const char *format, ...) PRINTF_LIKE(3, 4) NEVER_NULL;
/* Ends the fold, or takes its title back if nothing was put in it. */
void document_end_fold(struct document *document);

/* Adds all rows. Unless `in_full`, a pass leaves out how it was measured. */
void document_build(struct document *document, bool in_full);
/* Adds the headline, and the summary under it. */
void document_add_verdict(struct document *document);
void document_add_warnings(struct document *document);
/* Adds one finding of the cleaned result: its heading and evidence. */
void document_add_finding(struct document *document, const json_t *finding);
/* Adds the annotated diff of that finding. */
void document_add_hunks(struct document *document, const json_t *finding);
/* Adds the folds on latency and memory, production, and the method. */
void document_add_background(struct document *document);
/* Adds what `check --calibrate` found. */
void document_add_calibration(struct document *document);
