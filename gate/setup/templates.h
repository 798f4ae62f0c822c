/* The files of ci-templates/ that `init` and `hook install` write, compiled into the program. */
#pragma once

#include "util/buffer.h"

struct template_file {
    const char *name; /* from ci-templates/ */
    const unsigned char *text;
};

/* Made by embed-templates at build time. Ends in a zeroed row. */
extern const struct template_file template_files[];

/* The name must be one of those in this folder's local.mk. */
const char *template_text(const char *name) NEVER_NULL;
/* Replaces each `old` in the buffer. */
void template_replace(struct buffer *text, const char *old, const char *replacement);
/* Appends the text as a YAML scalar, quoted if it needs to be. */
void template_add_scalar(struct buffer *out, const char *text);
