/*
 * The protocol buffers wire format, without schemas. A reader never leaves its bytes: on bad input
 * it stops and sets `is_broken`, which the caller checks once after its loop.
 *
 *     struct protobuf_reader reader = protobuf_reader_over(data, size);
 *     for (struct protobuf_field field; protobuf_next(&reader, &field);)
 *         if (field.number == 2)
 *             read_child(field.bytes);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"

enum protobuf_wire {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_BYTES = 2,
    PROTOBUF_FIXED32 = 5,
};

struct protobuf_reader {
    const unsigned char *at; /* once broken: the start of what could not be read */
    const unsigned char *end;
    bool is_broken;
};

struct protobuf_field {
    uint32_t number;
    enum protobuf_wire wire;
    uint64_t value;               /* of a varint or fixed field, else 0 */
    struct protobuf_reader bytes; /* a string, message or packed array; else empty */
};

static inline struct protobuf_reader protobuf_reader_over(const void *data, size_t size)
{
    const unsigned char *start = data;

    return (struct protobuf_reader){start, size ? start + size : start, false};
}

static inline size_t protobuf_left(const struct protobuf_reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

/* The next number of a packed array. False at the end, or if it is broken. */
static inline bool protobuf_next_varint(struct protobuf_reader *reader, uint64_t *value)
{
    const unsigned char *at = reader->at;
    uint64_t sum = 0;

    if (at < reader->end && *at < 0x80) {
        reader->at++;
        *value = *at;
        return true;
    }
    for (unsigned shift = 0; shift < 64 && at < reader->end; shift += 7) {
        sum |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            reader->at = at;
            *value = sum;
            return true;
        }
    }
    reader->is_broken |= reader->at != reader->end;
    return false;
}

/* For protobuf_next(): reads `size` bytes, lowest first. */
bool protobuf_next_fixed(struct protobuf_reader *reader, size_t size, uint64_t *value);

/* False at the end, or if it is broken. Inline because profiles hold millions of tiny fields. */
static inline __attribute__((always_inline)) bool protobuf_next(struct protobuf_reader *reader,
                                                                struct protobuf_field *field)
{
    const unsigned char *start = reader->at;
    uint64_t tag = 0;
    uint64_t size = 0;
    bool is_whole = false;

    if (!protobuf_next_varint(reader, &tag))
        return false;
    *field = (struct protobuf_field){(uint32_t)(tag >> 3), (enum protobuf_wire)(tag & 7)};
    if (field->wire == PROTOBUF_VARINT) {
        is_whole = protobuf_next_varint(reader, &field->value);
    } else if (field->wire == PROTOBUF_BYTES) {
        is_whole = protobuf_next_varint(reader, &size) && size <= protobuf_left(reader);
        if (is_whole) {
            field->bytes = (struct protobuf_reader){reader->at, reader->at + size, false};
            reader->at += size;
        }
    } else if (field->wire == PROTOBUF_FIXED64 || field->wire == PROTOBUF_FIXED32) {
        is_whole = protobuf_next_fixed(reader, field->wire == PROTOBUF_FIXED64 ? 8 : 4, &size);
        field->value = size;
    }
    if (is_whole && field->number != 0 && tag <= UINT32_MAX)
        return true;
    reader->at = start;
    reader->is_broken = true;
    return false;
}

/* A bare number, for building a packed array. */
void protobuf_add_varint(struct buffer *out, uint64_t value);
/* An integer, enum or bool field. Zero is left out, as in proto3. Cast negative numbers. */
void protobuf_add_number(struct buffer *out, uint32_t number, uint64_t value);
void protobuf_add_bytes(struct buffer *out, uint32_t number, const void *data, size_t size);
void protobuf_add_text(struct buffer *out, uint32_t number, const char *text);
/* Adds `child` as a message or packed array, and empties it for the next one. */
void protobuf_add_child(struct buffer *out, uint32_t number, struct buffer *child);
