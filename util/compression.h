/* gzip and zlib, of bytes in memory; util/input.h has streams. Results are appended to `out`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"

/* Whether the bytes start like a gzip or zlib stream. */
bool is_compressed(const char *bytes, size_t size);
/* Takes gzip and zlib. False if the stream is broken, or holds more than `limit` bytes. */
bool decompress(struct buffer *out, const char *bytes, size_t size, size_t limit);
enum compression { COMPRESSION_GZIP, COMPRESSION_ZLIB };
void compress_as(struct buffer *out, const char *bytes, size_t size, enum compression kind);
