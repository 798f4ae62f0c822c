/* The encodings that request bodies come in. All of these append to `out`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"

void base64_encode(struct buffer *out, const char *bytes, size_t size);
/* Allows line breaks. False if it is not base64. */
bool base64_decode(struct buffer *out, const char *text, size_t size);

/* Whether they hold control codes, or are not UTF-8. */
bool bytes_are_binary(const char *bytes, size_t size);

void percent_decode(struct buffer *out, const char *text, size_t size);
/* Undoes %XX, and + for a space. */
void form_decode(struct buffer *out, const char *text, size_t size);
/* Undoes the references to ASCII characters that templates write into an attribute. */
void html_decode(struct buffer *out, const char *text, size_t size);

struct multipart_part {
    char name[128]; /* "" if it has none */
    bool is_file;
    const char *content;
    size_t size;
};

/* Takes the part at `*at`, and moves on to the end of its content. False at the end. */
bool multipart_next(struct multipart_part *part, const char *boundary, const char **at,
                    const char *end);
/* The boundary that a Content-Type names, which the caller frees; or NULL. */
char *multipart_boundary(const char *content_type);
