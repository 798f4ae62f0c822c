#include "replay/traffic/encoding.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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
