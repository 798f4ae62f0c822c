#include "util/buffer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    buffer->data = array_reserve(buffer->data, &buffer->capacity, buffer->length + size + 1, 1);
    buffer->data[buffer->length] = '\0';
    return buffer->data + buffer->length;
}

void buffer_set_length(struct buffer *buffer, size_t length)
{
    assert(length == 0 || length < buffer->capacity);
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *end = buffer_reserve(buffer, size);

    if (size)
        memcpy(end, data, size);
    buffer_set_length(buffer, buffer->length + size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char byte)
{
    buffer_add(buffer, &byte, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);

    int length = vsnprintf(NULL, 0, format, again);

    va_end(again);
    assert(length >= 0);
    vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
    buffer->length += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_detach(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");

    *buffer = (struct buffer){0};
    return text;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
