#include "replay/traffic/encoding.h"

#include <ctype.h>
#include <libdeflate.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COMPRESSION_LEVEL = 6, FIRST_EXPANSION = 8 };

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 3) {
        size_t present = MIN_OF(size - i, 3);
        uint32_t group = 0;

        for (size_t j = 0; j < 3; j++)
            group = group << 8 | (j < present ? (unsigned char)bytes[i + j] : 0);
        for (size_t j = 0; j < 4; j++)
            buffer_add_char(out,
                            (char)(j <= present ? base64_digits[group >> (18 - 6 * j) & 63] : '='));
    }
}

bool base64_decode(struct buffer *out, const char *text, size_t size)
{
    uint32_t bits = 0;
    int bit_count = 0;

    for (size_t i = 0; i < size; i++) {
        const char *digit = memchr(base64_digits, text[i], sizeof(base64_digits) - 1);

        if (!digit && text[i] != '=' && text[i] != '\r' && text[i] != '\n')
            return false;
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - base64_digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_add_char(out, (char)(bits >> bit_count));
        }
    }
    return true;
}

void form_decode(struct buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '%' && size - i > 2 && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            buffer_add_char(out, (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16));
            i += 2;
        } else {
            buffer_add_char(out, (char)(text[i] == '+' ? ' ' : text[i]));
        }
    }
}

char *multipart_boundary(const char *content_type)
{
    static const char parameter[] = "boundary=";
    const char *start = content_type ? strcasestr(content_type, parameter) : NULL;

    if (!start)
        return NULL;
    start += strlen(parameter);
    start += *start == '"';

    size_t length = strcspn(start, "\";");

    return length > 0 ? xstrndup(start, length) : NULL;
}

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
