/* Text inside XML and HTML. */
#pragma once

#include <stddef.h>

#include "util/buffer.h"

/* Appends cleaned text, fit for an element or for an attribute in double quotes. */
void markup_add(struct buffer *out, const char *text, size_t length);
/* The same for inline text, without its marks. */
void markup_add_plain(struct buffer *out, const char *content);
/* Appends inline text as HTML. Between table cells it adds `cell_break`. */
void markup_add_inline(struct buffer *out, const char *content, const char *cell_break);
