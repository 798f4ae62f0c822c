#include "util/protobuf.h"

#include <string.h>

enum { LONGEST_VARINT = 10 };

bool protobuf_next_fixed(struct protobuf_reader *reader, size_t size, uint64_t *value)
{
    if (protobuf_left(reader) < size)
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++)
        *value |= (uint64_t)*reader->at++ << (8 * i);
    return true;
}

void protobuf_add_varint(struct buffer *out, uint64_t value)
{
    unsigned char bytes[LONGEST_VARINT];
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (unsigned char)(value | 0x80);
    bytes[size++] = (unsigned char)value;
    buffer_add(out, bytes, size);
}

void protobuf_add_number(struct buffer *out, uint32_t number, uint64_t value)
{
    if (value == 0)
        return;
    protobuf_add_varint(out, (uint64_t)number << 3 | PROTOBUF_VARINT);
    protobuf_add_varint(out, value);
}

void protobuf_add_bytes(struct buffer *out, uint32_t number, const void *data, size_t size)
{
    protobuf_add_varint(out, (uint64_t)number << 3 | PROTOBUF_BYTES);
    protobuf_add_varint(out, size);
    buffer_add(out, data, size);
}

void protobuf_add_text(struct buffer *out, uint32_t number, const char *text)
{
    protobuf_add_bytes(out, number, text, strlen(text));
}

void protobuf_add_child(struct buffer *out, uint32_t number, struct buffer *child)
{
    protobuf_add_bytes(out, number, buffer_text(child), child->length);
    if (child->length)
        buffer_set_length(child, 0);
}
