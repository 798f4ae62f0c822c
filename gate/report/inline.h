/*
 * One line of text with marks for code, emphasis, links and table cells, which each format turns
 * into its own markup. The marks are control codes. A document's result is cleaned of those, so its
 * text can be put into inline text with printf and never forges a mark. Marks do not nest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"

#define CODE(text) "\001" text "\004"
#define STRONG(text) "\002" text "\004"
#define LINK(url, text) "\003" url "\005" text "\004"
#define NEXT_CELL "\t"

enum span_kind { SPAN_PLAIN, SPAN_CODE, SPAN_STRONG, SPAN_LINK, SPAN_NEXT_CELL };

struct span {
    enum span_kind kind;
    const char *text;
    size_t length;
    const char *url; /* of a link */
    size_t url_length;
};

/* Takes the next span off `*content`. False at its end. */
bool inline_next(const char **content, struct span *span);
/* The text without its marks. The caller frees it. */
char *inline_plain(const char *content);
/* The columns that UTF-8 text takes on a terminal. */
size_t inline_width(const char *text, size_t length);
/* How many of the text's bytes fit into that many columns. */
size_t inline_fit(const char *text, size_t length, size_t columns);
