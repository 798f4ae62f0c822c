/* The files of ci-templates/ that `init` and `hook install` write, compiled into the program. */
#pragma once

#include "util/buffer.h"

/* The name is a path from ci-templates/, and must be one of those compiled in. */
const char *template_text(const char *name) NEVER_NULL;
/* Replaces each `old` in the buffer. */
void template_replace(struct buffer *text, const char *old, const char *replacement);
/* Appends the text as a YAML scalar, quoted if it needs to be. */
void template_add_scalar(struct buffer *out, const char *text);
