/* What the reports of a history say, as rows of a document whose result is the history's JSON. */
#pragma once

#include "gate/report/document.h"

enum { HISTORY_LISTED_CHANGES = 30 };

const char *history_headline(struct document *document);
/* The headline, what was read, the changes in traffic and the warnings. */
void history_add_summary(struct document *document);
/* One of the cleaned result's `changes`: a heading, and items under it. */
void history_add_change(struct document *document, const json_t *change);
/* The summary and the largest changes. */
void history_add_all(struct document *document, size_t most_changes);
/* "2026-03-01 12:00 UTC" */
const char *history_time(struct document *document, const json_t *dated);
