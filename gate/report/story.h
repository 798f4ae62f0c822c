/*
 * What a report says, apart from how it looks: rows of phrases, in reading order. The terminal,
 * Markdown and HTML reports all show one story, so each fact is worded once and each format
 * escapes text in one place.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/report/phrase.h"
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

/* Under a size limit the last rank goes first, from its end. */
enum rank { RANK_VERDICT, RANK_SUMMARY, RANK_FINDING, RANK_WARNING, RANK_DIFF, RANK_BACKGROUND };

struct row {
    enum row_kind kind;
    enum tone tone;
    enum rank rank;
    const char *phrase;
    const json_t *finding; /* of a ROW_FINDING */
};

struct story {
    const json_t *original;
    json_t *result; /* a copy whose strings are short printable lines without secrets */
    struct row *rows;
    size_t row_count;
    size_t row_capacity;
    size_t background; /* the first row after the findings and warnings */
    enum rank rank;    /* of the rows that are added next */
    struct arena arena;
};

/* Starts a story without rows. Borrows `result`. */
void story_init(struct story *story, const json_t *result);
void story_release(struct story *story);

#define AUTO_STORY __attribute__((cleanup(story_release))) struct story

/* Copies of any value, which the caller owns: without secrets, or cleaned as `result` is. */
json_t *story_redact(const json_t *value);
json_t *story_clean(const json_t *value);

/* A phrase that lives as long as the story. */
#define story_phrase(story, ...) arena_printf(&(story)->arena, __VA_ARGS__)
/* The row is valid until the next is added. */
struct row *story_add(struct story *story, enum row_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4) NEVER_NULL;
/* Ends the fold, or takes its title back if nothing was put in it. */
void story_end_fold(struct story *story);

/* Adds all rows. Unless `in_full`, a pass leaves out how it was measured. */
void story_tell(struct story *story, bool in_full);
/* Adds the headline, and the summary under it. */
void story_tell_verdict(struct story *story);
void story_tell_warnings(struct story *story);
/* Adds one finding of the cleaned result: its heading and evidence. */
void story_tell_finding(struct story *story, const json_t *finding);
/* Adds the annotated diff of that finding. */
void story_tell_hunks(struct story *story, const json_t *finding);
/* Adds the folds on latency and memory, production, and the method. */
void story_tell_background(struct story *story);
/* Adds what `check --calibrate` found. */
void story_tell_calibration(struct story *story);
