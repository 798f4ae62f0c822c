/*
 * Growing bytes. A zeroed buffer is ready. `data` is NULL until the first write and NUL-terminated
 * after it; the bytes may hold NULs too.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "util/alloc.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

/* Makes room for `size` more bytes and returns where they go; follow with buffer_set_length(). */
char *buffer_reserve(struct buffer *buffer, size_t size) NEVER_NULL;
void buffer_set_length(struct buffer *buffer, size_t length);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* The contents, "" if there are none. Borrowed until the next write. */
const char *buffer_text(const struct buffer *buffer) NEVER_NULL;
/* Hands the contents over, to be freed, and leaves the buffer empty. */
char *buffer_detach(struct buffer *buffer) NEVER_NULL;
void buffer_release(struct buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_release))) struct buffer
