#include "util/compression.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { COMPRESSION_LEVEL = 6, FIRST_EXPANSION = 8 };

static bool is_gzip(const char *bytes, size_t size)
{
    return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

bool is_compressed(const char *bytes, size_t size)
{
    /* RFC 1950: deflate with a 32 KiB window, and a header that is a multiple of 31. */
    return is_gzip(bytes, size) ||
           (size >= 2 && bytes[0] == 0x78 && (0x7800 + (unsigned char)bytes[1]) % 31 == 0);
}

bool decompress(struct buffer *out, const char *bytes, size_t size, size_t limit)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t produced = 0;

    for (size_t room = 0; state && result == LIBDEFLATE_INSUFFICIENT_SPACE && room < limit;) {
        room = MIN_OF(MAX_OF(room, size + 1) * FIRST_EXPANSION, limit);
        result = (is_gzip(bytes, size) ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            state, bytes, size, buffer_reserve(out, room), room, &produced);
    }
    libdeflate_free_decompressor(state);
    buffer_set_length(out, out->length + (result == LIBDEFLATE_SUCCESS ? produced : 0));
    return result == LIBDEFLATE_SUCCESS;
}

void compress_as(struct buffer *out, const char *bytes, size_t size, enum compression kind)
{
    struct libdeflate_compressor *state = libdeflate_alloc_compressor(COMPRESSION_LEVEL);

    if (!state)
        abort();

    /* gzip's wrapping is the larger of the two. */
    size_t room = libdeflate_gzip_compress_bound(state, size);
    size_t produced =
        (kind == COMPRESSION_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
            state, bytes, size, buffer_reserve(out, room), room);

    buffer_set_length(out, out->length + produced);
    libdeflate_free_compressor(state);
}
