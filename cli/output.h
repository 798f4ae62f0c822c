/* Text and JSON on their way to a terminal or a CI log, and the flag that picks between the two. */
#pragma once

#include "util/escape.h"
#include "util/options.h"

enum output_format { OUTPUT_TEXT, OUTPUT_JSON };

/* --format, for an OPTION_GROUP whose field is an enum output_format. */
extern const struct option output_flags[];

/* Prints the document to stdout, escaped, and lets go of it. */
void output_print_json(json_t *document);
/* The same escaping, for a document that is printed piece by piece. The flags are jansson's. */
void output_print_json_part(const json_t *value, size_t flags);
