/* Text and JSON on their way to a terminal or a CI log, and the flag that picks between the two. */
#pragma once

#include "util/buffer.h"
#include "util/json.h"
#include "util/options.h"

enum output_format { OUTPUT_TEXT, OUTPUT_JSON };

/* --format, for an OPTION_GROUP whose field is an enum output_format. */
extern const struct option output_flags[];

/* Appends the text as one line, without secrets, control codes or CI commands. */
void output_add_text(struct buffer *out, const char *text);
/* Appends the document, escaped so that it holds no control code and no CI command. */
void output_add_json(struct buffer *out, const json_t *value);

/* The same to stdout, and lets go of the document. */
void output_print_json(json_t *document);
/* The same escaping, for a document that is printed piece by piece. The flags are jansson's. */
void output_print_json_part(const json_t *value, size_t flags);
