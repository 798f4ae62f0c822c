/* The encodings that request bodies come in. All of these append to `out`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"

void base64_encode(struct buffer *out, const char *bytes, size_t size);
/* Allows line breaks. False if it is not base64. */
bool base64_decode(struct buffer *out, const char *text, size_t size);

/* Undoes %XX, and + for a space. */
void form_decode(struct buffer *out, const char *text, size_t size);
/* The boundary that a Content-Type names, which the caller frees; or NULL. */
char *multipart_boundary(const char *content_type);
