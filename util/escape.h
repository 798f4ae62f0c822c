/* Makes text and JSON safe for a terminal or a CI log. */
#pragma once

#include "util/buffer.h"
#include "util/json.h"

/* Appends the text as one line, without secrets, control codes or CI commands. */
void escape_add_line(struct buffer *out, const char *text);
/* Appends the document, escaped so that it holds no control code and no CI command. */
void escape_add_json(struct buffer *out, const json_t *value);
/* The same for JSON that is text already. */
void escape_add_json_text(struct buffer *out, const char *json);
